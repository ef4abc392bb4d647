import { unlessEmpty } from "../api/collections.ts";
import { compareText } from "../api/compare.ts";
import { parseSchedule, type Schedule } from "../api/cron.ts";
import { isAlreadyExists, messageOf } from "../api/errors.ts";
import type { Stored } from "../api/object.ts";
import { controlledBy } from "../api/owner-reference.ts";
import { cronJobs, jobs } from "../api/resources.ts";
import { formatTime } from "../api/time.ts";
import type { CronJob, Job } from "../api/types/batch-v1.ts";
import { EventRecorder } from "../client/events.ts";
import type { Runtime } from "../client/runtime.ts";
import { AlreadyReported, type Next } from "../client/work-queue.ts";
import { endOf } from "./job/state.ts";
import { allOf, reconcileEach, wakeAtFirst } from "./shared/controller.ts";
import { byControllerUid } from "./shared/indexes.ts";
import { wakeOwners } from "./shared/ownership.ts";
import { oldestFirst } from "./shared/pod-state.ts";
import { deleteObject, isDeleting, isNamespaceTerminating, writeStatus } from "./shared/writes.ts";

const SCHEDULED_AT = "batch.kubernetes.io/cronjob-scheduled-timestamp";

/** The last firing in (sinceMs, nowMs]. It bisects, so a year of missed minutes costs little. */
function lastFiringMs(schedule: Schedule, sinceMs: number, nowMs: number): number | undefined {
  const isDue = (afterMs: number): boolean => (schedule.next(afterMs) ?? Infinity) <= nowMs;
  const first = schedule.next(sinceMs);
  if (first === undefined || first > nowMs) return undefined;
  if (!isDue(first)) return first;
  let [low, high] = [first, nowMs];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (isDue(middle)) low = middle;
    else high = middle;
  }
  return schedule.next(low);
}

export function startCronJobController(runtime: Runtime): void {
  const { cluster, clock, informers } = runtime;
  const recorder = new EventRecorder(runtime, "cronjob-controller");
  const queue = reconcileEach(runtime, { name: "cron job", resource: cronJobs, reads: [jobs], reconcile });
  wakeOwners(runtime, cronJobs, jobs, queue);

  function jobsOf({ metadata }: Stored<CronJob>): Stored<Job>[] {
    return [...informers.of(jobs).index(byControllerUid).get(metadata.uid).values()].sort(oldestFirst);
  }

  /** A Job made by hand from the CronJob is owned by it, but does not hold up the schedule. */
  function activeOf(cronJob: Stored<CronJob>): Stored<Job>[] {
    return jobsOf(cronJob).filter(
      (job) => endOf(job) === undefined && job.metadata.annotations?.[SCHEDULED_AT] !== undefined,
    );
  }

  async function reconcile(cronJob: Stored<CronJob>): Promise<Next> {
    const { spec, status } = cronJob;
    const nowMs = clock.nowMs();
    const schedule = spec.suspend || isDeleting(cronJob) ? undefined : scheduleOf(cronJob);
    const sinceMs = Date.parse(status?.lastScheduleTime ?? cronJob.metadata.creationTimestamp);
    const dueMs = schedule && lastFiringMs(schedule, sinceMs, nowMs);
    const hasFired = dueMs !== undefined && (await fire(cronJob, dueMs, nowMs));

    const owned = jobsOf(cronJob);
    const successes = [status?.lastSuccessfulTime, ...owned.map((job) => job.status?.completionTime)];
    const active = activeOf(cronJob).map(({ metadata: { namespace, name, uid, resourceVersion } }) => {
      const listed = status?.active?.find((reference) => reference.uid === uid);
      return listed ?? { apiVersion: "batch/v1", kind: jobs.kind, namespace, name, uid, resourceVersion };
    });
    await writeStatus(runtime, cronJobs, cronJob, {
      active: unlessEmpty(active),
      lastScheduleTime: hasFired ? formatTime(dueMs) : status?.lastScheduleTime,
      lastSuccessfulTime: successes
        .filter((time) => time !== undefined)
        .sort(compareText)
        .at(-1),
    });
    for (const job of owned) {
      const end = endOf(job);
      if (end === undefined || !status?.active?.some(({ uid }) => uid === job.metadata.uid)) continue;
      recorder.normal(
        cronJobs,
        cronJob,
        "SawCompletedJob",
        `Saw completed job: ${job.metadata.name}, condition: ${end.type}`,
      );
    }
    const beyond = (type: string, limit = Infinity): Stored<Job>[] =>
      owned
        .filter((job) => endOf(job)?.type === type && !isDeleting(job))
        .reverse()
        .slice(limit);
    await remove(cronJob, [
      ...beyond("Complete", spec.successfulJobsHistoryLimit),
      ...beyond("Failed", spec.failedJobsHistoryLimit),
    ]);
    // An `@every` schedule counts from its last firing.
    const nextMs = schedule?.next(dueMs ?? sinceMs);
    return wakeAtFirst(nowMs, [nextMs, schedule?.next(nowMs)]);
  }

  function scheduleOf(cronJob: Stored<CronJob>): Schedule | undefined {
    try {
      return parseSchedule(cronJob.spec.schedule, cronJob.spec.timeZone);
    } catch (error) {
      recorder.warning(cronJobs, cronJob, "UnparseableSchedule", `cannot read the schedule: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Says whether the firing has its Job. The Job is named by its minute, so a firing never runs twice. */
  async function fire(cronJob: Stored<CronJob>, dueMs: number, nowMs: number): Promise<boolean> {
    const { startingDeadlineSeconds = Infinity, concurrencyPolicy, jobTemplate } = cronJob.spec;
    const name = `${cronJob.metadata.name}-${Math.floor(dueMs / 60_000)}`;
    if (jobsOf(cronJob).some((job) => job.metadata.name === name)) return true;
    if (Math.floor((nowMs - dueMs) / 1000) > startingDeadlineSeconds) {
      recorder.warning(cronJobs, cronJob, "MissSchedule", `Missed scheduled time to start a job: ${formatTime(dueMs)}`);
      return false;
    }
    if (concurrencyPolicy === "Forbid" && activeOf(cronJob).length > 0) {
      recorder.normal(
        cronJobs,
        cronJob,
        "JobAlreadyActive",
        "Not starting a job: the last is still running and concurrency is forbidden",
      );
      return false;
    }
    if (concurrencyPolicy === "Replace") await remove(cronJob, activeOf(cronJob));
    const metadata = {
      namespace: cronJob.metadata.namespace,
      name,
      labels: jobTemplate.metadata?.labels,
      annotations: { ...jobTemplate.metadata?.annotations, [SCHEDULED_AT]: formatTime(dueMs) },
      ownerReferences: [controlledBy(cronJobs, cronJob)],
    };
    try {
      await cluster.create(jobs, { metadata, spec: jobTemplate.spec });
    } catch (error) {
      if (isNamespaceTerminating(error)) return false;
      recorder.warning(cronJobs, cronJob, "FailedCreate", `Error creating job: ${messageOf(error)}`);
      if (isAlreadyExists(error)) return false;
      throw new AlreadyReported();
    }
    recorder.normal(cronJobs, cronJob, "SuccessfulCreate", `Created job ${name}`);
    return true;
  }

  async function remove(cronJob: Stored<CronJob>, unwanted: readonly Stored<Job>[]): Promise<void> {
    await allOf(unwanted.map((job) => deleteObject(runtime, jobs, job, { propagationPolicy: "Background" })));
    for (const job of unwanted)
      recorder.normal(cronJobs, cronJob, "SuccessfulDelete", `Deleted job ${job.metadata.name}`);
  }
}
