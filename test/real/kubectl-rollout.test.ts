import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { daemonSets, deployments, statefulSets } from "../../src/api/resources.ts";
import { berthWorld } from "../controllers/support/berth.ts";
import { imageOf, workload } from "../controllers/support/world.ts";
import { kubectlPath, scratch } from "../support/real-cluster.ts";

test.for([deployments, daemonSets, statefulSets])("kubectl rollout works on a $kind", async (resource) => {
  const { plane, world } = await berthWorld();
  const folder = scratch();
  onTestFinished(() => folder.remove());
  const kubeconfig = join(folder.dir, "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(plane.kubeconfig));
  const target = `${resource.plural}/web`;
  const kubectl = async (...args) => {
    const flags = ["--kubeconfig", kubeconfig, "--cache-dir", folder.dir, "--namespace", world.namespace];
    const { stdout } = await promisify(execFile)(kubectlPath(), [...flags, ...args]);
    await world.pass();
    return stdout;
  };
  const images = async () => {
    await world.converge();
    return (await world.pods()).map(imageOf);
  };
  await world.open();
  await world.create(resource, workload());
  await world.converge();

  await kubectl("set", "image", target, "main=v2");
  await kubectl("annotate", target, "kubernetes.io/change-cause=second");
  expect(await kubectl("rollout", "status", target, "--watch=false")).toMatch(/Waiting for/);
  const watching = kubectl("rollout", "status", target, "--timeout=60s");
  expect(await images()).toEqual(["v2"]);
  expect(await watching).toMatch(/successfully rolled out|roll out complete|rolling update complete/);
  expect(await kubectl("rollout", "history", target)).toMatch(/\n1 +<none>\n2 /);
  expect(await kubectl("rollout", "history", target, "--revision=1")).toMatch(/Image:\s+v1/);
  expect(await kubectl("rollout", "undo", target, "--to-revision=2")).toMatch(/skipped rollback/);

  expect(await kubectl("rollout", "undo", target)).toMatch(/rolled back/);
  expect(await images()).toEqual(["v1"]);
  expect(await kubectl("rollout", "history", target)).toMatch(/\n2 .*\n3 /);

  const [before] = await world.pods();
  await kubectl("rollout", "restart", target);
  await world.converge();
  expect((await world.pods()).map((pod) => pod.metadata.uid === before.metadata.uid)).toEqual([false]);
  expect(plane.errors).toEqual([]);
});
