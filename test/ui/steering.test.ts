import { expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { jobs, pods, priorityClasses, resourceQuotas } from "../../src/api/resources.ts";
import { steer } from "../../src/dispatch/steering.ts";
import { fleetCluster, job, podSpec } from "./support.ts";

const pod = (annotations) => ({ metadata: { name: "next", annotations }, spec: podSpec() });
const wrapper = {
  metadata: { name: "next" },
  spec: { resources: { GenericItems: [{ generictemplate: { apiVersion: "v1", kind: "Pod", ...pod() } }] } },
};

async function fullCluster() {
  const c = await fleetCluster("1xa100-1");
  await c.add(jobs, job("first"));
  const order = async (name, verb, className) => {
    await steer(c.cluster, await c.item(name), { verb, className });
    await c.advance(40_000);
  };
  return { ...c, order };
}

test.each([
  ["Job", jobs, job("next")],
  ["AppWrapper", appWrappers, wrapper],
  ["Pod", pods, pod()],
  ["Gang", pods, pod({ "berth.dev/gang": "next", "berth.dev/gang-size": "1" })],
])("a held %s stays out of free room until it is released", async (kind, resource, object) => {
  const c = await fullCluster();
  await c.add(resource, object);
  await c.order("next", "hold");
  await c.order("first", "cancel");
  expect(await c.row("first")).toBeUndefined();
  expect(await c.row("next")).toMatchObject({ kind, state: "Waiting", reason: expect.stringContaining("on hold") });
  await c.order("next", "release");
  expect((await c.row("next")).state).toBe("Running");
});

test.each([
  ["Job", jobs, job("next")],
  ["AppWrapper", appWrappers, wrapper],
])("a %s with a new priority passes earlier work", async (_, resource, object) => {
  const c = await fullCluster();
  await c.add(priorityClasses, { metadata: { name: "urgent" }, value: 100 });
  await c.add(jobs, job("earlier"));
  await c.add(resource, object);
  await c.order("next", "priority", "urgent");
  await c.order("first", "cancel");
  expect(await c.row("next")).toMatchObject({ state: "Running", priority: 100 });
  expect((await c.row("earlier")).state).toBe("Waiting");
});

test.each([
  ["first", "hold", undefined, /only waiting work/],
  ["first", "priority", "system-node-critical", /no usable PriorityClass/],
  ["next", "priority", "urgent", /cannot be changed/],
])("%s: %s %s is refused", async (name, verb, className, message) => {
  const c = await fullCluster();
  await c.add(pods, pod());
  await expect(c.order(name, verb, className)).rejects.toThrow(message);
});

const quotaOn = (operator, values, hard = { pods: "0" }) => ({
  metadata: { name: "rations" },
  spec: { hard, scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", operator, values }] } },
});
const urgent = { metadata: { name: "urgent" }, value: 100 };

test.each([
  ["names the class", quotaOn("In", ["urgent"]), undefined, false],
  ["covers every class, and its pods have none", quotaOn("Exists"), undefined, false],
  ["covers all but its pods' class", quotaOn("NotIn", ["low"]), "low", false],
  ["counts its pods already", quotaOn("Exists", undefined, { pods: "9" }), "low", true],
  ["names another class", quotaOn("In", ["other"]), undefined, true],
  ["limits nothing", quotaOn("In", ["urgent"], {}), undefined, true],
])("a new class, where a quota %s", async (_, quota, priorityClassName, isAllowed) => {
  const c = await fullCluster();
  await c.add(priorityClasses, urgent, { metadata: { name: "low" }, value: 1 });
  await c.add(resourceQuotas, quota);
  await c.add(jobs, job("next", { priorityClassName }));
  const outcome = await c.order("next", "priority", "urgent").catch(({ message }) => message);
  expect(outcome ?? "allowed").toMatch(isAllowed ? "allowed" : 'ResourceQuota "rations" limits');
  expect((await c.row("next")).priority === 100).toBe(isAllowed);
});

const annotated = ({ metadata, spec }) => ({
  metadata: { ...metadata, annotations: { "berth.dev/priority-class": "urgent" } },
  spec,
});

test.each([
  ["a Job's annotation", jobs, annotated(job("next"))],
  ["an AppWrapper's number", appWrappers, { ...wrapper, spec: { ...wrapper.spec, priority: 101 } }],
])("%s, written by hand, does not escape a quota", async (_, resource, object) => {
  const c = await fullCluster();
  await c.add(priorityClasses, urgent);
  await c.add(resource, object);
  await c.add(resourceQuotas, quotaOn("In", ["urgent"]));
  await c.order("first", "cancel");
  expect(await c.row("next")).toMatchObject({
    state: "Waiting",
    priority: 0,
    reason: expect.stringContaining("rations"),
  });
  await c.cluster.delete(resourceQuotas, { namespace: "default", name: "rations" });
  await c.advance(40_000);
  expect((await c.row("next")).state).toBe("Running");
});

test("running work that has taken a class keeps running when a quota comes, at its pods' priority", async () => {
  const c = await fullCluster();
  await c.add(priorityClasses, urgent);
  await c.order("first", "priority", "urgent");
  const { podNames } = await c.row("first");
  await c.add(resourceQuotas, quotaOn("In", ["urgent"]));
  await c.advance(600_000);
  expect(await c.row("first")).toMatchObject({ state: "Running", priority: 0, podNames });
});

test.each(["cancel", "hold"])("an order to %s spares a new job of the same name", async (verb) => {
  const c = await fleetCluster("1xa100-8");
  await c.add(jobs, job("twin", { gpus: 9 }));
  const stale = await c.item("twin");
  await steer(c.cluster, stale, { verb: "cancel" });
  await c.add(jobs, job("twin", { gpus: 9 }));
  const before = (await c.item("twin")).object;
  await expect(steer(c.cluster, stale, { verb })).rejects.toThrow(/uid/i);
  expect((await c.item("twin")).object).toEqual(before);
});

test("ended work takes no priority", async () => {
  const c = await fleetCluster("1xa100-8");
  await c.add(jobs, job("brief", { runFor: "1s" }));
  await c.advance(10_000);
  await expect(steer(c.cluster, await c.item("brief"), { verb: "priority", className: "x" })).rejects.toThrow(
    /has ended/,
  );
});
