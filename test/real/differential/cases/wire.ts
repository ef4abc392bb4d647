import { configMaps, controllerRevisions, deployments, pods } from "../../../../src/api/resources.ts";
import { configMap, defineWidgets, deployment, pod, UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";

const PROTOBUF = "application/vnd.kubernetes.protobuf";
const YAML = "application/yaml";
const CODE_ONLY = { pick: () => undefined };
const MIB = 1024 * 1024;

/** JSON text with each "@…" string replaced by the bare text after the sign. */
const withRaw = (object) => JSON.stringify(object).replace(/"@([^"]*)"/g, "$1");
const nested = (depth: number) => `@${"[".repeat(depth)}${"]".repeat(depth)}`;

export const scenarios: Scenario[] = [
  {
    name: "formats: JSON and YAML",
    async run(api) {
      const path = `${api.path(configMaps)}?dryRun=All`;
      for (const data of [
        "{a: b}",
        "{a: yes}",
        "{on: 'y', 1: '0644'}",
        "{a: &x text, b: *x}",
        "{<<: {a: b}, c: d}",
        "{a: 2020-01-01}",
        "{a: [",
        "\n  a: |\n    two\n    lines\n",
      ])
        await api.post(path, `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: ${data}`, {
          type: YAML,
          label: `YAML ${JSON.stringify(data)}`,
        });
      for (const type of [
        null,
        "application/json; charset=utf-8",
        YAML,
        "text/plain",
        "application/xml",
        "application/x-www-form-urlencoded",
      ])
        await api.post(path, configMap("c", { text: "é\u2028<\u{1F600}>\0" }), { type });
      await api.post(api.path(deployments), deployment("d"), { accept: YAML });
      for (const accept of [
        YAML,
        "*/*",
        "application/*",
        "",
        "text/html",
        `text/html,${YAML};q=0.5,application/json;q=0.4`,
      ])
        for (const rest of ["", "d", "absent"]) await api.get(api.path(deployments, rest), { accept });
      await api.get(api.path(deployments, "d?pretty=true"), {
        pick: (_, reply) => reply.bytes.toString().split("\n")[1]?.startsWith('  "'),
      });
    },
  },
  {
    name: "formats: protobuf",
    async run(api) {
      const path = api.path(deployments, "d");
      const container = {
        name: "main",
        image: "web:1",
        resources: { limits: { cpu: "1500m" } },
        livenessProbe: { tcpSocket: { port: "http" } },
      };
      await api.post(api.path(deployments), deployment("d", { replicas: 0 }, { containers: [container] }), {
        accept: PROTOBUF,
      });
      const envelope = { accept: PROTOBUF, pick: (_, reply) => reply.bytes.subarray(0, 27).toString("latin1") };
      const { bytes } = await api.get(path, envelope);
      await api.put(path, bytes, { type: PROTOBUF, label: "put back" });
      await api.put(path, bytes.subarray(0, 60), { type: PROTOBUF, label: "cut short" });
      await api.put(path, bytes.subarray(4), { type: PROTOBUF, label: "no prefix" });
      await api.post(api.path(configMaps), bytes, { type: PROTOBUF, label: "another kind" });
      await api.get(api.path(deployments), envelope);
      await api.get(api.path(deployments, "absent"), { accept: PROTOBUF });
      await api.get(path, { accept: `${PROTOBUF};as=PartialObjectMetadata;g=meta.k8s.io;v=v1` });
      await api.get(`${api.path(deployments)}?watch=1&resourceVersion=0&timeoutSeconds=1`, {
        accept: PROTOBUF,
        pick: (_, reply) => [
          reply.bytes.readUInt32BE() === reply.bytes.length - 4,
          reply.bytes.subarray(4, 11).toString(),
        ],
      });
      const { widgets } = await defineWidgets(api);
      for (const accept of [PROTOBUF, `${PROTOBUF},application/json`]) await api.get(api.path(widgets), { accept });
    },
  },
  {
    name: "limits",
    async run(api) {
      const path = `${api.path(configMaps)}?dryRun=All`;
      for (const size of [MIB - 1, MIB + 1, 3 * MIB])
        await api.post(path, configMap("c", { a: "x".repeat(size) }), { ...CODE_ONLY, label: `${size} bytes of data` });
      for (const size of [262_143, 262_144])
        await api.post(path, configMap("c", {}, { annotations: { a: "x".repeat(size) } }), {
          ...CODE_ONLY,
          label: `${size} bytes of annotation`,
        });
      const { widgets, widget } = await defineWidgets(api);
      await api.post(api.path(widgets), widget("big", { spec: { a: "x".repeat(2.5 * MIB) } }), {
        ...CODE_ONLY,
        label: "too large to store",
      });
      for (const depth of [100, 5000, 10_001])
        await api.post(api.path(widgets), withRaw(widget(`w${depth}`, { spec: { a: nested(depth) } })), {
          ...CODE_ONLY,
          label: `nested ${depth} deep`,
        });
      const levels = Array.from({ length: 30 }, (_, i) => `  a${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`).join("");
      await api.post(path, `metadata: {name: c}\nextra:\n  a0: &a0 x\n${levels}`, {
        type: YAML,
        label: "aliases that double",
      });
      await api.post(api.path(widgets), widget("w", { spec: { a: ["x"] } }), UNCHECKED);
      const repeat = (count: number, operation) =>
        api.patch("json", api.path(widgets, "w"), Array(count).fill(operation), {
          ...CODE_ONLY,
          label: `${count} times ${operation.op}`,
        });
      for (const count of [10_000, 10_001]) await repeat(count, { op: "test", path: "/kind", value: "Widget" });
      await repeat(40, { op: "copy", from: "/spec/a", path: "/spec/a/-" });
    },
  },
  {
    name: "odd keys",
    async run(api) {
      const odd = JSON.parse('{"__proto__":"1","constructor":"2","toString":"3","0":"4"}');
      const { widgets, widget } = await defineWidgets(api);
      const free = JSON.parse(
        '{"__proto__":{"polluted":1},"constructor":{"prototype":{"a":1}},"":1,".":2,"$patch":3,"a/b~":4}',
      );
      for (const [resource, object, field] of [
        [configMaps, configMap("it", odd), "data"],
        [widgets, widget("it", { spec: free }), "spec"],
      ] as const) {
        const path = api.path(resource, "it");
        await api.apply("one", path, object);
        await api.get(path, { accept: YAML });
        await api.patch("json", path, [{ op: "move", from: `/${field}/__proto__`, path: `/${field}/valueOf` }]);
        await api.patch("json", path, [{ op: "remove", path: `/${field}/hasOwnProperty` }]);
        await api.patch("merge", path, `{"${field}":{"__proto__":"5","constructor":null}}`);
        await api.patch("strategic", path, `{"${field}":{"__proto__":"6"}}`);
        await api.apply("one", path, object);
        await api.get(`${api.path(resource)}?labelSelector=constructor`);
        await api.get(api.path(resource, "constructor"));
      }
      await api.post(api.path(configMaps), '{"metadata":{"name":"constructor"},"__proto__":{"data":{"a":"1"}}}');
      await api.get("/api/v1/constructor");
      await api.get("/apis/__proto__/v1");
    },
  },
  {
    name: "64-bit integers",
    async run(api) {
      const revision = (name, number) => withRaw({ metadata: { name }, data: {}, revision: `@${number}` });
      for (const [i, number] of [
        "9007199254740993",
        "9223372036854775807",
        "9223372036854775808",
        "1e3",
        "1.0",
        "1.5",
      ].entries())
        await api.post(api.path(controllerRevisions), revision(`r${i}`, number));
      const path = api.path(controllerRevisions, "r0");
      await api.get(path, { accept: YAML, pick: (_, reply) => /^revision: .*/m.exec(reply.bytes.toString())?.[0] });
      await api.put(path, (await api.get(path, { accept: PROTOBUF })).bytes, {
        type: PROTOBUF,
        label: "through protobuf",
      });
      await api.patch("strategic", path, { metadata: { labels: { a: "1" } } });
      await api.patch("merge", path, '{"revision":9007199254740995}');
      for (const number of ["9007199254740995", "9007199254740996"])
        await api.patch("json", path, `[{"op":"test","path":"/revision","value":${number}}]`);
      await api.post(api.path(deployments), deployment("d", { replicas: 2 ** 31 }));
      await api.post(api.path(pods), withRaw(pod("p", { terminationGracePeriodSeconds: "@9007199254740993" })));
      const { widgets, widget } = await defineWidgets(api);
      await api.apply(
        "one",
        api.path(widgets, "w"),
        withRaw(widget("w", { spec: { a: "@-9007199254740993", b: "@0.1", c: "@1e30" } })),
      );
    },
  },
];
