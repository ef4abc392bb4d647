import { expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { jobs, pods, priorityClasses } from "../../src/api/resources.ts";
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
    await steer(c.cluster, await c.row(name), { verb, className });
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
