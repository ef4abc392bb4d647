/** One reading of the cluster, by the functions that the command line uses. Every view is cut from it. */
import type { Queue } from "../api/berth/queue.ts";
import type { QuotaSubtree } from "../api/berth/quota-subtree.ts";
import { extended } from "../api/json.ts";
import { lazy } from "../api/lazy.ts";
import { memoize } from "../api/memo.ts";
import type { Event, Pod } from "../api/types/core-v1.ts";
import type { Listing } from "../dispatch/listing.ts";
import { inPlaceOrder, type PlaceFinder, placesIn, reservedNodesIn } from "../dispatch/queue/places.ts";
import { ticketOf } from "../dispatch/queue/report.ts";
import { type FleetListing, type FleetMemory, gpuTotalsOf, type NodeRow, nodeRows } from "../model/node-rows.ts";
import { QueueReader } from "../model/queue-reader.ts";
import { createdMsOf, hasEnded, isLasting, type QueueItem } from "../model/queue-rows.ts";
import { isOnHold } from "../model/workload.ts";
import type { JobLine, Summary } from "./contract.ts";
import type { Viewer } from "./index.ts";
import { newSecret } from "./links.ts";

/** Its lists are live. */
export interface Contents extends Listing, Pick<FleetListing, "nodes" | "slices"> {
  readonly queues: Iterable<Queue>;
  readonly subtrees: Iterable<QuotaSubtree>;
  readonly notices: readonly string[];
  /** Watched only once a job has been looked at. */
  events(): Promise<Iterable<Event>>;
}

/** What one reading leaves for the next, so that only changes cost much. */
export interface Memory {
  readonly queue: QueueReader;
  readonly fleet: FleetMemory;
  ticketFor(this: void, id: string): string;
}

const MOST_TICKETS = 500_000;

export const newMemory = ({ schedulerNames }: Viewer): Memory => ({
  queue: new QueueReader(schedulerNames),
  fleet: new WeakMap(),
  ticketFor: memoize(ticketOf, MOST_TICKETS),
});

/** What the functions give is worked out when a view first asks for it. */
export interface Scene {
  readonly version: string;
  readonly nowMs: number;
  readonly contents: Contents;
  readonly summary: Summary;
  readonly nodes: readonly NodeRow[];
  readonly placeOf: PlaceFinder;
  itemFor(this: void, id: string): QueueItem | undefined;
  /** In the order of `berth queue`. */
  items(this: void): readonly QueueItem[];
  itemsWith(this: void, tickets: readonly string[]): QueueItem[];
  lineOf(this: void, item: QueueItem): JobLine;
}

const timeOf = (text: string | null | undefined): number | undefined => Date.parse(text ?? "") || undefined;

/** From its first pod's start until its last container's end. Pods that have been deleted say nothing. */
function runOf(members: readonly Pod[]): { startMs: number | undefined; endMs: number | undefined } {
  let [startMs, endMs] = [Infinity, 0];
  for (const { status } of members) {
    startMs = Math.min(startMs, timeOf(status?.startTime) ?? Infinity);
    for (const { state } of status?.containerStatuses ?? [])
      endMs = Math.max(endMs, timeOf(state?.terminated?.finishedAt) ?? 0);
  }
  return { startMs: startMs < Infinity ? startMs : undefined, endMs: endMs || undefined };
}

export function sceneOf(
  cluster: string,
  contents: Contents,
  { queue, fleet, ticketFor }: Memory,
  nowMs: number,
): Scene {
  const all = queue.read(contents);
  const nodes = nodeRows({ ...contents, items: all, reservedNodes: reservedNodesIn(contents.reports) }, fleet);
  const places = lazy(() => placesIn(contents.reports, ticketFor));
  const placeOf: PlaceFinder = (row) => places()(row);
  const jobs = { Waiting: 0, Starting: 0, Running: 0, Completed: 0, Failed: 0 };
  const queues = new Set([...contents.queues, ...contents.reports].map(({ metadata }) => metadata.name ?? ""));
  for (const { row } of all) {
    jobs[row.state]++;
    queues.add(row.queue);
  }
  const items = lazy(() => inPlaceOrder(queue.inOrder(), placeOf));
  const holder = lazy(() => items().find(({ row }) => placeOf(row)?.reserved));

  function lineOf({ row, workload, object, members }: QueueItem): JobLine {
    const [place, run, isWaiting] = [placeOf(row), runOf(members), row.state === "Waiting"];
    const startMs = isWaiting ? timeOf(place?.start) : run.startMs;
    const spanMs = workload.estimateMs ?? workload.limitMs;
    // Work without GPUs takes nothing from a gang that waits for them.
    const passed =
      isWaiting || hasEnded(row) || (row.gpus === 0 && holder()?.row.gpus) ? undefined : holder()?.workload;
    return extended(row, {
      startMs,
      createdMs: createdMsOf(object),
      position: place?.position,
      endMs: hasEnded(row) ? run.endMs : startMs && spanMs && startMs + spanMs,
      isHeld: isWaiting && isOnHold(object),
      isBlocked: isWaiting && isLasting(row.reason),
      isReserved: place?.reserved === true,
      isBackfill: !!passed && workload.arrivalMs > passed.arrivalMs && row.priority <= passed.priority,
    });
  }

  const { notices } = contents;
  return {
    version: newSecret(),
    nowMs,
    contents,
    summary: { cluster, gpus: gpuTotalsOf(nodes), nodes: nodes.length, jobs, queues: [...queues].sort(), notices },
    nodes,
    placeOf,
    itemFor: (id) => queue.get(id),
    items,
    itemsWith: (tickets) =>
      tickets.length > 0 ? items().filter(({ row }) => tickets.includes(ticketFor(row.id))) : [],
    lineOf,
  };
}
