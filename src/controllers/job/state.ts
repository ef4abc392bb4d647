import { controllerOf } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Job, JobCondition } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { COMPLETION_INDEX } from "../../api/well-known.ts";
import { hasFinalizer, isDeleting } from "../shared/writes.ts";

/** Keeps a pod in existence until its Job has counted it. */
export const TRACKING_FINALIZER = "batch.kubernetes.io/job-tracking";
export const INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count";
export const INDEX_IGNORED_FAILURES = "batch.kubernetes.io/job-index-ignored-failure-count";

/** The condition that says that the Job is over, if it is. */
export function endOf(job: Job): JobCondition | undefined {
  return job.status?.conditions?.find(
    ({ type, status }) => (type === "Complete" || type === "Failed") && status === "True",
  );
}

export function isManagedHere(job: Job): boolean {
  return (job.spec?.managedBy ?? "kubernetes.io/job-controller") === "kubernetes.io/job-controller";
}

export function isIndexed(job: Job): boolean {
  return job.spec?.completionMode === "Indexed";
}

export function isTracked(pod: Pod): boolean {
  return hasFinalizer(pod, TRACKING_FINALIZER);
}

/** Leaves out pods that are over and counted, so that a pass costs the same however many have run before. */
export function byJobWhileUnsettled(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  return owner?.kind === "Job" && (isTracked(pod) || !isPodFinished(pod)) ? owner.uid : undefined;
}

export function countIn(pod: Pod, annotation: string): number | undefined {
  const text = pod.metadata.annotations?.[annotation];
  return text !== undefined && /^\d+$/.test(text) ? Number(text) : undefined;
}

/** Absent if the pod has no index that the Job has. */
export function indexOf(job: Job, pod: Pod): number | undefined {
  const index = countIn(pod, COMPLETION_INDEX);
  return index !== undefined && index < (job.spec?.completions ?? 0) ? index : undefined;
}

/** Otherwise a pod counts as failed, and is replaced, as soon as its deletion begins. */
export function waitsForPodsToEnd(job: Job): boolean {
  return job.spec?.podReplacementPolicy === "Failed" || job.spec?.podFailurePolicy !== undefined;
}

export function hasFailed(job: Job, pod: Pod): boolean {
  if (isPodFinished(pod)) return pod.status?.phase === "Failed";
  return isDeleting(pod) && !isDeleting(job) && !waitsForPodsToEnd(job);
}
