import { expect, test } from "vitest";
import { jobs, nodes, resourceClaimTemplates, resourceSlices } from "../../src/api/resources.ts";
import { listIn, readQueue } from "../../src/cli/workloads.ts";
import { readReports, reservedNodesIn } from "../../src/dispatch/queue/places.ts";
import { gpuTotalsOf, nodeRows } from "../../src/model/node-rows.ts";
import { example, fleetCluster, job } from "./support.ts";

async function rowsOf({ scope, cluster }) {
  const listing = { nodes: await listIn(scope, nodes), slices: await listIn(scope, resourceSlices) };
  return nodeRows({
    ...(await readQueue(scope)),
    ...listing,
    reservedNodes: reservedNodesIn(await readReports(cluster)),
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
