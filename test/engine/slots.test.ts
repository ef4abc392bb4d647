import { expect, test } from "vitest";
import { engineWith, node, pod, slotsOf, workload } from "./fixtures.ts";

const EIGHT = { gpu: 8 };

function admitted(nodes, sets) {
  const engine = engineWith(...nodes);
  engine.setWorkload("w", workload(sets));
  expect(engine.decide().admitted).toEqual(["w"]);
  return engine;
}

function bind(engine, id, requests) {
  engine.setPod(id, pod(requests), "w");
  engine.decide();
  const name = engine.nodeOf(id);
  engine.setPod(id, pod(requests, { node: name }), "w");
  return name;
}

test("later pods reuse the slots, ahead of more urgent work", () => {
  const engine = admitted([EIGHT], [[1, EIGHT]]);
  bind(engine, "first", EIGHT);
  engine.setPod("urgent", pod(EIGHT, { priority: 9 }));
  engine.removePod("first");
  engine.decide();
  expect(bind(engine, "second", EIGHT)).toBe("n0");
  expect(engine.nodeOf("urgent")).toBeUndefined();
});

test("a pod beyond the slots queues by itself, and its room is not kept", () => {
  const engine = admitted([EIGHT, { gpu: 8, used: EIGHT }], [[1, EIGHT]]);
  bind(engine, "first", EIGHT);
  engine.setPod("extra", pod(EIGHT), "w");
  engine.decide();
  expect(engine.explainPod("extra")).toMatch(/0 of 16 free/);
  engine.removePod("used-n1");
  engine.decide();
  expect(engine.nodeOf("extra")).toBe("n1");
  engine.removePod("extra");
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual(["n0"]);
});

test("growing needs room for all the new pods, and shrinking frees empty slots", () => {
  const engine = admitted([EIGHT, EIGHT], [[1, EIGHT]]);
  bind(engine, "first", EIGHT);
  engine.setWorkload("w", workload([[3, EIGHT]]));
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual(["n0"]);
  engine.setWorkload("w", workload([[2, EIGHT]]));
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual(["n0", "n1"]);
  engine.setWorkload("w", workload([[0, EIGHT]]));
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual(["n0"]);
});

test.each([
  { name: "smaller stays on its slot's node", real: { gpu: 1 }, want: "n0" },
  { name: "larger moves to where it fits", real: { gpu: 6 }, want: "n1" },
  { name: "too large waits", real: { gpu: 9 }, want: undefined },
])("a real pod that is $name", ({ real, want }) => {
  const engine = admitted([{ gpu: 4 }, EIGHT], [[1, { gpu: 4 }]]);
  engine.setPod("p", pod(real), "w");
  engine.decide();
  expect(engine.nodeOf("p")).toBe(want);
});

test.each([
  ["is deleted", (engine) => engine.removeNode("n1")],
  ["is cordoned", (engine) => engine.setNode(node("n1", { gpu: 8, spec: { unschedulable: true } }))],
  ["is taken by another scheduler's pod", (engine) => engine.setPod("foreign", pod({ gpu: 1 }, { node: "n1" }))],
])("a slot whose node %s is replaced before new work is admitted", (_, mishap) => {
  const engine = admitted([EIGHT, EIGHT], [[2, EIGHT]]);
  engine.setPod("first", pod(EIGHT, { node: "n0" }), "w");
  engine.setPod("urgent", pod(EIGHT, { priority: 9 }));
  engine.decide();
  mishap(engine);
  engine.setNode(node("spare", EIGHT));
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual(["n0", "spare"]);
});

test("a gang that loses a slot before any pod is bound gives up the rest", () => {
  const engine = admitted([EIGHT, EIGHT], [[2, EIGHT]]);
  engine.setPod("member", pod(EIGHT), "w");
  engine.decide();
  engine.removeNode("n1");
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual([]);
  expect(engine.nodeOf("member")).toBeUndefined();
});

test("a binding on its way keeps its room, whatever happens to the workload", () => {
  const engine = admitted([EIGHT], [[1, EIGHT]]);
  engine.setPod("member", pod(EIGHT), "w");
  engine.decide();
  engine.beginBinding("member");
  engine.removeWorkload("w");
  engine.setPod("member", pod(EIGHT, { obstacle: "its Job has gone" }));
  engine.setPod("next", pod(EIGHT));
  engine.decide();
  expect(engine.nodeOf("next")).toBeUndefined();
});

test("a pod that another scheduler binds takes the place of a slot", () => {
  const engine = admitted([EIGHT, EIGHT], [[1, EIGHT]]);
  engine.setPod("member", pod(EIGHT, { node: "n1" }), "w");
  engine.decide();
  expect(slotsOf(engine, "w")).toEqual(["n1"]);
});

test("a record is restored onto its own nodes, before anything more urgent", () => {
  const engine = engineWith(EIGHT, EIGHT, EIGHT);
  engine.setWorkload("urgent", workload([[2, EIGHT]], { priority: 9 }));
  engine.setPod("first", pod(EIGHT, { node: "n1" }), "w");
  engine.setWorkload("w", workload([[2, EIGHT]]));
  engine.restore("w", () => Object.entries({ n1: 1, n2: 1 }));
  expect(engine.decide().admitted).toEqual([]);
  expect(slotsOf(engine, "w")).toEqual(["n1", "n2"]);
});
