import type { AppWrapper } from "../api/berth/app-wrapper.ts";
import { REASON_ANNOTATION, SCHEDULER_NAME } from "../api/berth/names.ts";
import { lazy } from "../api/lazy.ts";
import { controllerOf, type KubeObject, parseKey } from "../api/object.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { RuntimeClass } from "../api/types/node-v1.ts";
import type { PriorityClass } from "../api/types/scheduling-v1.ts";
import { type ClaimListing, gpusOf, listedClaims } from "./devices/listed-claims.ts";
import { adapterFor, isQueuedAlone } from "./job-kinds/adapter.ts";
import { valueAt } from "./job-kinds/paths.ts";
import { STOCK_JOB_KINDS } from "./job-kinds/table.ts";
import { jobWorkloadOf, outcomeOf } from "./job.ts";
import { gangSizeOf, isPodFinished, podModelOf, schedulerOf, tiesOf, unschedulableConditionOf } from "./pod.ts";
import { withClaims } from "./shape.ts";
import type { Classes } from "./template.ts";
import { compareStanding, podsIn, type Workload } from "./workload.ts";
import { wrapperKeyOf } from "./wrapped-item.ts";
import { readWrapper, wrapperWorkloadOf } from "./wrapper.ts";

/** `Starting` is admitted, with no pod running yet. */
export type QueueState = "Waiting" | "Starting" | "Running" | "Completed" | "Failed";

export interface QueueRow {
  /** Its uid, or for a gang of pods `namespace/name`. */
  readonly id: string;
  readonly namespace: string;
  readonly name: string;
  /** `AppWrapper`, `Job`, `Gang`, `Pod`, or a custom kind such as `JobSet`. */
  readonly kind: string;
  readonly queue: string;
  readonly priority: number;
  readonly pods: number;
  /** Over all its pods. */
  readonly gpus: number;
  readonly state: QueueState;
  /** Empty if there is nothing to say. */
  readonly reason: string;
  readonly ageMs: number;
  /** The pods that exist for it now. */
  readonly podNames: readonly string[];
}

export interface QueueListing extends ClaimListing {
  readonly wrappers: readonly AppWrapper[];
  readonly jobs: readonly Job[];
  readonly pods: readonly Pod[];
  /** Jobs of the stock custom kinds, and the objects between them and their pods. */
  readonly customObjects?: readonly KubeObject[];
  /** Without these, a Job's priority class counts as zero. */
  readonly priorityClasses?: readonly PriorityClass[];
  readonly runtimeClasses?: readonly RuntimeClass[];
  /** The names that Berth answers to in this cluster. Other schedulers' lone pods get no row. */
  readonly schedulerNames?: readonly string[];
}

/** A row, with what it was read from. */
export interface QueueItem {
  readonly row: QueueRow;
  readonly workload: Workload;
  /** For a gang, its first pod. */
  readonly object: KubeObject;
  readonly members: readonly Pod[];
}

/** What has been read of objects before. It holds only while the classes stay the same. */
export type Readings = WeakMap<KubeObject, Workload>;

interface Reader {
  readonly classes: Classes;
  readonly schedulerNames: readonly string[];
  readonly readings: Readings | undefined;
}

function readOnce({ readings }: Reader, object: KubeObject, read: () => Workload): Workload {
  const known = readings?.get(object);
  if (known) return known;
  const workload = read();
  // What a claim asks for is in other objects.
  if (workload.podSets.every(({ shape }) => shape.claims.length === 0)) readings?.set(object, workload);
  return workload;
}

interface Entry extends Pick<QueueRow, "kind"> {
  readonly gangKey?: string | undefined;
  readonly workload: Workload;
  readonly object: KubeObject;
  readonly members: Pod[];
  readonly outcome: "Completed" | "Failed" | undefined;
  readonly isHeld: boolean;
  readonly reason: string | undefined;
}

const byName = <T extends KubeObject>(objects: readonly T[] = []): Map<string, T> =>
  new Map(objects.map((object) => [object.metadata.name ?? "", object]));

const createdMsOf = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? "") || 0;

function wrapperEntry(wrapper: AppWrapper, reader: Reader): Entry {
  const { classes, schedulerNames } = reader;
  const { state, canrun, message } = wrapper.status ?? {};
  return {
    kind: "AppWrapper",
    object: wrapper,
    workload: readOnce(reader, wrapper, () =>
      wrapperWorkloadOf(wrapper, readWrapper(wrapper, classes, schedulerNames)),
    ),
    members: [],
    outcome: state === "Completed" ? state : state === "Failed" || state === "Deleted" ? "Failed" : undefined,
    isHeld: !canrun,
    reason: message,
  };
}

function jobEntry(job: Job, reader: Reader): Entry {
  const { classes, schedulerNames } = reader;
  const outcome = outcomeOf(job);
  const failure = job.status?.conditions?.find(({ type }) => type === "Failed");
  return {
    kind: "Job",
    object: job,
    // Its size as submitted, not what is left of it.
    workload: readOnce(reader, job, () => jobWorkloadOf({ ...job, status: undefined }, classes, schedulerNames)),
    members: [],
    outcome,
    isHeld: job.spec?.suspend === true,
    reason: outcome ? failure?.message : job.metadata.annotations?.[REASON_ANNOTATION],
  };
}

function customEntries(objects: readonly KubeObject[], reader: Reader): Entry[] {
  return STOCK_JOB_KINDS.map(adapterFor).flatMap((adapter) =>
    objects
      .filter((job) => job.kind === adapter.resource.kind && isQueuedAlone(job, STOCK_JOB_KINDS))
      .map((job) => ({
        kind: adapter.resource.kind,
        object: job,
        workload: readOnce(reader, job, () => adapter.workloadOf(job, reader.classes, reader.schedulerNames)),
        members: [],
        outcome: adapter.outcomeOf(job),
        isHeld: valueAt(job, adapter.suspendPath) === true,
        reason: job.metadata.annotations?.[REASON_ANNOTATION],
      })),
  );
}

function podWorkloadOf(pod: Pod, reader: Reader): Workload {
  return readOnce(reader, pod, () => {
    const { shape, queue, priority, arrivalMs, user, estimateMs, limitMs } = podModelOf(pod, reader.classes);
    const claims = pod.spec.resourceClaims && reader.classes.claims?.(pod.metadata.namespace ?? "", pod.spec, []);
    const podSets = [{ shape: claims ? withClaims(shape, claims) : shape, count: 1 }];
    return { queue, priority, arrivalMs, user, estimateMs, limitMs, podSets };
  });
}

function podsEntry(first: Pod, members: Pod[], gangKey: string | undefined, reader: Reader): Entry {
  const own = podWorkloadOf(first, reader);
  const podSets = members.flatMap((pod) => podWorkloadOf(pod, reader).podSets);
  const missing = gangKey ? (gangSizeOf(first) ?? 0) - members.length : 0;
  if (missing > 0) podSets.push(...own.podSets.map(({ shape }) => ({ shape, count: missing })));
  const hasFailed = members.some(({ status }) => status?.phase === "Failed");
  return {
    gangKey,
    kind: gangKey ? "Gang" : "Pod",
    object: first,
    workload: { ...own, podSets },
    members,
    outcome: members.every(isPodFinished) ? (hasFailed ? "Failed" : "Completed") : undefined,
    isHeld: members.every(({ spec }) => !spec.nodeName),
    reason: members.find(({ status }) => status?.phase === "Failed")?.status?.message,
  };
}

/** What a pod's node says of its failure, or of why it cannot start it. */
function troubleOf({ metadata, status }: Pod): string | undefined {
  if (metadata.deletionTimestamp) return undefined;
  const states = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].map((c) => c.state);
  if (status?.phase !== "Failed") return states.find((state) => state?.waiting?.message)?.waiting?.message;
  const end = states.find((state) => state?.terminated?.exitCode)?.terminated;
  return status.message ?? end?.message ?? (end && `exit code ${end.exitCode}`);
}

function rowOf(entry: Entry, nowMs: number): QueueRow {
  const { kind, gangKey, object, workload, members, outcome, isHeld } = entry;
  const { uid = "", namespace = "", name = "" } = object.metadata;
  const refusal = outcome ? undefined : members.map(unschedulableConditionOf).find(Boolean)?.message;
  const telling = outcome === "Completed" ? [] : members.filter((pod) => isPodFinished(pod) === (outcome === "Failed"));
  const trouble = telling.map(troubleOf).find(Boolean);
  const isRunning = members.some(({ status }) => status?.phase === "Running");
  const isRefused = refusal !== undefined && members.every(({ spec }) => !spec.nodeName);
  return {
    id: gangKey ?? uid,
    namespace,
    name: gangKey ? parseKey(gangKey).name : name,
    kind,
    queue: workload.queue,
    priority: workload.priority,
    pods: podsIn(workload.podSets),
    gpus: gpusOf(workload.podSets),
    state: outcome ?? (isHeld || isRefused ? "Waiting" : isRunning ? "Running" : "Starting"),
    reason: trouble ?? entry.reason ?? refusal ?? "",
    ageMs: Math.max(0, nowMs - createdMsOf(object)),
    podNames: members.map(({ metadata }) => metadata.name ?? ""),
  };
}

const STATE_ORDER: Record<QueueState, number> = { Running: 0, Starting: 1, Waiting: 2, Completed: 3, Failed: 3 };

export const hasEnded = ({ state }: Pick<QueueRow, "state">): boolean => state === "Completed" || state === "Failed";

/** Puts `job-2` before `job-10`. */
export const nameOrder = lazy(() => new Intl.Collator("en", { numeric: true }));

/** One per workload: those that run, then those that wait in queue order, then those that have ended. */
export function queueItems(listing: QueueListing, nowMs: number, readings?: Readings): QueueItem[] {
  const { schedulerNames = [SCHEDULER_NAME], customObjects = [] } = listing;
  const classes = {
    priority: byName(listing.priorityClasses),
    runtime: byName(listing.runtimeClasses),
    claims: listedClaims(listing),
  };
  const reader = { classes, schedulerNames, readings };
  const wrappers = new Map(listing.wrappers.map((w) => [wrapperKeyOf(w), wrapperEntry(w, reader)]));
  const queued = listing.jobs.filter((job) => isQueuedAlone(job, STOCK_JOB_KINDS));
  const jobs = new Map(queued.map((job) => [job.metadata.uid ?? "", jobEntry(job, reader)]));
  for (const entry of customEntries(customObjects, reader)) jobs.set(entry.object.metadata.uid ?? "", entry);
  const parents = new Map(
    [...listing.jobs, ...customObjects].map((object) => [object.metadata.uid, controllerOf(object)?.uid]),
  );
  const entries = [...wrappers.values(), ...jobs.values()];
  const gangs = new Map<string, [Pod, ...Pod[]]>();
  for (const pod of listing.pods) {
    const { wrapperKey, gangKey } = tiesOf(pod);
    const ownerUid = controllerOf(pod)?.uid ?? "";
    const owner =
      jobs.get(ownerUid) || jobs.get(parents.get(ownerUid) ?? "") || (wrapperKey && wrappers.get(wrapperKey));
    if (owner) owner.members.push(pod);
    else if (!schedulerNames.includes(schedulerOf(pod.spec))) continue;
    else if (gangKey === undefined) entries.push(podsEntry(pod, [pod], undefined, reader));
    else if (!gangs.get(gangKey)?.push(pod)) gangs.set(gangKey, [pod]);
  }
  for (const [key, members] of gangs) {
    members.sort((a, b) => createdMsOf(a) - createdMsOf(b));
    entries.push(podsEntry(members[0], members, key, reader));
  }
  const names = nameOrder();
  return entries
    .map((entry) => ({
      row: rowOf(entry, nowMs),
      workload: entry.workload,
      object: entry.object,
      members: entry.members,
    }))
    .sort(
      (a, b) =>
        STATE_ORDER[a.row.state] - STATE_ORDER[b.row.state] ||
        compareStanding(a.workload, b.workload) ||
        (a.row.namespace === b.row.namespace
          ? names.compare(a.row.name, b.row.name)
          : names.compare(a.row.namespace, b.row.namespace)),
    );
}

export const queueRows = (listing: QueueListing, nowMs: number): QueueRow[] =>
  queueItems(listing, nowMs).map(({ row }) => row);
