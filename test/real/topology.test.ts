/** The checker that the engine's topology is tested against is itself checked against kube-scheduler. */
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { namespaces, nodes, pods, serviceAccounts } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { labels, namespace, plain, spec } from "../engine/topology/arbitraries.ts";
import { allows } from "../engine/topology/oracle.ts";
import { startRealCluster } from "../support/real-cluster.ts";

const world = {
  namespaces: { x: { team: "red" }, y: { team: "blue" } },
  nodes: [{ zone: "z0", rack: "r0" }, { zone: "z0", rack: "r1" }, { zone: "z1", rack: "r2" }, { zone: "z1" }].map(
    (own, i) => ({
      cpu: 64,
      labels: { ...own, host: `n${i}` },
    }),
  ),
};
const PODS_AT_ONCE = 8;
const soon = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** The server refuses two spreads of one key and kind, and `minDomains` on a soft one. */
const isValid = ({ spec: { topologySpreadConstraints: spreads = [] } }) =>
  new Set(spreads.map((one) => one.topologyKey + one.whenUnsatisfiable)).size === spreads.length &&
  spreads.every((one) => !one.minDomains || one.whenUnsatisfiable === "DoNotSchedule");

test("kube-scheduler binds a pod only where the checker allows, and refuses it only if that is nowhere", async () => {
  const real = await startRealCluster({ parts: ["scheduler"] });
  onTestFinished(() => real.stop());
  const cluster = connect(await loadKubeconfig(real.kubeconfigPath));
  onTestFinished(() => cluster.close());
  for (const [name, own] of Object.entries(world.namespaces)) {
    await cluster.create(namespaces, { metadata: { name, labels: own } });
    await cluster.create(serviceAccounts, { metadata: { namespace: name, name: "default" } });
  }
  for (const { labels: own } of world.nodes) {
    const size = { cpu: "64", pods: "110" };
    await cluster.create(nodes, { metadata: { name: own.host, labels: own }, status: { capacity: size } });
    await cluster.patch(nodes, { name: own.host }, { type: "merge", body: { spec: { taints: null } } });
  }
  const remove = ({ metadata }) => cluster.delete(pods, metadata, { gracePeriodSeconds: 0 });
  // Once this is bound, the scheduler has seen every node.
  const probe = { metadata: { namespace: "x", name: "probe" } };
  await cluster.create(pods, {
    ...probe,
    spec: { nodeSelector: { host: "n3" }, containers: [{ name: "main", image: "x" }] },
  });
  await soon(async () => expect((await cluster.get(pods, probe.metadata)).spec.nodeName).toBe("n3"));
  await remove(probe);
  const drawn = fc.sample(fc.record({ namespace, labels, spec }).map(plain).filter(isValid), { seed: 6, numRuns: 300 });
  const placed = [];
  let refused = 0;
  for (const [i, { spec: own, ...metadata }] of drawn.entries()) {
    const [{ resources, ports }] = own.containers;
    const containers = [
      { name: "main", image: "x", resources, ports: ports?.map((port) => ({ ...port, containerPort: 80 })) },
    ];
    const pod = { metadata: { ...metadata, name: `p${i}` }, spec: { ...own, containers } };
    await cluster.create(pods, pod);
    const nodeName = await soon(async () => {
      const stored = await cluster.get(pods, pod.metadata);
      expect(stored.status.conditions).toBeDefined();
      return stored.spec.nodeName;
    });
    const allowed = world.nodes.filter((node) => allows(world, placed, pod, node));
    const node = allowed.find((one) => one.labels.host === nodeName);
    expect(nodeName ? node !== undefined : allowed.length === 0, JSON.stringify({ nodeName, pod, placed })).toBe(true);
    if (node) placed.push({ pod, node });
    else await remove(pod).then(() => refused++);
    if (placed.length > PODS_AT_ONCE) await remove(placed.shift().pod);
  }
  expect(refused).toBeGreaterThan(10);
});
