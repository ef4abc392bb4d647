import { describe, expect, test } from "vitest";
import { POLICIES } from "../../../src/engine/queue/policy.ts";
import { Farm, gpus, HOUR, MINUTE } from "./farm.ts";

const timed = (runMs, more = {}) => ({ runMs, estimateMs: runMs, ...more });

describe("order", () => {
  test.each([
    { name: "priority first", jobs: { low: timed(MINUTE), high: timed(HOUR, { priority: 1 }) }, want: ["high", "low"] },
    { name: "then the shorter", jobs: { long: timed(HOUR), short: timed(MINUTE) }, want: ["short", "long"] },
    { name: "a limit serves as an estimate", jobs: { a: { limitMs: HOUR }, b: { limitMs: MINUTE } }, want: ["b", "a"] },
    { name: "then the earlier", jobs: { a: {}, b: {} }, want: ["a", "b"] },
    { name: "a slope overtakes", jobs: { a: { priority: 100 }, b: { prioritySlope: 1 } }, want: ["b", "a"] },
    { name: "a gentle one does not", jobs: { a: { priority: 100 }, b: { prioritySlope: 0.01 } }, want: ["a", "b"] },
    {
      name: "easy keeps to arrival",
      policy: POLICIES.easy,
      jobs: { a: timed(HOUR), b: timed(MINUTE) },
      want: ["a", "b"],
    },
  ])("$name", ({ policy, jobs, want }) => {
    const farm = new Farm(1, policy).submit("first", { gpus: 8, runMs: 10 * MINUTE });
    for (const [id, job] of Object.entries(jobs)) farm.submit(id, { gpus: 8, runMs: MINUTE, ...job });
    expect(farm.advance(3 * HOUR).startOrder()).toEqual(["first", ...want]);
  });

  test("a long job ages past an endless stream of short ones of its size", () => {
    const farm = new Farm(1).submit("s", timed(MINUTE, { gpus: 8 })).submit("long", timed(HOUR, { gpus: 8 }));
    for (let i = 0; i < 300; i++) farm.submit(`s${i}`, timed(MINUTE, { gpus: 8 })).advance(MINUTE);
    expect(farm.startOf("long")).toBeGreaterThan(HOUR);
    expect(farm.startOf("long")).toBeLessThanOrEqual(4 * HOUR);
  });

  test.each([
    { name: "equal weights", queues: { a: {}, b: {} }, want: { a: 8, b: 8 } },
    { name: "three to one", queues: { a: { weight: 3 }, b: {} }, want: { a: 12, b: 4 } },
    { name: "a guarantee first", queues: { a: {}, b: { guarantee: gpus(14), reclaim: false } }, want: { a: 2, b: 14 } },
    {
      name: "level by level",
      queues: { t: {}, a: { parent: "t" }, b: { parent: "t" }, c: {} },
      want: { a: 4, b: 4, c: 8 },
    },
  ])("16 GPUs that come free at once are shared: $name", ({ queues, want }) => {
    const farm = new Farm(2).setQueues(queues).submit("all", { pods: 2, gpus: 8 });
    for (const queue of Object.keys(want)) for (let i = 0; i < 16; i++) farm.submit(`${queue}${i}`, { queue });
    const running = farm.end("all").running();
    const counts = Object.keys(want).map((queue) => [queue, running.filter((id) => id.startsWith(queue)).length]);
    expect(Object.fromEntries(counts)).toEqual(want);
  });

  test.each([
    { gapMs: 0, want: "b" },
    { gapMs: 60 * 24 * HOUR, want: "a" },
  ])("past usage counts, and fades: after $gapMs ms, $want goes first", ({ gapMs, want }) => {
    const farm = new Farm(1).setQueues({ a: {}, b: {} });
    farm.submit("hog", { queue: "a", gpus: 8, runMs: 10 * HOUR }).advance(10 * HOUR + gapMs);
    farm.submit("little", { queue: "b", gpus: 8, runMs: HOUR });
    farm.submit("a", { queue: "a", gpus: 8 }).submit("b", { queue: "b", gpus: 8 });
    expect(farm.advance(HOUR).running()).toEqual([want]);
  });
});

describe("reservation", () => {
  test.each([
    { name: "with estimates", isKnown: true },
    { name: "without any", isKnown: false },
  ])("a 64-GPU gang starts amid an endless stream of 1-GPU jobs, $name", ({ isKnown }) => {
    const job = (runMs, more) => (isKnown ? timed(runMs, more) : { runMs, ...more });
    const farm = new Farm(8);
    for (let i = 0; i < 64; i++) farm.submit(`old${i}`, job((i + 1) * MINUTE));
    farm.submit("gang", job(HOUR, { pods: 8, gpus: 8 }));
    expect(farm.engine.survey()).toMatchObject([
      { id: "gang", isReserved: true, startMs: isKnown ? 64 * MINUTE : undefined },
    ]);
    for (let i = 0; i < 100; i++) farm.submit(`s${i}`, job(5 * MINUTE)).advance(MINUTE);
    expect(farm.startOf("gang")).toBe(64 * MINUTE);
    const passers = farm.startOrder().filter((id) => id.startsWith("s") && farm.startOf(id) < 64 * MINUTE);
    expect(passers.length).toBe(isKnown ? 60 : 0);
  });

  test.each([
    { name: "one that ends in time", job: timed(HOUR, { gpus: 8, pods: 2 }), passes: true },
    { name: "one that does not", job: timed(HOUR + 1, { gpus: 8, pods: 2 }), passes: false },
    { name: "one of unknown length, on the spare node", job: { gpus: 8 }, passes: true },
    { name: "one that needs no GPU", job: { gpus: 0, pods: 9 }, passes: true },
    { name: "one of higher priority", job: { gpus: 8, pods: 2, priority: 1 }, passes: true },
    { name: "any, under greedy", policy: POLICIES.greedy, job: { gpus: 8, pods: 2 }, passes: true },
    { name: "none, under fifo", policy: POLICIES.fifo, job: timed(1), passes: false },
  ])("who passes: $name", ({ policy, job, passes }) => {
    const farm = new Farm(4, policy).submit("old", timed(HOUR, { pods: 2, gpus: 8 }));
    farm.submit("gang", timed(MINUTE, { pods: 3, gpus: 8 })).submit("other", job);
    expect(farm.running().includes("other")).toBe(passes);
    if (!passes) expect(farm.why("other")).toMatch(/^it fits, but/);
  });

  test("the head holds everything back for the holding time, and then only what would delay it", () => {
    const farm = new Farm(2, { holdingMs: MINUTE }).submit("old", timed(HOUR, { gpus: 8 }));
    farm.submit("gang", timed(1, { pods: 2, gpus: 8 })).submit("short", timed(MINUTE));
    expect(farm.advance(HOUR).startOf("short")).toBe(MINUTE);
  });

  test("work that can never fit blocks nobody, says so, and is served once it can fit", () => {
    const farm = new Farm(1).submit("old", { runMs: HOUR }).submit("huge", { pods: 2, gpus: 8, priority: 9 });
    expect(farm.submit("small", { runMs: HOUR }).running()).toEqual(["old", "small"]);
    expect(farm.why("huge")).toMatch(/can never fit/);
    expect(farm.engine.survey()).toEqual([]);
    expect(farm.addNode("more").submit("late").advance(HOUR).running()).toEqual(["huge"]);
  });

  test("a job that outlives its estimate lets no long work into the reserved room", () => {
    const farm = new Farm(2).submit("late", { gpus: 8, estimateMs: HOUR, runMs: HOUR + 5 * MINUTE });
    farm.submit("gang", timed(MINUTE, { pods: 2, gpus: 8 })).advance(HOUR + MINUTE);
    expect(
      farm
        .submit("other", timed(10 * MINUTE))
        .advance(HOUR)
        .startOf("gang"),
    ).toBe(HOUR + 5 * MINUTE);
  });

  test("a gang that lacks quota is not starved by its own queue, nor does it hold up another", () => {
    const farm = new Farm(4).setQueues({ a: { limit: gpus(8) } });
    for (let i = 0; i < 8; i++) farm.submit(`old${i}`, timed((i + 1) * MINUTE, { queue: "a" }));
    farm.submit("gang", timed(HOUR, { queue: "a", gpus: 8 })).submit("elsewhere", { pods: 3, gpus: 8 });
    for (let i = 0; i < 20; i++) farm.submit(`s${i}`, timed(3 * MINUTE, { queue: "a" })).advance(MINUTE);
    expect(["gang", "elsewhere", "s0"].map(farm.startOf)).toEqual([8 * MINUTE, 0, MINUTE]);
  });
});
