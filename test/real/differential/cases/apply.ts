import fc from "fast-check";
import {
  configMaps,
  deployments,
  horizontalPodAutoscalers,
  horizontalPodAutoscalersV1,
  pods,
  services,
} from "../../../../src/api/resources.ts";
import { ANYTHING, configMap, defineWidgets, deployment, pod, UNCHECKED } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";
import { numericSeed, randomRuns } from "../settings.ts";

const WORDS = { message: true };
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const word = fc.constantFrom("x", "y");
const words = fc.dictionary(fc.constantFrom("a", "b", "c"), word, { minKeys: 1, noNullPrototype: true });
const keyed = (key: string, values: unknown[], rest) =>
  fc
    .tuple(
      fc.shuffledSubarray(values, { minLength: 1 }),
      fc.array(rest, { minLength: values.length, maxLength: values.length }),
    )
    .map(([keys, items]) => keys.map((value, i) => ({ [key]: value, ...(items[i] as object) })));

const container = some({
  securityContext: fc.constantFrom(null, { runAsUser: 1 }, { runAsUser: 2, capabilities: { add: ["A"] } }),
  workingDir: fc.constantFrom("", null, "/a"),
  args: fc.array(word, { minLength: 1, maxLength: 2 }),
  env: keyed("name", ["A", "B", "C", "D"], some({ value: word })),
  ports: keyed("containerPort", [80, 81], some({ protocol: fc.constantFrom("TCP", "UDP") })),
  resources: some({ limits: fc.constantFrom({ cpu: "1" }, { cpu: "2", memory: "1Gi" }) }),
}).map((fields) => ({ image: "web:1", ...fields }));

const deploymentConfigs = fc
  .tuple(
    some({ replicas: fc.nat(2), paused: fc.constant(true) }),
    some({ containers: keyed("name", ["main", "side"], container), nodeSelector: words }),
    some({ labels: words, finalizers: fc.shuffledSubarray(["a.io/a", "a.io/b", "a.io/c"], { minLength: 1 }) }),
  )
  .map(([spec, podSpec, metadata]) => deployment("it", spec, podSpec, metadata));

const STRING = { type: "string" };
const WIDGET_SPEC = {
  type: "object",
  properties: {
    size: { type: "integer" },
    free: ANYTHING,
    map: { type: "object", additionalProperties: STRING },
    whole: { type: "object", additionalProperties: STRING, "x-kubernetes-map-type": "atomic" },
    set: { type: "array", items: STRING, "x-kubernetes-list-type": "set" },
    items: {
      type: "array",
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["name", "class"],
      items: {
        type: "object",
        required: ["name"],
        properties: { name: STRING, class: { ...STRING, default: "x" }, value: STRING },
      },
    },
  },
};
const widgetSpecs = some({
  free: some({ a: fc.oneof(word, words, fc.constant(null)), b: words, c: fc.array(word, { maxLength: 2 }) }).map(
    (free) => ({ ...free, fixed: 1 }),
  ),
  map: words,
  whole: words,
  set: fc.shuffledSubarray(["a", "b", "c", "d"], { minLength: 1 }),
  items: keyed("name", ["a", "b", "c"], some({ class: word, value: word })),
}).map((spec) => ({ size: 1, ...spec }));

/** Three managers take turns at one object; every few turns, at a new one. */
async function takeTurns(api: Api, collection: string, configs: fc.Arbitrary<any>) {
  const turns = fc.record({
    manager: fc.constantFrom("m1", "m2", "m3"),
    how: fc.constantFrom("apply", "apply", "force", "force", "merge"),
    config: configs,
  });
  for (const [turn, { manager, how, config }] of fc
    .sample(turns, { seed: numericSeed, numRuns: randomRuns })
    .entries()) {
    const name = `it-${Math.floor(turn / 8)}`;
    const body = { ...config, metadata: { ...config.metadata, name } };
    const label = `turn ${turn}: ${manager} ${how}`;
    if (how === "merge") await api.patch("merge", `${collection}/${name}?fieldManager=${manager}`, body, { label });
    else await api.apply(manager, `${collection}/${name}`, body, { force: how === "force", label });
  }
}

export const scenarios: Scenario[] = [
  {
    name: "apply: ownership",
    async run(api) {
      const path = api.path(configMaps, "c");
      await api.apply("one", path, configMap("c", { a: "1", b: "2", c: "3" }));
      await api.apply("two", path, configMap("c", { a: "1" }), { label: "shares a field" });
      await api.apply("three", path, configMap("c", { b: "x" }), WORDS);
      await api.apply("three", path, configMap("c", { a: "x", b: "x" }), WORDS);
      await api.apply("three", path, configMap("c", { b: "x" }), { force: true });
      await api.apply("one", path, configMap("c", {}), { label: "gives up its fields" });
      await api.patch("merge", `${path}?fieldManager=editor`, { data: { a: "edited" } });
      await api.apply("two", path, configMap("c", { a: "1" }), WORDS);
      await api.apply("three", path, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  b: null\n");
    },
  },
  {
    name: "apply: a repeat is not a write",
    async run(api) {
      const config = deployment(
        "d",
        {},
        { containers: [{ name: "main", image: "web:1", resources: { limits: { cpu: 1 } } }] },
      );
      const first = await api.apply("one", api.path(deployments, "d"), config);
      const { time } = first.body.metadata.managedFields[0];
      await api.until("/version", () => Date.now() > Date.parse(time) + 1000);
      const pick = (body) => body.metadata.resourceVersion === first.body.metadata.resourceVersion;
      await api.apply("one", api.path(deployments, "d"), config, { pick });
      await api.put(api.path(deployments, "d"), first.body, { pick, label: "put back" });
      await api.patch("merge", api.path(deployments, "d"), { status: { replicas: 9 } }, { pick });
    },
  },
  {
    name: "apply: refusals",
    async run(api) {
      const path = api.path(deployments, "d");
      const twice = [{ name: "A" }, { name: "A" }];
      await api.patch("apply", path, deployment("d"));
      for (const [label, config] of Object.entries({
        "another name": deployment("other"),
        "no name": deployment(undefined),
        "another namespace": deployment("d", {}, {}, { namespace: "other" }),
        "no kind": { ...deployment("d"), kind: undefined },
        "another kind": { ...deployment("d"), kind: "StatefulSet" },
        "another version": { ...deployment("d"), apiVersion: "apps/v1beta1" },
        "managed fields": deployment("d", {}, {}, { managedFields: [] }),
        "a uid": deployment("d", {}, {}, { uid: "1" }),
        "an invalid value": deployment("d", { replicas: -1 }),
        "an unknown field": deployment("d", { unknown: 1 }),
        "a wrong type": deployment("d", { replicas: "1" }),
        "a repeated key": deployment("d", {}, { containers: [{ name: "main", image: "web:1", env: twice }] }),
        "no key": deployment("d", {}, { containers: [{ image: "web:1" }] }),
        "bad YAML": "a: [",
        "a list": "[]",
      }))
        await api.apply("one", path, config, { label });
      await api.apply("x".repeat(129), path, deployment("d"), { label: "a long manager" });
      await api.apply("one", `${path}/status`, deployment("d"), { label: "the status of nothing" });
      await api.apply("one", path, deployment("d"));
      await api.apply("one", path, deployment("d", {}, {}, { resourceVersion: "1" }), { label: "a stale version" });
    },
  },
  {
    name: "apply: subresources",
    async run(api) {
      const path = api.path(deployments, "d");
      const scale = (replicas) => ({
        apiVersion: "autoscaling/v1",
        kind: "Scale",
        metadata: { name: "d" },
        spec: { replicas },
      });
      const withStatus = (status) => ({ ...deployment("d", { replicas: 2 }), status });
      await api.apply("one", path, withStatus({ replicas: 5 }));
      await api.apply(
        "watcher",
        `${path}/status`,
        withStatus({ replicas: 1, conditions: [{ type: "A", status: "True" }] }),
      );
      await api.apply("other", `${path}/status`, withStatus({ replicas: 2 }), WORDS);
      await api.apply("watcher", `${path}/status`, withStatus({ replicas: 1 }));
      await api.get(`${path}/scale`);
      await api.apply("scaler", `${path}/scale`, scale(3), WORDS);
      for (const write of [
        () => api.apply("scaler", `${path}/scale`, scale(2)),
        () => api.apply("scaler", `${path}/scale`, scale(3), { force: true }),
        () => api.patch("merge", `${path}/scale?fieldManager=hpa`, { spec: { replicas: 4 } }),
        () => api.apply("one", path, deployment("d", { replicas: 2 }), WORDS),
        () => api.put(`${path}/scale`, scale(5)),
        () => api.put(`${path}/scale`, scale(0)),
        () => api.put(`${path}/scale`, scale(-1)),
      ]) {
        await write();
        await api.get(path, { label: `after step ${api.transcript.length}` });
      }
    },
  },
  {
    name: "apply: editing managed fields",
    async run(api) {
      const path = api.path(configMaps, "c");
      const entry = {
        manager: "mine",
        operation: "Update",
        apiVersion: "v1",
        fieldsType: "FieldsV1",
        fieldsV1: { "f:data": { "f:a": {} } },
      };
      await api.post(api.path(configMaps), configMap("c"), { headers: { "user-agent": "tool/1.0 (linux)" } });
      const edits = [
        undefined,
        [{ ...entry, operation: "Other" }],
        [{ ...entry, fieldsV1: { nonsense: {} } }],
        [entry],
        [],
        [{}],
        undefined,
      ];
      for (const [index, managedFields] of edits.entries())
        await api.put(path, configMap("c", { a: "1", [`k${index}`]: "1" }, { managedFields }), {
          label: `put ${JSON.stringify(managedFields)}`,
        });
      await api.apply("one", path, configMap("c", { a: "2" }), WORDS);
      await api.apply("one", path, configMap("c", { b: "2" }));
      for (let i = 10; i < 23; i++) await api.patch("merge", `${path}?fieldManager=m${i}`, { data: { [i]: "1" } });
    },
  },
  {
    name: "apply: from kubectl's client-side apply",
    async run(api) {
      const path = api.path(configMaps, "c");
      const data = { a: "1", b: "<2>" };
      const annotations = { [LAST_APPLIED]: JSON.stringify(configMap("c", data, { annotations: {} })) };
      await api.post(
        `${api.path(configMaps)}?fieldManager=kubectl-client-side-apply`,
        configMap("c", data, { annotations }),
      );
      await api.apply("other", path, configMap("c", { a: "2" }));
      await api.apply("kubectl", path, configMap("c", { ...data, a: "2" }));
      await api.patch("merge", path, { data: { b: "edited" } });
      await api.apply("kubectl", path, configMap("c", { a: "3", b: "3" }), WORDS);
    },
  },
  {
    name: "apply: list keys",
    async run(api) {
      const service = (...ports) => ({
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: "s" },
        spec: { clusterIP: "None", ports },
      });
      await api.apply(
        "one",
        api.path(services, "s"),
        service({ name: "a", port: 53 }, { name: "b", port: 53, protocol: "UDP" }),
      );
      await api.apply("two", api.path(services, "s"), service({ name: "c", port: 53, protocol: "TCP" }), WORDS);
      await api.apply("one", api.path(services, "s"), service({ name: "b", port: 53, protocol: "UDP" }));
      const withEnv = (...values) =>
        deployment(
          "d",
          {},
          { containers: [{ name: "main", image: "web:1", env: values.map((value) => ({ name: "A", value })) }] },
        );
      await api.post(api.path(deployments), withEnv("1", "2"), { label: "a repeated key" });
      await api.put(api.path(deployments, "d"), withEnv("1", "3"), { label: "one of them edited" });
      await api.apply("one", api.path(deployments, "d"), withEnv("4"), { label: "applied over them" });
      await api.post(api.path(pods), pod("p"), UNCHECKED);
      await api.apply("one", api.path(pods, "p"), {
        ...pod("p"),
        spec: undefined,
        metadata: { name: "p", labels: { a: "1" } },
      });
    },
  },
  {
    name: "apply: emptying an object",
    async run(api) {
      const { widgets, widget } = await defineWidgets(api, WIDGET_SPEC);
      for (const map of [{ a: "1" }, {}])
        await api.apply("one", api.path(widgets, "w"), widget("w", { spec: { map } }), { label: JSON.stringify(map) });
    },
  },
  {
    name: "apply: through two versions",
    async run(api) {
      const autoscaler = (version, spec) => ({
        apiVersion: `autoscaling/${version}`,
        kind: "HorizontalPodAutoscaler",
        metadata: { name: "h" },
        spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "d" }, maxReplicas: 5, ...spec },
      });
      const [v1, v2] = [horizontalPodAutoscalersV1, horizontalPodAutoscalers].map((resource) =>
        api.path(resource, "h"),
      );
      const metrics = [
        { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 50 } } },
      ];
      const pick = ({ spec }) => spec;
      await api.apply("one", v2, autoscaler("v2", { minReplicas: 2, metrics }), { pick });
      await api.apply("two", v1, autoscaler("v1", { maxReplicas: 6 }), WORDS);
      await api.apply("one", v1, autoscaler("v1", { targetCPUUtilizationPercentage: 50 }), { pick });
      await api.apply(
        "two",
        v2,
        autoscaler("v2", {
          metrics: [
            { ...metrics[0], resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 70 } } },
          ],
        }),
        { pick, label: "a renamed field" },
      );
    },
  },
  { name: "apply: turns at a deployment", run: (api) => takeTurns(api, api.path(deployments), deploymentConfigs) },
  {
    name: "apply: turns at a custom resource",
    async run(api) {
      // Apply makes a list that it empties null, which Kubernetes would refuse for any other schema.
      const properties = Object.entries(WIDGET_SPEC.properties).map(([name, schema]) => [
        name,
        { ...schema, nullable: true },
      ]);
      const { widgets, widget } = await defineWidgets(api, {
        ...WIDGET_SPEC,
        properties: Object.fromEntries(properties),
      });
      await takeTurns(
        api,
        api.path(widgets),
        widgetSpecs.map((spec) => widget("it", { spec })),
      );
    },
  },
];
