import type { AppWrapper } from "../api/berth/app-wrapper.ts";
import { REASON_ANNOTATION, SCHEDULER_NAME } from "../api/berth/names.ts";
import { type KubeObject, parseKey } from "../api/object.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { RuntimeClass } from "../api/types/node-v1.ts";
import type { PriorityClass } from "../api/types/scheduling-v1.ts";
import { gpusIn } from "./amounts.ts";
import { isQueuedJob, jobWorkloadOf, outcomeOf } from "./job.ts";
import { gangSizeOf, isPodFinished, podModelOf, schedulerOf, tiesOf, unschedulableConditionOf } from "./pod.ts";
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
  readonly kind: "AppWrapper" | "Job" | "Gang" | "Pod";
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

export interface QueueListing {
  readonly wrappers: readonly AppWrapper[];
  readonly jobs: readonly Job[];
  readonly pods: readonly Pod[];
  /** Without these, a Job's priority class counts as zero. */
  readonly priorityClasses?: readonly PriorityClass[];
  readonly runtimeClasses?: readonly RuntimeClass[];
  /** The names that Berth answers to in this cluster. Other schedulers' lone pods get no row. */
  readonly schedulerNames?: readonly string[];
}

interface Entry extends Pick<QueueRow, "id" | "namespace" | "name" | "kind"> {
  readonly workload: Workload;
  readonly createdMs: number;
  readonly members: Pod[];
  readonly outcome: "Completed" | "Failed" | undefined;
  readonly isHeld: boolean;
  readonly reason: string | undefined;
}

const byName = <T extends KubeObject>(objects: readonly T[] = []): Map<string, T> =>
  new Map(objects.map((object) => [object.metadata.name ?? "", object]));

const identityOf = ({ metadata }: KubeObject): Pick<Entry, "id" | "namespace" | "name" | "createdMs"> => ({
  id: metadata.uid ?? "",
  namespace: metadata.namespace ?? "",
  name: metadata.name ?? "",
  createdMs: Date.parse(metadata.creationTimestamp ?? "") || 0,
});

function wrapperEntry(wrapper: AppWrapper, classes: Classes, schedulerNames: readonly string[]): Entry {
  const { state, canrun, message } = wrapper.status ?? {};
  return {
    ...identityOf(wrapper),
    kind: "AppWrapper",
    workload: wrapperWorkloadOf(wrapper, readWrapper(wrapper, classes, schedulerNames)),
    members: [],
    outcome: state === "Completed" ? state : state === "Failed" || state === "Deleted" ? "Failed" : undefined,
    isHeld: !canrun,
    reason: message,
  };
}

function jobEntry(job: Job, classes: Classes, schedulerNames: readonly string[]): Entry {
  const outcome = outcomeOf(job);
  const failure = job.status?.conditions?.find(({ type }) => type === "Failed");
  return {
    ...identityOf(job),
    kind: "Job",
    // Its size as submitted, not what is left of it.
    workload: jobWorkloadOf({ ...job, status: undefined }, classes, schedulerNames),
    members: [],
    outcome,
    isHeld: job.spec?.suspend === true,
    reason: outcome ? failure?.message : job.metadata.annotations?.[REASON_ANNOTATION],
  };
}

function podsEntry(first: Pod, members: Pod[], gangKey: string | undefined, classes: Classes): Entry {
  const { shape, queue, priority, arrivalMs } = podModelOf(first, classes);
  const podSets = members.map((pod) => ({ shape: podModelOf(pod, classes).shape, count: 1 }));
  if (gangKey) podSets.push({ shape, count: Math.max(0, (gangSizeOf(first) ?? 0) - members.length) });
  const hasFailed = members.some(({ status }) => status?.phase === "Failed");
  return {
    ...identityOf(first),
    ...(gangKey && { id: gangKey, name: parseKey(gangKey).name }),
    kind: gangKey ? "Gang" : "Pod",
    workload: { queue, priority, arrivalMs, podSets },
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
  const { id, namespace, name, kind, workload, members, outcome, isHeld } = entry;
  const refusal = outcome ? undefined : members.map(unschedulableConditionOf).find(Boolean)?.message;
  const telling = outcome === "Completed" ? [] : members.filter((pod) => isPodFinished(pod) === (outcome === "Failed"));
  const trouble = telling.map(troubleOf).find(Boolean);
  const isRunning = members.some(({ status }) => status?.phase === "Running");
  const isRefused = refusal !== undefined && members.every(({ spec }) => !spec.nodeName);
  return {
    id,
    namespace,
    name,
    kind,
    queue: workload.queue,
    priority: workload.priority,
    pods: podsIn(workload.podSets),
    gpus: workload.podSets.reduce((sum, { shape, count }) => sum + count * gpusIn(shape.requests), 0),
    state: outcome ?? (isHeld || isRefused ? "Waiting" : isRunning ? "Running" : "Starting"),
    reason: trouble ?? entry.reason ?? refusal ?? "",
    ageMs: Math.max(0, nowMs - entry.createdMs),
    podNames: members.map(({ metadata }) => metadata.name ?? ""),
  };
}

const STATE_ORDER: Record<QueueState, number> = { Running: 0, Starting: 1, Waiting: 2, Completed: 3, Failed: 3 };

/** One row per workload: those that run, then those that wait in queue order, then those that have ended. */
export function queueRows(listing: QueueListing, nowMs: number): QueueRow[] {
  const { schedulerNames = [SCHEDULER_NAME] } = listing;
  const classes = { priority: byName(listing.priorityClasses), runtime: byName(listing.runtimeClasses) };
  const wrappers = new Map(listing.wrappers.map((w) => [wrapperKeyOf(w), wrapperEntry(w, classes, schedulerNames)]));
  const queued = listing.jobs.filter(isQueuedJob);
  const jobs = new Map(queued.map((job) => [job.metadata.uid ?? "", jobEntry(job, classes, schedulerNames)]));
  const entries = [...wrappers.values(), ...jobs.values()];
  const gangs = new Map<string, [Pod, ...Pod[]]>();
  for (const pod of listing.pods) {
    const { wrapperKey, jobUid, gangKey } = tiesOf(pod);
    const owner = (jobUid && jobs.get(jobUid)) || (wrapperKey && wrappers.get(wrapperKey));
    if (owner) owner.members.push(pod);
    else if (!schedulerNames.includes(schedulerOf(pod.spec))) continue;
    else if (gangKey === undefined) entries.push(podsEntry(pod, [pod], undefined, classes));
    else if (!gangs.get(gangKey)?.push(pod)) gangs.set(gangKey, [pod]);
  }
  for (const [key, members] of gangs) {
    members.sort((a, b) => identityOf(a).createdMs - identityOf(b).createdMs);
    entries.push(podsEntry(members[0], members, key, classes));
  }
  return entries
    .map((entry) => ({ row: rowOf(entry, nowMs), standing: entry.workload }))
    .sort(
      (a, b) =>
        STATE_ORDER[a.row.state] - STATE_ORDER[b.row.state] ||
        compareStanding(a.standing, b.standing) ||
        `${a.row.namespace}/${a.row.name}`.localeCompare(`${b.row.namespace}/${b.row.name}`, "en", { numeric: true }),
    )
    .map(({ row }) => row);
}
