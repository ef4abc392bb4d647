import { countOf, unlessEmpty } from "../../api/collections.ts";
import { hasCondition, withCondition } from "../../api/conditions.ts";
import { isActive } from "../../api/pod-phase.ts";
import { formatTime } from "../../api/time.ts";
import type { Job, JobCondition, JobStatus } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { isReady, isTerminating } from "../shared/pod-state.ts";
import { isDeleting } from "../shared/writes.ts";
import type { Verdict } from "./verdict.ts";

/** The clock of `activeDeadlineSeconds` starts afresh each time that the Job is resumed. */
function startTimeOf(job: Job, nowMs: number): string | undefined {
  if (job.spec?.suspend) return job.status?.startTime;
  return (hasCondition(job, "Suspended") ? undefined : job.status?.startTime) ?? formatTime(nowMs);
}

export function deadlineMs(job: Job, nowMs: number): number {
  const seconds = job.spec?.activeDeadlineSeconds;
  if (seconds === undefined || job.spec?.suspend) return Infinity;
  return Date.parse(startTimeOf(job, nowMs) ?? "") + Number(seconds) * 1000;
}

/** The fields of the status other than the counts of ended pods. The Job ends if it has a verdict and `hasStopped`. */
export function progressOf(
  job: Job,
  pods: readonly Pod[],
  verdict: Verdict | undefined,
  hasStopped: boolean,
  nowMs: number,
): JobStatus {
  const now = formatTime(nowMs);
  let conditions = job.status?.conditions;
  const set = (condition: JobCondition): void => {
    if (hasCondition(job, condition.type) === (condition.status === "True")) return;
    conditions = withCondition(conditions, { ...condition, lastProbeTime: now }, nowMs);
  };
  const isEnding = verdict !== undefined && hasStopped;
  const isComplete = isEnding && verdict.type === "SuccessCriteriaMet";
  if (job.spec?.suspend && verdict === undefined && !isDeleting(job))
    set({ type: "Suspended", status: "True", reason: "JobSuspended", message: "Job suspended" });
  if (!job.spec?.suspend) set({ type: "Suspended", status: "False", reason: "JobResumed", message: "Job resumed" });
  if (verdict !== undefined) set({ ...verdict, status: "True" });
  if (isEnding) set({ ...verdict, type: isComplete ? "Complete" : "Failed", status: "True" });
  return {
    conditions: unlessEmpty(conditions),
    startTime: startTimeOf(job, nowMs) ?? (isEnding ? now : undefined),
    completionTime: isComplete ? now : undefined,
    active: countOf(pods, isActive) || undefined,
    ready: countOf(pods, (pod) => isActive(pod) && isReady(pod)),
    terminating: countOf(pods, isTerminating),
  };
}
