import { hasCondition } from "../../api/conditions.ts";
import { extended } from "../../api/json.ts";
import { controllerOf, keyOf, type Stored } from "../../api/object.ts";
import { isActive, isPodFinished } from "../../api/pod-phase.ts";
import { jobs, pods } from "../../api/resources.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import { allOf, reconcileEach, wakeAtFirst } from "../shared/controller.ts";
import { byControllerUid, keyBeside } from "../shared/indexes.ts";
import { Ownership } from "../shared/ownership.ts";
import { type Failure, PodControl } from "../shared/pod-control.ts";
import { isDeleting, removeFinalizer, writeStatus } from "../shared/writes.ts";
import { extendStreak, NO_STREAK, type Streak } from "./backoff.ts";
import { missingPods, type Situation, surplusPods } from "./plan.ts";
import { byJobWhileUnsettled, endOf, indexOf, isManagedHere, isTracked, TRACKING_FINALIZER } from "./state.ts";
import { deadlineMs, progressOf } from "./status.ts";
import { Tally } from "./tally.ts";
import { verdictOn } from "./verdict.ts";

export function startJobController(runtime: Runtime): void {
  new JobController(runtime).releaseAbandonedPods();
}

interface Outcome {
  readonly failure?: Failure | undefined;
  readonly dueAtMs?: readonly number[];
}

/** A Job's streak, and the ended pods that are in it although they still hold the finalizer. */
interface Memory {
  readonly streak: Streak;
  readonly seen: ReadonlySet<string>;
}

class JobController {
  private readonly runtime: Runtime;
  private readonly recorder: EventRecorder;
  private readonly podControl: PodControl;
  private readonly ownership: Ownership<Job, Pod>;
  /** By Job uid, for Jobs that have had a failure. */
  private readonly memories = new Map<string, Memory>();

  constructor(runtime: Runtime) {
    this.runtime = runtime;
    this.recorder = new EventRecorder(runtime, "job-controller");
    this.podControl = new PodControl(runtime, jobs, this.recorder);
    const queue = reconcileEach(runtime, {
      name: "job",
      resource: jobs,
      reads: [pods],
      concerns: (job) => isManagedHere(job) && endOf(job) === undefined,
      reconcile: (job) => this.reconcile(job),
    });
    this.ownership = new Ownership<Job, Pod>(
      runtime,
      {
        owners: jobs,
        children: pods,
        selectorOf: (job) => job.spec?.selector,
        indexer: byJobWhileUnsettled,
        finalizer: TRACKING_FINALIZER,
      },
      queue,
    );
  }

  /** Frees the pods that no Job will count: theirs has ended or gone, or has let them go. */
  releaseAbandonedPods(): void {
    const { informers } = this.runtime;
    const knownJobs = informers.of(jobs);
    const isAbandoned = (pod: Pod): boolean => {
      if (!isTracked(pod)) return false;
      const owner = controllerOf(pod);
      if (owner === undefined) return true;
      if (owner.kind !== jobs.kind || owner.apiVersion !== "batch/v1") return false;
      const job = knownJobs.get(keyBeside(pod, owner.name));
      return job?.metadata.uid !== owner.uid || (isManagedHere(job) && endOf(job) !== undefined);
    };
    const queue = reconcileEach(this.runtime, {
      name: "job pod",
      resource: pods,
      reads: [jobs],
      concerns: isAbandoned,
      reconcile: (pod) => this.release(pod),
    });
    knownJobs.subscribe((job, old) => {
      if (old === undefined || (job !== undefined && endOf(job) === undefined)) return;
      this.memories.delete(old.metadata.uid);
      for (const pod of this.ownership.current(old)) queue.add(keyOf(pod.metadata));
    });
  }

  private async reconcile(job: Stored<Job>): Promise<Next> {
    const owned = await this.ownership.claim(job);
    const nowMs = this.runtime.clock.nowMs();
    let tally = new Tally(job, owned);
    const verdict = verdictOn(job, owned, tally, nowMs >= deadlineMs(job, nowMs));
    const streak = this.streakOf(job, tally);
    const isFailing = verdict?.type === "FailureTarget";
    let outcome: Outcome = {};
    if (isFailing) outcome = { failure: await this.podControl.delete(job, owned.filter(isActive)) };
    else if (verdict !== undefined) outcome = await this.dismiss(job, owned.filter(isActive));
    else if (!isDeleting(job)) outcome = await this.manage({ job, pods: owned, tally, streak, nowMs });

    const present = this.ownership.current(job);
    const hasStopped = owned.every(isPodFinished);
    const isLast = verdict !== undefined && hasStopped;
    if (isFailing) tally = new Tally(job, owned, true);
    const kept = verdict !== undefined || isDeleting(job) ? new Set<string>() : awaitingRetry(job, present, tally);
    const status = extended(progressOf(job, present, verdict, hasStopped, nowMs), tally.toStatus(isLast, kept));
    this.announce(job, await writeStatus(this.runtime, jobs, job, status));
    if (isLast) return undefined;

    const counted = new Set(tally.ended.map((pod) => pod.metadata.uid).filter((uid) => !kept.has(uid)));
    const done = isDeleting(job) ? present : present.filter((pod) => counted.has(pod.metadata.uid));
    await allOf(done.map((pod) => this.release(pod)));
    if (outcome.failure) throw outcome.failure;
    return wakeAtFirst(nowMs, [deadlineMs(job, nowMs), ...(outcome.dueAtMs ?? [])]);
  }

  private async manage(situation: Situation): Promise<Outcome> {
    const { job, pods: owned, tally } = situation;
    const surplus = surplusPods(job, owned, tally);
    if (surplus.length > 0) return this.dismiss(job, surplus);
    const missing = missingPods(situation, this.podControl.podFrom(job, job.spec?.template));
    return { failure: await this.podControl.create(job, missing.pods), dueAtMs: missing.dueAtMs };
  }

  /** A pod that the Job no longer needs has not failed, so it is released, and goes uncounted, before it is deleted. */
  private async dismiss(job: Stored<Job>, unneeded: readonly Stored<Pod>[]): Promise<Outcome> {
    const releases = unneeded.map((pod) => this.release(pod));
    const results = await Promise.allSettled(releases);
    const failure = await this.podControl.delete(
      job,
      unneeded.filter((_, i) => results[i]?.status === "fulfilled"),
    );
    await allOf(releases);
    return { failure };
  }

  private streakOf(job: Stored<Job>, { ended, failed }: Tally): Streak {
    const { uid } = job.metadata;
    const memory = this.memories.get(uid);
    if (memory === undefined && failed === 0 && ended.every((pod) => pod.status?.phase === "Succeeded"))
      return NO_STREAK;
    const news = memory ? ended.filter((pod) => !memory.seen.has(pod.metadata.uid)) : [...ended, ...this.settled(job)];
    const streak = extendStreak(memory?.streak ?? NO_STREAK, news);
    this.memories.set(uid, { streak, seen: new Set(ended.map((pod) => pod.metadata.uid)) });
    return streak;
  }

  /** Pods that were counted earlier, perhaps before a restart. */
  private settled(job: Stored<Job>): Stored<Pod>[] {
    const all = this.runtime.informers.of(pods).index(byControllerUid).get(job.metadata.uid);
    return [...all.values()].filter((pod) => isPodFinished(pod) && !isTracked(pod) && !isDeleting(pod));
  }

  private release(pod: Stored<Pod>): Promise<void> {
    return removeFinalizer(this.runtime, pods, pod, TRACKING_FINALIZER);
  }

  private announce(before: Job, job: Stored<Job>): void {
    const isSuspended = hasCondition(job, "Suspended");
    if (isSuspended !== hasCondition(before, "Suspended"))
      this.recorder.normal(
        jobs,
        job,
        isSuspended ? "Suspended" : "Resumed",
        isSuspended ? "Job suspended" : "Job resumed",
      );
    const end = endOf(job);
    if (end?.type === "Complete") this.recorder.normal(jobs, job, "Completed", "Job completed");
    else if (end !== undefined) this.recorder.warning(jobs, job, end.reason ?? "Failed", end.message ?? "");
  }
}

/** The uids of failed pods whose index has no next pod yet to carry its failure count. */
function awaitingRetry(job: Job, present: readonly Stored<Pod>[], { lastFailures }: Tally): Set<string> {
  if (lastFailures.size === 0) return new Set();
  const retried = new Set(present.filter(isActive).map((pod) => indexOf(job, pod)));
  return new Set([...lastFailures].filter(([index]) => !retried.has(index)).map(([, pod]) => pod.metadata.uid));
}
