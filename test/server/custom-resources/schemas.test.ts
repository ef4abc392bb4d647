import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ApiError } from "../../../src/api/errors.ts";
import { customResourceDefinitions as crds } from "../../../src/api/resources.ts";
import { compileJsonPath } from "../../../src/server/custom-resources/json-path.ts";
import { testCluster, type TestCluster } from "../../support/cluster.ts";
import {
  definition,
  integer,
  keyedBy,
  list,
  object,
  open,
  resourceOf,
  rules,
  text,
  version,
} from "../../support/custom-resources.ts";

const seed = 20_260_101;
const metadata = { namespace: "default", name: "a" };
const short = { ...text, maxLength: 8 };
let c: TestCluster;
let kinds = 0;

beforeAll(async () => {
  c = await testCluster({ keep: true, controllers: "" });
});
afterAll(() => c.stop());

async function install(spec, more = {}) {
  const body = definition([version("v1", spec, more)], { group: `g${kinds++}.example.com` });
  await c.cluster.create(crds, body);
  return resourceOf(body);
}

test.each([
  {
    name: "prunes",
    schema: object({ a: text, b: open }),
    spec: { a: null, b: { c: null }, d: 1 },
    want: { b: { c: null } },
  },
  {
    name: "defaults within defaults",
    schema: object({ a: object({ b: { ...integer, default: 1 } }, { default: {} }) }),
    spec: {},
    want: { a: { b: 1 } },
  },
  {
    name: "keeps a nullable null",
    schema: object({ a: { ...text, nullable: true, default: "a" } }),
    spec: { a: null },
    want: { a: null },
  },
  {
    name: "defaults map values",
    schema: { type: "object", additionalProperties: { ...integer, default: 1 } },
    spec: { a: null },
    want: { a: 1 },
  },
  {
    name: "keeps 64-bit integers",
    schema: { ...integer, ...rules("self == 9007199254740993") },
    spec: 9007199254740993n,
    want: 9007199254740993n,
  },
  {
    name: "takes any key as data",
    schema: object({ constructor: { ...text, default: "c" }, ["__proto__"]: { ...text, default: "p" } }),
    spec: {},
    want: { constructor: "c", ["__proto__"]: "p" },
  },
])("a schema $name", async ({ schema, spec, want }) => {
  const created = await c.cluster.create(await install(schema), { metadata, spec });
  expect(created.spec).toEqual(want);
});

test.each(
  [
    [integer, "1", 'spec in body must be of type integer: "string"'],
    [object({ a: text }, { required: ["a"] }), {}, "spec.a: Required value"],
    [list({ ...text, pattern: "^(a+)+$" }), [`${"a".repeat(5000)}b`], "spec[0] in body should match"],
    [{ ...text, format: "date" }, "2023-02-29", "must be of type date"],
    [
      list(object({ a: text }, { required: ["a"] }), keyedBy("a")),
      [{ a: "a" }, { a: "a" }],
      'spec[1]: Duplicate value: {"a":"a"}',
    ],
    [{ ...integer, oneOf: [{ minimum: 0 }, { maximum: 5 }] }, 1, "Found 2 valid alternatives"],
    [{ ...open, "x-kubernetes-embedded-resource": true }, { kind: "Pod" }, "spec.apiVersion: Required value"],
    [
      object(
        { "a-b": short },
        rules({
          rule: "self.a__dash__b == ''",
          messageExpression: "'got ' + self.a__dash__b",
          reason: "FieldValueForbidden",
          fieldPath: "['a-b']",
        }),
      ),
      { "a-b": "x" },
      "spec.a-b: Forbidden: got x",
    ],
    [
      { ...short, ...rules({ rule: "oldSelf.hasValue()", optionalOldSelf: true }) },
      "a",
      "failed rule: oldSelf.hasValue()",
    ],
    [{ ...short, ...rules("false") }, "much too long", "some validation rules were not checked"],
    [
      list(integer, { maxItems: 1000, ...rules("self.all(a, self.all(b, a == b))") }),
      Array(1000).fill(0),
      "actual cost limit exceeded",
    ],
  ].map(([schema, spec, message]) => ({ schema, spec, message })),
)("an object is refused with $message", async ({ schema, spec, message }) => {
  await expect(c.cluster.create(await install(schema), { metadata, spec })).rejects.toThrow(message);
});

test.each(
  [
    [object({ a: {} }), "properties[a].type: Required value"],
    [{ ...text, pattern: "(?=a)" }, "must be a valid regular expression"],
    [{ ...text, default: 1 }, "default: Invalid value"],
    [list(open, keyedBy("a")), "entries must all be names of item properties"],
    [object({ a: text }, rules("self.b")), "<input>:1:5: undefined field 'b'"],
    [list(text, rules("self.all(a, a.contains('b'))")), "estimated rule cost exceeds budget"],
    [list({ ...short, ...rules("self == oldSelf") }), "oldSelf cannot be used on the uncorrelatable portion"],
  ].map(([schema, message]) => ({ schema, message })),
)("a definition is refused with $message", async ({ schema, message }) => {
  await expect(install(schema)).rejects.toThrow(message);
});

test("an update answers only for what it changes, and transition rules see each item's former self", async () => {
  const sized = (more) =>
    list(object({ name: short, size: { ...integer, ...more } }, { required: ["name"] }), {
      maxItems: 4,
      ...keyedBy("name"),
    });
  const resource = await install(sized({}));
  await c.cluster.create(resource, {
    metadata,
    spec: [
      { name: "a", size: 9 },
      { name: "b", size: 2 },
    ],
  });
  const versions = [version("v1", sized({ maximum: 5, ...rules("self != 9", "self >= oldSelf") }))];
  await c.cluster.patch(crds, { name: `widgets.${resource.group}` }, { type: "merge", body: { spec: { versions } } });
  const change = (a: number, b: number) =>
    c.cluster.patch(resource, metadata, {
      type: "merge",
      body: {
        spec: [
          { name: "b", size: b },
          { name: "a", size: a },
        ],
      },
    });
  await expect(change(10, 2)).rejects.toThrow("spec[1].size in body should be less than or equal to 5");
  await expect(change(9, 1)).rejects.toThrow('spec[0].size: Invalid value: "integer": failed rule: self >= oldSelf');
  expect((await change(9, 3)).metadata.generation).toBe(2);
});

test("status and scale write only their own fields, and declared fields select", async () => {
  const resource = await install(object({ replicas: integer }), {
    subresources: { status: {}, scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" } },
    selectableFields: [{ jsonPath: ".spec.replicas" }],
  });
  expect(
    await c.cluster.create(resource, { metadata, spec: { replicas: 1 }, status: { replicas: 1 } }),
  ).not.toHaveProperty("status");
  const body = { metadata: { labels: { a: "b" } }, spec: { replicas: 2 }, status: { replicas: 3 } };
  const written = await c.cluster.patch(resource, metadata, { type: "merge", body }, { subresource: "status" });
  expect([written.metadata.labels, written.metadata.generation, written.spec]).toEqual([undefined, 1, { replicas: 1 }]);
  const scale = await c.cluster.call(resource, metadata, {
    method: "PUT",
    subresource: "scale",
    body: { metadata, spec: { replicas: 4 } },
  });
  expect(scale).toMatchObject({ spec: { replicas: 4 }, status: { replicas: 3 } });
  const count = async (fieldSelector: string) => (await c.cluster.list(resource, { fieldSelector })).items.length;
  expect([await count("spec.replicas=4"), await count("spec.replicas=1")]).toEqual([1, 0]);
});

test("a new object gets the schema's status, not its creator's", async () => {
  const schema = { openAPIV3Schema: object({ status: { ...open, default: { phase: "New" } } }) };
  const resource = await install(open, { schema, subresources: { status: {} } });
  expect((await c.cluster.create(resource, { metadata, status: { phase: "Done" } })).status).toEqual({ phase: "New" });
});

test("defaults that multiply are refused before they fill memory", async () => {
  const thousand = Array.from({ length: 1000 }, () => ({}));
  const nest = (inner) => list(object({ a: inner }), { default: thousand });
  await expect(c.cluster.create(await install(nest(nest(nest(nest(text))))), { metadata })).rejects.toMatchObject({
    code: 413,
  });
});

describe("JSONPath", () => {
  const value = {
    items: [
      { type: "A", n: 1 },
      { type: "B)]", n: 2, ok: true },
    ],
    "a.b": 3,
  };
  test.each([
    [".items[*].n", [1, 2]],
    [".items[-1].n", [2]],
    [".items[1,0]['n']", [2, 1]],
    ["..n", [1, 2]],
    [".a\\.b", [3]],
    ['.items[?(@.type=="B)]")].n', [2]],
    [".items[?(@.n < 2)].type", ["A"]],
    [".items[?(@.ok)].n", [2]],
    [".constructor", []],
    [".items[", undefined],
  ])("%s finds %j", (path, want) => expect(compileJsonPath(path)?.(value)).toEqual(want));
});

test("any schema is refused as invalid, or judges any object without a fault of its own", async () => {
  const name = fc.constantFrom("a", "b", "metadata", "__proto__");
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 1.5, "", "a", true),
      fc.array(tie("json"), { maxLength: 2 }),
      fc.dictionary(name, tie("json"), { maxKeys: 2 }),
    ),
  }));
  const extras = fc.oneof(
    fc.constantFrom(
      {},
      {},
      { nullable: true },
      { required: ["a"] },
      { format: "date" },
      { "x-kubernetes-list-type": "set" },
      keyedBy("a"),
      { "x-kubernetes-embedded-resource": true },
      { not: { minimum: 1 } },
      rules("self == self"),
      rules("self == oldSelf"),
      { multipleOf: 0 },
    ),
    json.map((value) => ({ default: value })),
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc
      .tuple(
        fc.oneof(
          { maxDepth: 3 },
          fc.constantFrom(text, integer, open, { "x-kubernetes-int-or-string": true }),
          tie("schema").map((items) => list(items)),
          fc.dictionary(name, tie("schema"), { maxKeys: 2 }).map((members) => object(members)),
          tie("schema").map((values) => ({ type: "object", additionalProperties: values })),
        ),
        extras,
      )
      .map(([shape, more]) => ({ ...shape, ...more })),
  }));
  const refusal = (error) => {
    if (!(error instanceof ApiError) || error.code >= 500) throw error;
  };
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(schema, fc.array(json, { minLength: 8 }), async (spec, values) => {
      const resource = await install(spec).catch(refusal);
      for (const value of resource ? values : []) {
        const created = await c.cluster
          .create(resource, { metadata: { namespace: "default", generateName: "a" }, spec: value })
          .catch(refusal);
        if (!created) continue;
        accepted++;
        await c.cluster.update(resource, { ...created, spec: values[0] }).catch(refusal);
      }
    }),
    { seed, numRuns: 120 },
  );
  expect(accepted).toBeGreaterThan(20);
});
