import { expect } from "vitest";
import { cronJobs, jobs, pods } from "../../../src/api/resources.ts";
import { condition, type Story, template } from "../support/world.ts";

const jobSpec = (spec = {}) => ({ template: template("v1", { restartPolicy: "Never" }), ...spec });
export const job = (spec = {}) => ({ metadata: { name: "job" }, spec: jobSpec(spec) });
const indexed = (spec) => job({ completionMode: "Indexed", ...spec });
const indexOf = (pod) => Number(pod.metadata.labels["batch.kubernetes.io/job-completion-index"]);
const at =
  (...indexes) =>
  (pod) =>
    indexes.includes(indexOf(pod));
const statusOf = async (w) => (await w.get(jobs, "job")).status;
const verdicts = async (w) => (await statusOf(w)).conditions?.map(({ type, reason }) => `${type} ${reason}`);
const onExit = (action, code) => ({ rules: [{ action, onExitCodes: { operator: "In", values: [code] } }] });
const cronJob = (spec) => ({
  metadata: { name: "cron" },
  spec: { schedule: "* * * * *", jobTemplate: { spec: jobSpec() }, ...spec },
});
const MINUTE = 60_000;

export const jobStories: Story[] = [
  {
    name: "a Job runs its completions within its parallelism",
    async run(w) {
      await w.create(jobs, job({ completions: 3, parallelism: 2 }));
      await w.start();
      expect(await statusOf(w)).toMatchObject({ active: 2, ready: 2 });
      await w.end(0);
      expect(await statusOf(w)).toMatchObject({ active: 1, succeeded: 2 });
      await w.end(0);
      expect(await verdicts(w)).toEqual(["SuccessCriteriaMet CompletionsReached", "Complete CompletionsReached"]);
      expect((await w.list(pods)).map((pod) => pod.metadata.finalizers)).toEqual([undefined, undefined, undefined]);
    },
  },
  {
    name: "a work-queue Job starts nothing after its first success",
    async run(w) {
      await w.create(jobs, job({ parallelism: 3 }));
      await w.end(0, undefined, 1);
      expect(await statusOf(w)).toMatchObject({ active: 2, succeeded: 1 });
      await w.end(0);
      expect(condition(await w.get(jobs, "job"), "Complete")).toBeDefined();
    },
  },
  {
    name: "a failed pod is replaced after a backoff, up to the limit",
    async run(w) {
      await w.create(jobs, job({ backoffLimit: 1 }));
      await w.end(1);
      expect(await w.pods()).toHaveLength(0);
      await w.pass(10_000);
      await w.end(1);
      expect(await statusOf(w)).toMatchObject({ failed: 2 });
      expect(await verdicts(w)).toEqual(["FailureTarget BackoffLimitExceeded", "Failed BackoffLimitExceeded"]);
    },
  },
  {
    name: "the backoff doubles, and a success resets it",
    isVirtualOnly: true,
    async run(w) {
      await w.create(jobs, job({ completions: 2 }));
      for (const [exitCode, seconds] of [
        [1, 10],
        [1, 20],
        [1, 40],
        [0, 0],
        [1, 10],
      ]) {
        await w.end(exitCode);
        await w.pass(Math.max(seconds - 1, 0) * 1000);
        expect(await w.pods()).toHaveLength(seconds === 0 ? 1 : 0);
        await w.pass(1000);
        expect(await w.pods()).toHaveLength(1);
      }
    },
  },
  {
    name: "a Job fails only once its other pods have stopped",
    async run(w) {
      await w.create(jobs, job({ parallelism: 3, completions: 3, podFailurePolicy: onExit("FailJob", 42) }));
      await w.start();
      await w.end(42, undefined, 1);
      expect(await verdicts(w)).toEqual(["FailureTarget PodFailurePolicy"]);
      expect(await statusOf(w)).toMatchObject({ terminating: 2 });
      await w.reap();
      expect(await verdicts(w)).toContain("Failed PodFailurePolicy");
      expect(await statusOf(w)).toMatchObject({ failed: 3, terminating: 0 });
    },
  },
  {
    name: "an ignored failure is not counted",
    async run(w) {
      await w.create(jobs, job({ backoffLimit: 0, podFailurePolicy: onExit("Ignore", 7) }));
      await w.end(7);
      await w.pass(10_000);
      await w.end(0);
      expect((await statusOf(w)).failed).toBeUndefined();
      expect(await verdicts(w)).toContain("Complete CompletionsReached");
    },
  },
  {
    name: "an Indexed Job runs each index once",
    async run(w) {
      await w.create(jobs, indexed({ completions: 6, parallelism: 4 }));
      await w.end(0, at(0, 2, 3));
      expect(await statusOf(w)).toMatchObject({ completedIndexes: "0,2,3", succeeded: 3 });
      expect((await w.pods()).map((pod) => pod.spec.hostname).sort()).toEqual(["job-1", "job-4", "job-5"]);
      await w.patch(jobs, "job", { spec: { parallelism: 6 } });
      await w.patch(jobs, "job", { spec: { parallelism: 3, completions: 3 } });
      expect(await statusOf(w)).toMatchObject({ completedIndexes: "0,2", active: 1 });
      await w.end(0);
      expect(await statusOf(w)).toMatchObject({ completedIndexes: "0-2", succeeded: 3 });
    },
  },
  {
    name: "each index has its own backoff limit",
    async run(w) {
      const podFailurePolicy = onExit("FailIndex", 42);
      await w.create(jobs, indexed({ completions: 3, parallelism: 3, backoffLimitPerIndex: 1, podFailurePolicy }));
      await w.end(0, at(2));
      await w.end(42, at(0));
      await w.end(1, at(1));
      await w.pass(10_000);
      const [retry] = (await w.pods()).filter(at(1));
      expect(retry.metadata.annotations["batch.kubernetes.io/job-index-failure-count"]).toBe("1");
      await w.end(1, at(1));
      expect(await statusOf(w)).toMatchObject({ failedIndexes: "0,1", completedIndexes: "2", failed: 3 });
      expect(await verdicts(w)).toContain("Failed FailedIndexes");
    },
  },
  {
    name: "too many failed indexes end the Job",
    async run(w) {
      await w.create(jobs, indexed({ completions: 3, parallelism: 3, backoffLimitPerIndex: 0, maxFailedIndexes: 0 }));
      await w.start();
      await w.end(1, at(1));
      await w.reap();
      expect(await verdicts(w)).toContain("Failed MaxFailedIndexesExceeded");
    },
  },
  {
    name: "a success policy stops the other pods without failing them",
    async run(w) {
      const successPolicy = { rules: [{ succeededIndexes: "0-2", succeededCount: 2 }] };
      await w.create(jobs, indexed({ completions: 4, parallelism: 4, successPolicy }));
      await w.start();
      await w.end(0, at(0, 3));
      expect(await verdicts(w)).toBeUndefined();
      await w.end(0, at(2));
      await w.reap();
      expect(await verdicts(w)).toEqual(["SuccessCriteriaMet SuccessPolicy", "Complete SuccessPolicy"]);
    },
  },
  {
    name: "suspending a Job removes its pods without counting them",
    async run(w) {
      await w.create(jobs, job({ parallelism: 2, completions: 2, suspend: true }));
      expect((await statusOf(w)).startTime).toBeUndefined();
      await w.patch(jobs, "job", { spec: { suspend: false } });
      await w.start();
      await w.patch(jobs, "job", { spec: { suspend: true } });
      await w.reap();
      expect(await w.list(pods)).toEqual([]);
      await w.patch(jobs, "job", { spec: { suspend: false } });
      expect(await statusOf(w)).toMatchObject({ active: 2 });
      expect((await statusOf(w)).failed).toBeUndefined();
    },
  },
  ...[
    { podReplacementPolicy: "TerminatingOrFailed", failedWhileTerminating: 1 },
    { podReplacementPolicy: "Failed", failedWhileTerminating: undefined },
  ].map(({ podReplacementPolicy, failedWhileTerminating }) => ({
    name: `a deleted pod fails once under the policy ${podReplacementPolicy}`,
    async run(w) {
      await w.create(jobs, job({ podReplacementPolicy }));
      await w.start();
      await w.delete(pods, (await w.names(pods))[0]);
      expect((await statusOf(w)).failed).toBe(failedWhileTerminating);
      await w.reap();
      await w.pass(10_000);
      expect(await statusOf(w)).toMatchObject({ failed: 1, active: 1 });
    },
  })),
  {
    name: "the deadline counts from the last resumption",
    isVirtualOnly: true,
    async run(w) {
      await w.create(jobs, job({ activeDeadlineSeconds: 100 }));
      await w.pass(90_000);
      await w.patch(jobs, "job", { spec: { suspend: true } });
      await w.pass(500_000);
      await w.patch(jobs, "job", { spec: { suspend: false } });
      await w.start();
      await w.pass(99_000);
      expect(await w.pods()).toHaveLength(1);
      await w.pass(1000);
      await w.reap();
      expect(await verdicts(w)).toContain("Failed DeadlineExceeded");
    },
  },
  {
    name: "restarts in place count against the backoff limit",
    async run(w) {
      await w.create(jobs, job({ backoffLimit: 2, template: template("v1", { restartPolicy: "OnFailure" }) }));
      await w.start();
      const containerStatuses = [{ name: "main", image: "v1", imageID: "", ready: true, restartCount: 2 }];
      await w.patch(pods, (await w.names(pods))[0], { status: { containerStatuses } }, "status");
      expect(await verdicts(w)).toEqual(["FailureTarget BackoffLimitExceeded"]);
    },
  },
  {
    name: "a Job that another controller manages is left alone",
    async run(w) {
      await w.create(jobs, job({ managedBy: "example.com/other" }));
      expect([await w.list(pods), await statusOf(w)]).toEqual([[], {}]);
    },
  },
  {
    name: "a finished Job goes with its pods after its time to live",
    isVirtualOnly: true,
    async run(w) {
      await w.create(jobs, job({ ttlSecondsAfterFinished: 3600 }));
      await w.end(0);
      await w.patch(jobs, "job", { spec: { ttlSecondsAfterFinished: 2 } });
      expect(await w.names(jobs)).toEqual(["job"]);
      await w.pass(2000);
      expect([await w.names(jobs), await w.names(pods)]).toEqual([[], []]);
    },
  },
  ...["Background", "Foreground", "Orphan"].map((propagationPolicy) => ({
    name: `deleting a running Job (${propagationPolicy}) frees its pods`,
    async run(w) {
      await w.create(jobs, job({ parallelism: 2, podReplacementPolicy: "Failed" }));
      await w.start();
      await w.delete(jobs, "job", { propagationPolicy });
      await w.reap();
      expect(await w.names(jobs)).toEqual([]);
      const left = (await w.list(pods)).map(
        ({ metadata }) => metadata.finalizers ?? metadata.ownerReferences ?? "free",
      );
      expect(left).toEqual(propagationPolicy === "Orphan" ? ["free", "free"] : []);
    },
  })),
  ...[
    { concurrencyPolicy: "Allow", jobsLeft: 3 },
    { concurrencyPolicy: "Forbid", jobsLeft: 1 },
    { concurrencyPolicy: "Replace", jobsLeft: 1 },
  ].map(({ concurrencyPolicy, jobsLeft }) => ({
    name: `a CronJob follows the concurrency policy ${concurrencyPolicy}`,
    isVirtualOnly: true,
    async run(w) {
      await w.create(cronJobs, cronJob({ concurrencyPolicy }));
      await w.pass(MINUTE);
      const [first] = await w.names(jobs);
      await w.pass(2 * MINUTE);
      expect((await w.get(cronJobs, "cron")).status.active).toHaveLength(jobsLeft);
      expect(await w.names(jobs)).toHaveLength(jobsLeft);
      expect((await w.names(jobs)).includes(first)).toBe(concurrencyPolicy !== "Replace");
    },
  })),
  {
    name: "a CronJob keeps a limited history",
    isVirtualOnly: true,
    async run(w) {
      await w.create(cronJobs, cronJob({ successfulJobsHistoryLimit: 2 }));
      const made = [];
      for (let i = 0; i < 4; i++) {
        await w.pass(MINUTE);
        made.push((await w.names(jobs)).at(-1));
        await w.end(0);
      }
      expect(await w.names(jobs)).toEqual(made.slice(2));
      expect((await w.get(cronJobs, "cron")).status).toEqual({
        lastScheduleTime: expect.any(String),
        lastSuccessfulTime: expect.any(String),
      });
    },
  },
  ...[
    { startingDeadlineSeconds: undefined, jobsMade: 1 },
    { startingDeadlineSeconds: 60, jobsMade: 0 },
  ].map(({ startingDeadlineSeconds, jobsMade }) => ({
    name: `a resumed CronJob with a deadline of ${startingDeadlineSeconds} makes up ${jobsMade} of its missed runs`,
    isVirtualOnly: true,
    async run(w) {
      await w.create(
        cronJobs,
        cronJob({ schedule: "30 9 * * *", timeZone: "Asia/Tokyo", suspend: true, startingDeadlineSeconds }),
      );
      const day = 1440 * MINUTE;
      await w.pass(400 * day - (w.host.nowMs() % day) + 60 * MINUTE);
      await w.patch(cronJobs, "cron", { spec: { suspend: false } });
      const due = `cron-${(w.host.nowMs() - 30 * MINUTE) / MINUTE}`;
      expect(await w.names(jobs)).toEqual([due].slice(0, jobsMade));
    },
  })),
];
