/** MCAD's own end-to-end suites, on the cluster that they assume. */
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { nodes } from "../../src/api/resources.ts";
import { playKubelet } from "./mcad/kubelet.ts";
import { runSteps } from "./mcad/kuttl.ts";
import { embedded, MCAD, onKubernetes } from "./mcad/servers.ts";

const FLAGS = ["--quotaEnabled=true", "--preemption=true", "--v", "4", "--logtostderr"];
const SIZE = { cpu: "2", memory: "8Gi", pods: "110", "nvidia.com/gpu": "8" };
const NODES = {
  "test-control-plane": [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" }],
  "test-worker": null,
};
const inSuites = (path) => join(MCAD, "test", path);

describe.concurrent.each([
  { name: "berth up", start: embedded },
  { name: "Kubernetes", start: onKubernetes },
])("on $name", ({ start }) => {
  let server, end, stopKubelet;
  beforeAll(async () => {
    server = await start(FLAGS, (stop) => (end = stop));
    for (const [name, taints] of Object.entries(NODES)) {
      const status = { capacity: SIZE, allocatable: SIZE, conditions: [{ type: "Ready", status: "True" }] };
      await server.cluster.create(nodes, { metadata: { name }, status });
      await server.cluster.patch(nodes, { name }, { type: "merge", body: { spec: { taints } } });
    }
    await server.kubectl(["apply", "-f", inSuites("e2e-kuttl/install-quota-subtree.yaml")]);
    stopKubelet = playKubelet(server.cluster);
  });
  afterAll(() => {
    stopKubelet?.();
    return end?.();
  });

  test.sequential.each([
    { suite: "e2e-kuttl/quota-errors" },
    { suite: "e2e-kuttl/quota-forest" },
    // Its step 03 deletes the pod of MCAD's own Deployment.
    { suite: "e2e-kuttl-deployment-02/steps", substitutes: { "03": () => server.restart() } },
    { suite: "e2e-kuttl-extended-resources/steps" },
  ])("$suite", async ({ suite, substitutes }) => {
    expect(await runSteps(server, inSuites(suite), substitutes)).toBeGreaterThan(0);
    expect(server.log()).not.toMatch(/reconciling|scheduling:|reading /);
  });
});
