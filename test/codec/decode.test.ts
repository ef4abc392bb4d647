import { describe, expect, test } from "vitest";
import { DecodeError, decodeObject, decodeValue } from "../../src/api/codec/decode.ts";
import { MAX_NESTING } from "../../src/api/codec/limits.ts";
import { builtIn, schemaNamed } from "../../src/api/facts/index.ts";
import { controllerRevisions, pods } from "../../src/api/resources.ts";
import type { ObjectSchema, Schema } from "../../src/api/schema.ts";
import { frozen } from "../api/frozen.ts";

const pod = builtIn(pods).schema;
const core = (name: string) => schemaNamed(`io.k8s.api.core.v1.${name}`);
const scalar = (type): Schema => ({ type, isBuiltIn: true });

describe("a built-in object", () => {
  test("is written in Go's order, with sorted maps, zeros dropped and structs filled in", () => {
    const input = frozen({
      spec: { priority: 0, hostNetwork: false, nodeName: "", volumes: [], containers: [{ image: "i", args: null }] },
      metadata: { labels: { b: null, a: "1" }, annotations: {}, name: "p", creationTimestamp: null, uid: undefined },
    });
    expect(JSON.stringify(decodeObject(pod, input))).toBe(
      '{"metadata":{"name":"p","labels":{"a":"1","b":""}},' +
        '"spec":{"containers":[{"name":"","image":"i","resources":{}}],"priority":0},"status":{}}',
    );
  });

  test.each([
    { type: "ServicePort", input: {}, want: { port: 0, targetPort: 0 } },
    { type: "ResourceFieldSelector", input: {}, want: { resource: "", divisor: "0" } },
    { type: "NodeSelector", input: { nodeSelectorTerms: null }, want: { nodeSelectorTerms: [] } },
    { type: "Volume", input: { name: "v", emptyDir: {} }, want: { name: "v", emptyDir: {} } },
    { type: "Capabilities", input: { add: [null] }, want: { add: [""] } },
    { type: "Secret", input: { data: { a: null } }, want: { metadata: {}, data: { a: "" } } },
  ])("$type $input becomes $want", ({ type, input, want }) => {
    expect(decodeValue(core(type), input)).toStrictEqual(want);
  });

  test("loses its unknown fields, and their paths are reported", () => {
    const unknownFields = [];
    const input = JSON.parse('{"__proto__":1,"spec":{"containers":[{},{"Name":"x","constructor":null}]}}');
    const containers = [0, 1].map(() => ({ name: "", resources: {} }));
    expect(decodeObject(pod, input, { unknownFields })).toStrictEqual({
      metadata: {},
      spec: { containers },
      status: {},
    });
    expect(unknownFields).toEqual(["__proto__", "spec.containers[1].Name", "spec.containers[1].constructor"]);
  });

  test("keeps __proto__ as a map's key", () => {
    const { metadata } = decodeObject(pod, JSON.parse('{"metadata":{"labels":{"__proto__":"x"}}}'));
    expect(Object.entries(metadata.labels)).toEqual([["__proto__", "x"]]);
  });

  test("shares only what the previous object already holds in the same place", () => {
    const previous: any = decodeObject(pod, { metadata: { labels: { a: "1" }, managedFields: [{ manager: "m" }] } });
    const next: any = decodeObject(pod, { ...previous }, { previous });
    expect(next.spec).toBe(previous.spec);
    expect(next.status).toBe(previous.status);
    expect(next.metadata.managedFields).toBe(previous.metadata.managedFields);
    expect(next.metadata.labels).toBe(previous.metadata.labels);
    expect(next.metadata).not.toBe(previous.metadata);
    const { labels } = previous.metadata;
    expect(decodeObject(pod, { metadata: { annotations: labels } }, { previous }).metadata.annotations).not.toBe(
      labels,
    );
    expect(decodeObject(pod, { status: previous.spec }, { previous })).toHaveProperty("status", {});
  });

  test("as an apply configuration gains and loses nothing but unknown fields", () => {
    const spec = { hostNetwork: false, nodeName: null, volumes: [], containers: [{ image: "" }] };
    expect(decodeObject(pod, { spec, extra: 1 }, { partial: true })).toStrictEqual({ spec });
  });

  test.each([
    { input: [], message: "cannot unmarshal array into a value of type object" },
    { input: { spec: { containers: {} } }, message: "spec.containers: cannot unmarshal object" },
    {
      input: { spec: { containers: [{ args: [1] }] } },
      message: "spec.containers[0].args[0]: cannot unmarshal number 1",
    },
    { input: { metadata: { labels: { a: true } } }, message: "metadata.labels.a: cannot unmarshal boolean" },
    { input: { metadata: { labels: new Map([["a", "b"]]) } }, message: "metadata.labels: cannot unmarshal" },
    { input: { spec: { overhead: { cpu: "1 core" } } }, message: "spec.overhead.cpu: quantities must match" },
  ])("is refused: $message", ({ input, message }) => {
    expect(() => decodeObject(pod, input)).toThrow(DecodeError);
    expect(() => decodeObject(pod, input)).toThrow(message);
  });

  test("may nest to the limit and no further", () => {
    const { schema } = builtIn(controllerRevisions);
    const nested = (depth: number) => ({ data: JSON.parse("[".repeat(depth - 1) + "]".repeat(depth - 1)) });
    expect(decodeObject(schema, nested(MAX_NESTING))).toHaveProperty("data");
    expect(() => decodeObject(schema, nested(MAX_NESTING + 1))).toThrow("may not nest more than 1000 deep");
  });
});

test.each([
  ["int32", -(2 ** 31), -(2 ** 31)],
  ["int32", -0, 0],
  ["int64", 5n, 5],
  ["int64", 2n ** 63n - 1n, 2n ** 63n - 1n],
  ["quantity", 0.5, "500m"],
  ["quantity", " 1024Mi ", "1Gi"],
  ["intOrString", "80", "80"],
  ["bytes", "aGk=\r\n", "aGk="],
  ["bytes", "aGl=", "aGk="],
  ["bytes", [104, 105], "aGk="],
  ["time", "2024-03-01T01:30:00.999+02:00", "2024-02-29T23:30:00Z"],
  ["time", new Date(1500), "1970-01-01T00:00:01Z"],
  ["time", "0001-01-01T00:00:00Z", undefined],
  ["microTime", "2024-01-01T00:00:00.000123-01:00", "2024-01-01T01:00:00.000123Z"],
  ["microTime", new Date(1500), "1970-01-01T00:00:01.500000Z"],
])("%s %o is held as %o", (type, input, want) => {
  expect(decodeValue(scalar(type), input)).toBe(want);
});

test.each([
  ["int32", 2 ** 31],
  ["int32", 1.5],
  ["int32", "1"],
  ["int64", 2n ** 63n],
  ["int64", 1e19],
  ["double", Infinity],
  ["boolean", "true"],
  ["intOrString", 0.5],
  ["quantity", true],
  ["bytes", "aGk"],
  ["bytes", "a-_="],
  ["bytes", "a==="],
  ["time", ""],
  ["time", "2023-02-29T00:00:00Z"],
  ["time", "2024-01-01T24:00:00Z"],
  ["time", "2024-01-01T00:00:00"],
  ["time", "2024-01-01T00:00:00+99:00"],
  ["time", new Date(Number.NaN)],
  ["microTime", "2024-01-01T00:00:00Z"],
  ["any", { a: Number.NaN }],
])("%s %o is refused", (type, input) => {
  expect(() => decodeValue(scalar(type), input)).toThrow(DecodeError);
});

describe("a custom object", () => {
  const struct = (fields: Record<string, Schema>, more = {}): ObjectSchema => ({
    type: "object",
    fields: new Map(Object.entries(fields).map(([name, schema]) => [name, { schema }])),
    ...more,
  });
  const widget = struct({
    metadata: schemaNamed("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"),
    count: { type: "int64" },
    maybe: { type: "string", nullable: true },
    parts: { type: "array", listType: "atomic", items: struct({ a: { type: "string" } }) },
    byName: { type: "object", values: struct({ a: { type: "string" } }) },
    open: struct({ closed: struct({}) }, { preserveUnknown: true }),
  });

  test.each([
    { name: "keeps zeros", input: { count: 0, maybe: "", parts: [] } },
    { name: "keeps a wrong type for validation", input: { count: "many", parts: 3 } },
    { name: "keeps only allowed nulls", input: { count: null, maybe: null }, want: { maybe: null } },
    {
      name: "is pruned in lists and maps",
      input: { parts: [{ b: 1 }, null], byName: { x: { a: "1", b: 1 } } },
      want: { parts: [{}, null], byName: { x: { a: "1" } } },
      unknown: ["byName.x.b", "parts[0].b"],
    },
    {
      name: "is pruned again where the schema resumes",
      input: { open: { x: { y: null }, closed: { z: 1 } } },
      want: { open: { x: { y: null }, closed: {} } },
      unknown: ["open.closed.z"],
    },
    {
      name: "has built-in metadata",
      input: { metadata: { name: "", x: 1 } },
      want: {},
      unknown: ["metadata.x"],
    },
  ])("$name", ({ input, want = input, unknown = [] }) => {
    const unknownFields = [];
    expect(decodeObject(widget, frozen(input), { unknownFields })).toStrictEqual({ metadata: {}, ...want });
    expect(unknownFields).toEqual(unknown);
  });
});
