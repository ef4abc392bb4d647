import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { startCluster } from "berth";
import { coreV1 } from "berth/apply";
import * as api from "berth/client";
import { publishNamedResources, startClassicDriver } from "berth/driver";
import { expect, onTestFinished, test } from "vitest";
import { countingDriver } from "../../examples/library/counting-driver.ts";
import { startWidgetOperator, widgets } from "../../examples/library/widget-operator.ts";

async function started(options = {}) {
  const errors = [];
  const cluster = await startCluster({
    clock: "virtual",
    onError: (error, doing) => errors.push(`${doing}: ${String(error)}`),
    ...options,
  });
  onTestFinished(async () => {
    await cluster.stop();
    expect(errors).toEqual([]);
  });
  return cluster;
}

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "berth-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries<any>(files)) writeFileSync(join(folder, name), content);
  return folder;
}

const containers = [{ name: "main", image: "main" }];

test("an operator, the controllers and the nodes settle together", async () => {
  const { client, settle } = await started({ nodes: "1xcpu", crds: "examples/library/widgets.yaml" });
  await startWidgetOperator(client);
  await client.create(widgets, { metadata: { name: "a" }, spec: { size: 3 } });
  await settle();
  expect((await client.get(widgets, "a")).status).toEqual({ ready: 3 });
  await client.delete(widgets, "a");
  await settle();
  expect((await client.list(api.pods)).items).toEqual([]);
});

test("virtual time drives CronJobs and reconcilers, and spans asked for at once add up", async () => {
  const { client, clock } = await started({ clock: new Date("2030-01-01T00:00:00Z"), nodes: "1xcpu" });
  const template = {
    metadata: { annotations: { "berth.dev/run-for": "1m" } },
    spec: { restartPolicy: "Never", containers },
  };
  await client.create(api.cronJobs, {
    metadata: { name: "a" },
    spec: {
      schedule: "*/10 * * * *",
      timeZone: "UTC",
      successfulJobsHistoryLimit: 99,
      jobTemplate: { spec: { template } },
    },
  });
  const times = [];
  await client.reconcile(api.nodes, () => ({ requeueAfter: "25m", at: times.push(clock.now().getUTCMinutes()) }));
  await Promise.all([clock.advance("30m"), clock.advance(31 * 60_000)]);
  expect(clock.now().toISOString()).toBe("2030-01-01T01:01:00.000Z");
  expect((await client.list(api.jobs)).items.map(({ status }) => status.succeeded)).toEqual([1, 1, 1, 1, 1, 1]);
  expect(times).toEqual([0, 25, 50]);
  for (const span of ["soon", "-1s", Number.NaN])
    await expect(clock.advance(span)).rejects.toThrow("is not a span of time");
});

test("a pod's log is read in process and over HTTP", async () => {
  const { client, kubeconfig, settle } = await started({ nodes: "1xcpu" });
  await client.create(api.pods, { metadata: { name: "a" }, spec: { containers } });
  await settle();
  await using remote = await api.connect({ kubeconfig });
  for (const each of [client, remote]) {
    expect(await text(each.logs("a"))).toMatch(/simulated/);
    await expect(text(each.logs("absent"))).rejects.toThrow(api.NotFoundError);
  }
});

test("finished Jobs stay, however many there are", async () => {
  const { client, clock } = await started({ controllers: "job,job-retention" });
  await clock.advance("1m");
  const spec = { completions: 0, template: { spec: { containers, restartPolicy: "Never" } } };
  const names = Array.from({ length: 1001 }, (_, i) => `job-${i}`);
  await Promise.all(names.map((name) => client.create(api.jobs, { metadata: { name }, spec })));
  await clock.advance("10m");
  expect((await client.list(api.jobs)).items.filter(({ status }) => status.completionTime)).toHaveLength(1001);
});

test("a real clock cannot be advanced", async () => {
  await expect((await started({ clock: "real" })).clock.advance("1s")).rejects.toThrow('{ clock: "virtual" }');
});

test("clusters share nothing, and a later one starts as the first did", async () => {
  // No other test has these options, so the first of the two starts from nothing.
  const options = { controllers: "*,cronjob", onWarning() {} };
  async function contents({ client }) {
    const resources = (await client.discover()).filter(({ verbs }) => verbs.includes("list"));
    return (await Promise.all(resources.map((resource) => client.list(resource)))).flatMap(({ items }) => items);
  }
  const first = await started({ ...options, clock: new Date("2031-01-01T00:00:00Z") });
  const before = await contents(first);
  await first.client.delete(api.clusterRoles, "view");
  await first.client.create(api.namespaces, { metadata: { name: "mine" } });
  const second = await started({ ...options, clock: new Date("2032-01-01T00:00:00Z") });
  const after = await contents(second);

  const particular = new Set(["uid", "resourceVersion", "data"]);
  const common = (objects, year) =>
    JSON.parse(
      JSON.stringify(objects, (key, value) => (particular.has(key) ? undefined : value)).replaceAll(`"${year}-`, '"'),
    );
  expect(common(after, 2032)).toEqual(common(before, 2031));
  const unique = (objects) => objects.flatMap(({ metadata, data = {} }) => [metadata.uid, ...Object.values(data)]);
  expect(unique(after).filter((value) => unique(before).includes(value))).toEqual([]);

  const [ours, theirs] = [first, second].map(({ kubeconfig }) => JSON.parse(kubeconfig));
  await using intruder = await api.connect({ kubeconfig: { ...theirs, users: ours.users } });
  await expect(intruder.list(api.pods)).rejects.toThrow(api.UnauthorizedError);
});

test("any client can use the kubeconfig, as text or as a file that goes with the cluster", async () => {
  const cluster = await started();
  const config = new KubeConfig();
  config.loadFromString(cluster.kubeconfig);
  const namespace = await config.makeApiClient(CoreV1Api).readNamespace({ name: "default" });
  expect(namespace.metadata.creationTimestamp).toBeInstanceOf(Date);
  expect((await cluster.client.update(api.namespaces, namespace)).metadata.resourceVersion).toBe(
    namespace.metadata.resourceVersion,
  );
  const path = cluster.kubeconfigFile();
  expect(readFileSync(path, "utf8")).toBe(cluster.kubeconfig);
  await cluster.stop();
  expect(existsSync(path)).toBe(false);
  await expect(cluster.client.list(api.pods)).rejects.toThrow("closed");
});

test("a stopped cluster holds no handle, and its clock does not move", async () => {
  const script = `
    const { startCluster } = require("berth");
    const { connect, pods } = require("berth/client");
    (async () => {
      const { kubeconfig, clock, stop } = await startCluster({ clock: "virtual" });
      const client = await connect({ kubeconfig });
      await client.list(pods);
      client.close();
      await stop();
      console.log(process.getActiveResourcesInfo().filter((name) => name.startsWith("TCP")));
      await clock.advance("1s").catch(({ message }) => console.log(message));
    })();`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script], { cwd: resolve(".") });
  expect(stdout).toBe("[]\nthe cluster has stopped\n");
});

test("a client can have the rights of a service account", async () => {
  const { client, clientAs } = await started();
  const operator = clientAs("system:serviceaccount:default:operator");
  await expect(operator.informer(api.pods)).rejects.toThrow(api.ForbiddenError);
  await client.create(api.clusterRoleBindings, {
    metadata: { name: "a" },
    roleRef: { kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "Group", name: "system:serviceaccounts:default" }],
  });
  expect((await operator.informer(api.pods)).list()).toEqual([]);
});

test("manifests load from folders, files as people save them, lists, objects and builders, in an order that works", async () => {
  const configMap = (name) => `apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: ${name}, namespace: team}\r\n`;
  const folder = folderOf({
    "a.yaml": `\uFEFF${configMap("bom")}---\r\n---\r\napiVersion: example.com/v1\r\nkind: Widget\r\nmetadata: {name: w}`,
    "b.YML": Buffer.from(`\uFEFF${configMap("wide")}`, "utf16le"),
    "c.json": JSON.stringify({
      apiVersion: "v1",
      kind: "PodList",
      items: [{ metadata: { generateName: "p-", namespace: "team" }, spec: { containers } }],
    }),
    "notes.txt": "not a manifest",
  });
  const manifests = [folder, coreV1.namespace("team"), new URL("../../examples/library/widgets.yaml", import.meta.url)];
  const { client } = await started({ manifests });
  const counts = await Promise.all(
    [api.configMaps, api.pods, widgets].map(
      async (resource) =>
        (await client.list<any>(resource, { fieldSelector: "metadata.name!=kube-root-ca.crt" })).items.length,
    ),
  );
  expect(counts).toEqual([2, 1, 1]);
});

test.each([
  [() => ({ manifest: [] }), /no option "manifest"/],
  [() => ({ queue: { preempt: true } }), /no option "preempt"/],
  [() => ({ kubeVersion: 1.3 }), /"1.34" or "1.30"/],
  [() => ({ clock: new Date("") }), /valid Date/],
  [() => ({ nodes: "many" }), /NODESxMODEL/],
  [() => ({ nodes: 3 }), /"3xcpu"/],
  [() => ({ controllers: "jobs" }), /no controller "jobs"/],
  [() => ({ manifests: "absent.yaml" }), /cannot load absent.yaml: ENOENT/],
  [() => ({ manifests: folderOf({}) }), /has no .yaml/],
  [() => ({ manifests: folderOf({ "a.yaml": "a: [" }) }), /a.yaml: line/],
  [() => ({ manifests: folderOf({ "a.yaml": "a: b" }) }), /a.yaml: object 1 needs an apiVersion/],
  [
    () => ({
      manifests: { apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec: { containers, nodeSelecter: {} } },
    }),
    /Pod a: .*nodeSelecter/,
  ],
])("bad options %# are refused", async (options: any, message) => {
  await expect(startCluster(options())).rejects.toThrow(message);
});

test("a script ends by itself after many clusters, a failed start and a client left open", async () => {
  const script = `
    const { startCluster } = require("berth");
    const { connect, pods, deployments } = require("berth/client");
    (async () => {
      await startCluster({ manifests: "absent" }).catch(() => {});
      const clusters = await Promise.all(Array.from({ length: 12 }, () => startCluster({ nodes: "1xcpu", manifests: "examples/gang-job.yaml" })));
      for (const { client, kubeconfig } of clusters) {
        await client.reconcile(deployments, () => ({ requeueAfter: "1h" }));
        void client.watch(pods).next();
        await (await connect({ kubeconfig })).list(pods);
      }
      await Promise.all(clusters.map((cluster) => cluster.stop()));
      console.log("stopped");
    })();`;
  expect(await promisify(execFile)(process.execPath, ["-e", script], { cwd: resolve(".") })).toEqual({
    stdout: "stopped\n",
    stderr: "",
  });
});

test("the driver kit serves claims one node's room at a time, and frees them", async () => {
  const { client, clock, settle } = await started({ kubeVersion: "1.30", nodes: "2xcpu" });
  const [, node] = (await client.list(api.nodes)).items.map(({ metadata }) => metadata.name);
  const driverName = "test.example.com";
  await startClassicDriver(client, countingDriver(client, driverName, { [node]: 1 }));
  await client.create(api.resourceClasses, { metadata: { name: "counted" }, driverName });
  await client.create(api.resourceClaimTemplatesV1alpha2, {
    metadata: { name: "one" },
    spec: { spec: { resourceClassName: "counted" } },
  });
  const placed = async () =>
    (await client.list(api.pods)).items.map(({ metadata, spec }) => [metadata.name, spec.nodeName]);
  for (const name of ["a", "b"]) {
    await client.create(api.pods, {
      metadata: { name },
      spec: { containers, resourceClaims: [{ name: "dev", source: { resourceClaimTemplateName: "one" } }] },
    });
    await clock.advance("1s");
  }
  expect(await placed()).toEqual([
    ["a", node],
    ["b", undefined],
  ]);
  await client.delete(api.pods, "a");
  await clock.advance("1s");
  expect(await placed()).toEqual([["b", node]]);

  await client.create(api.resourceClaimsV1alpha2, {
    metadata: { name: "now" },
    spec: { resourceClassName: "counted", allocationMode: "Immediate" },
  });
  await settle();
  await client.delete(api.pods, "b");
  await clock.advance("1s");
  expect((await client.list(api.resourceClaimsV1alpha2)).items).toMatchObject([
    { metadata: { name: "now" }, status: { driverName } },
  ]);

  const slice = await publishNamedResources(client, { driver: driverName, nodeName: node, instances: [{ name: "a" }] });
  expect(slice.namedResources.instances).toEqual([{ name: "a" }]);
  await publishNamedResources(client, { driver: driverName, nodeName: node, instances: [] });
  expect((await client.list(api.resourceSlicesV1alpha2)).items).toEqual([]);
});
