/** Random histories, judged after every step by a checker that shares no code with the engine. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { POLICIES } from "../../src/engine/queue/policy.ts";
import { node, pod, shape, standing } from "./fixtures.ts";

const upTo = (max, min = 0) => fc.integer({ min, max });
const named = (prefix, count) => upTo(count - 1).map((i) => `${prefix}${i}`);
const RESOURCES = ["cpu", "gpu", "pods"];

const asks = fc.record({
  cpu: upTo(4),
  gpu: upTo(3),
  zone: fc.constantFrom(undefined, undefined, "a"),
  tolerant: fc.boolean(),
});
const sizes = fc.record({
  cpu: upTo(8, 2),
  gpu: upTo(4),
  pods: upTo(4, 1),
  zone: fc.constantFrom("a", "b"),
  tainted: upTo(5).map((n) => n === 0),
});
const sets = fc.uniqueArray(fc.record({ ask: asks, count: upTo(3, 1) }), {
  minLength: 1,
  maxLength: 3,
  selector: ({ ask }) => JSON.stringify(ask),
});
const step = (type, fields, weight = 1) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) });
const steps = fc.oneof(
  step("node", { id: named("n", 4), size: sizes }, 3),
  step("removeNode", { id: named("n", 4) }),
  step("workload", { id: named("w", 5), sets, priority: upTo(2) }, 3),
  step("removeWorkload", { id: named("w", 5) }),
  step("member", { id: named("p", 12), owner: named("w", 5), set: upTo(2) }, 4),
  step("lone", { id: named("p", 12), ask: asks }, 2),
  step("foreign", { id: named("p", 12), ask: asks, node: named("n", 4) }),
  step("bind", { id: named("p", 12) }, 4),
  step("removePod", { id: named("p", 12) }, 3),
);

const specOf = ({ zone, tolerant }) => ({
  nodeSelector: zone && { zone },
  tolerations: tolerant ? [{ operator: "Exists" }] : [],
});
const requestsOf = ({ cpu, gpu }) => ({ cpu, gpu });
const shapeFor = (ask) => shape(requestsOf(ask), specOf(ask));
const suits = (size, ask) =>
  size !== undefined && (!ask.zone || ask.zone === size.zone) && (ask.tolerant || !size.tainted);
const amountOf = (ask, resource) => (resource === "pods" ? 1 : ask[resource]);

class World {
  engine = new Engine({ policy: POLICIES.greedy });
  nodes = new Map();
  workloads = new Map();
  pods = new Map();
  /** Lets the checker tell what a held shape asks for. */
  asks = new Map();

  apply({ type, id, ...event }) {
    const { engine } = this;
    if (type === "node") {
      const { zone, tainted, ...size } = event.size;
      this.nodes.set(id, event.size);
      engine.setNode(
        node(id, { ...size, labels: { zone }, spec: { taints: tainted ? [{ key: "t", effect: "NoSchedule" }] : [] } }),
      );
    } else if (type === "removeNode") {
      this.nodes.delete(id);
      engine.removeNode(id);
    } else if (type === "workload" && !this.workloads.has(id)) {
      this.workloads.set(id, event.sets);
      for (const { ask } of event.sets) this.asks.set(shapeFor(ask).key, ask);
      engine.setWorkload(id, {
        ...standing(event.priority),
        podSets: event.sets.map(({ ask, count }) => ({ shape: shapeFor(ask), count })),
      });
    } else if (type === "removeWorkload") {
      this.workloads.delete(id);
      engine.removeWorkload(id);
      for (const [podId, known] of this.pods)
        if (known.owner === id) this.setPod(podId, { ...known, owner: undefined });
    } else if (type === "removePod") {
      this.pods.delete(id);
      engine.removePod(id);
    } else if (type === "bind" && this.pods.has(id)) {
      this.setPod(id, { ...this.pods.get(id), node: engine.nodeOf(id) });
    } else if (type === "member" && !this.pods.has(id)) {
      const { owner, set } = event;
      const wanted = this.workloads.get(owner)?.[set];
      const siblings = [...this.pods.values()].filter((other) => other.owner === owner && other.ask === wanted?.ask);
      if (wanted && siblings.length < wanted.count) this.setPod(id, { ask: wanted.ask, owner });
    } else if ((type === "lone" || type === "foreign") && !this.pods.has(id)) this.setPod(id, event);
    engine.decide();
  }

  setPod(id, known) {
    this.pods.set(id, known);
    this.engine.setPod(id, pod(requestsOf(known.ask), { spec: specOf(known.ask), node: known.node }), known.owner);
  }

  /** Everything that holds room: a workload's slots, and the pods outside workloads. */
  holds() {
    const holds = [];
    for (const id of this.workloads.keys()) {
      for (const { shape: held, nodes } of this.engine.holdingsOf(id)) {
        const ask = this.asks.get(held.key);
        for (const [name, count] of nodes) {
          const bound = [...this.pods.values()].filter(
            (p) => p.owner === id && p.node === name && shapeFor(p.ask).key === held.key,
          );
          expect(bound.length).toBeLessThanOrEqual(count);
          for (let i = 0; i < count; i++) holds.push({ owner: id, ask, node: name, isBound: i < bound.length });
        }
      }
    }
    for (const [id, { ask, owner, node: bound }] of this.pods) {
      const name = this.engine.nodeOf(id);
      if (owner === undefined && name !== undefined) holds.push({ ask, node: name, isBound: bound !== undefined });
    }
    return holds;
  }

  freeOn(holds, name, resource) {
    const used = holds.filter((hold) => hold.node === name).reduce((sum, { ask }) => sum + amountOf(ask, resource), 0);
    return this.nodes.get(name)[resource] - used;
  }

  /** By brute force. */
  canPlace(holds, [ask, ...rest]) {
    if (ask === undefined) return true;
    return [...this.nodes].some(
      ([name, size]) =>
        suits(size, ask) &&
        RESOURCES.every(
          (resource) => !amountOf(ask, resource) || this.freeOn(holds, name, resource) >= amountOf(ask, resource),
        ) &&
        this.canPlace([...holds, { ask, node: name }], rest),
    );
  }

  check(tally) {
    const { engine } = this;
    const holds = this.holds();
    // Others may overfill a node, but nothing that Berth has only promised may rest on room that is not there.
    for (const { ask, node: name } of holds.filter(({ isBound }) => !isBound)) {
      expect(suits(this.nodes.get(name), ask)).toBe(true);
      for (const resource of RESOURCES)
        if (amountOf(ask, resource)) expect(this.freeOn(holds, name, resource)).toBeGreaterThanOrEqual(0);
    }
    for (const [id, wanted] of this.workloads) {
      const own = holds.filter(({ owner }) => owner === id);
      const held = (ask) => own.filter((hold) => shapeFor(hold.ask).key === shapeFor(ask).key).length;
      const lacking = wanted.flatMap(({ ask, count }) => Array(count - held(ask)).fill(ask));
      tally[lacking.length > 0 ? "waiting" : "whole"]++;
      if (lacking.length === 0) continue;
      expect(own.length === 0 || own.some(({ isBound }) => isBound), `${id} is partial`).toBe(true);
      expect(this.canPlace(holds, lacking), `${id} fits`).toBe(false);
      expect(engine.explainWorkload(id)).toBeTruthy();
    }
    for (const [id, { ask, owner }] of this.pods) {
      const name = engine.nodeOf(id);
      if (name === undefined) expect(engine.explainPod(id)).toBeTruthy();
      if (name === undefined && owner === undefined) expect(this.canPlace(holds, [ask]), `${id} fits`).toBe(false);
      if (name === undefined || owner === undefined) continue;
      const sharers = [...this.pods].filter(([other, p]) => p.owner === owner && engine.nodeOf(other) === name);
      expect(sharers.length).toBeLessThanOrEqual(
        holds.filter((hold) => hold.owner === owner && hold.node === name).length,
      );
    }
  }
}

test("nothing is overcommitted, no gang is partial, and whatever fits is admitted", () => {
  const tally = { whole: 0, waiting: 0 };
  const history = fc.array(steps, { minLength: 30, maxLength: 90, size: "max" });
  fc.assert(
    fc.property(history, (events) => {
      const world = new World();
      for (const event of events) {
        world.apply(event);
        world.check(tally);
      }
    }),
    { seed: 2027, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) },
  );
  expect(Math.min(tally.whole, tally.waiting)).toBeGreaterThan(500);
});
