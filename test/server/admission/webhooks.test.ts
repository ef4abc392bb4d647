import { expect, onTestFinished, test } from "vitest";
import * as r from "../../../src/api/resources.ts";
import { testCluster, TestJournal } from "../../support/cluster.ts";
import { definition, integer, object, resourceOf, version } from "../../support/custom-resources.ts";
import { patchOf, serveWebhooks } from "../../support/webhooks.ts";

const metadata = { namespace: "default", name: "a" };
const EVERYTHING = { apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"] };
const pod = { metadata, spec: { containers: [{ name: "main", image: "i" }] } };

async function withWebhook(answer, rule, { more = {}, journal = new TestJournal() } = {}) {
  const server = await serveWebhooks({ hook: answer });
  onTestFinished(server.close);
  const c = await testCluster({ controllers: "serviceaccount", journal });
  const install = () =>
    c.cluster.create(r.mutatingWebhookConfigurations, {
      metadata: { name: "w" },
      webhooks: [server.hook("hook", rule, more)],
    });
  return { ...c, calls: server.calls, install };
}

test("a webhook cannot put a pod on the host for a user who may not", async () => {
  const toHost = () => patchOf({ op: "add", path: "/spec/runtimeClassName", value: "host" });
  const c = await withWebhook(toHost, { resources: ["pods"] });
  await c.cluster.create(r.runtimeClasses, { metadata: { name: "host" }, handler: "host" });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "edit" };
  await c.cluster.create(r.roleBindings, { metadata, roleRef, subjects: [{ kind: "User", name: "user" }] });
  await c.install();
  const user = c.server.context.clusterAs({ name: "user", groups: [] });
  await expect(user.create(r.pods, pod)).rejects.toThrow("cannot run processes on the host");
});

test("a webhook that refuses everything neither stops a start nor its own removal", async () => {
  const journal = new TestJournal();
  const first = await withWebhook(() => ({ allowed: false }), EVERYTHING, { journal });
  await first.cluster.delete(r.clusterRoles, { name: "view" });
  await first.install();
  await first.stop();
  const { cluster } = await testCluster({ controllers: "", journal });
  await cluster.get(r.clusterRoles, { name: "view" });
  await expect(cluster.create(r.configMaps, { metadata })).rejects.toThrow("denied the request");
  await cluster.delete(r.mutatingWebhookConfigurations, { name: "w" });
  await cluster.create(r.configMaps, { metadata });
});

test("a webhook that is silent is given up at its timeout", async () => {
  const c = await withWebhook(() => undefined, { resources: ["configmaps"] }, { more: { timeoutSeconds: 3 } });
  await c.install();
  const outcome = c.cluster.create(r.configMaps, { metadata }).catch((error) => error.message);
  await expect.poll(() => c.calls.length).toBe(1);
  await c.advance(3000);
  expect(await outcome).toMatch(/failed calling webhook "hook.example.com".*context deadline exceeded/);
});

test.each([
  { matchPolicy: "Equivalent", seen: ["example.com/v1"], size: 2 },
  { matchPolicy: "Exact", seen: [], size: 1 },
])("with $matchPolicy, a write in another version is shown as $seen", async ({ matchPolicy, seen, size }) => {
  const grow = () => patchOf({ op: "replace", path: "/spec/size", value: 2 });
  const c = await withWebhook(grow, { apiGroups: ["example.com"], resources: ["widgets"] }, { more: { matchPolicy } });
  const widgets = definition(["v1", "v2"].map((name) => version(name, object({ size: integer }))));
  await c.cluster.create(r.customResourceDefinitions, widgets);
  await c.install();
  await c.settle();
  const created = await c.cluster.create(resourceOf(widgets, "v2"), { metadata, spec: { size: 1 } });
  expect(created).toMatchObject({ apiVersion: "example.com/v2", spec: { size } });
  expect(c.calls.map(({ request }) => request.object.apiVersion)).toEqual(seen);
});

test("patches that race through a webhook are all kept, and quota still holds", async () => {
  const c = await withWebhook(() => ({}), { resources: ["configmaps"] });
  await c.cluster.create(r.resourceQuotas, { metadata, spec: { hard: { configmaps: "3" } } });
  await c.cluster.create(r.configMaps, { metadata });
  await c.install();
  const keys = ["b", "c", "d", "e", "f"];
  await Promise.all(
    keys.map((key) => c.cluster.patch(r.configMaps, metadata, { type: "merge", body: { data: { [key]: "" } } })),
  );
  await Promise.allSettled(keys.map((name) => c.cluster.create(r.configMaps, { metadata: { ...metadata, name } })));
  expect(Object.keys((await c.cluster.get(r.configMaps, metadata)).data)).toEqual(keys);
  expect((await c.cluster.list(r.configMaps)).items).toHaveLength(3);
});

test.each([
  { variable: "1", expression: "variables.v == 2", cause: "failed expression: variables.v == 2" },
  { variable: "dyn(variables).v", expression: "variables.v == 2", cause: "depends on itself" },
  {
    variable: "object.data.a.split('')",
    expression: "variables.v.all(a, variables.v.all(b, a == b))",
    cause: "cost limit",
  },
])("a policy refuses with $cause", async ({ variable, expression, cause }) => {
  const { cluster } = await testCluster({ controllers: "" });
  const matchConstraints = { resourceRules: [{ ...EVERYTHING, operations: ["*"] }] };
  const spec = { matchConstraints, variables: [{ name: "v", expression: variable }], validations: [{ expression }] };
  await cluster.create(r.validatingAdmissionPolicies, { metadata, spec });
  await cluster.create(r.validatingAdmissionPolicyBindings, {
    metadata,
    spec: { policyName: "a", validationActions: ["Deny"] },
  });
  await expect(cluster.create(r.configMaps, { metadata, data: { a: "a".repeat(2000) } })).rejects.toThrow(cause);
  await cluster.delete(r.validatingAdmissionPolicies, { name: "a" });
  await cluster.create(r.configMaps, { metadata });
});
