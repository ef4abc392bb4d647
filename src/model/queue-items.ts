/** Reads each way of submitting work as a row of the queue. */
import { type AppWrapper, appWrappers } from "../api/berth/app-wrapper.ts";
import { REASON_ANNOTATION } from "../api/berth/names.ts";
import { type KubeObject, parseKey } from "../api/object.ts";
import { isPodFinished } from "../api/pod-phase.ts";
import { jobs, pods } from "../api/resources.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { gpusOf } from "./devices/listed-claims.ts";
import type { JobAdapter } from "./job-kinds/adapter.ts";
import { valueAt } from "./job-kinds/paths.ts";
import { jobWorkloadOf, outcomeOf } from "./job.ts";
import { gangSizeOf, podModelOf, unschedulableConditionOf } from "./pod.ts";
import type { QueueItem } from "./queue-rows.ts";
import { type Shape, withClaims } from "./shape.ts";
import type { Classes } from "./template.ts";
import { podsIn, type Workload } from "./workload.ts";
import { readWrapper, wrapperWorkloadOf } from "./wrapper.ts";

export interface Reader {
  readonly classes: Classes;
  readonly schedulerNames: readonly string[];
  /** Gives equal shapes as one, so that a long queue holds few. */
  shared(shape: Shape): Shape;
}

interface Entry extends Pick<QueueItem, "resource" | "object" | "members"> {
  readonly gangKey?: string | undefined;
  readonly workload: Workload;
  readonly outcome: "Completed" | "Failed" | undefined;
  readonly isHeld: boolean;
  readonly reason: string | undefined;
}

export function wrapperItem(object: AppWrapper, members: readonly Pod[], reader: Reader): QueueItem {
  const { state, canrun, message: reason } = object.status ?? {};
  const workload = wrapperWorkloadOf(object, readWrapper(object, reader.classes, reader.schedulerNames));
  const outcome = state === "Completed" ? state : state === "Failed" || state === "Deleted" ? "Failed" : undefined;
  return itemOf({ resource: appWrappers, object, members, workload, outcome, isHeld: !canrun, reason }, reader);
}

export function jobItem(object: Job, members: readonly Pod[], reader: Reader): QueueItem {
  const { metadata, spec, status } = object;
  const outcome = outcomeOf(object);
  const failure = status?.conditions?.find(({ type }) => type === "Failed");
  // Its size as submitted, not what is left of it.
  const workload = jobWorkloadOf({ metadata, spec }, reader.classes, reader.schedulerNames);
  const reason = outcome ? failure?.message : metadata.annotations?.[REASON_ANNOTATION];
  return itemOf({ resource: jobs, object, members, workload, outcome, isHeld: spec.suspend === true, reason }, reader);
}

export function customItem(
  adapter: JobAdapter,
  object: KubeObject,
  members: readonly Pod[],
  reader: Reader,
): QueueItem {
  const entry = {
    resource: adapter.resource,
    object,
    members,
    workload: adapter.workloadOf(object, reader.classes, reader.schedulerNames),
    outcome: adapter.outcomeOf(object),
    isHeld: valueAt(object, adapter.suspendPath) === true,
    reason: object.metadata.annotations?.[REASON_ANNOTATION],
  };
  return itemOf(entry, reader);
}

function podWorkloadOf(pod: Pod, { classes }: Reader): Workload {
  const { shape, queue, priority, arrivalMs, user, estimateMs, limitMs, obstacle } = podModelOf(pod, classes);
  const claims = pod.spec.resourceClaims && classes.claims?.(pod.metadata.namespace ?? "", pod.spec, []);
  const podSets = [{ shape: claims ? withClaims(shape, claims) : shape, count: 1 }];
  return { queue, priority, arrivalMs, user, estimateMs, limitMs, obstacle, podSets };
}

export function podsItem(first: Pod, members: readonly Pod[], gangKey: string | undefined, reader: Reader): QueueItem {
  const own = podWorkloadOf(first, reader);
  const podSets = members.flatMap((pod) => (pod === first ? own : podWorkloadOf(pod, reader)).podSets);
  const missing = gangKey ? (gangSizeOf(first) ?? 0) - members.length : 0;
  if (missing > 0) podSets.push(...own.podSets.map(({ shape }) => ({ shape, count: missing })));
  const failed = members.find(({ status }) => status?.phase === "Failed");
  const entry: Entry = {
    resource: pods,
    object: first,
    members,
    workload: gangKey ? { ...own, podSets } : own,
    outcome: members.every(isPodFinished) ? (failed ? "Failed" : "Completed") : undefined,
    isHeld: members.every(({ spec }) => !spec.nodeName),
    reason: failed?.status?.message,
    gangKey,
  };
  return itemOf(entry, reader);
}

/** What a pod's node says of its failure, or of why it cannot start it. */
function troubleOf({ metadata, status }: Pod): string | undefined {
  if (metadata.deletionTimestamp) return undefined;
  const states = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].map((c) => c.state);
  if (status?.phase !== "Failed") return states.find((state) => state?.waiting?.message)?.waiting?.message;
  const end = states.find((state) => state?.terminated?.exitCode)?.terminated;
  return status.message ?? end?.message ?? (end && `exit code ${end.exitCode}`);
}

function itemOf(entry: Entry, reader: Reader): QueueItem {
  const { resource, gangKey, object, members, outcome, isHeld } = entry;
  const { queue, priority, arrivalMs, user, estimateMs, limitMs, obstacle, podClasses } = entry.workload;
  const podSets = entry.workload.podSets.map(({ shape, count }) => ({ shape: reader.shared(shape), count }));
  const { uid = "", namespace = "", name = "" } = object.metadata;
  const refusal = outcome ? undefined : members.map(unschedulableConditionOf).find(Boolean)?.message;
  const telling = outcome === "Completed" ? [] : members.filter((pod) => isPodFinished(pod) === (outcome === "Failed"));
  const trouble = telling.map(troubleOf).find(Boolean);
  const isRunning = members.some(({ status }) => status?.phase === "Running");
  const isRefused = refusal !== undefined && members.every(({ spec }) => !spec.nodeName);
  return {
    row: {
      id: gangKey ?? uid,
      namespace,
      name: gangKey ? parseKey(gangKey).name : name,
      kind: gangKey ? "Gang" : resource.kind,
      queue,
      priority,
      pods: podsIn(podSets),
      gpus: gpusOf(podSets),
      state: outcome ?? (isHeld || isRefused ? "Waiting" : isRunning ? "Running" : "Starting"),
      reason: trouble ?? entry.reason ?? refusal ?? "",
    },
    workload: { queue, priority, arrivalMs, user, estimateMs, limitMs, obstacle, podClasses, podSets },
    resource,
    object,
    members,
  };
}
