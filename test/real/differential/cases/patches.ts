import fc from "fast-check";
import { configMaps, deployments, podDisruptionBudgets, pods } from "../../../../src/api/resources.ts";
import { configMap, defineWidgets, deployment, pod, UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";
import { numericSeed, randomRuns } from "../settings.ts";

const DRY = "?dryRun=All";
const env = (...names: string[]) => names.map((name) => ({ name, value: "1" }));
const inPodSpec = (spec) => ({ spec: { template: { spec } } });
const inMain = (container) => inPodSpec({ containers: [{ name: "main", ...container }] });

const web = deployment(
  "web",
  { strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 2 } } },
  {
    containers: [
      { name: "main", image: "web:1", args: ["a", "b"], env: env("A", "B", "C", "D"), ports: [{ containerPort: 80 }] },
      { name: "side", image: "side:1" },
    ],
    volumes: [{ name: "data", emptyDir: {} }],
    nodeSelector: { zone: "a", disk: "ssd" },
  },
  { finalizers: ["example.com/a", "example.com/b"], labels: { a: "1", "x/y": "2" } },
);

const STRATEGIC = [
  {},
  inMain({ image: "web:2", args: ["c"] }),
  inMain({ env: env("E", "B") }),
  inMain({ env: [{ name: "B", $patch: "delete" }] }),
  inMain({ env: [{ $patch: "replace" }, ...env("Z")] }),
  inMain({ env: null }),
  inMain({ env: [] }),
  inMain({ ports: [{ containerPort: 80, name: "http" }, { containerPort: 81 }] }),
  inMain({ "$setElementOrder/env": [{ name: "D" }, { name: "A" }] }),
  inMain({ securityContext: { runAsUser: 1, runAsGroup: null } }),
  inMain({ securityContext: { $patch: "replace", runAsUser: 1 } }),
  inPodSpec({ containers: [{ name: "new", image: "new:1", env: env("A") }] }),
  inPodSpec({ nodeSelector: { $patch: "replace", only: "this" } }),
  inPodSpec({ nodeSelector: { $patch: "delete" } }),
  inPodSpec({ nodeSelector: { zone: null, more: "x" } }),
  inPodSpec({ volumes: [{ name: "data", $retainKeys: ["name", "hostPath"], hostPath: { path: "/x" } }] }),
  inPodSpec({ tolerations: [{ operator: "Exists" }] }),
  { spec: { strategy: { $retainKeys: ["type"], type: "Recreate" } } },
  { spec: { strategy: { type: "Recreate" } } },
  { spec: { strategy: { $retainKeys: ["rollingUpdate"], type: "Recreate" } } },
  { spec: { strategy: { $retainKeys: "type" } } },
  { metadata: { finalizers: ["example.com/c", "example.com/a"] } },
  { metadata: { "$deleteFromPrimitiveList/finalizers": ["example.com/a"] } },
  { metadata: { "$setElementOrder/finalizers": ["example.com/b", "example.com/c"], finalizers: ["example.com/c"] } },
  { metadata: { name: "other" } },
  { metadata: { resourceVersion: "1" } },
  { metadata: { uid: "other" } },
  { metadata: null },
  { spec: { replicas: "three" } },
  { spec: { unknown: 1 } },
  { status: { replicas: 3 } },
  { spec: { $patch: "nonsense" } },
  inPodSpec({ containers: [{ image: "no-name" }] }),
  [],
  "not json",
];

const MERGE = [
  {},
  { metadata: { labels: { a: null, b: "2" } } },
  { metadata: { labels: null } },
  inMain({ image: "web:2", args: null }),
  { spec: { replicas: 0, paused: false } },
  { spec: { replicas: 1.5 } },
  { spec: null },
  { kind: "Other" },
  { apiVersion: "apps/v9" },
  { metadata: { namespace: "other" } },
  { metadata: { generation: 7, creationTimestamp: "2020-01-01T00:00:00Z" } },
  { metadata: { deletionTimestamp: "2020-01-01T00:00:00Z" } },
  [],
  "{",
  "",
];

const ARGS = "/spec/template/spec/containers/0/args";
const JSON_PATCHES = [
  [],
  [{ op: "add", path: `${ARGS}/-`, value: "c" }],
  [{ op: "add", path: `${ARGS}/0`, value: "c" }],
  [{ op: "add", path: `${ARGS}/-1`, value: "c" }],
  [{ op: "add", path: `${ARGS}/3`, value: "c" }],
  [{ op: "remove", path: `${ARGS}/-1` }],
  [{ op: "remove", path: `${ARGS}/2` }],
  [{ op: "replace", path: `${ARGS}/x`, value: "c" }],
  [{ op: "replace", path: "/metadata/labels/x~1y", value: "3" }],
  [{ op: "replace", path: "/metadata/labels/absent", value: "3" }],
  [{ op: "remove", path: "/metadata/labels/absent" }],
  [{ op: "add", path: "/metadata/annotations/a", value: "1" }],
  [{ op: "move", from: "/metadata/labels/a", path: "/metadata/labels/b" }],
  [{ op: "move", from: "/metadata/labels/absent", path: "/metadata/labels/b" }],
  [{ op: "move", from: `${ARGS}/0`, path: `${ARGS}/-` }],
  [
    { op: "copy", from: "/metadata/labels", path: "/metadata/annotations" },
    { op: "remove", path: "/metadata/labels/a" },
  ],
  [
    { op: "test", path: "/spec/replicas", value: 1 },
    { op: "replace", path: "/spec/replicas", value: 2 },
  ],
  [{ op: "test", path: "/spec/replicas", value: 2 }],
  [{ op: "test", path: "/spec/absent", value: null }],
  [{ op: "test", path: "/spec/template/spec/nodeSelector", value: { disk: "ssd", zone: "a" } }],
  [{ op: "replace", path: "/spec/replicas", value: "two" }],
  [{ op: "replace", path: "/metadata/managedFields", value: [{}] }],
  [{ op: "nonsense", path: "/spec" }],
  [{ op: "add", value: 1 }],
  [1],
  {},
];

const NAMES = ["A", "B", "C", "D", "E", "F", "G"];
const listPatches = fc
  .record({
    order: fc.shuffledSubarray(NAMES),
    set: fc.subarray(NAMES),
    gone: fc.subarray(NAMES, { maxLength: 2 }),
    ordered: fc.boolean(),
  })
  .map(({ order, set, gone, ordered }) => {
    const kept = order.filter((name) => !gone.includes(name));
    const changes = kept.filter((name) => set.includes(name)).map((name) => ({ name, value: "2" }));
    const items = [...changes, ...gone.map((name) => ({ name, $patch: "delete" }))];
    return { env: items, "$setElementOrder/env": ordered ? kept.map((name) => ({ name })) : undefined };
  });

const table = (how: "strategic" | "merge" | "json", patches: unknown[]): Scenario => ({
  name: `patch: ${how}`,
  async run(api) {
    await api.post(api.path(deployments), web);
    for (const patch of patches) await api.patch(how, api.path(deployments, "web") + DRY, patch);
    await api.patch(how, api.path(deployments, "absent"), patches[0]);
  },
});

export const scenarios: Scenario[] = [
  table("strategic", STRATEGIC),
  table("merge", MERGE),
  table("json", JSON_PATCHES),
  {
    name: "patch: the order of merged lists",
    async run(api) {
      await api.post(api.path(deployments), web, UNCHECKED);
      const pick = (body) => JSON.stringify(body.spec.template.spec.containers[0].env);
      for (const patch of fc.sample(listPatches, { seed: numericSeed, numRuns: randomRuns }))
        await api.patch("strategic", api.path(deployments, "web") + DRY, inMain(patch), {
          pick,
          label: JSON.stringify(patch),
        });
    },
  },
  {
    name: "patch: special fields and types",
    async run(api) {
      const budget = { metadata: { name: "b" }, spec: { minAvailable: 1, selector: { matchLabels: { a: "1" } } } };
      await api.post(api.path(podDisruptionBudgets), budget);
      await api.patch("strategic", api.path(podDisruptionBudgets, "b"), {
        spec: { selector: { matchLabels: { b: "2" } } },
      });
      await api.post(api.path(pods), pod("p"));
      for (const type of ["A", "B"])
        await api.patch("strategic", api.path(pods, "p/status"), {
          status: { conditions: [{ type, status: "True" }] },
        });
      await api.post(api.path(configMaps), configMap("c"));
      for (const type of ["application/json", "text/plain", null, "application/merge-patch+json; charset=utf-8"])
        await api.send("PATCH", api.path(configMaps, "c"), { body: {}, type });
      await api.patch("merge", api.path(configMaps, "c?force=true"), {});
      await api.patch("merge", api.path(configMaps), {});
    },
  },
  {
    name: "patch: custom resources",
    async run(api) {
      const { widgets, widget } = await defineWidgets(api);
      const path = api.path(widgets, "w");
      await api.post(api.path(widgets), widget("w", { spec: { a: { b: 1 }, list: [1] } }));
      await api.patch("strategic", path, {});
      await api.patch("merge", path, { spec: { a: { b: null, c: { d: null } }, list: [{ e: null }, null] } });
      await api.patch("json", path, [{ op: "add", path: "/spec/n", value: null }]);
      await api.patch("merge", `${path}/status`, {
        spec: { a: 1 },
        status: { ready: true },
        metadata: { labels: { a: "1" } },
      });
    },
  },
];
