import { configMaps, deployments } from "../../../../src/api/resources.ts";
import { configMap, defineWidgets, UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const GROUPS = [
  "apps",
  "autoscaling",
  "batch",
  "policy",
  ...[
    "admissionregistration",
    "apiextensions",
    "authentication",
    "authorization",
    "coordination",
    "discovery",
    "events",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
  ].map((name) => `${name}.k8s.io`),
];
const byName = (list, key: string, view = (item) => item) =>
  Object.fromEntries(list.map((item) => [item[key], view(item)]));
export const legacy = (list) => ({
  ...list,
  resources: byName(list.resources, "name", (row) => ({
    ...row,
    verbs: row.verbs.toSorted().join(),
    storageVersionHash: undefined,
  })),
});
/** Kubernetes spells out the group and version of a reply for custom kinds only; clients read both forms. */
const withVerbs = (row) => ({ ...row, verbs: row.verbs.toSorted().join(), responseKind: row.responseKind.kind });
const aggregated = (group) =>
  group?.versions.map(({ resources, ...version }) => ({
    ...version,
    resources: byName(resources, "resource", (row) => ({
      ...withVerbs(row),
      subresources: byName(row.subresources ?? [], "subresource", withVerbs),
    })),
  }));

export const scenarios: Scenario[] = [
  {
    name: "discovery: built-in groups",
    async run(api) {
      await api.get("/version", { pick: ({ major, minor }) => [major, minor] });
      await api.get("/api", { pick: ({ kind, versions }) => [kind, versions] });
      await api.get("/api/v1", { pick: legacy });
      await api.get("/api", {
        accept: AGGREGATED,
        pick: (list) => [list.kind, list.apiVersion, aggregated(list.items[0])],
      });
      for (const name of GROUPS) {
        await api.get("/apis", {
          label: `${name} in the list`,
          pick: (list) => list.groups.find((group) => group.name === name),
        });
        const pick = (list) => aggregated(list.items.find((group) => group.metadata.name === name));
        await api.get("/apis", { label: `${name} aggregated`, accept: AGGREGATED, pick });
        await api.get(`/apis/${name}`);
        await api.get(`/apis/${name}/v1`, { pick: legacy });
      }
      const { etag } = (await api.get("/api", { ...UNCHECKED, accept: AGGREGATED })).headers;
      await api.get("/api", { accept: AGGREGATED, headers: { "if-none-match": etag }, label: "unchanged" });
    },
  },
  {
    name: "discovery: a custom group",
    async run(api) {
      const { group } = (await defineWidgets(api)).widgets;
      await api.until("/apis", ({ body }) => body.groups.some(({ name }) => name === group));
      await api.until(`/apis/${group}/v1`);
      await api.get(`/apis/${group}`);
      await api.get(`/apis/${group}/v1`, { pick: legacy });
    },
  },
  {
    name: "errors: paths, methods and credentials",
    async run(api) {
      await api.post(api.path(configMaps), configMap("c"), UNCHECKED);
      for (const path of [
        "/api/v2",
        "/apis/absent",
        "/apis/apps/v9",
        "/apis/apps/v1/absent",
        "/api/v1/configmaps/c",
        `/api/v1/namespaces/${api.namespace}/nodes`,
      ])
        await api.get(path);
      for (const rest of ["c/absent", "c/", "c?resourceVersion=x", "c?resourceVersion=0&unknown=1", "%25"])
        await api.get(api.path(configMaps, rest));
      await api.get(api.path(deployments, "absent"), { message: true });
      await api.get(api.path(deployments, "absent/scale"), { message: true });
      await api.send("OPTIONS", api.path(configMaps, "c"));
      await api.post("/api/v1", {});
      for (const path of ["/healthz", "/readyz", "/livez"]) await api.get(path);
      await api.get(api.path(configMaps), { headers: { "impersonate-user": "nobody" }, message: true });
      await api.delete(api.path(deployments, "d"), undefined, {
        headers: { "impersonate-user": "nobody" },
        message: true,
      });
    },
  },
];
