import { setTimeout as sleep } from "node:timers/promises";
import type { ReportedPlace, Ticket } from "../../api/berth/queue-report.ts";
import { counted } from "../../api/wording.ts";
import { ticketOf } from "../../dispatch/queue/report.ts";
import { type QueueItem, type QueueRow, rowAt } from "../../model/queue-rows.ts";
import { placesIn, readReports } from "../../dispatch/queue/places.ts";
import { Failure } from "../exit-codes.ts";
import { findWorkload, readAround } from "../named-workload.ts";
import { formatStart } from "../queue-table.ts";
import { type ClientOptions, type Session, withSession } from "../session.ts";
import { formatTable, printable, printableJson } from "../terminal.ts";
import { readWidest } from "../workloads.ts";

interface WhyOptions extends ClientOptions {
  readonly output: "text" | "json";
}

/** Without a name if it is in a namespace that the caller cannot read. */
type Rival = Pick<QueueRow, "queue"> & Partial<Pick<QueueRow, "kind" | "namespace" | "name" | "gpus" | "priority">>;

/** The scheduler is given this long to say something of work that has only just arrived. */
const FRESH_MS = 3000;
const RETRY_MS = 250;

async function rivalsOf(session: Session, tickets: readonly Ticket[], known: readonly QueueItem[]): Promise<Rival[]> {
  const index = (items: readonly QueueItem[]): Map<string, Rival> =>
    new Map(items.map(({ row }) => [ticketOf(row.id), row]));
  let rows = index(known);
  if (tickets.some(({ ticket }) => !rows.has(ticket))) rows = index((await readWidest(session)).items);
  return tickets.map(({ ticket, queue }) => {
    const { kind, namespace, name, gpus, priority } = rows.get(ticket) ?? {};
    return { kind, namespace, name, queue, gpus, priority };
  });
}

function describeRival({ kind, namespace, name, queue, gpus, priority }: Rival): string {
  if (name === undefined) return `a workload in queue ${queue}`;
  return `${kind} ${namespace}/${name} (queue ${queue}, priority ${priority}, ${counted(gpus ?? 0, "GPU")})`;
}

function linesOf(
  row: QueueRow,
  place: ReportedPlace | undefined,
  behind: readonly Rival[],
  note: string | undefined,
): string[] {
  const heading = printable(`${row.kind} ${row.namespace}/${row.name} in queue ${row.queue}: ${row.state}`);
  const facts = row.reason ? [["Reason:", row.reason]] : [];
  if (place !== undefined) {
    facts.push(["Position:", `${place.position}${place.reserved ? "; room is being gathered for it" : ""}`]);
    facts.push(...behind.map((rival, i) => [i === 0 ? "Behind:" : "", describeRival(rival)]));
    const unknown = "unknown: work before it states no run time, or it is too far back";
    facts.push(["Expected start:", place.start ? `${place.start} (${formatStart(place.start)})` : unknown]);
  } else if (row.state === "Waiting")
    facts.push(["Position:", note ?? "none: it cannot start as things are, or is far back"]);
  return [heading, ...formatTable(facts)];
}

export function why(reference: string, options: WhyOptions): Promise<void> {
  return withSession(options, async (session) => {
    for (const untilMs = Date.now() + FRESH_MS; ; await sleep(RETRY_MS)) {
      const [snapshot, reports] = await Promise.all([readAround(session, reference), readReports(session.cluster)]);
      const found = await findWorkload(session, snapshot, reference);
      const item = snapshot.items.find(
        (each) => each === found || each.members.some((pod) => pod === found.object && found.row.kind === "Pod"),
      );
      if (item === undefined)
        throw new Failure("notFound", `pod "${found.row.name}" is another scheduler's, and in no queue`);
      const row = rowAt(item, Date.now());
      const place = placesIn(snapshot.reports)(row);
      // Work that something else holds back, such as another job, is in no line.
      const mayGetPlace = typeof reports !== "string" && item.workload.obstacle === undefined;
      const isUnheard = row.state === "Waiting" && (!row.reason || (!place && mayGetPlace));
      if (isUnheard && row.ageMs < FRESH_MS && Date.now() < untilMs) continue;
      const behind = await rivalsOf(session, place?.behind ?? [], snapshot.items);
      const note = typeof reports === "string" ? `unknown: ${reports}` : undefined;
      if (options.output === "text") return console.log(linesOf(row, place, behind, note).join("\n"));
      const { position = null, start = null, reserved = false } = place ?? {};
      return console.log(printableJson({ ...row, position, expectedStart: start, reserved, behind }));
    }
  });
}
