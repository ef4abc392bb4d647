import { describe, expect, test } from "vitest";
import { Farm, gpus, HOUR, MINUTE, PREEMPTING } from "./farm.ts";

describe("a queue", () => {
  test.each([
    [{}, { queue: "b" }, 'queue "b" does not exist'],
    [{ a: { parent: "x" } }, {}, 'the parent "x" of queue "a" does not exist'],
    [{ a: { parent: "b" }, b: { parent: "a" } }, {}, 'the parents of queue "a" form a cycle'],
    [{ a: { parent: "b" }, b: { namespaces: ["x"] } }, { namespace: "y" }, 'queue "b" is not open to namespace "y"'],
    [{ a: { maxRunTime: "1h" } }, { limitMs: 2 * HOUR }, 'it asks to run for 2h0m0s, but queue "a" allows 1h0m0s'],
    [
      { a: { limit: gpus(0) } },
      {},
      'Insufficient quota: needs 1 nvidia.com/gpu, but queue "a" can never hold more than 0',
    ],
    [
      { a: { budget: { gpuHours: 0, period: "1h" } } },
      {},
      'Insufficient budget: queue "a" has spent its 0 GPU-hours until 1970-01-01T01:00:00Z',
    ],
    [{}, { queue: "b", pods: 0 }, 'queue "b" does not exist'],
  ])("keeps work out until it is edited: case %#", (queues, job, want) => {
    const farm = new Farm(1).setQueues(queues).submit("w", { queue: "a", ...job });
    expect(farm.why("w")).toBe(want);
    expect(farm.setQueues({ a: {}, b: {} }).engine.viewOf("w").isAdmitted).toBe(true);
  });

  test("is held to its parent's limit too, and lowering that evicts nobody", () => {
    const family = (most) => ({ team: { limit: gpus(most) }, a: { parent: "team" }, b: { parent: "team" } });
    const farm = new Farm(2)
      .setQueues(family(6))
      .submit("a", { queue: "a", gpus: 4 })
      .submit("b", { queue: "b", gpus: 4 });
    expect(farm.why("b")).toBe(
      'Insufficient quota: needs 4 nvidia.com/gpu, but queue "team" holds 4 of its limit of 6 (2 short)',
    );
    expect(farm.setQueues(family(8)).setQueues(family(1)).running()).toEqual(["a", "b"]);
  });

  test("keeps the charge of running work that is relabelled", () => {
    const farm = new Farm(2).setQueues({ a: { limit: gpus(8) } }).submit("first", { queue: "a", gpus: 8 });
    farm.engine.setWorkload("first", { ...farm.jobs.get("first").model, queue: "default" });
    expect(farm.submit("second", { queue: "a" }).running()).toEqual(["first"]);
  });

  test("stops admitting when its budget is spent, until the next period", () => {
    const farm = new Farm(1).setQueues({ a: { budget: { gpuHours: 8, period: "24h" } } });
    farm.submit("first", { queue: "a", gpus: 8, runMs: HOUR }).submit("second", { queue: "a", gpus: 8 });
    expect(farm.engine.survey()).toMatchObject([{ startMs: undefined }]);
    expect(farm.advance(2 * HOUR).engine.survey()).toMatchObject([{ startMs: 24 * HOUR }]);
    expect(farm.advance(30 * HOUR).startOf("second")).toBe(24 * HOUR);
  });

  test("lends its default run time to work that states none, and ends work at its maximum", () => {
    const farm = new Farm(1).setQueues({ a: { defaultRunTime: "10m", maxRunTime: "1h" } });
    farm.submit("first", { queue: "a", gpus: 8 }).submit("second", { gpus: 8 });
    expect(farm.engine.survey()).toMatchObject([{ startMs: 10 * MINUTE }]);
    expect(farm.advance(2 * HOUR).startOf("second")).toBe(HOUR);
    expect(farm.evictions).toEqual(["first by TimeLimit"]);
  });
});

describe("a QuotaSubtree's tree", () => {
  const child = (name, count, more) => ({ name, quotas: { requests: gpus(count), ...more } });
  const tree = (name, total, children) => [
    { metadata: { labels: { tree: name } }, spec: { children: [child("root", total)] } },
    { metadata: { labels: { tree: name } }, spec: { parent: "root", children } },
  ];
  const LEAVES = [child("gold", 8), child("silver", 8), child("bronze", 4, { hardLimit: true }), child("default", 0)];
  const FOREST = [
    ...tree("t", 16, LEAVES),
    ...tree("u", 24, [child("default", 24), child("tiny", 2, { hardLimit: true })]),
  ];
  const job = (count, t, more = {}) => ({ pods: count, treeLabels: { t }, ...more });

  test.each([
    { name: "a soft leaf borrows", jobs: { a: job(16, "gold") }, running: ["a"] },
    { name: "so does one with nothing", jobs: { a: job(16, undefined) }, running: ["a"] },
    { name: "the root is a ceiling", jobs: { a: job(8, "gold"), b: job(9, "silver") }, running: ["a"] },
    { name: "a hard leaf does not borrow", jobs: { a: job(3, "bronze"), b: job(2, "bronze") }, running: ["a"] },
    {
      name: "every tree must admit",
      jobs: { a: { pods: 3, treeLabels: { t: "gold", u: "tiny" } }, b: job(16, "gold") },
      running: ["b"],
    },
    { name: "an unknown or inner node admits nothing", jobs: { a: job(1, "lead"), b: job(1, "root") }, running: [] },
    {
      name: "a loan is reclaimed whatever its priority",
      jobs: { a: job(16, "gold", { priority: 9 }), b: job(8, "silver") },
      running: ["b"],
    },
    { name: "but not in order to borrow", jobs: { a: job(16, "gold"), b: job(9, "silver") }, running: ["a"] },
    {
      name: "priority evicts within a leaf",
      jobs: { a: job(4, "bronze"), b: job(4, "bronze", { priority: 1 }) },
      running: ["b"],
    },
    {
      name: "but not another's own",
      jobs: { a: job(8, "gold"), b: job(9, "silver", { priority: 1 }) },
      running: ["a"],
    },
    {
      name: "work that is no wrapper is not charged",
      jobs: { a: { pods: 20 }, b: job(12, "gold") },
      running: ["a", "b"],
    },
  ])("$name", ({ jobs, running }) => {
    const farm = new Farm(4, PREEMPTING).setQueues({}, FOREST);
    for (const [id, each] of Object.entries(jobs)) farm.submit(id, each);
    expect(farm.advance(HOUR).running()).toEqual(running);
  });

  test("a new tree charges what already runs, to its root if the leaf is unknown", () => {
    const farm = new Farm(4).setQueues({}, tree("u", 24, [child("default", 24)])).submit("old", job(12, "lead"));
    expect(farm.setQueues({}, FOREST).submit("new", job(8, undefined)).why("new")).toMatch(/"root" of tree t holds 12/);
  });
});
