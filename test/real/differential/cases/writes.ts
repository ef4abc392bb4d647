import {
  configMaps,
  deployments,
  jobs,
  leases,
  namespaces,
  nodes,
  pods,
  roles,
} from "../../../../src/api/resources.ts";
import { configMap, defineWidgets, deployment, pod, UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";

const WORDS = { message: true };
const HELD = { finalizers: ["example.com/hold"] };
const OWNER = { apiVersion: "v1", kind: "Pod", name: "p", uid: "1" };

export const scenarios: Scenario[] = [
  {
    name: "create: metadata",
    async run(api) {
      for (const metadata of [
        { name: undefined },
        { name: undefined, generateName: "generated-" },
        { name: undefined, generateName: "_generated-" },
        { generateName: "unused-" },
        ...["Upper", "a/b", "..", "a%b", "x".repeat(253), "x".repeat(254)].map((name) => ({ name })),
        { namespace: "other" },
        { resourceVersion: "5" },
        { uid: "mine", creationTimestamp: "2020-01-01T00:00:00Z", selfLink: "/x" },
        { generation: 5 },
        { generation: -1 },
        { deletionTimestamp: "2020-01-01T00:00:00Z", deletionGracePeriodSeconds: 3 },
        { creationTimestamp: "yesterday" },
        { labels: { "a b": "1", ok: "a b" } },
        { labels: { a: null } },
        { labels: { a: 1 } },
        { labels: {}, annotations: {}, finalizers: [] },
        { annotations: { "a/b/c": "" } },
        { finalizers: ["plain"] },
        { finalizers: ["not valid"] },
        { finalizers: ["orphan", "foregroundDeletion"] },
        { ownerReferences: [{}] },
        { ownerReferences: [OWNER, OWNER] },
        {
          ownerReferences: [
            { ...OWNER, controller: true },
            { ...OWNER, uid: "2", controller: true },
          ],
        },
      ])
        await api.post(`${api.path(configMaps)}?dryRun=All`, configMap("c", { a: "1" }, metadata), {
          label: JSON.stringify(metadata).slice(0, 150),
        });
    },
  },
  {
    name: "create: bodies and paths",
    async run(api) {
      const path = api.path(configMaps);
      await api.post(path, configMap("c"));
      await api.post(path, configMap("c"), WORDS);
      await api.post(path, configMap("d", {}, { resourceVersion: "5" }));
      await api.post(path, { metadata: { name: "untyped" } });
      await api.post(path, { ...configMap("d"), kind: "Secret" });
      await api.post(path, { ...configMap("d"), apiVersion: "v2" });
      for (const body of ["", "{", "[]", "null", "{}", '{"metadata":{"name":"e"}} x']) await api.post(path, body);
      await api.post(`${path}/c`, configMap("c"));
      await api.post("/api/v1/configmaps", configMap("d"));
      await api.post("/api/v1/namespaces/absent/configmaps", configMap("d"), WORDS);
      await api.post(`${api.path(nodes)}?dryRun=All`, { metadata: { name: "n", namespace: "ignored" } });
      await api.post(api.path(roles), { metadata: { name: "system:odd name" } });
      await api.get(api.path(roles, "system:odd%20name"));
    },
  },
  {
    name: "update: preconditions and metadata",
    async run(api) {
      const path = api.path(configMaps, "c");
      await api.put(path, configMap("c"), WORDS);
      await api.post(api.path(configMaps), configMap("c"));
      for (const metadata of [
        {},
        { resourceVersion: "0" },
        { resourceVersion: "x" },
        { uid: "other" },
        { name: "other" },
        { name: undefined },
        { namespace: "other" },
        { generation: 9, creationTimestamp: "2020-01-01T00:00:00Z" },
        { deletionTimestamp: "2020-01-01T00:00:00Z" },
        { deletionGracePeriodSeconds: 1 },
      ])
        await api.put(path, configMap("c", { a: "2" }, metadata), { label: JSON.stringify(metadata) });
      await api.put(path, configMap("c", { a: "3" }, { resourceVersion: "1" }), WORDS);
      await api.put(api.path(configMaps), configMap("c"));
      await api.put(`${path}/status`, configMap("c"));
      for (const holderIdentity of ["creates", "needs a version"])
        await api.put(api.path(leases, "l"), { metadata: { name: "l" }, spec: { holderIdentity } });
    },
  },
  {
    name: "update: generation",
    async run(api) {
      const { widgets, widget } = await defineWidgets(api);
      await api.post(api.path(deployments), deployment("it"));
      await api.post(api.path(pods), pod("it"));
      await api.post(api.path(widgets), widget("it", { spec: {}, status: { a: 1 } }));
      for (const [resource, spec] of [
        [deployments, { replicas: 2 }],
        [pods, { activeDeadlineSeconds: 5 }],
        [widgets, { a: 1 }],
      ] as const) {
        const path = api.path(resource, "it");
        for (const patch of [
          { metadata: { labels: { a: "1" } } },
          { metadata: { annotations: { a: "1" } } },
          { spec },
          { spec },
          { metadata: HELD },
        ])
          await api.patch("merge", path, patch);
        await api.patch("merge", `${path}/status`, {
          metadata: { labels: { b: "1" }, annotations: { b: "1" } },
          status: { observedGeneration: 1 },
        });
        await api.delete(path);
      }
    },
  },
  {
    name: "dryRun",
    async run(api) {
      const [collection, path] = [api.path(configMaps), api.path(configMaps, "c")];
      await api.post(`${collection}?dryRun=All`, configMap("c"));
      await api.post(`${collection}?dryRun=Some`, configMap("c"));
      await api.get(path, WORDS);
      await api.post(collection, configMap("c"));
      await api.post(`${collection}?dryRun=All`, configMap("c"));
      for (const query of ["?dryRun=All", "?dryRun=true", "?dryRun="]) {
        await api.put(path + query, configMap("c", { b: "2" }));
        await api.patch("merge", path + query, { data: { b: "2" } });
        await api.delete(path + query);
      }
      await api.delete(path, { dryRun: ["All"] });
      await api.delete(`${collection}?dryRun=All`);
      await api.get(path);
    },
  },
  {
    name: "fieldValidation",
    async run(api) {
      const { widgets, widget } = await defineWidgets(api, {
        type: "object",
        properties: { size: { type: "integer" } },
      });
      await api.post(api.path(deployments), deployment("d"), UNCHECKED);
      const odd = (name) =>
        deployment(name, { Replicas: 2 }, { containers: [{ name: "main", image: "web:1", extra: 1 }] });
      const repeated = '{"metadata":{"name":"c"},"data":{"a":"1","a":"2"}}';
      for (const mode of ["", "Ignore", "Warn", "Strict", "Other"]) {
        const query = `?dryRun=All&fieldValidation=${mode}`;
        const step = (label) => ({ label: `${mode || "default"}: ${label}` });
        await api.post(api.path(deployments) + query, odd("e"), step("create"));
        await api.put(api.path(deployments, "d") + query, deployment("d", { extra: 1 }), {
          ...step("update"),
          message: mode === "Strict",
        });
        await api.patch("merge", api.path(deployments, "d") + query, { spec: { extra: 1 } }, step("merge"));
        await api.patch("strategic", api.path(deployments, "d") + query, { spec: { extra: 1 } }, step("strategic"));
        await api.patch(
          "json",
          api.path(deployments, "d") + query,
          [{ op: "add", path: "/extra", value: 1 }],
          step("json"),
        );
        await api.patch(
          "merge",
          api.path(deployments, "d") + query,
          '{"spec":{"replicas":1,"replicas":2}}',
          step("repeated in a patch"),
        );
        await api.post(api.path(configMaps) + query, repeated, step("repeated"));
        await api.post(
          api.path(widgets) + query,
          widget("w", { spec: { size: 1, extra: 1 }, more: 1 }),
          step("custom"),
        );
      }
    },
  },
  {
    name: "delete: options",
    async run(api) {
      const path = api.path(configMaps, "c");
      await api.delete(path, undefined, WORDS);
      const { uid, resourceVersion } = (await api.post(api.path(configMaps), configMap("c"))).body.metadata;
      for (const options of [
        { preconditions: { uid: "other" } },
        { preconditions: { resourceVersion: "1" } },
        { propagationPolicy: "Other" },
        { propagationPolicy: "Orphan", orphanDependents: true },
        { gracePeriodSeconds: "x" },
        "{",
      ])
        await api.delete(path, options);
      await api.delete(`${path}?gracePeriodSeconds=x`);
      await api.delete(
        path,
        { kind: "DeleteOptions", apiVersion: "v1", preconditions: { uid, resourceVersion } },
        { label: "matching" },
      );
      for (const [name, options] of Object.entries({
        a: { propagationPolicy: "Foreground" },
        b: { propagationPolicy: "Orphan" },
        c: { orphanDependents: true },
        d: { orphanDependents: false },
        e: { gracePeriodSeconds: 30 },
      })) {
        await api.post(api.path(configMaps), configMap(name), UNCHECKED);
        await api.delete(api.path(configMaps, name), options);
        await api.get(api.path(configMaps, name));
        await api.delete(api.path(configMaps, `${name}?propagationPolicy=Background`));
      }
      const template = { spec: { ...pod("").spec, restartPolicy: "Never" } };
      await api.post(api.path(jobs), { metadata: { name: "j" }, spec: { template } }, UNCHECKED);
      await api.delete(api.path(jobs, "j"));
    },
  },
  {
    name: "delete: finalizers",
    async run(api) {
      const path = api.path(configMaps, "c");
      await api.post(api.path(configMaps), configMap("c", {}, HELD));
      await api.delete(path);
      await api.delete(path);
      await api.post(api.path(configMaps), configMap("c"), WORDS);
      await api.patch("strategic", path, { metadata: { finalizers: ["example.com/more"] } });
      await api.patch("merge", path, { metadata: { deletionTimestamp: null }, data: { a: "1" } });
      await api.patch("merge", `${path}?dryRun=All`, { metadata: { finalizers: null } });
      await api.patch("merge", path, { metadata: { finalizers: null } });
      await api.get(path);
    },
  },
  {
    name: "delete: grace",
    async run(api) {
      const path = api.path(pods, "p");
      await api.post(api.path(pods), pod("p", { nodeName: "n" }));
      for (const gracePeriodSeconds of [undefined, 60, 20, -5, 0]) await api.delete(path, { gracePeriodSeconds });
      await api.get(path);
      await api.post(api.path(pods), pod("p"), UNCHECKED);
      await api.delete(path, undefined, { label: "on no node" });
      await api.post(api.path(pods), pod("p", { nodeName: "n" }), UNCHECKED);
      await api.patch("merge", `${path}/status`, { status: { phase: "Succeeded" } }, UNCHECKED);
      await api.delete(path, undefined, { label: "finished" });
      await api.post(api.path(pods), pod("p", { nodeName: "n" }, HELD), UNCHECKED);
      await api.delete(`${path}?gracePeriodSeconds=10`);
      await api.patch("merge", path, { metadata: { finalizers: null } });
      await api.get(path);
    },
  },
  {
    name: "delete: collections and namespaces",
    async run(api) {
      const path = api.path(configMaps);
      for (const name of "abcd")
        await api.post(
          path,
          configMap(name, {}, { labels: { first: String(name < "c") }, ...(name === "d" ? HELD : {}) }),
          UNCHECKED,
        );
      for (const query of [
        "labelSelector=a%20b",
        "labelSelector=none",
        "fieldSelector=metadata.name=a",
        "labelSelector=first=true",
        "",
      ]) {
        await api.delete(`${path}?${query}`);
        await api.get(path);
      }
      await api.delete(`${api.path(namespaces)}?dryRun=All`);
      await api.delete("/api/v1/configmaps?dryRun=All");
      await api.delete(api.path(namespaces, "default?dryRun=All"));
      await api.delete(api.path(namespaces, api.namespace));
      await api.delete(api.path(namespaces, api.namespace));
    },
  },
];
