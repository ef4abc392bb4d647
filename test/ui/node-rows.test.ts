import { expect, test } from "vitest";
import {
  jobs,
  nodes,
  resourceClaimParameters,
  resourceClaimTemplates,
  resourceClaimTemplatesV1alpha2,
  resourceClasses,
} from "../../src/api/resources.ts";
import { readQueue, sourceIn } from "../../src/cli/workloads.ts";
import { machinesFrom } from "../../src/dispatch/listing.ts";
import { reservedNodesIn } from "../../src/dispatch/queue/places.ts";
import { gpuTotalsOf, nodeRows } from "../../src/model/node-rows.ts";
import { example, fleetCluster, job } from "./support.ts";

async function rowsOf({ scope }) {
  const snapshot = await readQueue(scope);
  return nodeRows({
    ...snapshot,
    ...(await machinesFrom(sourceIn(scope))),
    reservedNodes: reservedNodesIn(snapshot.reports),
  });
}

test.each([
  { name: "nothing waits", jobs: [{ gpus: 3 }], want: { used: 3, idle: 13, reserved: 0, stranded: 0 } },
  { name: "a gang waits", jobs: [{ gpus: 3 }, { gpus: 8, pods: 2 }], want: { used: 3, idle: 0, reserved: 13 } },
  { name: "only fragments are left", jobs: [{ gpus: 5, pods: 2 }, { gpus: 4 }], want: { reserved: 3, stranded: 3 } },
])("GPUs are accounted for when $name", async ({ jobs: specs, want }) => {
  const c = await fleetCluster("2xa100-8");
  await c.add(jobs, ...specs.map((spec, i) => job(`j${i}`, spec)));
  expect(gpuTotalsOf(await rowsOf(c))).toMatchObject({ total: 16, ...want });
});

test("a node without CPU left, or cordoned, strands its GPUs", async () => {
  const c = await fleetCluster("2xa100-8");
  await c.add(jobs, job("hog", { cpu: `${(await rowsOf(c))[0].cpu.total}m` }));
  const { name } = (await rowsOf(c)).find(({ pods }) => pods === 0);
  await c.cluster.patch(nodes, { name }, { type: "merge", body: { spec: { unschedulable: true } } });
  const reasons = (await rowsOf(c)).map(({ vacancy, reason }) => `${vacancy}: ${reason}`);
  expect(reasons.sort()).toEqual(["stranded: the node has run out of cpu", "stranded: the node is cordoned"]);
});

test("claimed partitions count in the queue, and show as parts of their GPUs", async () => {
  const c = await fleetCluster("1xa100pcie-8-mig");
  const [template, gang] = example("device-claims.yaml");
  await c.add(resourceClaimTemplates, template);
  await c.add(jobs, gang);
  expect(await c.row("evaluate")).toMatchObject({ state: "Running", gpus: 8 });
  const [{ gpus }] = await rowsOf(c);
  expect(gpus.map((uses) => uses.map(({ fraction }) => fraction).join()).sort()).toEqual([
    ...Array(4).fill(""),
    ...Array(4).fill("0.5,0.5"),
  ]);
});

test("GPUs that are held through claims of Kubernetes 1.30 are counted and named", async () => {
  const c = await fleetCluster("1xa100-8", { kubeVersion: "1.30" });
  const [{ metadata, driverName }] = (await c.cluster.list(resourceClasses)).items;
  const requests = [0, 1, 2].map(() => ({ namedResources: { selector: "true" } }));
  await c.add(resourceClaimParameters, { metadata: { name: "three" }, driverRequests: [{ driverName, requests }] });
  const parametersRef = { apiGroup: "resource.k8s.io", kind: "ResourceClaimParameters", name: "three" };
  const spec = { spec: { resourceClassName: metadata.name, parametersRef } };
  await c.add(resourceClaimTemplatesV1alpha2, { metadata: { name: "three" }, spec });
  const resourceClaims = [{ name: "gpus", source: { resourceClaimTemplateName: "three" } }];
  await c.add(jobs, job("claims", { gpus: 0, resourceClaims }), job("counts", { gpus: 2 }));
  expect(await c.row("claims")).toMatchObject({ state: "Running", gpus: 3 });
  const [{ gpus }] = await rowsOf(c);
  expect(gpus).toHaveLength(8);
  expect(
    gpus
      .flat()
      .map(({ job: { name }, device }) => `${device && name}`)
      .sort()
      .join(),
  ).toBe("claims,claims,claims,counts,counts");
});
