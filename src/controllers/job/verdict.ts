import { sumOf } from "../../api/collections.ts";
import { conditionOf } from "../../api/conditions.ts";
import { reportedStatuses } from "../../api/containers.ts";
import { isActive, isPodFinished } from "../../api/pod-phase.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { IndexSet } from "./index-set.ts";
import type { Tally } from "./tally.ts";

/** How a Job will end. It is written as a condition of this type, and for good once the pods have stopped. */
export interface Verdict {
  readonly type: "SuccessCriteriaMet" | "FailureTarget";
  readonly reason?: string;
  readonly message?: string;
}

const failure = (reason: string, message: string): Verdict => ({ type: "FailureTarget", reason, message });
const success = (reason: string, message: string): Verdict => ({ type: "SuccessCriteriaMet", reason, message });

export function verdictOn(job: Job, pods: readonly Pod[], tally: Tally, isPastDeadline: boolean): Verdict | undefined {
  for (const type of ["SuccessCriteriaMet", "FailureTarget"] as const) {
    const written = conditionOf(job, type);
    if (written?.status === "True") return { type, reason: written.reason, message: written.message };
  }
  const { backoffLimit = Infinity, completions, maxFailedIndexes = Infinity } = job.spec ?? {};
  if (tally.fatalMessage !== undefined) return failure("PodFailurePolicy", tally.fatalMessage);
  if (tally.failed > backoffLimit || restartsInPlace(job, pods) >= Math.max(backoffLimit, 1))
    return failure("BackoffLimitExceeded", "Job has reached the specified backoff limit");
  if (isPastDeadline) return failure("DeadlineExceeded", "Job was active longer than specified deadline");
  const failedIndexes = tally.failedIndexes.size;
  if (failedIndexes > maxFailedIndexes)
    return failure("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes");
  if (failedIndexes > 0 && failedIndexes + tally.succeeded >= (completions ?? 0))
    return failure("FailedIndexes", "Job has failed indexes");
  const rule = metSuccessRule(job, tally.completedIndexes);
  if (rule >= 0) return success("SuccessPolicy", `Matched rules at index ${rule}`);
  // Without a number of completions the pods share a work queue, and any success means that it is empty.
  if (tally.succeeded >= (completions ?? 1) && !pods.some(isActive))
    return success("CompletionsReached", "Reached expected number of succeeded pods");
  return undefined;
}

function restartsInPlace(job: Job, pods: readonly Pod[]): number {
  if (job.spec?.template.spec?.restartPolicy !== "OnFailure") return 0;
  const containers = pods.filter((pod) => !isPodFinished(pod)).flatMap(reportedStatuses);
  return sumOf(containers, (container) => container.restartCount);
}

function metSuccessRule(job: Job, completed: IndexSet): number {
  if (completed.size === 0) return -1;
  return (job.spec?.successPolicy?.rules ?? []).findIndex(({ succeededIndexes, succeededCount }) => {
    if (succeededIndexes === undefined) return completed.size >= (succeededCount ?? Infinity);
    const named = IndexSet.parse(succeededIndexes, job.spec?.completions ?? 0);
    const namedAndCompleted = named.size + completed.size - named.union(completed).size;
    return named.size > 0 && namedAndCompleted >= Math.min(succeededCount ?? Infinity, named.size);
  });
}
