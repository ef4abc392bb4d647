import { expect, test } from "vitest";
import { Farm, gpus, HOUR, MINUTE, PREEMPTING } from "./farm.ts";

const URGENT = { priority: 1, gpus: 8 };
const times = (count, prefix, job) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}${i}`, job]));

/** Each job runs for `leadMs` before the next arrives. */
test.each([
  { name: "the one that has run least", jobs: { old: { gpus: 8, leadMs: HOUR }, young: { gpus: 8 } }, want: ["young"] },
  { name: "a whole gang, for one of its nodes", jobs: { gang: { pods: 2, gpus: 8 } }, want: ["gang"] },
  {
    name: "one dear victim, not eight cheap ones that add up",
    jobs: { ...times(8, "s", { leadMs: MINUTE }), big: { gpus: 8, leadMs: MINUTE } },
    want: ["big"],
  },
  {
    name: "only those on one node",
    jobs: { a: { gpus: 6, leadMs: HOUR }, b: { gpus: 6 }, c: { gpus: 2 }, d: { gpus: 2, leadMs: MINUTE } },
    want: ["b", "d"],
  },
  {
    name: "nobody, if it would still not fit",
    jobs: { low: { gpus: 8 }, peer: URGENT },
    urgent: { pods: 2 },
    want: [],
  },
  {
    name: "nobody, if it never preempts",
    jobs: { low: { pods: 2, gpus: 8 } },
    urgent: { neverPreempts: true },
    want: [],
  },
  { name: "nobody, with preemption off", policy: {}, jobs: { low: { pods: 2, gpus: 8 } }, want: [] },
  {
    name: "nobody within a guarantee",
    queues: { a: { guarantee: gpus(16) } },
    jobs: { low: { queue: "a", pods: 2, gpus: 8 } },
    want: [],
  },
  {
    name: "the one that holds its quota, not the cheaper",
    queues: { default: { limit: gpus(8) }, b: {} },
    jobs: { own: { gpus: 4, leadMs: HOUR }, other: { queue: "b", gpus: 8 } },
    want: ["own"],
  },
])("priority evicts $name", ({ policy = PREEMPTING, queues = {}, jobs, urgent, want }) => {
  const farm = new Farm(2, policy).setQueues(queues);
  for (const [id, { leadMs = 0, ...job }] of Object.entries(jobs)) farm.submit(id, job).advance(leadMs);
  farm.submit("urgent", { ...URGENT, ...urgent });
  expect(farm.evictions.toSorted((a, b) => a.localeCompare(b))).toEqual(want.map((id) => `${id} by Priority`));
  expect(farm.running().includes("urgent")).toBe(want.length > 0);
});

test.each([
  { name: "takes back its guarantee", owner: { guarantee: gpus(8) }, pods: 8, evicted: 8 },
  { name: "and no more than it needs", owner: { guarantee: gpus(8) }, pods: 3, evicted: 3 },
  { name: "not to go beyond it", owner: { guarantee: gpus(8) }, pods: 9, evicted: 0 },
  { name: "not if it says so", owner: { guarantee: gpus(8), reclaim: false }, pods: 8, evicted: 0 },
  { name: "not what the other is guaranteed", owner: { guarantee: gpus(12) }, pods: 9, evicted: 0 },
])("an owner $name", ({ owner, pods, evicted }) => {
  const farm = new Farm(2).setQueues({ owner, other: { guarantee: gpus(8) } });
  for (let i = 0; i < 16; i++) farm.submit(`b${i}`, { queue: "other", priority: 5 });
  farm.submit("mine", { queue: "owner", pods }).advance(HOUR);
  expect(farm.evictions.length).toBe(evicted);
  expect(farm.startOf("mine")).toBe(evicted > 0 ? 0 : undefined);
});

test("the freed room goes to the preemptor, once the last victim has gone", () => {
  const farm = new Farm(1, PREEMPTING).submit("quick", { gpus: 4 }).submit("slow", { gpus: 2, graceMs: MINUTE });
  farm.submit("urgent", URGENT).submit("opportunist", { priority: 1, estimateMs: HOUR });
  expect([farm.running(), farm.why("urgent")]).toEqual([[], "waiting for preempted work to leave"]);
  expect(farm.advance(HOUR).running()).toEqual(["urgent"]);
  expect([farm.startOf("urgent"), farm.evictions.length]).toEqual([MINUTE, 2]);
});

test("preemptors share one victim's room", () => {
  const farm = new Farm(2, PREEMPTING)
    .submit("a", { gpus: 8, graceMs: MINUTE })
    .submit("b", { gpus: 8, graceMs: MINUTE });
  for (let i = 0; i < 8; i++) farm.submit(`u${i}`, { priority: 1 });
  expect([farm.advance(MINUTE).running().length, farm.evictions.length]).toEqual([9, 1]);
});

test("a victim first has its queue's minimum run time", () => {
  const farm = new Farm(1, PREEMPTING).setQueues({ default: { minRunTime: "10m" } }).submit("low", { gpus: 8 });
  expect(farm.submit("urgent", URGENT).advance(HOUR).startOf("urgent")).toBe(10 * MINUTE);
});

test("a disruption budget must allow all the pods that would go", () => {
  let pods = 1;
  const farm = new Farm(1, PREEMPTING, { allowancesOf: () => [{ budget: "b", pods }] });
  farm.submit("a", { gpus: 4 }).submit("b", { gpus: 4 }).submit("urgent", URGENT);
  expect(farm.advance(HOUR).evictions).toEqual([]);
  pods = 2;
  farm.engine.reconsider();
  expect(farm.decide().running()).toEqual(["urgent"]);
});
