import { expect, test } from "vitest";
import {
  configMaps,
  endpointSlices,
  namespaces,
  podDisruptionBudgets,
  pods,
  replicaSets,
  services,
} from "../../src/api/resources.ts";
import { berthWorld } from "./support/berth.ts";
import { condition, workload } from "./support/world.ts";

test("a large ReplicaSet that shrinks in steps loses its cheapest pods, whenever their cost changed", async () => {
  const { world } = await berthWorld();
  await world.open();
  await world.create(replicaSets, workload({ replicas: 600 }));
  await world.pass();
  const names = await world.names(pods);
  const price = (name, cost) =>
    world.patch(pods, name, { metadata: { annotations: { "controller.kubernetes.io/pod-deletion-cost": `${cost}` } } });
  const lostAt = async (replicas) => {
    const before = await world.names(pods);
    await world.patch(replicaSets, "web", { spec: { replicas } });
    await world.pass();
    const after = new Set(await world.names(pods));
    return before.filter((name) => !after.has(name));
  };
  for (const [i, cost] of [-9, -8, -7, -6].entries()) await price(names[i * 100], cost);
  expect(await lostAt(599)).toEqual([names[0]]);
  expect(await lostAt(597)).toEqual([names[100], names[200]]);
  await price(names[400], -20);
  expect(await lostAt(596)).toEqual([names[400]]);
  expect((await world.get(replicaSets, "web")).status).toMatchObject({ replicas: 596, fullyLabeledReplicas: 596 });
});

test("a full namespace says within a second what remains, and goes as soon as nothing does", async () => {
  const { plane, world } = await berthWorld();
  await world.open();
  const names = Array.from({ length: 300 }, (_, i) => `held-${i}`);
  const at = (name) => ({ namespace: "story", name });
  const release = (name) =>
    plane.cluster.patch(configMaps, at(name), { type: "merge", body: { metadata: { finalizers: null } } });
  const story = () => plane.cluster.get(namespaces, { name: "story" });
  await Promise.all(
    names.map((name) => plane.cluster.create(configMaps, { metadata: { ...at(name), finalizers: ["a.example/b"] } })),
  );
  await plane.cluster.delete(namespaces, { name: "story" });
  await world.pass();
  await Promise.all(names.splice(0, 10).map(release));
  await world.pass(1000);
  expect(condition(await story(), "NamespaceContentRemaining").message).toContain("has 290 resource instances");
  await Promise.all(names.map(release));
  await world.pass();
  await expect(story()).rejects.toThrow("not found");
});

test("the slices and the budget of many pods are up to date once all has settled", async () => {
  const { world } = await berthWorld();
  await world.open();
  const matchLabels = { app: "web" };
  await world.create(services, { metadata: { name: "web" }, spec: { selector: matchLabels, ports: [{ port: 80 }] } });
  await world.create(podDisruptionBudgets, {
    metadata: { name: "web" },
    spec: { selector: { matchLabels }, minAvailable: 1 },
  });
  await world.create(replicaSets, workload({ replicas: 600 }));
  await world.pass();
  const conditions = [{ type: "Ready", status: "True" }];
  for (const [i, name] of (await world.names(pods)).slice(0, 5).entries())
    await world.patch(pods, name, { status: { podIP: `10.0.0.${i + 1}`, conditions } }, "status");
  await world.pass();
  expect((await world.list(endpointSlices)).flatMap(({ endpoints }) => endpoints)).toHaveLength(5);
  expect((await world.get(podDisruptionBudgets, "web")).status).toMatchObject({ expectedPods: 600, currentHealthy: 5 });
});
