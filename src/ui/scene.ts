/** One reading of the cluster, by the functions that the command line uses. Every view is cut from it. */
import type { QueueReport } from "../api/berth/queue-report.ts";
import type { Queue } from "../api/berth/queue.ts";
import type { QuotaSubtree } from "../api/berth/quota-subtree.ts";
import { lazy } from "../api/lazy.ts";
import type { Event, Node, Pod } from "../api/types/core-v1.ts";
import type { ResourceClaim, ResourceSlice } from "../api/types/resource-v1.ts";
import { type PlaceFinder, placeRows, placesIn, reservedNodesIn } from "../dispatch/queue/places.ts";
import { gpuTotalsOf, type NodeRow, nodeRows } from "../model/node-rows.ts";
import {
  hasEnded,
  type QueueItem,
  queueItems,
  type QueueListing,
  type QueueRow,
  type Readings,
} from "../model/queue-rows.ts";
import { isOnHold } from "../model/workload.ts";
import type { JobLine, Summary } from "./contract.ts";
import type { Viewer } from "./index.ts";
import { newSecret } from "./links.ts";

export interface Contents extends QueueListing {
  readonly claims: readonly ResourceClaim[];
  readonly nodes: readonly Node[];
  readonly slices: readonly ResourceSlice[];
  readonly queues: readonly Queue[];
  readonly subtrees: readonly QuotaSubtree[];
  readonly reports: readonly QueueReport[];
  events(): Iterable<Event>;
}

interface Circumstances {
  readonly viewer: Viewer;
  readonly notices: readonly string[];
  readonly readings: Readings;
  readonly nowMs: number;
  ticketFor(this: void, id: string): string;
}

export interface Scene extends Pick<Circumstances, "nowMs" | "ticketFor"> {
  readonly version: string;
  readonly contents: Contents;
  readonly summary: Summary;
  readonly nodes: readonly NodeRow[];
  /** By id. */
  readonly items: ReadonlyMap<string, QueueItem>;
  readonly placeOf: PlaceFinder;
  /** In the order of `berth queue`. */
  rows(): readonly QueueRow[];
  lineOf(this: void, row: QueueRow): JobLine;
}

const timeOf = (text: string | null | undefined): number | undefined => Date.parse(text ?? "") || undefined;

/** From its first pod's start until its last container's end. Pods that have been deleted say nothing. */
export function runOf(members: readonly Pod[]): { startMs: number | undefined; endMs: number | undefined } {
  let [startMs, endMs] = [Infinity, 0];
  for (const { status } of members) {
    startMs = Math.min(startMs, timeOf(status?.startTime) ?? Infinity);
    for (const { state } of status?.containerStatuses ?? [])
      endMs = Math.max(endMs, timeOf(state?.terminated?.finishedAt) ?? 0);
  }
  return { startMs: startMs < Infinity ? startMs : undefined, endMs: endMs || undefined };
}

export function sceneOf(contents: Contents, { viewer, notices, readings, ticketFor, nowMs }: Circumstances): Scene {
  const all = queueItems({ ...contents, schedulerNames: viewer.schedulerNames }, nowMs, readings);
  const nodes = nodeRows({ ...contents, items: all, reservedNodes: reservedNodesIn(contents.reports) });
  const placeOf = placesIn(contents.reports, ticketFor);
  const items = new Map<string, QueueItem>();
  const jobs = { Waiting: 0, Starting: 0, Running: 0, Completed: 0, Failed: 0 };
  const queues = new Set([...contents.queues, ...contents.reports].map(({ metadata }) => metadata.name ?? ""));
  for (const item of all) {
    items.set(item.row.id, item);
    jobs[item.row.state]++;
    queues.add(item.row.queue);
  }
  const holder = lazy(() => all.find(({ row }) => placeOf(row)?.reserved));

  function lineOf(row: QueueRow): JobLine {
    const { id, namespace, name, kind, queue, priority, pods, gpus, state, reason, ageMs } = row;
    const { workload, object, members = [] } = items.get(id) ?? {};
    const [place, run, isWaiting] = [placeOf(row), runOf(members), state === "Waiting"];
    const startMs = isWaiting ? timeOf(place?.start) : run.startMs;
    const spanMs = workload?.estimateMs ?? workload?.limitMs;
    // Work without GPUs takes nothing from a gang that waits for them.
    const passed = isWaiting || hasEnded(row) || (gpus === 0 && holder()?.row.gpus) ? undefined : holder()?.workload;
    return {
      id,
      namespace,
      name,
      kind,
      queue,
      priority,
      pods,
      gpus,
      state,
      reason,
      startMs,
      createdMs: nowMs - ageMs,
      position: place?.position,
      endMs: hasEnded(row) ? run.endMs : startMs && spanMs && startMs + spanMs,
      isHeld: isWaiting && object !== undefined && isOnHold(object),
      isReserved: place?.reserved === true,
      isBackfill: !!passed && !!workload && workload.arrivalMs > passed.arrivalMs && priority <= passed.priority,
    };
  }

  const summary = {
    cluster: viewer.title,
    gpus: gpuTotalsOf(nodes),
    nodes: nodes.length,
    jobs,
    queues: [...queues].sort(),
    notices,
  };
  const rows = lazy(() =>
    placeRows(
      all.map(({ row }) => row),
      placeOf,
    ),
  );
  return { version: newSecret(), nowMs, ticketFor, contents, summary, nodes, items, placeOf, rows, lineOf };
}
