import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { startControlPlane } from "../../src/cli/control-plane.ts";
import { CASES, container, specOf, workload } from "../scaling/support.ts";
import { testCluster } from "../support/cluster.ts";
import { kubectlPath, scratch, startPart } from "../support/real-cluster.ts";

function kubeconfigOf(plane) {
  const folder = scratch();
  onTestFinished(() => folder.remove());
  const path = join(folder.dir, "kubeconfig");
  writeFileSync(path, JSON.stringify(plane.kubeconfig));
  return { path, dir: folder.dir };
}

const soon = (check) => vi.waitFor(check, { timeout: 40_000, interval: 200 });

/** Sets up every case, with its pods running and ready for long enough to count. */
async function prepare(plane, pass) {
  const loads = CASES.map((_, i) => workload(plane.cluster, `case-${i}`));
  await loads[0].addNode();
  for (const [i, { use, containers }] of CASES.entries()) await loads[i].create({ replicas: use.length, containers });
  await pass(3000);
  for (const [i, row] of CASES.entries()) await loads[i].use(row.use);
  for (const [i, row] of CASES.entries()) await loads[i].autoscale(specOf(row));
  return () =>
    Promise.all(
      loads.map(async (load, i) => {
        const { currentMetrics, desiredReplicas } = (await load.autoscaler()).status ?? {};
        const [replicas, reasons] = [await load.replicas(), await load.reasons()];
        return { name: CASES[i].name, replicas, desiredReplicas, reasons, currentMetrics };
      }),
    );
}

test("Kubernetes' autoscaler, reading Berth's metrics, comes to the same counts and conditions", async () => {
  const ours = await testCluster();
  const readOurs = await prepare(ours, ours.advance);
  await ours.advance(60_000);
  const want = await readOurs();
  expect(want.map(({ replicas }) => replicas)).toEqual(CASES.map((row) => row.want));

  const errors = [];
  const plane = await startControlPlane({
    controllers: "*,-horizontalpodautoscaling",
    reportError: (doing, error) => errors.push([doing, error]),
  });
  onTestFinished(() => plane.stop());
  const readTheirs = await prepare(plane, (ms) =>
    plane.settle().then(() => new Promise((done) => setTimeout(done, ms))),
  );
  const flags = ["--controllers=horizontalpodautoscaling", "--horizontal-pod-autoscaler-sync-period=1s"];
  const manager = startPart("controller-manager", kubeconfigOf(plane).path, { flags });
  onTestFinished(() => manager.stop());
  await soon(async () => expect(await readTheirs()).toEqual(want));
  expect(errors).toEqual([]);
});

test("kubectl autoscale and top", async () => {
  const c = await testCluster();
  const { path, dir } = kubeconfigOf(c);
  const kubectl = async (line) => {
    const args = ["--kubeconfig", path, "--cache-dir", dir, ...line.split(" ")];
    const { stdout, stderr } = await promisify(execFile)(kubectlPath(), args);
    return (stdout + stderr).replace(/ +/g, " ").replace(/ \n/g, "\n");
  };
  const web = workload(c.cluster);
  await web.addNode();
  await web.create({
    replicas: 1,
    usage: "cpu=180m,memory=64Mi,proxy/cpu=20m",
    containers: [container(), container("proxy")],
  });
  await c.advance(2000);

  for (const encoding of ["--use-protocol-buffers=true", "--use-protocol-buffers=false"]) {
    expect(await kubectl(`top pods ${encoding}`)).toMatch(/^NAME CPU\(cores\) MEMORY\(bytes\)\nweb-\S+ 200m 64Mi\n$/);
    expect(await kubectl(`top nodes ${encoding}`)).toMatch(/\nsim 200m 0% 64Mi 0%\n$/);
  }
  expect(await kubectl("top pods -A --containers -l app=web")).toMatch(
    /\ndefault \S+ main 180m 64Mi\ndefault \S+ proxy 20m 0Mi\n$/,
  );
  expect(await kubectl("top pods -l app=other")).toMatch(/^No resources found/);
  expect(await kubectl("top node sim")).toMatch(/\nsim 200m/);
  expect(await kubectl("get podmetrics")).toMatch(/^NAME CPU MEMORY WINDOW\nweb-\S+ 200m 64Mi 1s\n$/);
  expect(await kubectl("get pods")).toMatch(/^NAME READY STATUS/);
  expect(await kubectl("explain nodemetrics.usage")).toContain("map[string]Quantity");
  expect((await kubectl("api-resources -o name")).match(/.*metrics.*/g)).toEqual([
    "nodes.metrics.k8s.io",
    "pods.metrics.k8s.io",
  ]);

  await kubectl("autoscale deployment web --cpu=50% --min=1 --max=3");
  await c.advance(30_000);
  expect(await kubectl("get hpa")).toMatch(/\nweb Deployment\/web cpu: 100%\/50% 1 3 3 /);
  expect(await kubectl("describe hpa web")).toMatch(/ScalingLimited True TooManyReplicas[^]*SuccessfulRescale/);
  expect(c.errors).toEqual([]);
});
