// On fleets this large, the search for victims begins with a sample.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Engine } from "../../../src/engine/engine.ts";
import { POLICIES } from "../../../src/engine/queue/policy.ts";
import { queueAccountsOf } from "../../../src/model/quota.ts";
import { node, pod, workload } from "../fixtures.ts";
import { gpus, HOUR, PREEMPTING } from "./farm.ts";

const NODES = 80;
const NOW_MS = 100 * HOUR;
const term = (app, topologyKey) => ({ labelSelector: { matchLabels: { app } }, topologyKey });
const apart = (app, key) => ({
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term(app, key)] } },
});
const eight = (resident = {}) => Array.from({ length: 8 }, () => resident);

/** `residentsOn(i)` lists the pods of node `i`, each of one GPU and an age of `1 + i` hours unless it says otherwise. */
function fleet(residentsOn, { queues = {}, ...options } = {}) {
  const engine = new Engine({ policy: { ...POLICIES.default, ...PREEMPTING }, ...options });
  engine.setTime(NOW_MS);
  engine.setAccounts(queueAccountsOf(Object.entries(queues).map(([name, spec]) => ({ metadata: { name }, spec }))));
  for (let i = 0; i < NODES; i++) {
    engine.setNode(node(`n${i}`, { gpu: 8, labels: { host: `n${i}`, rack: `r${i % 20}` } }));
    for (const [j, { gpu = 1, hours = 1 + i, ...more }] of residentsOn(i).entries()) {
      const startedAt = new Date(NOW_MS - hours * HOUR).toISOString();
      engine.setPod(`n${i}/${j}`, pod({ gpu }, { node: `n${i}`, startedAt, ...more }));
    }
  }
  return engine;
}

/** Lets one grace period go by. */
function strike(engine) {
  const { evicted } = engine.decide();
  for (const id of evicted) engine.removePod(id);
  return { evicted, admitted: engine.decide().admitted };
}

const nodesOf = (evicted) => [...new Set(evicted.map((id) => id.split("/")[0]))].sort((a, b) => a.localeCompare(b));

test.each([
  { name: "the youngest", residentsOn: () => eight(), want: ["n0"] },
  {
    name: "one old pod on a node that is otherwise idle",
    residentsOn: (i) => (i === 60 ? [{}] : eight({ hours: 50 })),
    want: ["n60"],
  },
  {
    name: "the only node that has no pod of its own priority",
    residentsOn: (i) => eight().with(0, { priority: i === 70 ? 0 : 1 }),
    want: ["n70"],
  },
  { name: "nobody, if every node has one", residentsOn: () => eight().with(0, { priority: 1 }), want: [] },
  {
    name: "past those that a budget protects",
    residentsOn: () => eight(),
    options: { allowancesOf: (id) => (id.startsWith("n75/") ? [] : [{ budget: "b", pods: 0 }]) },
    want: ["n75"],
  },
  {
    name: "the old holders of its quota",
    residentsOn: (i) => eight({ queue: i === 77 ? "own" : "default" }),
    options: { queues: { own: { limit: gpus(8) } } },
    urgent: { queue: "own" },
    want: ["n77"],
  },
  {
    name: "one rack for a gang that must stay in one",
    residentsOn: () => eight(),
    pods: 4,
    urgent: { locality: { required: ["rack"], preferred: [] } },
    want: ["n0", "n20", "n40", "n60"],
  },
  {
    name: "a pod that its anti-affinity objects to, on another node of the rack",
    residentsOn: (i) =>
      i % 20 !== 0
        ? eight({ priority: 1 })
        : eight()
            .with(0, i === 0 ? {} : { priority: 1 })
            .with(1, i === 20 ? { identity: { labels: { app: "x" } } } : {}),
    spec: apart("x", "rack"),
    want: ["n0", "n20"],
  },
])("among many, priority evicts $name", ({ residentsOn, options, pods = 1, spec, urgent, want }) => {
  const engine = fleet(residentsOn, options);
  engine.setWorkload("urgent", workload([[pods, { gpu: 8 }, spec]], { priority: 1, ...urgent }));
  const { evicted, admitted } = strike(engine);
  expect([nodesOf(evicted), admitted]).toEqual([want, want.length > 0 ? ["urgent"] : []]);
});

test.each([
  { name: "plain pods", count: 400, victims: 200 },
  { name: "pods that keep apart", count: NODES, spec: apart("web", "host"), victims: NODES },
])("a storm of $name waits out one grace period, not several", ({ count, spec, victims }) => {
  const engine = fleet(() => eight({ gpu: 2 }).slice(4));
  const ids = Array.from({ length: count }, (_, i) => `u${i}`);
  for (const id of ids) engine.setPod(id, pod({ gpu: 1 }, { priority: 1, spec, identity: { labels: { app: "web" } } }));
  expect(strike(engine).evicted.length).toBe(victims);
  expect(ids.filter((id) => engine.nodeOf(id) === undefined)).toEqual([]);
});

test("a gang preempts exactly when that can make room, and spares whom it can", () => {
  const resident = fc.record({ gpu: fc.integer({ min: 1, max: 2 }), priority: fc.nat(2), hours: fc.nat(99) });
  const nodes = fc.array(fc.array(resident, { minLength: 3, maxLength: 4 }), { minLength: NODES, maxLength: NODES });
  const gang = fc.record({ gpu: fc.integer({ min: 3, max: 8 }), pods: fc.integer({ min: 1, max: 40 }) });
  const outcomes = new Set();
  const property = fc.property(nodes, gang, (residents, { gpu, pods }) => {
    const roomWithout = (isGone) =>
      residents.reduce((room, own, i) => {
        const held = own.reduce((sum, each, j) => sum + (isGone(each, `n${i}/${j}`) ? 0 : each.gpu), 0);
        return room + Math.floor((8 - held) / gpu);
      }, 0);
    const engine = fleet((i) => residents[i]);
    engine.setWorkload("urgent", workload([[pods, { gpu }]], { priority: 1 }));
    const { evicted } = strike(engine);
    const canFit = roomWithout(({ priority }) => priority < 1) >= pods;
    expect(engine.viewOf("urgent").isAdmitted).toBe(canFit);
    expect(evicted.filter((spared) => roomWithout((_, id) => id !== spared && evicted.includes(id)) >= pods)).toEqual(
      [],
    );
    if (!canFit) expect(evicted).toEqual([]);
    outcomes.add(`${canFit} ${evicted.length > 0}`);
  });
  fc.assert(property, { seed: 3, numRuns: 60 });
  expect(outcomes.size).toBe(3);
});
