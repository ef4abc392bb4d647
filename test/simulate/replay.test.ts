import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { jobs } from "../../src/api/resources.ts";
import { startCluster } from "../../src/public/index.ts";
import { measure } from "../../src/simulate/measures.ts";
import { fleetOf, HOUR, play, startsOf } from "./support.ts";

const GPU = "nvidia.com/gpu";

/** A wide job waits behind the first. The third would delay it, and the fourth would not. */
const BACKFILL = [
  [0, 100, 6, { limit: 100 }],
  [1, 50, 8, { limit: 50 }],
  [2, 500, 1, { limit: 500 }],
  [3, 20, 1, { limit: 30 }],
];

test.each([
  { policy: "fifo", starts: [0, 100, 150, 150] },
  { policy: "easy", starts: [0, 100, 150, 3] },
  { policy: "default", starts: [0, 100, 150, 3] },
  { policy: "greedy", starts: [0, 502, 2, 3] },
])("$policy starts jobs at $starts", async ({ policy, starts }) => {
  expect(startsOf(await play(BACKFILL, { policy }))).toEqual(starts);
});

test("the figures follow their definitions, and a job ends at its limit", async () => {
  const outcomes = await play([
    [0, 999, 8, { limit: 100 }],
    [20, 5, 4],
    [30, 100, 4],
  ]);
  expect(measure(outcomes, fleetOf("1xa100-8"))).toMatchObject({
    jobs: 3,
    meanWaitSeconds: 50,
    maxWaitSeconds: 80,
    meanBoundedSlowdown: 3.73,
    makespanSeconds: 200,
    utilizationPercent: 76.25,
  });
});

test.each(["default", "fifo"])("under %s, a job that can never fit is reported and holds nobody up", async (policy) => {
  const rows = [
    [0, 10, 24],
    [1, 10, 12],
  ];
  const { jobs, meanWaitSeconds, neverStarted } = measure(
    await play(rows, { policy, fleet: "2xa100-8" }),
    fleetOf("2xa100-8"),
  );
  expect({ jobs, meanWaitSeconds }).toEqual({ jobs: 1, meanWaitSeconds: 0 });
  expect(neverStarted).toEqual([{ count: 1, first: "job j0", cause: expect.stringContaining(GPU) }]);
});

test("shares fill one GPU, and keep it from a job that needs it whole", async () => {
  const rows = [0.5, 0.3, 0.3, 1].map((gpus, i) => [i, 100, gpus]);
  expect(startsOf(await play(rows, { fleet: "1xt4-1", policy: "easy" }))).toEqual([0, 1, 100, 200]);
});

test("a preempted job starts afresh, and a queue's maximum ends one for good", async () => {
  const manifests = [
    { metadata: { name: "owner" }, spec: { guarantee: { [GPU]: 8 }, maxRunTime: "30s" } },
    { metadata: { name: "guest" } },
  ];
  const rows = [
    [0, 100, 8, { queue: "guest" }],
    [10, 500, 8, { queue: "owner" }],
  ];
  expect(await play(rows, { queues: { manifests } })).toMatchObject([
    { startMs: 40_000, endMs: 140_000, lostRuns: [[0, 10_000]] },
    { startMs: 10_000, endMs: 40_000 },
  ]);
});

/** Two queues that each keep the fleet full for days: one with single GPUs, and a lightly weighted one with gangs. */
async function rivals(gangs, settings, gpus = 16) {
  const small = Array.from({ length: 1600 }, () => [60, HOUR, 1, { queue: "small" }]);
  const wide = Array.from({ length: gangs }, () => [0, 4 * HOUR, gpus, { queue: "wide" }]);
  const ratios = new Map(Object.entries({ small: 1000, wide: 1 }));
  const manifests = [...ratios].map(([name, weight]) => ({ metadata: { name }, spec: { weight } }));
  const starts = startsOf(await play([...wide, ...small], { fleet: "2xa100-8", queues: { manifests }, settings }));
  return { wide: starts.slice(0, gangs), lastSmall: Math.max(...starts.slice(gangs)) };
}

test("an overdue gang goes before other queues' turns", async () => {
  expect((await rivals(3, { gangPatienceMs: Infinity })).wide[2]).toBeGreaterThan(100 * HOUR);
  expect((await rivals(3)).wide[2]).toBeLessThan(14 * HOUR);
});

test("so does one pod of several GPUs, after longer", async () => {
  const start = (await rivals(5, undefined, 8)).wide[4];
  expect(start).toBeGreaterThan(48 * HOUR);
  expect(start).toBeLessThan(72 * HOUR);
});

test("overdue gangs take no more than a quarter of the fleet's time", async () => {
  const { wide, lastSmall } = await rivals(60);
  const part = (wide.slice(2).filter((start) => start < lastSmall).length * 4 * HOUR) / lastSmall;
  expect(part).toBeGreaterThan(0.15);
  expect(part).toBeLessThan(0.28);
});

const anyTrace = fc
  .array(
    fc.tuple(
      fc.nat(400),
      fc.integer({ min: 1, max: 2000 }),
      fc.constantFrom(0.5, 1, 1, 2, 4, 8, 12, 16),
      fc.constantFrom("a", "b"),
    ),
    { minLength: 2, maxLength: 120, size: "max" },
  )
  .map((rows) => {
    let at = -rows[0][0];
    return rows.map(([gap, run, gpus, queue]) => [
      (at += gap),
      run,
      gpus,
      { queue, limit: run % 3 ? 2 * run : undefined },
    ]);
  });

test("every job runs, the fleet is never overdrawn, and no start depends on what comes later", async () => {
  const check = async (rows, policy) => {
    const outcomes = await play(rows, { fleet: "3xa100-8", policy });
    for (const { submitMs, startMs } of outcomes) {
      expect(startMs).toBeGreaterThanOrEqual(submitMs);
      const running = outcomes.filter((other) => other.startMs <= startMs && startMs < other.endMs);
      expect(running.reduce((sum, { job }) => sum + job.gpus, 0)).toBeLessThanOrEqual(24);
    }
    const nowMs = outcomes[(rows.length * 3) >> 2].submitMs;
    const otherFuture = rows.map(([submit, run, gpus, more], i) => {
      if (submit * 1000 >= nowMs) return [submit, 7, gpus < 1 ? gpus : 3, more];
      return [submit, outcomes[i].endMs >= nowMs ? run + 5000 : run, gpus, more];
    });
    const past = (all) => all.map(({ startMs }) => (startMs < nowMs ? startMs : "later"));
    expect(past(await play(otherFuture, { fleet: "3xa100-8", policy }))).toEqual(past(outcomes));
  };
  const policies = fc.constantFrom("default", "default", "fifo", "easy", "greedy");
  await fc.assert(fc.asyncProperty(anyTrace, policies, check), { seed: 10, numRuns: 25 });
});

test("a cluster on the virtual clock starts jobs when the simulator does", async () => {
  const sizes = [8, 4, 16, 1, 2, 8, 1, 4, 16, 2, 1, 8];
  const rows = Array.from({ length: 24 }, (_, i) => {
    const run = 101 + ((i * 397) % 900);
    return [i * 50, run, sizes[i % sizes.length], { queue: i % 3 ? "a" : "b", estimateMs: (run + 60) * 1000 }];
  });
  const simulated = startsOf(await play(rows, { fleet: "3xa100-8" }));
  expect(simulated.filter((start, i) => start > rows[i][0]).length).toBeGreaterThan(8);

  const origin = new Date("2030-01-01T00:00:00Z");
  const manifests = ["a", "b"].map((name) => ({ apiVersion: "berth.dev/v1alpha1", kind: "Queue", metadata: { name } }));
  const cluster = await startCluster({ clock: origin, nodes: "3xa100-8", manifests });
  onTestFinished(() => cluster.stop());
  for (const [i, [, run, gpus, { queue, estimateMs }]] of rows.entries()) {
    const pods = Math.ceil(gpus / 8);
    const containers = [{ name: "main", image: "none", resources: { limits: { [GPU]: `${gpus / pods}` } } }];
    const template = {
      metadata: { annotations: { "berth.dev/run-for": `${Number(run)}s` } },
      spec: { restartPolicy: "Never", containers },
    };
    await cluster.load({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: {
        name: `j${i}`,
        labels: { "berth.dev/queue": queue },
        annotations: { "berth.dev/estimate": `${estimateMs}ms` },
      },
      spec: { suspend: true, parallelism: pods, completions: pods, template },
    });
    await cluster.clock.advance("50s");
  }
  await cluster.clock.advance("3h");
  const { items } = await cluster.client.list(jobs);
  const starts = rows.map((_, i) => items.find(({ metadata }) => metadata.name === `j${i}`).status.startTime);
  expect(starts.map((time) => (Date.parse(time) - origin.getTime()) / 1000)).toEqual(simulated);
});
