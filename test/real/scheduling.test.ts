/** The built program, other people's manifests and traces, kubectl and real Kubernetes. */
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { jobs, nodes, pods } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { gangPod, GPU, job, jobItem, node, pod, range, wrapper } from "../dispatch/manifests.ts";
import { berthBin, kubectlPath, scratch, spawnBerth, startBerth, startRealCluster } from "../support/real-cluster.ts";

const DATA = process.env.BERTH_TEST_DATA ?? join(import.meta.dirname, "../../../shared/data");
const soon = (check) => vi.waitFor(check, { timeout: 90_000, interval: 250 });

async function use(server) {
  onTestFinished(() => server.stop());
  const cluster = connect(await loadKubeconfig(server.kubeconfigPath));
  onTestFinished(() => cluster.close());
  return {
    cluster,
    kubectl: (args, input) =>
      execFileSync(kubectlPath(), ["--kubeconfig", server.kubeconfigPath, ...args], { input }).toString(),
    list: async (resource) => (await cluster.list(resource)).items,
    createAll: async (resource, objects) => {
      const rest = objects.values();
      const work = async () => {
        for (const object of rest) await cluster.create(resource, object);
      };
      await Promise.all(range(64).map(work));
    },
  };
}

const reasonOf = ({ status }) => status.conditions?.find(({ reason }) => reason === "Unschedulable")?.message;
const boundIn = (all, prefix) => all.filter(({ metadata, spec }) => metadata.name.startsWith(prefix) && spec.nodeName);

test("MCAD's manifests, applied with kubectl, run on simulated nodes", async () => {
  const { kubectl, list } = await use(await startBerth({ flags: ["--no-host-node", "--simulate", "2xa100-8"] }));
  const folder = join(DATA, "mcad/test/yaml");
  kubectl(["create", "namespace", "test"]);
  kubectl(["apply", "-f", folder]);
  await soon(async () => {
    const statuses = (await list(appWrappers)).map(({ status }) => [
      status?.state,
      status?.running > 0,
      status?.pending,
    ]);
    expect(statuses).toEqual(readdirSync(folder).map(() => ["Running", true, undefined]));
  });
  expect(kubectl(["get", "appwrappers", "-n", "test"])).toMatch(/^my-job-1 +Running/m);
  kubectl(["delete", "-f", folder]);
  await soon(async () => expect(await list(pods)).toEqual([]));
});

test("every pod of Alibaba's GPU trace is bound or says why not, and no node is overcommitted", async () => {
  const rows = (file) =>
    readFileSync(join(DATA, "traces", file), "utf8")
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(","))
      .map(([name, ...amounts]) => ({ name, amounts: amounts.slice(0, 3).map(Number) }));
  const quantities = ([cpu, memory, gpus]) => ({ cpu: `${cpu}m`, memory: `${memory}Mi`, [GPU]: String(gpus) });
  const [fleet, trace] = [rows("openb_node_list_gpu_node.csv"), rows("openb_pod_list_default.csv")];
  const { createAll, list } = await use(await startBerth({ flags: ["--no-host-node"] }));
  await createAll(
    nodes,
    fleet.map(({ name, amounts }) => ({
      ...node(name),
      status: { allocatable: { ...quantities(amounts), pods: "110" } },
    })),
  );
  const containersFor = (amounts) => [{ name: "main", image: "train", resources: { limits: quantities(amounts) } }];
  await createAll(
    pods,
    trace.map(({ name, amounts }) => pod(name, 0, { spec: { containers: containersFor(amounts) } })),
  );
  const placed = await soon(async () => {
    const all = await list(pods);
    expect(all.filter((one) => one.spec.nodeName || reasonOf(one)).length).toBe(8152);
    return new Map(all.map(({ metadata, spec }) => [metadata.name, spec.nodeName]));
  });

  const free = new Map(fleet.map(({ name, amounts }) => [name, [...amounts, 110]]));
  for (const { name, amounts } of trace.filter((one) => placed.get(one.name)))
    for (const [i, amount] of [...amounts, 1].entries()) free.get(placed.get(name))[i] -= amount;
  const left = [...free.values()];
  expect(left.filter((room) => room.some((amount) => amount < 0))).toEqual([]);
  const fits = ({ amounts }) => left.some((room) => [...amounts, 1].every((amount, i) => amount <= room[i]));
  expect(trace.filter((one) => !placed.get(one.name) && fits(one))).toEqual([]);
});

test("after kill -9 amid bindings, every acknowledged pod is there and no gang is half bound", async () => {
  const folder = scratch();
  onTestFinished(folder.remove);
  const options = { flags: ["--no-host-node", "--simulate", "100xa100-8"], dataDir: join(folder.dir, "data") };
  const first = await startBerth(options);
  const { cluster } = await use(first);
  const acknowledged = [];
  const rest = range(150 * 8).values();
  const load = async () => {
    for (const i of rest) {
      acknowledged.push((await cluster.create(pods, gangPod(`g${i >> 3}`, i % 8, 8, 1))).metadata.name);
      if (acknowledged.length === 500) void first.stop("SIGKILL");
    }
  };
  await Promise.allSettled(range(64).map(load));
  await first.exited;

  const { list } = await use(await startBerth(options));
  await soon(async () => {
    const all = await list(pods);
    const names = new Set(all.map(({ metadata }) => metadata.name));
    expect(acknowledged.filter((name) => !names.has(name))).toEqual([]);
    for (const gang of range(150)) {
      const isWhole = range(8).every((i) => names.has(`g${gang}-${i}`));
      expect(boundIn(all, `g${gang}-`).length).toBe(isWhole ? 8 : 0);
    }
  });
});

test("the operator queues, places and explains on real Kubernetes, beside kube-scheduler", async () => {
  const real = await startRealCluster({ parts: ["controller-manager", "scheduler"] });
  const { cluster, kubectl, list, createAll } = await use(real);
  kubectl(["apply", "-f", "-"], execFileSync(process.execPath, [berthBin, "install", "--crds"]));
  kubectl(["wait", "--for=condition=established", "crd", "--all"]);
  for (const name of ["n0", "n1", "n2"]) {
    await cluster.create(nodes, node(name));
    await cluster.patch(nodes, { name }, { type: "merge", body: { spec: { taints: null } } });
  }
  await soon(() => cluster.create(pods, pod("theirs", 8, { spec: { schedulerName: "default-scheduler" } })));
  await soon(async () => expect(boundIn(await list(pods), "theirs")).toHaveLength(1));
  const startOperator = () => {
    const operator = spawnBerth(["operator", "--kubeconfig", real.kubeconfigPath, "--leader-elect=false"]);
    onTestFinished(() => operator.stop());
    return operator;
  };
  const first = startOperator();

  await cluster.create(appWrappers, wrapper("wrapped", [jobItem("wrapped", 2, 8)]));
  await soon(async () =>
    expect(boundIn(await list(pods), "wrapped").map(({ spec }) => spec.schedulerName)).toEqual(["berth", "berth"]),
  );
  await cluster.create(jobs, job("queued", 2, 8));
  await createAll(
    pods,
    range(3).map((i) => gangPod("gang", i, 3, 8)),
  );
  await soon(async () => {
    const { metadata } = await cluster.get(jobs, { namespace: "default", name: "queued" });
    expect(metadata.annotations?.["berth.dev/reason"]).toMatch(/needs 16 .* 0 of 24 free/);
    expect((await list(pods)).filter((one) => reasonOf(one)?.includes("needs 24"))).toHaveLength(3);
  });

  await first.stop("SIGKILL");
  const second = startOperator();
  const finish = async (prefix) => {
    for (const { metadata } of boundIn(await list(pods), prefix))
      await cluster.patch(
        pods,
        metadata,
        { type: "merge", body: { status: { phase: "Succeeded" } } },
        { subresource: "status" },
      );
  };
  await finish("wrapped");
  await soon(async () => {
    expect((await list(appWrappers))[0].status).toMatchObject({ state: "Completed", Succeeded: 2 });
    expect(boundIn(await list(pods), "queued")).toHaveLength(2);
  });
  expect(boundIn(await list(pods), "gang")).toEqual([]);
  await finish("queued");
  await finish("theirs");
  await soon(async () => expect(boundIn(await list(pods), "gang")).toHaveLength(3));
  expect(first.log() + second.log()).not.toMatch(/reconciling|watching/);
});
