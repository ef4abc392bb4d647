import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, test, vi } from "vitest";
import { formatQuantity } from "../../src/api/quantity.ts";
import { quotaUsageOf } from "../../src/api/quota-usage.ts";
import { resourceClaims, resourceQuotas } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { stories } from "../controllers/stories/index.ts";
import { berthWorld } from "../controllers/support/berth.ts";
import { snapshot } from "../controllers/support/snapshot.ts";
import { World } from "../controllers/support/world.ts";
import { startPart, startRealCluster } from "../support/real-cluster.ts";

vi.setConfig({ maxConcurrency: 12 });

let real, manager, cluster;

beforeAll(async () => {
  // Nothing would remove the taint that new nodes are given.
  real = await startRealCluster({ apiServerFlags: ["--disable-admission-plugins=TaintNodesByCondition"] });
  manager = startPart("controller-manager", real.kubeconfigPath, { flags: [`--root-ca-file=${real.dir}/tls.crt`] });
  cluster = connect(await loadKubeconfig(real.kubeconfigPath));
});

afterAll(async () => {
  cluster?.close();
  await manager?.stop();
  await real?.stop();
});

// Berth plays each story first. After every action in it, Kubernetes must arrive at the same objects.
test.concurrent.for(
  stories.flatMap((story, i) => (story.isVirtualOnly ? [] : [[story.name, story, `story${i}`] as const])),
)("%s", async ([, story, namespace], { expect }) => {
  const states = [];
  const afterPass = async (world) => void states.push(await snapshot(world));
  const berth = await berthWorld({ namespace, afterPass, keep: true });
  await story.run(await berth.world.open()).finally(() => berth.plane.stop());

  const pass = async (ms) => {
    await setTimeout(ms);
    await expect.poll(() => snapshot(world), { timeout: 30_000, interval: 400 }).toEqual(states.shift());
  };
  const world = new World({ cluster, nowMs: Date.now, pass }, namespace);
  await story.run(await world.open());
  expect(states).toEqual([]);
});

test.concurrent("a claim is charged for devices as Kubernetes charges it", async ({ expect }) => {
  const metadata = { namespace: "default", name: "devices" };
  const requests = [
    { name: "some", exactly: { deviceClassName: "gpu", count: 2 } },
    { name: "all", exactly: { deviceClassName: "nic", allocationMode: "All" } },
    { name: "either", firstAvailable: [1, 4].map((count) => ({ name: `n${count}`, deviceClassName: "gpu", count })) },
  ];
  const claim = await cluster.create(resourceClaims, { metadata, spec: { devices: { requests } } });
  const usage = [...quotaUsageOf(resourceClaims, claim, 0)].map(([entry, amount]) => [entry, formatQuantity(amount)]);
  expect(usage).toHaveLength(3);
  const hard = Object.fromEntries(usage);
  await cluster.create(resourceQuotas, { metadata, spec: { hard } });
  const used = async () => (await cluster.get(resourceQuotas, metadata)).status.used;
  await expect.poll(used, { timeout: 30_000 }).toEqual(hard);
});
