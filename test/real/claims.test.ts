/** Checks the stories about claims, which the quick tests hold Berth to, against kube-controller-manager. */
import { afterAll, beforeAll, describe, test } from "vitest";
import { serviceAccounts } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { Stage, storiesOf } from "../claims/stories.ts";
import { World } from "../controllers/support/world.ts";
import { ALL_DRA_FEATURES, DRA_FEATURE_GATES, startPart, startRealCluster } from "../support/real-cluster.ts";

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
});
