/** Random histories in virtual time, judged after every event by a checker that shares no code with the engine. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { GPU } from "../fixtures.ts";
import { Farm, gpus, MINUTE, PREEMPTING } from "./farm.ts";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 60);
const upTo = (max, min = 0) => fc.integer({ min, max });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const PARENTS = { a: "team", b: "team", c: undefined, team: undefined };
const pathOf = (queue) => (queue === undefined ? [] : [queue, ...pathOf(PARENTS[queue])]);

const job = fc.record({
  pods: fc.constantFrom(1, 1, 1, 2, 3, 4),
  gpus: fc.constantFrom(1, 1, 2, 4, 8),
  queue: fc.constantFrom("a", "b", "c", "default"),
  priority: fc.constantFrom(0, 0, 0, 1, 2),
  minutes: upTo(90, 1),
  estimate: fc.constantFrom(undefined, 1, 1, 0.5, 3),
  graceMs: fc.constantFrom(0, 30_000),
});
const rules = fc.record({ guarantee: maybe(upTo(12)), limit: maybe(upTo(32, 4)), weight: upTo(3, 1) });
const forest = fc.record({ a: rules, b: rules, c: rules, team: rules });
const step = (type, fields, weight = 1) => ({ weight, arbitrary: fc.record({ type: fc.constant(type), ...fields }) });
const steps = fc.oneof(
  step("submit", { job }, 10),
  step("advance", { minutes: upTo(30, 1) }, 4),
  step("loseNode", { index: upTo(3) }),
  step("addNode", { index: upTo(3) }, 2),
  step("fail", { index: upTo(9) }),
  step("quota", { forest }),
);

const specsOf = (byName) =>
  Object.fromEntries(
    Object.entries(byName).map(([name, { guarantee, limit, weight }]) => [
      name,
      { parent: PARENTS[name], weight, guarantee: guarantee && gpus(guarantee), limit: limit && gpus(limit) },
    ]),
  );

function submit(farm, { minutes, estimate, ...rest }) {
  const runMs = minutes * MINUTE;
  farm.submit(`j${farm.jobs.size}`, { ...rest, runMs, estimateMs: estimate && runMs * estimate });
}

class Checker {
  specs = {};
  held = new Map();
  /** Preemptors that have not started yet. */
  owed = new Set();

  constructor(farm, tally) {
    this.farm = farm;
    farm.onEvent = () => this.check();
    farm.onEviction = (victim, { kind, message }) => {
      const preemptor = farm.jobs.get(/preempted by (\w+)/.exec(message)[1]);
      if (kind === "Priority") expect(preemptor.model.priority).toBeGreaterThan(victim.model.priority);
      else expect(preemptor.model.queue).not.toBe(victim.model.queue);
      // One that came later with a better right may take the room over.
      for (const debt of this.owed)
        if (debt.preemptor === victim && Number(preemptor.id.slice(1)) >= debt.jobs) this.owed.delete(debt);
      this.owed.add({ preemptor, jobs: farm.jobs.size, byMs: farm.nowMs + 30_000, starts: preemptor.starts.length });
      tally[kind]++;
    };
  }

  check() {
    const { farm } = this;
    const onNode = new Map();
    const held = new Map();
    for (const { job: owner, node } of farm.pods.values()) {
      onNode.set(node, (onNode.get(node) ?? 0) + owner.gpus);
      for (const queue of pathOf(owner.model.queue)) held.set(queue, (held.get(queue) ?? 0) + owner.gpus);
    }
    for (const [node, count] of onNode)
      expect(count, `${node} is given twice`).toBeLessThanOrEqual(farm.nodes.get(node).gpu);
    // An edit may leave a queue above its limit, but nothing may take it higher.
    for (const [queue, count] of held)
      if (count > (this.held.get(queue) ?? 0))
        expect(count, queue).toBeLessThanOrEqual(this.specs[queue]?.limit?.[GPU] ?? Infinity);
    this.held = held;
    for (const each of farm.jobs.values()) {
      const live = [...farm.pods.values()].filter((bound) => bound.job === each && bound.goneByMs === undefined).length;
      const isWhole = live === (each.state === "running" ? each.pods : 0);
      expect(isWhole || farm.engine.viewOf(each.id).isRepair, `${each.id} is partial`).toBe(true);
      if (each.state === "waiting") expect(farm.why(each.id), `${each.id} has no reason`).toBeTruthy();
    }
    for (const debt of this.owed) {
      const { preemptor, byMs, starts } = debt;
      const isServed =
        preemptor.starts.length > starts ||
        (preemptor.state === "running" && !farm.engine.viewOf(preemptor.id).isRepair);
      if (isServed || preemptor.state === "done") this.owed.delete(debt);
      else expect(farm.nowMs, `the eviction for ${preemptor.id} was in vain`).toBeLessThan(byMs);
    }
  }

  apply({ type, ...event }) {
    const { farm } = this;
    // Nothing can be promised across a change of the fleet or the rules.
    if (type === "loseNode" || type === "quota") this.owed.clear();
    if (type === "submit") submit(farm, event.job);
    else if (type === "advance") farm.advance(event.minutes * MINUTE);
    else if (type === "loseNode") farm.loseNode(`n${event.index}`);
    else if (type === "addNode") farm.addNode(`n${event.index}`);
    else if (type === "quota") farm.setQueues((this.specs = specsOf(event.forest)));
    else if (farm.running()[event.index] !== undefined) farm.end(farm.running()[event.index]);
  }

  canEverRun({ pods, gpus: each, model }) {
    const limits = pathOf(model.queue).map((queue) => this.specs[queue]?.limit?.[GPU] ?? Infinity);
    return pods * each <= Math.min(...limits) && pods <= this.farm.nodes.size * Math.floor(8 / each);
  }
}

test("no limit is passed, nothing is given twice, no gang is partial, no eviction is in vain, and all that can run does", () => {
  const tally = { Priority: 0, Reclaim: 0, done: 0 };
  fc.assert(
    fc.property(forest, fc.array(steps, { minLength: 20, maxLength: 70, size: "max" }), (first, events) => {
      const farm = new Farm(4, PREEMPTING);
      const checker = new Checker(farm, tally);
      for (const event of [{ type: "quota", forest: first }, ...events]) checker.apply(event);
      farm.advance(events.length * 200 * MINUTE);
      const left = [...farm.jobs.values()].filter(({ state }) => state !== "done");
      expect(left.filter((each) => checker.canEverRun(each)).map(({ id }) => `${id}: ${farm.why(id)}`)).toEqual([]);
      tally.done += farm.inState("done").length;
    }),
    { seed: 2027, numRuns: RUNS, endOnFailure: true },
  );
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(20);
}, 600_000);

test("with true estimates and no later arrivals, every predicted start is exact", () => {
  let predictions = 0;
  const arrivals = fc.array(fc.record({ job, gapMinutes: upTo(4) }), { minLength: 10, maxLength: 40, size: "max" });
  fc.assert(
    fc.property(forest, arrivals, (byName, list) => {
      const farm = new Farm(4);
      const specs = Object.entries(specsOf(byName)).map(([name, spec]) => [name, { ...spec, reclaim: false }]);
      farm.setQueues(Object.fromEntries(specs));
      for (const { job: each, gapMinutes } of list) {
        submit(farm.advance(gapMinutes * MINUTE), { ...each, estimate: 1 });
        farm.engine.survey();
      }
      const predicted = farm.engine.survey().map(({ id, startMs }) => [id, startMs]);
      farm.advance(list.length * 100 * MINUTE);
      expect(predicted).toEqual(predicted.map(([id]) => [id, farm.startOf(id)]));
      predictions += predicted.length;
    }),
    { seed: 2027, numRuns: RUNS, endOnFailure: true },
  );
  expect(predictions).toBeGreaterThan(300);
}, 600_000);
