/** Checks the stories about claims against kube-controller-manager, and Berth's claims against kube-scheduler. */
import { afterAll, beforeAll, describe, test } from "vitest";
import {
  deviceClasses,
  nodes,
  pods,
  resourceClasses,
  resourceSlices,
  resourceSlicesV1alpha2,
  serviceAccounts,
} from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { driver, FROM_TEMPLATE, Stage, storiesOf } from "../claims/stories.ts";
import { World } from "../controllers/support/world.ts";
import {
  ALL_DRA_FEATURES,
  DRA_FEATURE_GATES,
  startBerth,
  startPart,
  startRealCluster,
} from "../support/real-cluster.ts";

const ONE_GPU = {
  "1.34": (nodeName) => [
    [deviceClasses, { spec: {} }],
    [
      resourceSlices,
      { spec: { driver, nodeName, pool: { name: "a", resourceSliceCount: 1 }, devices: [{ name: "gpu-0" }] } },
    ],
  ],
  "1.30": (nodeName) => [
    [resourceClasses, { driverName: driver, structuredParameters: true }],
    [resourceSlicesV1alpha2, { driverName: driver, nodeName, namedResources: { instances: [{ name: "gpu-0" }] } }],
  ],
};

describe.each([
  { release: "1.34", version: "1.34.3", apiServerFlags: ALL_DRA_FEATURES, featureGates: DRA_FEATURE_GATES },
  { release: "1.30", version: "1.30.3", apiServerFlags: [], featureGates: [] },
] as const)("Kubernetes $release", ({ release, version, apiServerFlags, featureGates }) => {
  let real, manager, cluster;

  beforeAll(async () => {
    real = await startRealCluster({ version, apiServerFlags });
    manager = startPart("controller-manager", real.kubeconfigPath, { version, featureGates });
    cluster = connect(await loadKubeconfig(real.kubeconfigPath));
  });

  afterAll(async () => {
    cluster?.close();
    await manager?.stop();
    await real?.stop();
  });

  test.concurrent.for(storiesOf(release).map((story, i) => [story.name, story, `story${i}`] as const))(
    "%s",
    async ([, story, namespace], { expect }) => {
      const world = await new World({ cluster, nowMs: Date.now, pass: async () => {} }, namespace).open();
      const stage = new Stage(world, release, expect);
      await stage.sees(() => world.names(serviceAccounts), ["default"]);
      await story.run(stage, world);
    },
  );

  test("its scheduler passes one device from pod to pod on Berth", async ({ expect, onTestFinished }) => {
    const berth = await startBerth({
      flags: ["--in-memory", "--no-host-node", "--controllers", "*,-scheduler", "--kube-version", release],
    });
    const scheduler = startPart("scheduler", berth.kubeconfigPath, { version, featureGates });
    const client = connect(await loadKubeconfig(berth.kubeconfigPath));
    onTestFinished(async () => {
      client.close();
      await scheduler.stop();
      await berth.stop();
    });
    const world = await new World({ cluster: client, nowMs: Date.now, pass: async () => {} }).open();
    const stage = new Stage(world, release, expect);
    const node = world.nodeName("a");
    await world.patch(
      nodes,
      node,
      { metadata: { labels: { "kubernetes.io/hostname": node } }, status: { allocatable: { pods: "9" } } },
      "status",
    );
    for (const [resource, body] of ONE_GPU[release](node))
      await world.create(resource, { metadata: { name: "gpu" }, ...body });
    await stage.addTemplate();
    for (const name of ["a", "b"]) {
      await stage.addPod(
        name,
        FROM_TEMPLATE,
        { schedulerName: "default-scheduler" },
        { annotations: { "berth.dev/run-for": "100ms" } },
      );
      await stage.sees(async () => (await world.get(pods, name)).status.phase, "Succeeded");
      await stage.sees(() => world.names(stage.api.claims), []);
    }
  });
});
