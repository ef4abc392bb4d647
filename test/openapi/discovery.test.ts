import { expect, test } from "vitest";
import { builtIn } from "../../src/api/facts/index.ts";
import { builtInKinds } from "../../src/api/kinds/index.ts";
import { bindings, pods, tokenReviews } from "../../src/api/resources.ts";
import { catalogOf, compareVersions } from "../../src/server/catalog.ts";
import { aggregatedDiscovery, legacyDiscovery, servedResources } from "../../src/server/discovery.ts";
import type { Action } from "../../src/server/extension.ts";
import { gadgetKind } from "./gadget.ts";

const run = () => ({});
const actions: Action[] = [
  { resource: pods, subresource: "binding", body: builtIn(bindings), run },
  { resource: tokenReviews, body: builtIn(tokenReviews), run },
];
const custom = (changes) => ({ ...gadgetKind, resource: { ...gadgetKind.resource, ...changes } });
const kinds = [
  custom({ version: "v1beta1" }),
  gadgetKind,
  custom({ version: "v1beta1", plural: "olds" }),
  custom({ group: "a.dev" }),
  ...builtInKinds,
];
const catalog = catalogOf(kinds, actions);
const legacy = (path: string): any => legacyDiscovery(catalog, path, "127.0.0.1:1");

test("versions are preferred in Kubernetes' order", () => {
  const ordered = ["v10", "v2", "v1", "v11beta2", "v10beta3", "v3beta1", "v12alpha1", "v11alpha2", "foo1", "foo10"];
  expect(ordered.toSorted().sort(compareVersions)).toEqual(ordered);
});

test("built-in groups come first, in both forms", () => {
  const names = legacy("/apis").groups.map(({ name }) => name);
  expect(names.slice(0, 3)).toEqual(["apps", "events.k8s.io", "authentication.k8s.io"]);
  expect(names.slice(-2)).toEqual(["a.dev", "example.com"]);
  expect(aggregatedDiscovery(catalog, "apis").items.map(({ metadata }) => metadata.name)).toEqual(names);
  expect(legacy("/apis/example.com/").preferredVersion).toEqual({ groupVersion: "example.com/v1", version: "v1" });
});

test.each([
  { path: "/api/v1", want: { name: "pods", singularName: "pod", shortNames: ["po"], categories: ["all"] } },
  { path: "/api/v1", want: { name: "pods/binding", kind: "Binding", verbs: ["create"] } },
  { path: "/api/v1", want: { name: "pods/log", kind: "Pod", verbs: ["get"] } },
  { path: "/apis/apps/v1", want: { name: "deployments/scale", group: "autoscaling", version: "v1", kind: "Scale" } },
  { path: "/apis/authentication.k8s.io/v1", want: { name: "tokenreviews", namespaced: false, verbs: ["create"] } },
  { path: "/apis/example.com/v1", want: { name: "gadgets/status", verbs: ["get", "patch", "update"] } },
])("$path lists $want.name", ({ path, want }) => {
  expect(legacy(path).resources).toContainEqual(expect.objectContaining(want));
});

test.each(["/api/v2", "/apis/none", "/apis/apps/v2", "/apis//v1"])("%s has no document", (path) => {
  expect(legacy(path)).toBeUndefined();
});

test("the aggregated form nests subresources", () => {
  const [core, ...others] = aggregatedDiscovery(catalog, "api").items;
  expect(others).toEqual([]);
  expect(core.versions[0].resources.find(({ resource }) => resource === "namespaces")).toMatchObject({
    scope: "Cluster",
    verbs: ["create", "delete", "get", "list", "patch", "update", "watch"],
    subresources: [{ subresource: "finalize", verbs: ["update"] }, { subresource: "status" }],
  });
});

test("each resource is preferred in the best version that has it", () => {
  const served = servedResources(catalog).filter(({ group }) => group === "example.com");
  expect(served.map(({ version, plural, isPreferred }) => `${version} ${plural} ${isPreferred}`)).toEqual([
    "v1 gadgets true",
    "v1beta1 gadgets false",
    "v1beta1 olds true",
  ]);
});
