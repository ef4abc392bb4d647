import { expect, test } from "vitest";
import { podDisruptionBudgets, pods } from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";

const at = (name) => ({ namespace: "default", name });
const labels = { app: "web" };
const STATUS = { subresource: "status" };

async function withBudget(names, budgetStatus, { phase = "Running", ready = "True" } = {}) {
  const { cluster } = await testCluster({ controllers: "serviceaccount" });
  for (const name of names) {
    const spec = { nodeName: "node", containers: [{ name: "main", image: "web" }] };
    const pod = await cluster.create(pods, { metadata: { ...at(name), labels }, spec });
    await cluster.update(pods, { ...pod, status: { phase, conditions: [{ type: "Ready", status: ready }] } }, STATUS);
  }
  const budget = await cluster.create(podDisruptionBudgets, {
    metadata: at("web"),
    spec: { selector: { matchLabels: labels } },
  });
  await cluster.update(podDisruptionBudgets, { ...budget, status: { observedGeneration: 1, ...budgetStatus } }, STATUS);
  const evict = (name, deleteOptions) =>
    cluster
      .call(pods, at(name), { method: "POST", subresource: "eviction", body: { metadata: { name }, deleteOptions } })
      .catch((error) => error)
      .then(({ code }) => code);
  const allowed = async () => (await cluster.get(podDisruptionBudgets, at("web"))).status.disruptionsAllowed;
  const leaving = async () => (await cluster.list(pods)).items.filter(({ metadata }) => metadata.deletionTimestamp);
  return { evict, allowed, leaving };
}

test.each([
  { name: "is paid for", status: { disruptionsAllowed: 1 }, want: [201, 0, 1] },
  { name: "waits for room", status: {}, want: [429, 0, 0] },
  { name: "waits for a current status", status: { disruptionsAllowed: 1, observedGeneration: 0 }, want: [429, 1, 0] },
  { name: "of a pending pod is free", status: {}, pod: { phase: "Pending" }, want: [201, 0, 1] },
  {
    name: "of a sick pod is free if enough are well",
    status: { currentHealthy: 1, desiredHealthy: 1 },
    pod: { ready: "False" },
    want: [201, 0, 1],
  },
  { name: "of a sick pod waits otherwise", status: { desiredHealthy: 1 }, pod: { ready: "False" }, want: [429, 0, 0] },
  {
    name: "in a dry run changes nothing",
    status: { disruptionsAllowed: 1 },
    options: { dryRun: ["All"] },
    want: [201, 1, 0],
  },
  {
    name: "of another uid costs nothing",
    status: { disruptionsAllowed: 1 },
    options: { preconditions: { uid: "x" } },
    want: [409, 1, 0],
  },
  {
    name: "with bad options costs nothing",
    status: { disruptionsAllowed: 1 },
    options: { propagationPolicy: "x" },
    want: [422, 1, 0],
  },
])("an eviction $name", async ({ status, pod, options, want }) => {
  const { evict, allowed, leaving } = await withBudget(["a"], status, pod);
  expect([await evict("a", options), await allowed(), (await leaving()).length]).toEqual(want);
});

test("concurrent evictions never overspend, and say why the pods go", async () => {
  const names = Array.from({ length: 40 }, (_, i) => `pod-${i}`);
  const { evict, leaving } = await withBudget(names, { disruptionsAllowed: 30 });
  const codes = await Promise.all(names.map((name) => evict(name)));
  expect([201, 429].map((wanted) => codes.filter((code) => code === wanted).length)).toEqual([30, 10]);
  const reasons = (await leaving()).map(({ status }) => status.conditions.at(-1).reason);
  expect(reasons).toEqual(Array(30).fill("EvictionByEvictionAPI"));
});
