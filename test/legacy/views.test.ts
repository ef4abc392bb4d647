import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { decodeObject } from "../../src/api/codec/decode.ts";
import { oldKinds } from "../../src/api/legacy/kinds.ts";
import * as r from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";
import { patchOf, serveWebhooks } from "../support/webhooks.ts";
import { containers, labels, namespace, old, OLD, samples, template, thirdParty } from "./manifests.ts";

const web = { namespace, name: "web" };
const BASE = `/apis/${OLD}/namespaces/default`;
const UNLIMITED = 2147483647;
const selector = { matchLabels: labels };
const json = (body) => ({ body, headers: { "content-type": "application/json" } });
const merge = (body) => ({ type: "merge", body }) as const;
const apply = (body, force = false) => ({ type: "apply", body, force }) as const;
const start = (controllers = "garbagecollector") => testCluster({ oldApi: true, controllers });
const kindOf = (plural: string) => oldKinds.find(({ resource }) => resource.plural === plural);

test("the group is off by default, and says how to switch it on", async () => {
  const c = await testCluster();
  const { status, body } = await send(c, "GET", `${BASE}/deployments`);
  expect([status, body.message]).toEqual([404, expect.stringContaining("--runtime-config extensions/v1beta1=true")]);
  expect((await c.cluster.discover()).filter(({ group }) => group === "extensions")).toEqual([]);
});

const port = (number) => ({ service: { name: "web", port: { number } } });
const cpu = (averageUtilization) => ({
  type: "Resource",
  resource: { name: "cpu", target: { type: "Utilization", averageUtilization } },
});

test.each(
  Object.entries({
    deployments: {
      selector,
      replicas: 1,
      strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } },
      revisionHistoryLimit: UNLIMITED,
      progressDeadlineSeconds: UNLIMITED,
    },
    daemonsets: { selector, updateStrategy: { type: "OnDelete" } },
    replicasets: { selector, replicas: 1 },
    jobs: { selector, manualSelector: true, backoffLimit: UNLIMITED, completions: 1, parallelism: 1 },
    horizontalpodautoscalers: { scaleTargetRef: { apiVersion: "apps/v1" }, minReplicas: 1, metrics: [cpu(80)] },
    ingresses: {
      defaultBackend: port(80),
      rules: [
        {
          http: {
            paths: [{ backend: { service: { port: { name: "http" } } } }, { pathType: "ImplementationSpecific" }],
          },
        },
      ],
    },
    networkpolicies: { policyTypes: ["Ingress"], ingress: [{ ports: [{ protocol: "TCP" }] }] },
  }),
)("%s are stored in today's form with the old defaults", async (plural, spec) => {
  const c = await start();
  const { resource, view } = kindOf(plural);
  const created = await send(c, "POST", `${BASE}/${plural}?fieldValidation=Strict`, json(samples[plural]));
  expect(created).toMatchObject({
    status: 201,
    body: samples[plural],
    headers: { warning: expect.stringContaining("is deprecated") },
  });
  expect(await c.cluster.get(view.storedAs, web)).toMatchObject({ spec });

  const shown = await c.cluster.get(resource, web);
  expect((await c.cluster.update(resource, shown)).metadata.resourceVersion).toBe(shown.metadata.resourceVersion);
  const headers = { accept: "application/json;as=Table;g=meta.k8s.io;v=v1" };
  expect((await send(c, "GET", `${BASE}/${plural}`, { headers })).body.rows[0].cells[0]).toBe("web");
  const exported = (await send(c, "GET", `${BASE}/${plural}/web?export=true`)).body;
  expect(Object.keys(exported.metadata).filter((key) => !["labels", "annotations"].includes(key))).toEqual(["name"]);
  expect((await send(c, "GET", `${BASE}/${plural}/web?export=true&exact=true`)).body.metadata).toMatchObject(web);
});

test("today's groups refuse export", async () => {
  expect((await send(await start(), "GET", "/api/v1/namespaces/default?export=true")).status).toBe(400);
});

describe("an object of today comes back whole from its old form", () => {
  const some = (members) => fc.record(members, { requiredKeys: [] });
  const count = fc.integer({ min: 1, max: 9 });
  const perPod = (name, more = {}) => ({
    type: "Pods",
    pods: { metric: { name, ...more }, target: { type: "AverageValue", averageValue: "10" } },
  });
  const memory = {
    type: "Resource",
    resource: { name: "memory", target: { type: "AverageValue", averageValue: "1Gi" } },
  };
  const backend = fc.constantFrom(
    port(80),
    { service: { name: "a", port: { name: "b" } } },
    { resource: { kind: "B", name: "b" } },
  );
  const path = fc.record({
    path: fc.constant("/a"),
    pathType: fc.constantFrom("Exact", "Prefix", "ImplementationSpecific"),
    backend,
  });
  const workload = { selector, template: template() };
  const rolling = fc.constantFrom({ maxSurge: 1, maxUnavailable: 0 }, { maxUnavailable: "10%" });

  test.each([
    [
      "deployments",
      workload,
      some({ replicas: count, paused: fc.boolean(), strategy: fc.record({ rollingUpdate: rolling }) }),
    ],
    ["daemonsets", workload, some({ updateStrategy: fc.record({ rollingUpdate: rolling }) })],
    ["replicasets", workload, some({ replicas: count, minReadySeconds: count })],
    [
      "jobs",
      { template: template({ restartPolicy: "Never" }), selector },
      some({
        manualSelector: fc.boolean(),
        suspend: fc.boolean(),
        backoffLimit: count,
        parallelism: count,
        ttlSecondsAfterFinished: count,
        completionMode: fc.constantFrom("Indexed", "NonIndexed"),
        podFailurePolicy: fc.constant({
          rules: [{ action: "Ignore", onPodConditions: [{ type: "DisruptionTarget" }] }],
        }),
      }),
    ],
    [
      "horizontalpodautoscalers",
      { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" }, maxReplicas: 9 },
      some({
        metrics: fc.subarray([perPod("qps"), perPod("rps", { selector }), memory, cpu(50)]),
        behavior: fc.record({ scaleDown: fc.record({ stabilizationWindowSeconds: count }) }),
      }),
    ],
    [
      "ingresses",
      {},
      some({
        ingressClassName: fc.constant("a"),
        defaultBackend: backend,
        rules: fc.array(fc.record({ http: fc.record({ paths: fc.array(path, { maxLength: 2 }) }) }), { maxLength: 2 }),
      }),
    ],
    ["networkpolicies", {}, some({ egress: fc.constant([{ ports: [{ port: 1, endPort: 9 }] }]) })],
  ])("%s", (plural, fixed, varied) => {
    const { view, schema, resource } = kindOf(plural);
    const property = fc.property(varied, (spec) => {
      const today = decodeObject(view.writtenAs.schema, {
        metadata: { name: "web", labels },
        spec: { ...fixed, ...spec },
      });
      view.writtenAs.defaults?.(today);
      const unknownFields = [];
      const sent = decodeObject(schema, view.fromStored([today])[0], { unknownFields });
      kindOf(resource.plural).defaults(sent);
      const back = view.toStored(sent, undefined);
      expect([back.spec, back.metadata, unknownFields]).toEqual([today.spec, today.metadata, []]);
    });
    fc.assert(property, { seed: 4, numRuns: 60 });
  });
});

test("a write through the old Job keeps what only today's has", async () => {
  const { cluster } = await start();
  const spec = { suspend: true, backoffLimit: 2, template: template({ restartPolicy: "Never" }) };
  await cluster.create(r.jobs, { metadata: web, spec });
  await cluster.patch(r.jobs, web, merge({ status: { ready: 0, terminating: 1 } }), { subresource: "status" });
  const shown = await cluster.patch(r.jobsV1beta1, web, merge({ spec: { parallelism: 3 } }));
  expect(shown.spec).toMatchObject({ autoSelector: true, parallelism: 3 });
  await cluster.patch(r.jobsV1beta1, web, merge({ status: { active: 1 } }), { subresource: "status" });
  expect(await cluster.get(r.jobs, web)).toMatchObject({
    spec: { ...spec, parallelism: 3 },
    status: { active: 1, terminating: 1 },
  });
});

test("custom metrics in the old annotation hold beside the default CPU target", async () => {
  const { cluster } = await start();
  const annotations = {
    "alpha/target.custom-metrics.podautoscaler.kubernetes.io": '{"items":[{"name":"qps","value":"10"}]}',
  };
  const sample = samples.horizontalpodautoscalers;
  const created = await cluster.create(r.horizontalPodAutoscalersV1beta1, {
    ...sample,
    metadata: { ...web, annotations },
  });
  expect(created.metadata.annotations).toEqual(annotations);
  const { spec } = await cluster.get(r.horizontalPodAutoscalers, web);
  expect(spec.metrics).toMatchObject([{ pods: { metric: { name: "qps" }, target: { averageValue: "10" } } }, cpu(80)]);
});

test("init containers follow their annotation", async () => {
  const { cluster } = await start();
  const key = "pod.beta.kubernetes.io/init-containers";
  const annotations = (name) => ({ [key]: JSON.stringify([{ name, image: "setup" }]) });
  const names = async () =>
    (await cluster.get(r.deployments, web)).spec.template.spec.initContainers?.map(({ name }) => name);
  const change = (name) =>
    cluster.patch(
      r.deploymentsV1beta1,
      web,
      merge({ spec: { template: { metadata: { annotations: annotations(name) } } } }),
    );
  await cluster.create(
    r.deploymentsV1beta1,
    old("Deployment", { template: template({}, { annotations: annotations("a") }) }),
  );
  expect(await names()).toEqual(["a"]);
  await change("b");
  expect(await names()).toEqual(["b"]);
});

test("a field follows its annotation only while the annotation changes", async () => {
  const { cluster } = await start();
  const change = async (resource, pod) =>
    (await cluster.patch(resource, web, merge({ spec: { template: pod } }))).spec.template.spec.hostname;
  const annotate = (name) =>
    change(r.deploymentsV1beta1, { metadata: { annotations: { "pod.beta.kubernetes.io/hostname": name } } });
  await cluster.create(r.deploymentsV1beta1, samples.deployments);
  expect([await annotate("a"), await annotate("b")]).toEqual(["a", "b"]);
  await change(r.deployments, { spec: { hostname: "c" } });
  expect([await annotate("b"), await annotate("d"), await annotate(null)]).toEqual(["c", "d", undefined]);
});

test.each([
  ["batch", "v1", { op: "replace", path: "/spec/backoffLimit", value: 1 }, { backoffLimit: 1 }],
  [
    "extensions",
    "v1beta1",
    { op: "replace", path: "/spec/parallelism", value: 2 },
    { parallelism: 2, backoffLimit: UNLIMITED },
  ],
])("a webhook for %s changes a Job of the old group", async (group, version, change, spec) => {
  const server = await serveWebhooks({ hook: () => patchOf(change) });
  onTestFinished(server.close);
  const { cluster } = await start();
  const webhooks = [server.hook("hook", { apiGroups: [group], apiVersions: [version], resources: ["jobs"] })];
  await cluster.create(r.mutatingWebhookConfigurations, { metadata: { name: "w" }, webhooks });
  await cluster.create(r.jobsV1beta1, samples.jobs);
  expect(await cluster.get(r.jobs, web)).toMatchObject({ spec });
  expect(server.calls[0].request).toMatchObject({
    object: { apiVersion: `${group}/${version}` },
    requestKind: { group: "extensions" },
  });
});

test("quota counts what comes through the old group", async () => {
  const c = await start("*");
  await c.cluster.create(r.resourceQuotas, { metadata: web, spec: { hard: { "count/jobs.batch": "0" } } });
  await c.settle();
  await expect(c.cluster.create(r.jobsV1beta1, samples.jobs)).rejects.toThrow("exceeded quota");
});

test.each([
  ["networking.k8s.io", "Equivalent", r.ingressesV1beta1, "object.spec.defaultBackend.service.port.number != 80"],
  ["networking.k8s.io", "Exact", r.ingressesV1beta1, "request.requestKind.group != 'extensions'"],
  ["extensions", "Exact", r.ingressesV1beta1, "object.spec.backend.servicePort != 80"],
  ["extensions", "Equivalent", r.ingresses, "object.spec.backend.servicePort != 80"],
])("a reviewer of %s (%s) is shown its own version (%#)", async (group, matchPolicy, resource, expression) => {
  const c = await start();
  const { cluster } = c;
  const resourceRules = [{ apiGroups: [group], apiVersions: ["*"], operations: ["*"], resources: ["ingresses"] }];
  const metadata = { name: "no-80" };
  await cluster.create(r.validatingAdmissionPolicies, {
    metadata,
    spec: { matchConstraints: { matchPolicy, resourceRules }, validations: [{ expression, message: "not port 80" }] },
  });
  await cluster.create(r.validatingAdmissionPolicyBindings, {
    metadata,
    spec: { policyName: "no-80", validationActions: ["Deny"] },
  });
  await c.settle();
  const object = resource === r.ingresses ? { metadata: web, spec: { defaultBackend: port(80) } } : samples.ingresses;
  await expect(cluster.create(resource, object)).rejects.toThrow("not port 80");
});

test.each([
  ["jobs", old("Job", { selector: labels, template: template({ restartPolicy: "Never" }) }), 422, "empty selector"],
  ["deployments", old("Deployment", { template: { spec: { containers } } }), 422, "spec.selector: Required"],
  ["deployments", old("Deployment", {}), 422, "spec.selector: Required"],
  [
    "deployments",
    old("Deployment", { template: template(), rollbackTo: { revision: -1 } }),
    422,
    "rollbackTo.revision",
  ],
  [
    "deployments",
    old("Deployment", { template: template({}, { annotations: { "scheduler.alpha.kubernetes.io/affinity": "[" } }) }),
    400,
    "affinity cannot be read",
  ],
  [
    "jobs",
    { ...samples.jobs, metadata: { ...web, annotations: { "berth.dev/newer-fields": '{"suspend":1}' } } },
    400,
    "cannot be read",
  ],
  ["ingresses", old("Ingress", { backend: { serviceName: "a", servicePort: "80" } }), 422, "at least one letter"],
  [
    "ingresses",
    old("Ingress", { rules: [{ http: { paths: [{ path: "/a/(", backend: { serviceName: "a", servicePort: 1 } }] } }] }),
    422,
    "valid regex",
  ],
  ["ingresses", old("Ingress", { rules: [{ http: {} }] }), 422, "paths: Required"],
  ["horizontalpodautoscalers", old("HorizontalPodAutoscaler", {}), 422, "maxReplicas"],
])("refuses bad %s (%#)", async (plural, body, status, message) => {
  const reply = await send(await start(), "POST", `${BASE}/${plural}`, json(body));
  expect([reply.status, reply.body.message]).toEqual([status, expect.stringContaining(message)]);
});

test("only the old version lets a selector change, and orphans by default", async () => {
  const c = await start("*");
  await c.cluster.create(r.replicaSetsV1beta1, samples.replicasets);
  const tier = { tier: "front" };
  const patch = merge({ spec: { selector: { matchLabels: tier }, template: { metadata: { labels: tier } } } });
  await expect(c.cluster.patch(r.replicaSets, web, patch)).rejects.toThrow("field is immutable");
  await c.cluster.patch(r.replicaSetsV1beta1, web, patch);
  await c.settle();
  await c.cluster.delete(r.replicaSetsV1beta1, web);
  await c.settle();
  expect((await c.cluster.list(r.replicaSets)).items).toEqual([]);
  const { items } = await c.cluster.list(r.pods, { labelSelector: "tier" });
  expect(items.map(({ metadata }) => metadata.ownerReferences)).toEqual([undefined]);
  expect(c.errors).toEqual([]);
});

test("a watch on the old group follows writes to today's", async () => {
  const c = await start();
  const [seen, stop] = [[], new AbortController()];
  const { resourceVersion } = await c.cluster.list(r.ingressesV1beta1);
  const watching = c.cluster.watch(r.ingressesV1beta1, { resourceVersion, signal: stop.signal }, ({ type, object }) =>
    seen.push([type, object.apiVersion, object.spec.backend.servicePort]),
  );
  await c.cluster.create(r.ingresses, { metadata: web, spec: { defaultBackend: port(80) } });
  await c.cluster.delete(r.ingresses, web);
  await expect
    .poll(() => seen)
    .toEqual([
      ["ADDED", OLD, 80],
      ["DELETED", OLD, 80],
    ]);
  stop.abort();
  await watching;
});

test.each([
  ["deployments", { replicas: 2 }, { replicas: 3 }],
  ["ingresses", {}, { defaultBackend: port(81) }],
  ["horizontalpodautoscalers", { cpuUtilization: { targetPercentage: 50 } }, { metrics: [cpu(60)] }],
])("apply finds conflicts across versions of %s", async (plural, more, spec) => {
  const { cluster } = await start();
  const { resource, view } = kindOf(plural);
  const mine = apply({ ...samples[plural], spec: { ...samples[plural].spec, ...more } });
  const { apiVersion, kind } = await cluster
    .patch(resource, web, mine, { fieldManager: "old" })
    .then(() => cluster.get(view.storedAs, web));
  const theirs = { apiVersion, kind, metadata: web, spec };
  await expect(cluster.patch(view.storedAs, web, apply(theirs), { fieldManager: "new" })).rejects.toThrow(
    'conflict with "old"',
  );
  expect(await cluster.patch(view.storedAs, web, apply(theirs, true), { fieldManager: "new" })).toMatchObject({ spec });
  await expect(cluster.patch(resource, web, mine, { fieldManager: "old" })).rejects.toThrow('conflict with "new"');
});

test("scale has the old form", async () => {
  const c = await start();
  await c.cluster.create(r.deploymentsV1beta1, samples.deployments);
  const { body } = await send(c, "GET", `${BASE}/deployments/web/scale`);
  expect(body).toMatchObject({
    apiVersion: OLD,
    kind: "Scale",
    status: { selector: labels, targetSelector: "app=web" },
  });
  const changed = await send(
    c,
    "PUT",
    `${BASE}/deployments/web/scale?fieldValidation=Strict`,
    json({ ...body, spec: { replicas: 4 } }),
  );
  expect(changed.body).toMatchObject({ apiVersion: OLD, spec: { replicas: 4 } });
  expect((await c.cluster.get(r.deployments, web)).spec.replicas).toBe(4);
});

test("rollback brings back the previous template", async () => {
  const c = await start("*");
  const rollback = async (body, name = "web") =>
    (await send(c, "POST", `${BASE}/deployments/${name}/rollback`, json(body))).status;
  await c.cluster.create(r.deploymentsV1beta1, samples.deployments);
  await c.settle();
  await c.cluster.patch(
    r.deployments,
    web,
    merge({ spec: { template: template({ containers: [{ name: "web", image: "web:2" }] }) } }),
  );
  await c.settle();
  expect(await rollback({ name: "other" })).toBe(400);
  expect(await rollback({ name: "other" }, "other")).toBe(404);
  expect(await rollback({ name: "web", rollbackTo: { revision: -1 } })).toBe(422);
  expect(await rollback({ name: "web", rollbackTo: {} })).toBe(201);
  await c.settle();
  const { spec } = await c.cluster.get(r.deploymentsV1beta1, web);
  expect([spec.template.spec.containers[0].image, spec.rollbackTo]).toEqual(["web:1", undefined]);
});

test("an editor may use the old group, but not to reach the host", async () => {
  const c = await start("*");
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "edit" };
  await c.cluster.create(r.roleBindings, { metadata: web, roleRef, subjects: [{ kind: "User", name: "editor" }] });
  const editor = c.server.context.clusterAs({ name: "editor", groups: [] });
  for (const [plural, sample] of Object.entries(samples)) {
    const { resource } = kindOf(plural);
    await editor.patch(resource, web, apply(sample));
    if (!sample.spec.template) continue;
    const onHost = template({ ...sample.spec.template.spec, runtimeClassName: "host" });
    await expect(editor.create(resource, old(sample.kind, { template: onHost }, { name: "b" }))).rejects.toThrow(
      "on the host",
    );
    await expect(editor.patch(resource, web, merge({ spec: { template: onHost } }))).rejects.toThrow("on the host");
  }
  const admin = c.server.context.clusterAs({ name: "admin", groups: ["system:masters"] });
  await admin.create(
    r.deploymentsV1beta1,
    old("Deployment", { template: template({ runtimeClassName: "host" }) }, { name: "b" }),
  );
  for (const [method, subresource, body] of [
    ["PUT", "scale", { metadata: { name: "b" }, spec: { replicas: 2 } }],
    ["POST", "rollback", { name: "b" }],
  ])
    await expect(
      editor.call(r.deploymentsV1beta1, { namespace, name: "b" }, { method, subresource, body }),
    ).rejects.toThrow("cannot change what it runs");
});

describe("a ThirdPartyResource", () => {
  const cronTabs = {
    group: "stable.example.com",
    version: "v1",
    kind: "CronTab",
    plural: "crontabs",
    namespaced: true,
  };
  const name = "cron-tab.stable.example.com";
  const definitions = async (c) =>
    (await c.cluster.list(r.customResourceDefinitions)).items.filter(({ spec }) => spec.group === cronTabs.group);

  test("serves its objects, across a restart, until it is deleted", async () => {
    const first = await start("*");
    await first.cluster.create(r.thirdPartyResources, thirdParty(name, "v1", "v2"));
    await first.settle();
    await first.cluster.create(cronTabs, { metadata: web, schedule: { any: ["thing"] } });
    await first.stop();
    const c = await testCluster({ oldApi: true, journal: first.journal });
    expect(await c.cluster.get(cronTabs, web)).toMatchObject({ schedule: { any: ["thing"] } });
    await c.cluster.delete(r.thirdPartyResources, { name });
    await expect.poll(() => definitions(c)).toEqual([]);
    await c.cluster.create(r.thirdPartyResources, thirdParty(name, "v1"));
    await c.settle();
    expect([(await c.cluster.list(cronTabs)).items, first.errors, c.errors]).toEqual([[], [], []]);
  });

  test("leaves a definition that somebody has taken over", async () => {
    const c = await start("*");
    await c.cluster.create(r.thirdPartyResources, thirdParty(name, "v1"));
    await c.settle();
    await c.cluster.patch(
      r.customResourceDefinitions,
      { name: "crontabs.stable.example.com" },
      merge({ metadata: { labels } }),
    );
    await c.cluster.delete(r.thirdPartyResources, { name });
    await c.settle();
    expect(await definitions(c)).toHaveLength(1);
  });

  test.each([
    [thirdParty("example.com", "v1"), "three segments"],
    [thirdParty("a.example.com"), "versions: Required"],
    [thirdParty("app-wrapper.workload.codeflare.dev", "v1"), "already exists"],
    [thirdParty("9lives.example.com", "v1"), "cannot be served"],
  ])("is refused if it cannot be served (%#)", async (resource, message) => {
    await expect((await start()).cluster.create(r.thirdPartyResources, resource)).rejects.toThrow(message);
  });
});
