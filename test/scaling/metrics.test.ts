import fc from "fast-check";
import { expect, test } from "vitest";
import { parseUsage } from "../../src/api/berth/usage.ts";
import { decodeProtobuf, encodeProtobuf } from "../../src/api/codec/protobuf.ts";
import { schemaNamed } from "../../src/api/facts/index.ts";
import { customPodMetrics, nodeMetrics, podMetrics } from "../../src/api/metrics/resources.ts";
import { approximateValue } from "../../src/api/quantity.ts";
import { events, nodes, pods, roleBindings } from "../../src/api/resources.ts";
import { cpuMsBetween } from "../../src/node/host/meter.ts";
import { eventually } from "../node/support.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";
import { container, simulatedNode, template } from "./support.ts";

const METRICS = "/apis/metrics.k8s.io/v1beta1";
const IN_DEFAULT = `${METRICS}/namespaces/default/pods`;
const CUSTOM = "/apis/custom.metrics.k8s.io";
const containers = [container(), container("proxy")];

function pod(name, usage, { nodeName = "sim", namespace = "default" } = {}) {
  const { metadata, spec } = template(name, usage, containers);
  return { apiVersion: "v1", kind: "Pod", metadata: { ...metadata, name, namespace }, spec: { ...spec, nodeName } };
}

async function stage() {
  const c = await testCluster();
  await c.cluster.create(nodes, simulatedNode("sim", { pool: "a" }));
  await c.cluster.create(nodes, { metadata: { name: "foreign" } });
  await c.cluster.create(pods, pod("b", "cpu=1.5, memory=1Gi, proxy/cpu=10m, rps=2.5"));
  await c.cluster.create(pods, pod("a", "cpu=250m,rps=40"));
  await c.cluster.create(pods, pod("c", "cpu=1", { namespace: "kube-system" }));
  await c.cluster.create(pods, pod("silent", undefined));
  const elsewhere = await c.cluster.create(pods, pod("elsewhere", "cpu=1", { nodeName: "foreign" }));
  await c.cluster.update(pods, { ...elsewhere, status: { phase: "Running" } }, { subresource: "status" });
  await c.settle();
  return c;
}

test("lists, selectors and refusals", async () => {
  const c = await stage();
  const written = c.journal.written.length;
  const rows = [
    [`${METRICS}/pods`, ["a", "b", "c"]],
    [`${IN_DEFAULT}?limit=1`, ["a", "b"]],
    [`${IN_DEFAULT}?labelSelector=app%3Db`, ["b"]],
    [`${METRICS}/pods?fieldSelector=metadata.namespace!%3Ddefault`, ["c"]],
    [`${METRICS}/nodes`, ["sim"]],
    [`${METRICS}/nodes?labelSelector=pool%3Db`, []],
    [`${CUSTOM}/v1beta2/namespaces/default/pods/%2A/rps?labelSelector=app%3Da`, ["a"]],
    [`${CUSTOM}/v1beta1/namespaces/default/pods/b/rps`, ["b"]],
    [`${CUSTOM}/v1beta1/namespaces/default/pods/*/__proto__`, []],
    [`${CUSTOM}/v1beta1/namespaces/default/pods/b/other`, 404],
    [`${CUSTOM}/v1beta1/namespaces/default/pods`, 405],
    [`${IN_DEFAULT}/silent`, 404],
    [`${IN_DEFAULT}/elsewhere`, 404],
    [`${IN_DEFAULT}/a/status`, 404],
    [`${METRICS}/nodes/foreign`, 404],
    [`${IN_DEFAULT}?watch=true`, 405],
    [`${IN_DEFAULT}?labelSelector=a+b`, 400],
  ];
  for (const [path, want] of rows) {
    const { status, body } = await send(c, "GET", path);
    const names = body.items?.map((item) => (item.metadata ?? item.describedObject).name);
    expect([path, names ?? status]).toEqual([path, want]);
  }
  expect((await send(c, "DELETE", `${IN_DEFAULT}/a`)).status).toBe(405);
  expect(c.journal.written.length).toBe(written);
  expect(c.errors).toEqual([]);
});

test("the figures are the annotation's, in every form", async () => {
  const c = await stage();
  const b = await c.remote().get(podMetrics, { namespace: "default", name: "b" });
  expect(b.containers).toEqual([
    { name: "main", usage: { cpu: "1500m", memory: "1Gi" } },
    { name: "proxy", usage: { cpu: "10m", memory: "0" } },
  ]);
  const schema = schemaNamed("io.k8s.metrics.pkg.apis.metrics.v1beta1.PodMetrics");
  expect(decodeProtobuf(encodeProtobuf(schema, b), () => schema)).toEqual(b);
  expect((await c.cluster.get(nodeMetrics, { name: "sim" })).usage).toEqual({ cpu: "2760m", memory: "1Gi" });
  const table = await send(c, "GET", IN_DEFAULT, {
    headers: { accept: "application/json;as=Table;g=meta.k8s.io;v=v1" },
  });
  expect(table.body.rows[1].cells).toEqual(["b", "1510m", "1Gi", "1s"]);
  expect(table.headers.warning).toContain("default/silent reports no usage");
  const call = { method: "GET", subresource: "rps", labelSelector: "app=b" };
  const { items } = await c.remote().call(customPodMetrics, { namespace: "default", name: "*" }, call);
  expect(items).toMatchObject([{ metric: { name: "rps" }, value: "2500m" }]);
});

test("the view role reads metrics where it is bound", async () => {
  const c = await stage();
  await c.cluster.create(roleBindings, {
    metadata: { namespace: "default", name: "view" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "User", name: "viewer" }],
  });
  const paths = [IN_DEFAULT, `${CUSTOM}/v1beta2/namespaces/default/pods/*/rps`, `${METRICS}/pods`, `${METRICS}/nodes`];
  const codes = (user) =>
    Promise.all(
      paths.map(async (path) => (await send(c, "GET", path, { headers: { "impersonate-user": user } })).status),
    );
  expect(await codes("viewer")).toEqual([200, 200, 403, 403]);
  expect(await codes("stranger")).toEqual([403, 403, 403, 403]);
});

test.for([
  ["250m", "not of the form"],
  ['{"cpu": "1"}', "not of the form"],
  ["cpu=lots", "does not end in a quantity"],
  ["CPU=1", "lower case"],
  ["memory=-1", "negative"],
  ["cpu=1e30", "too large"],
  ["cpu=1,main/cpu=2", "repeats"],
  ["db/cpu=1", "names none"],
  ["proxy/rps=1", "whole pod"],
])("the annotation %s is refused", ([text, cause]) => {
  expect(parseUsage(text, { containers }).fault).toContain(cause);
});

test("any annotation gives a fault or usable figures", () => {
  const piece = fc.constantFrom("cpu", "memory", "proxy/", "=", "=", ",", " ", "1", "5m", "Gi", "e", "-", "__proto__");
  const check = (pieces) => {
    const { fault, containers: loads } = parseUsage(pieces.join(""), { containers });
    return fault !== undefined || [...loads.values()].flatMap(Object.values).every((n) => n >= 0 && n < 2 ** 53);
  };
  fc.assert(fc.property(fc.array(piece), check), { seed: 4, numRuns: 2000 });
});

test("a malformed annotation is reported to its writer, to readers, and in an event", async () => {
  const c = await stage();
  const headers = { "content-type": "application/json" };
  const created = await send(c, "POST", "/api/v1/namespaces/default/pods", { headers, body: pod("bad", "cpu=lots") });
  await c.settle();
  const read = await send(c, "GET", `${IN_DEFAULT}/bad`);
  const { items } = await c.cluster.list(events, { fieldSelector: "reason=InvalidUsage" });
  expect([created.status, read.status, items.length]).toEqual([201, 404, 1]);
  for (const text of [created.headers.warning, read.headers.warning, items[0].message])
    expect(text).toContain("cpu=lots");
});

const tree = (rows) => new Map(rows.map(([pid, parent, cpuMs]) => [pid, { pid, parent, cpuMs }]));
test.for([
  {
    name: "a child that began",
    before: [[1, 0, 10]],
    after: [
      [1, 0, 20],
      [2, 1, 50],
    ],
    want: 60,
  },
  {
    name: "a child that was waited for",
    before: [
      [1, 0, 10],
      [2, 1, 500],
    ],
    after: [[1, 0, 540]],
    want: 30,
  },
  {
    name: "an orphan that ended",
    before: [
      [1, 0, 10],
      [2, 0, 500],
    ],
    after: [[1, 0, 40]],
    want: 30,
  },
])("CPU time across $name", ({ before, after, want }) => {
  expect(cpuMsBetween(tree(before), tree(after))).toBe(want);
});

test("a host pod reports its own process tree", { timeout: 30_000 }, async () => {
  const c = await testCluster({ hostNode: true });
  // The work is done by a child that has left the process group, and only once the memory is taken.
  const work = "globalThis.kept = Buffer.alloc(200e6, 1); for (;;);";
  const parent = `require("child_process").spawn(process.execPath, ["-e", "${work}"], { detached: true })`;
  const host = (name, ...command) => ({ name, image: "host", command });
  const named = { namespace: "default", name: "real" };
  await c.cluster.create(pods, {
    metadata: named,
    spec: {
      runtimeClassName: "host",
      containers: [host("busy", process.execPath, "-e", parent), host("idle", "sleep", "60")],
    },
  });
  await eventually(async () => {
    const [busy, idle] = (await c.cluster.get(podMetrics, named)).containers.map(({ usage }) => usage);
    expect(approximateValue(busy.cpu)).toBeGreaterThan(approximateValue(idle.cpu));
    expect(approximateValue(busy.memory)).toBeGreaterThan(200e6);
    expect(approximateValue(idle.memory)).toBeLessThan(20e6);
  });
  const [machine] = (await c.cluster.list(nodeMetrics)).items;
  expect(approximateValue(machine.usage.memory)).toBeGreaterThan(200e6);
  expect(c.errors).toEqual([]);
});
