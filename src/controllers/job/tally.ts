import { unlessEmpty } from "../../api/collections.ts";
import { hasCondition } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import type { Job, JobStatus } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { rulingOn } from "./failure-policy.ts";
import { IndexSet } from "./index-set.ts";
import { countIn, hasFailed, INDEX_FAILURES, INDEX_IGNORED_FAILURES, indexOf, isIndexed, isTracked } from "./state.ts";

/**
 * What a Job's pods have come to. Each is counted exactly once, whenever the process stops, in three steps: its uid is
 * written to `uncountedTerminatedPods`; its finalizer is removed; the uid is traded for a count.
 */
export class Tally {
  readonly completedIndexes: IndexSet;
  readonly failedIndexes: IndexSet;
  /** Pods that have ended and still hold the finalizer. */
  readonly ended: Stored<Pod>[] = [];
  /** Why the pod failure policy fails the whole Job, if it does. */
  readonly fatalMessage: string | undefined;
  /** For each index that will be tried again, its last failed pod. Only that pod knows the count, so it is kept. */
  readonly lastFailures = new Map<number, Stored<Pod>>();
  private readonly job: Job;
  private readonly tracked: ReadonlySet<string>;
  private readonly succeededUids: Set<string>;
  private readonly failedUids: Set<string>;

  /** When the Job `isFailing`, every pod that has not succeeded counts as failed. */
  constructor(job: Job, pods: readonly Stored<Pod>[], isFailing = false) {
    const { completions = 0, backoffLimitPerIndex = Infinity } = job.spec ?? {};
    const isRetryingIndexes = backoffLimitPerIndex < Infinity && !hasCondition(job, "FailureTarget");
    const tracked = pods.filter(isTracked);
    this.job = job;
    this.tracked = new Set(tracked.map((pod) => pod.metadata.uid));
    this.succeededUids = new Set(job.status?.uncountedTerminatedPods?.succeeded);
    this.failedUids = new Set(job.status?.uncountedTerminatedPods?.failed);
    const completed: number[] = [];
    const exhausted: number[] = [];
    for (const pod of tracked) {
      const { uid } = pod.metadata;
      const index = isIndexed(job) ? indexOf(job, pod) : undefined;
      if (pod.status?.phase === "Succeeded" && !this.failedUids.has(uid)) {
        if (!isIndexed(job)) this.succeededUids.add(uid);
        else if (index !== undefined) completed.push(index);
        this.ended.push(pod);
      } else if (isFailing || hasFailed(job, pod) || this.failedUids.has(uid)) {
        const { action, message } = rulingOn(job, pod);
        if (action === "FailJob") this.fatalMessage ??= message;
        if (action !== "Ignore" && (index !== undefined || !isIndexed(job))) this.failedUids.add(uid);
        this.ended.push(pod);
        if (index === undefined || !isRetryingIndexes || !hasFailed(job, pod)) continue;
        const isLastTry = action !== "Ignore" && (countIn(pod, INDEX_FAILURES) ?? 0) >= backoffLimitPerIndex;
        if (isLastTry || action === "FailIndex") exhausted.push(index);
        else if (triesBefore(pod) >= triesBefore(this.lastFailures.get(index))) this.lastFailures.set(index, pod);
      }
    }
    const alreadyFailed = IndexSet.parse(job.status?.failedIndexes, completions);
    this.completedIndexes = IndexSet.parse(job.status?.completedIndexes, completions).with(
      completed.filter((index) => !alreadyFailed.has(index)),
    );
    this.failedIndexes = alreadyFailed.with(exhausted.filter((index) => !this.completedIndexes.has(index)));
    for (const index of this.lastFailures.keys()) if (this.isOver(index)) this.lastFailures.delete(index);
  }

  get succeeded(): number {
    if (isIndexed(this.job)) return this.completedIndexes.size;
    return (this.job.status?.succeeded ?? 0) + this.succeededUids.size;
  }

  get failed(): number {
    return (this.job.status?.failed ?? 0) + this.failedUids.size;
  }

  isOver(index: number): boolean {
    return this.completedIndexes.has(index) || this.failedIndexes.has(index);
  }

  /**
   * The counting fields of the status. The last status is never counted from again, so it takes all three steps at once.
   * Pods in `kept` are not taking the first step yet.
   */
  toStatus(isLast: boolean, kept: ReadonlySet<string>): JobStatus {
    const holdsFinalizer = (uid: string): boolean => !isLast && this.tracked.has(uid);
    const succeeded = [...this.succeededUids].filter(holdsFinalizer);
    const failed = [...this.failedUids].filter(holdsFinalizer);
    return {
      succeeded: this.succeeded - succeeded.length || undefined,
      failed: this.failed - failed.length || undefined,
      uncountedTerminatedPods: {
        succeeded: unlessEmpty(succeeded),
        failed: unlessEmpty(failed.filter((uid) => !kept.has(uid))),
      },
      completedIndexes: this.completedIndexes.toString() || undefined,
      failedIndexes: this.job.spec?.backoffLimitPerIndex === undefined ? undefined : this.failedIndexes.toString(),
    };
  }
}

/** How many pods of this pod's index failed before it, counted or ignored. */
export function triesBefore(pod: Pod | undefined): number {
  return pod === undefined ? 0 : (countIn(pod, INDEX_FAILURES) ?? 0) + (countIn(pod, INDEX_IGNORED_FAILURES) ?? 0);
}
