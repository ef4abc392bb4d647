/** What needs a clock, controllers or the host. The differential suite has the rules that Kubernetes shares. */
import { expect, test } from "vitest";
import * as r from "../../../src/api/resources.ts";
import { testCluster, TestJournal } from "../../support/cluster.ts";

const named = (name: string, namespace = "default") => ({ namespace, name });
const pod = (name: string, spec = {}, namespace = "default") => ({
  metadata: named(name, namespace),
  spec: { containers: [{ name: "main", image: "i" }], ...spec },
});
const hostClass = { metadata: { name: "host" }, handler: "host" };

test("pods created straight after their namespace wait for its account", async () => {
  const { cluster } = await testCluster({ controllers: "" });
  await cluster.create(r.namespaces, { metadata: { name: "new" } });
  const creating = Array.from({ length: 20 }, (_, i) => cluster.create(r.pods, pod(`p${i}`, {}, "new")));
  await cluster.create(r.serviceAccounts, { metadata: named("default", "new"), imagePullSecrets: [{ name: "pull" }] });
  for (const { spec } of await Promise.all(creating))
    expect(spec).toMatchObject({ serviceAccountName: "default", imagePullSecrets: [{ name: "pull" }] });
});

test("a pod whose default account never comes is refused", async () => {
  const c = await testCluster({ controllers: "" });
  const outcome = c.cluster.create(r.pods, pod("p")).catch((error) => error.message);
  await c.advance(1500);
  expect(await outcome).toContain('serviceaccount "default" not found');
});

test("a host process gets no token volume, and the baseline standard refuses it", async () => {
  const { cluster } = await testCluster({ controllers: "serviceaccount" });
  await cluster.create(r.runtimeClasses, hostClass);
  const { spec } = await cluster.create(r.pods, pod("a", { runtimeClassName: "host" }));
  expect([spec.volumes, spec.containers[0].volumeMounts]).toEqual([undefined, undefined]);
  for (const level of ["baseline", "restricted"]) {
    const body = { metadata: { labels: { "pod-security.kubernetes.io/enforce": level } } };
    await cluster.patch(r.namespaces, { name: "default" }, { type: "merge", body });
    await expect(cluster.create(r.pods, pod("b", { runtimeClassName: "host" }))).rejects.toThrow(
      "host process (runtimeClassName=host)",
    );
  }
});

test.each([
  { controllers: "nodelifecycle", annotations: undefined, taints: 0 },
  { controllers: "simulated-nodes", annotations: { "berth.dev/simulated": "true" }, taints: 0 },
  { controllers: "simulated-nodes", annotations: undefined, taints: 1 },
])("a new node has $taints taints under $controllers", async ({ controllers, annotations, taints }) => {
  const c = await testCluster({ controllers });
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  await c.cluster.create(r.nodes, { metadata: { name: "n", annotations }, status });
  await c.settle();
  expect((await c.cluster.get(r.nodes, { name: "n" })).spec?.taints ?? []).toHaveLength(taints);
});

test("an attributes class stays until no claim names it", async () => {
  const c = await testCluster();
  const metadata = { name: "fast" };
  await c.cluster.create(r.volumeAttributesClasses, { metadata, driverName: "example.com", parameters: { a: "1" } });
  const spec = {
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1" } },
    volumeAttributesClassName: "fast",
  };
  await c.cluster.create(r.persistentVolumeClaims, { metadata: named("c"), spec });
  const remainingAfter = async (resource, name) => {
    await c.cluster.delete(resource, name);
    await c.settle();
    return (await c.cluster.list(r.volumeAttributesClasses)).items.length;
  };
  expect(await remainingAfter(r.volumeAttributesClasses, metadata)).toBe(1);
  expect(await remainingAfter(r.persistentVolumeClaims, named("c"))).toBe(0);
});

async function withRoomFor(pods: number, options = {}) {
  const c = await testCluster({ controllers: "serviceaccount,resourcequota", ...options });
  await c.cluster.create(r.resourceQuotas, { metadata: named("q"), spec: { hard: { pods: `${pods}` } } });
  const fits = (name: string, spec = {}, writeOptions = {}) =>
    c.cluster.create(r.pods, pod(name, spec), writeOptions).then(
      () => true,
      (error) => (error.message.includes("exceeded quota") ? false : Promise.reject(error)),
    );
  return { ...c, fits };
}

test("quota is exact under concurrent creates, and dry runs take none", async () => {
  const c = await withRoomFor(7);
  const tries = (options) => Promise.all(Array.from({ length: 50 }, (_, i) => c.fits(`p${i}`, {}, options)));
  expect((await tries({ dryRun: true })).filter(Boolean)).toHaveLength(50);
  expect((await tries({})).filter(Boolean)).toHaveLength(7);
  await c.settle();
  expect((await c.cluster.get(r.resourceQuotas, named("q"))).status.used).toEqual({ pods: "7" });
  expect(c.errors).toEqual([]);
});

test.each<[string, (c) => Promise<unknown>]>([
  ["its pod is removed", ({ cluster }) => cluster.delete(r.pods, named("a"), { gracePeriodSeconds: 0 })],
  [
    "its pod ends",
    ({ cluster }) =>
      cluster.patch(
        r.pods,
        named("a"),
        { type: "merge", body: { status: { phase: "Failed" } } },
        { subresource: "status" },
      ),
  ],
  [
    "the deletion of its pod is overdue",
    ({ cluster, advance }) => cluster.delete(r.pods, named("a")).then(() => advance(61_000)),
  ],
  [
    "it is raised",
    ({ cluster }) =>
      cluster.patch(r.resourceQuotas, named("q"), { type: "merge", body: { spec: { hard: { pods: "2" } } } }),
  ],
])("a full quota has room once %s", async (_, change) => {
  const c = await withRoomFor(1);
  expect([await c.fits("a", { nodeName: "n" }), await c.fits("b")]).toEqual([true, false]);
  await change(c);
  expect([await c.fits("b"), await c.fits("c")]).toEqual([true, false]);
});

test("a write that is lost is not charged, and a restart counts what is stored", async () => {
  const journal = new TestJournal();
  const c = await withRoomFor(1, { journal });
  await c.settle();
  journal.failure = new Error("disk full");
  await expect(c.fits("lost")).rejects.toThrow("disk full");
  journal.failure = undefined;
  expect(await c.fits("a")).toBe(true);
  await c.stop();
  const { cluster } = await testCluster({ controllers: "", journal });
  await expect(cluster.create(r.pods, pod("b"))).rejects.toThrow("exceeded quota");
});
