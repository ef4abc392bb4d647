import { ignoreForbidden } from "../../api/errors.ts";
import { placeRows, readReports } from "../queue-places.ts";
import { hasEnded, queueTable } from "../queue-table.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { printableJson } from "../terminal.ts";
import { readQueue } from "../workloads.ts";

interface QueueOptions extends ClientOptions {
  readonly output: "table" | "json";
  readonly all?: boolean;
}

const ENDED_SHOWN = 10;

export function queue(options: QueueOptions): Promise<void> {
  return withSession(options, async (session) => {
    // A user who may not see every namespace sees their own.
    const wide = await readQueue({ ...session, namespace: options.namespace }).catch(ignoreForbidden);
    const rows = placeRows((wide ?? (await readQueue(session))).rows, await readReports(session.cluster));
    if (options.output === "json") return console.log(printableJson(rows));
    if (rows.length === 0) return console.log("The queue is empty. Try: berth submit --wait -- echo hello");
    const ended = rows.filter(hasEnded).sort((a, b) => b.ageMs - a.ageMs);
    const shown = options.all ? ended : ended.slice(-ENDED_SHOWN);
    console.log(queueTable([...rows.filter((row) => !hasEnded(row)), ...shown]).join("\n"));
    if (shown.length < ended.length) console.log(`${ended.length - shown.length} more have ended; --all lists them.`);
  });
}
