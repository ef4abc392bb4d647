import { setTimeout as pause } from "node:timers/promises";
import { hasCode } from "../../api/errors.ts";
import { counted } from "../../api/wording.ts";
import { type PlacedRow, placeRows, placesIn } from "../../dispatch/queue/places.ts";
import { hasEnded } from "../../model/queue-rows.ts";
import { isUnreachable } from "../exit-codes.ts";
import { queueTable, STATE_COLOURS } from "../queue-table.ts";
import { type ClientOptions, type Session, withSession } from "../session.ts";
import { coloured, type Paint, printable, printableJson, redrawer, say } from "../terminal.ts";
import { readQueue, readWidest } from "../workloads.ts";

interface QueueOptions extends ClientOptions {
  readonly output: "table" | "json";
  readonly all?: boolean;
  readonly watch?: boolean;
}

const AWAY = "the server does not answer; trying again until Ctrl-C";
const ENDED_SHOWN = 10;
const WATCH_MS = 1000;
/** On a long queue, a watch rests this many times as long as it reads. */
const REST_FACTOR = 10;

async function readRows(session: Session, { namespace }: QueueOptions): Promise<PlacedRow[]> {
  const { items, reports } = await (namespace ? readQueue(session) : readWidest(session));
  return placeRows(items, placesIn(reports), Date.now());
}

function frameOf(rows: readonly PlacedRow[], { all, namespace }: QueueOptions): { lines: string[]; paint: Paint } {
  const ended = rows.filter(hasEnded).sort((a, b) => b.ageMs - a.ageMs);
  const shown = [...rows.filter((row) => !hasEnded(row)), ...(all ? ended : ended.slice(-ENDED_SHOWN))];
  const nothing = namespace
    ? `There are no jobs in namespace ${namespace}.`
    : "The queue is empty. Try: berth submit --wait -- echo hello";
  const lines = rows.length > 0 ? queueTable(shown) : [nothing];
  if (shown.length < rows.length) lines.push(`--all also lists ${counted(rows.length - shown.length, "older job")}.`);
  const paint: Paint = (line, i) => {
    const state = shown[i - 1]?.state;
    return state ? line.replace(`  ${state}`, `  ${coloured(STATE_COLOURS[state], state)}`) : line;
  };
  return { lines, paint };
}

/** Redraws a terminal. Anything else gets the table again, or a line of JSON, whenever more than the time has changed. */
async function watch(session: Session, options: QueueOptions): Promise<never> {
  const redraw = process.stdout.isTTY && options.output === "table" ? redrawer() : undefined;
  let told = "";
  const show = (rows: readonly PlacedRow[]): void => {
    const { lines, paint } = frameOf(rows, options);
    const gist = JSON.stringify(rows.map((row) => ({ ...row, ageMs: 0 })));
    if (redraw) redraw(lines, paint);
    else if (gist !== told)
      console.log(options.output === "json" ? printable(JSON.stringify(rows)) : `${lines.join("\n")}\n`);
    told = gist;
  };
  // Once it has been reached, a server that goes away is taken to be restarting.
  const showAbsence = (error: unknown): void => {
    if (told === "" || !(isUnreachable(error) || hasCode(error, "ECONNRESET", "EPIPE"))) throw error;
    if (redraw) redraw([AWAY], (line) => coloured("red", line));
    else if (told !== AWAY) say(AWAY);
    told = AWAY;
  };
  for (;;) {
    const startedMs = Date.now();
    await readRows(session, options).then(show, showAbsence);
    await pause(Math.max(WATCH_MS, told === AWAY ? 0 : REST_FACTOR * (Date.now() - startedMs)));
  }
}

export function queue(options: QueueOptions): Promise<void> {
  return withSession(options, async (session) => {
    if (options.watch) return watch(session, options);
    const rows = await readRows(session, options);
    if (options.output === "json") return console.log(printableJson(rows));
    const { lines, paint } = frameOf(rows, options);
    console.log(lines.map(paint).join("\n"));
  });
}
