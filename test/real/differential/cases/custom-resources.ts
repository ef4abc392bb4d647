/** Objects of custom kinds: pruning, defaults, validation, rules, subresources, columns and versions. */
import { customResourceDefinitions } from "../../../../src/api/resources.ts";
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
} from "../../../support/custom-resources.ts";
import type { Api, Scenario } from "../scenario.ts";

const DRY = "?dryRun=All";
const TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io";
const short = { type: "string", maxLength: 10 };
const map = (additionalProperties, more = {}) => ({ type: "object", additionalProperties, ...more });

async function install(api: Api, versions) {
  const body = definition(versions, { group: `${api.namespace}.example.com` });
  const created = await api.post(api.path(customResourceDefinitions), body, { unchecked: true });
  if (created.code !== 201) throw new Error(created.body.message);
  const pathIn = (name: string) => api.path(resourceOf(body, name));
  await api.until(pathIn("v1"));
  return {
    widgets: pathIn("v1"),
    pathIn,
    widget: (name: string, rest, inVersion = "v1") => ({
      apiVersion: `${body.spec.group}/${inVersion}`,
      kind: "Widget",
      metadata: { name },
      ...rest,
    }),
    /** A version that only the new definition serves shows when it has taken effect. */
    redefine: async (next) => {
      const path = api.path(customResourceDefinitions, body.metadata.name);
      await api.patch(
        "merge",
        path,
        { spec: { versions: [...next, version("v0", open)] } },
        { pick: ({ status }) => status.storedVersions },
      );
      await api.until(pathIn("v0"));
    },
  };
}

/** A schema, then values to offer under it. */
const VALUES: [object, ...unknown[]][] = [
  [text, "a", 1, null, [], { a: 1 }],
  [{ ...text, nullable: true, default: "d" }, null, undefined],
  [{ ...text, default: "d" }, null, ""],
  [{ type: "boolean" }, false, "true"],
  [integer, 1.5, "1", 1e15, 1e19],
  [{ ...integer, format: "int32" }, 2 ** 31 - 1, 2 ** 31, 1.5, "1"],
  [{ type: "number", format: "float" }, 1, 1.5, 1e39, true],
  [{ ...integer, minimum: 1, maximum: 9, exclusiveMaximum: true, multipleOf: 3 }, 0, 3, 4, 9],
  [{ type: "number", minimum: 0.1, exclusiveMinimum: true, multipleOf: 0.1 }, 0.1, 0.3, 0.35],
  [{ ...text, minLength: 2, maxLength: 3, pattern: "^\\p{So}+$" }, "😀", "😀😀😀", "😀😀😀😀", "ab"],
  [{ ...text, enum: ["a", "b"], nullable: true }, "a", "c", null],
  [{ ...integer, enum: [1] }, 1, 2],
  [{ "x-kubernetes-int-or-string": true, pattern: "%$" }, 1, "1%", "1", 1.5, true],
  [list(integer, { minItems: 1, maxItems: 2 }), [], [1, 2, 3], [null], ["a"], {}, "a"],
  [list({ ...integer, default: 7 }), [null, 1]],
  [list(object({ a: text })), [{ a: "a", b: 1 }]],
  [list(object({ a: text }), { "x-kubernetes-preserve-unknown-fields": true }), [{ a: "a", b: 1 }]],
  [list(text, { "x-kubernetes-list-type": "set" }), ["a", "b"], ["a", "a", "a"]],
  [
    list(object({ a: text, b: { ...integer, default: 1 } }, { required: ["a"] }), keyedBy("a", "b")),
    [{ a: "a" }, { a: "a", b: 2 }],
    [{ a: "a" }, { a: "a", b: 1 }],
    [{}],
    [1],
  ],
  [
    map(integer, { minProperties: 1, maxProperties: 2 }),
    {},
    { a: 1, b: 2, c: 3 },
    { "a.b": "c" },
    { a: null, b: 1 },
    JSON.parse('{"__proto__":1,"constructor":2}'),
  ],
  [map({ ...integer, default: 7 }), { a: null }],
  [map(true), { a: 1, b: { c: 1 }, d: null }],
  [map(false), {}, { a: 1 }],
  [{ ...open, properties: { a: object({ b: text }) } }, { a: { b: "b", c: 1 }, d: { e: null } }, 1],
  [{ "x-kubernetes-preserve-unknown-fields": true }, 1, [{ a: 1 }], null],
  [object({ a: object({ b: { ...text, default: "b" } }, { default: {} }) }), {}],
  [
    object({ a: text, b: text }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    {},
    { a: "" },
    { a: "", b: "" },
  ],
  [
    {
      ...integer,
      anyOf: [{ minimum: 5 }, { maximum: 1 }],
      allOf: [{ maximum: 8 }, { minimum: 0 }],
      not: { enum: [6] },
    },
    3,
    5,
    6,
    9,
  ],
  [
    { ...open, "x-kubernetes-embedded-resource": true },
    {},
    { apiVersion: "a/b/c", kind: "_" },
    { apiVersion: "v1", kind: "Pod", metadata: { name: "A_b", other: 1 }, spec: { a: 1 } },
    { apiVersion: "v1", kind: "Pod", metadata: { name: "a/b", labels: { "": "" } } },
    { apiVersion: "v1", kind: "Pod", metadata: { labels: 1 } },
  ],
  ...Object.entries({
    bsonobjectid: ["507f1f77bcf86cd799439011", "507f"],
    uri: ["https://a/b", "/a", "a"],
    email: ["a@b", "A <a@b.c>", "a", "a@", "a b@c"],
    hostname: ["a", "a.example.com", "a-b", "my-host", "a.b", "-a", "a_b.com", "1.2.3.4"],
    ipv4: ["1.2.3.4", "01.2.3.4", "::1", "1.2.3"],
    ipv6: ["::1", "1.2.3.4"],
    cidr: ["1.2.3.4/8", "::/129"],
    mac: ["00:00:5e:00:53:01", "0000.5e00.5301", "00:00:5e"],
    uuid: ["123e4567e89b12d3a456426614174000", "123"],
    uuid4: ["123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"],
    isbn: ["0321751043", "978-0321751041", "0321751044"],
    creditcard: ["4111 1111 1111 1111", "4111 1111 1111 1112"],
    ssn: ["123-45-6789", "123456789"],
    hexcolor: ["#fff", "#ffff"],
    rgbcolor: ["rgb(0, 109,255)", "rgb(0,0,256)"],
    byte: ["YQ==", "YQ", ""],
    date: ["2024-02-29", "2023-02-29"],
    "date-time": [
      "2020-01-01T00:00:00.5+01:00",
      "2020-01-01t00:00:00z",
      "2020-01-01T24:00:00Z",
      "2020-01-01T00:00:00",
      "2020-01-01",
      "",
    ],
    duration: ["1h30m", "3 days", "1", "soon"],
    "k8s-short-name": ["a-b", "a.b"],
    "k8s-long-name": ["a.b", "A"],
    "unheard-of": ["a"],
  }).map(([format, values]): [object, ...unknown[]] => [{ ...text, format }, ...values]),
];

const RULES: [object, ...unknown[]][] = [
  [{ ...integer, ...rules("self > 1", { rule: "self > 2", message: " too small " }) }, 1, 3],
  [{ type: "number", ...rules("self / 2.0 == 0.5") }, 1, 1.5],
  [
    {
      ...short,
      ...rules(
        ...["FieldValueRequired", "FieldValueForbidden", "FieldValueDuplicate"].map((reason) => ({
          rule: "false",
          reason,
        })),
      ),
    },
    "a",
    "much too long",
  ],
  [
    { ...short, ...rules({ rule: "false", message: "fallback", messageExpression: "self == 'e' ? [''][1] : self" }) },
    "a",
    "",
    "a\nb",
    "e",
  ],
  [
    object(
      { a: text, m: map(text) },
      rules(
        { rule: "false", fieldPath: ".a" },
        { rule: "false", fieldPath: ".m['a.b']", reason: "FieldValueDuplicate" },
      ),
    ),
    {},
  ],
  [object({ a: { ...text, nullable: true } }, rules("self.a == 'a'")), {}, { a: null }],
  [
    object(
      { "a-b.c/d__e": integer, namespace: integer, if: integer },
      rules("self.a__dash__b__dot__c__slash__d__underscores__e + self.__namespace__ == self.if"),
    ),
    { "a-b.c/d__e": 1, namespace: 1, if: 2 },
  ],
  [{ "x-kubernetes-int-or-string": true, ...rules("self > 1") }, 2, "a"],
  [map({ ...integer, ...rules("self > 1") }), { "a.b": 1 }],
  [list({ ...integer, nullable: true, ...rules("self > 1") }), [2, 1, null]],
  [
    list(integer, {
      maxItems: 4,
      "x-kubernetes-list-type": "set",
      ...rules("self == [1, 2]", "size(self + [2, 3]) == 3"),
    }),
    [2, 1],
    [1],
  ],
  [
    object(
      { t: { ...text, format: "date-time" }, d: { ...text, format: "duration" }, b: { ...text, format: "byte" } },
      rules("self.t + self.d == timestamp('2020-01-02T00:00:00Z') && self.b == b'a'"),
    ),
    { t: "2020-01-01T01:00:00+01:00", d: "1d", b: "YQ==" },
  ],
  [
    { ...open, "x-kubernetes-embedded-resource": true, ...rules("self.metadata.name == self.kind") },
    { apiVersion: "v1", kind: "a", metadata: { name: "a" } },
  ],
  [{ ...short, ...rules("self == oldSelf", { rule: "oldSelf.hasValue()", optionalOldSelf: true }) }, "a"],
  [
    list(integer, { maxItems: 1000, ...rules("self.all(a, self.all(b, a == b))", "false") }),
    Array(300).fill(0),
    Array(600).fill(0),
  ],
];

function offering(rows: [object, ...unknown[]][], message: boolean) {
  return async (api: Api) => {
    // Each row has a holder of its own, so that its defaults and rules touch no other.
    const { widgets, widget } = await install(api, [
      version("v1", object(Object.fromEntries(rows.map(([v], i) => [`row${i}`, object({ v })])))),
    ]);
    for (const [i, [schema, ...values]] of rows.entries())
      for (const v of values) {
        const label = `${JSON.stringify(v)?.slice(0, 100)} under ${JSON.stringify(schema)}`;
        await api.post(widgets + DRY, widget("a", { spec: { [`row${i}`]: { v } } }), { label, message });
      }
  };
}

async function updates(api: Api) {
  const item = (more) => object({ name: short, size: { ...integer, ...more } }, { required: ["name"] });
  const spec = (tight: boolean) =>
    object({
      name: { ...text, ...(tight && { maxLength: 2 }) },
      count: { ...integer, ...(tight && rules("self < 5")) },
      fixed: { ...short, ...rules("self == oldSelf") },
      keyed: list(item({ ...rules("self >= oldSelf"), ...(tight && { maximum: 5 }) }), {
        maxItems: 9,
        ...keyedBy("name"),
      }),
      plain: list(item(tight && { maximum: 5 })),
      tags: list(text, tight ? { "x-kubernetes-list-type": "set" } : {}),
      ...(tight ? { added: { ...text, default: "new" } } : { dropped: text }),
    });
  const { widgets, widget, redefine } = await install(api, [version("v1", spec(false))]);
  const big = { name: "a", size: 9 };
  const small = { name: "b", size: 1 };
  await api.post(
    widgets,
    widget("a", {
      spec: { name: "long", count: 9, fixed: "a", keyed: [big], plain: [big], tags: ["a", "a"], dropped: "a" },
    }),
  );
  await redefine([version("v1", spec(true))]);
  await api.get(`${widgets}/a`);
  const changes = [
    { added: "other", count: 9 },
    { name: "longer" },
    { count: 8 },
    { fixed: "b" },
    { fixed: null },
    { keyed: [small, big] },
    { keyed: [{ ...big, size: 4 }] },
    { plain: [big, small] },
    { tags: ["a", "a", "b", "b"] },
  ];
  for (const change of changes)
    await api.patch(
      "merge",
      `${widgets}/a${DRY}`,
      { spec: { count: 1, ...change } },
      { pick: (body) => [body.spec, body.metadata.generation] },
    );
  await api.patch("strategic", `${widgets}/a`, {});
  await api.put(`${widgets}/a`, widget("a", {}));
  await api.post(
    `${widgets}?fieldValidation=Strict`,
    widget("b", { spec: { other: 1 }, metadata: { name: "b", other: 1 } }),
  );
  await api.post(widgets, widget("b", { metadata: { name: "b", finalizers: ["bare"] } }));
  await api.delete(`${widgets}/b`);
  await api.apply("one", `${widgets}/c`, widget("c", { spec: { keyed: [small], tags: ["a"] } }));
  await api.apply("two", `${widgets}/c`, widget("c", { spec: { keyed: [{ name: "c" }], tags: ["b"] } }));
  await api.apply("two", `${widgets}/c`, widget("c", { spec: { keyed: [{ name: "b", size: 2 }] } }));
  await api.delete(`${widgets}/c`);
}

async function subresources(api: Api) {
  const column = (type: string, jsonPath: string) => ({ name: jsonPath, type, jsonPath });
  const { widgets, widget } = await install(api, [
    version(
      "v1",
      { ...open, properties: { replicas: integer, colour: text, on: { type: "boolean" } } },
      {
        subresources: {
          status: {},
          scale: {
            specReplicasPath: ".spec.replicas",
            statusReplicasPath: ".status.replicas",
            labelSelectorPath: ".status.selector",
          },
        },
        selectableFields: [".spec.colour", ".spec.replicas", ".spec.on"].map((jsonPath) => ({ jsonPath })),
        additionalPrinterColumns: [
          ...["string", "integer", "number", "boolean", "date"].flatMap((type) =>
            [".spec.ratio", ".spec.colour", ".spec.on"].map((path) => column(type, path)),
          ),
          ...[
            ".spec.items",
            ".spec.items[*].n",
            ".spec.items[-1].n",
            ".spec.items[1:].n",
            ".spec.items[5].n",
            ".spec.items[1,0].n",
            ".spec..n",
            ".spec['colour']",
            '.spec.items[?(@.type=="B")].n',
            ".spec.items[?(@.n > 1)].type",
            ".spec.items[?(@.ok)].type",
            ".spec.items[?(@.type != 'A')]",
            ".spec.none",
            ".metadata.labels.example\\.com/a",
          ].map((path) => column("string", path)),
          column("date", ".metadata.creationTimestamp"),
        ],
      },
    ),
  ]);
  const items = [
    { type: "A", n: 1 },
    { type: "B", n: 2, ok: true },
  ];
  const metadata = { name: "a", labels: { "example.com/a": "b" } };
  await api.post(
    widgets,
    widget("a", {
      metadata,
      spec: { replicas: 1, colour: "red", on: true, ratio: 1.5, items },
      status: { replicas: 5 },
    }),
  );
  await api.post(widgets, widget("b", {}));
  await api.post(widgets, widget("c", { spec: { replicas: -1 } }));
  await api.get(`${widgets}?includeObject=None`, { accept: TABLE });
  for (const selector of [
    "spec.colour=red",
    "spec.colour=",
    "spec.replicas=1,spec.on=true",
    "spec.on!=true",
    "spec.ratio=1",
  ])
    await api.get(`${widgets}?fieldSelector=${selector}`, {
      pick: (body) => body.items.map((found) => found.metadata.name),
    });
  const everything = {
    metadata: { labels: { c: "d" } },
    spec: { replicas: 2 },
    status: { replicas: 3, selector: "a=b" },
  };
  await api.patch("merge", `${widgets}/a/status`, everything);
  await api.patch("merge", `${widgets}/a`, { ...everything, status: { replicas: 4 } });
  await api.patch("merge", `${widgets}/a/status`, { status: { replicas: -1, selector: 1 } });
  await api.get(`${widgets}/a/scale`);
  await api.patch("merge", `${widgets}/a/scale`, { spec: { replicas: 6 } });
  await api.patch("merge", `${widgets}/b/scale`, { spec: { replicas: 6 } });
  await api.patch("merge", `${widgets}/a/status`, { status: null });
}

async function versions(api: Api) {
  const specs = { pick: (body) => body.items.map(({ apiVersion, spec }) => [apiVersion, spec]) };
  const older = version("v1beta1", object({ a: text, old: { ...text, default: "old" } }), { deprecated: true });
  const v1 = version("v1", object({ a: text, b: { ...text, default: "b" } }));
  const { widgets, widget, pathIn, redefine } = await install(api, [older, v1, version("v2", open, { served: false })]);
  await api.get(`/apis/${api.namespace}.example.com`);
  await api.get(`/apis/${api.namespace}.example.com/v1`, {
    pick: (body) =>
      body.resources.map((found) => ({ ...found, verbs: found.verbs.toSorted(), storageVersionHash: undefined })),
  });
  await api.post(pathIn("v1beta1"), widget("a", { spec: { a: "a" } }, "v1beta1"));
  await api.post(widgets, widget("b", { spec: { a: "a" } }, "v1beta1"));
  await api.get(`${widgets}/a`);
  await api.get(pathIn("v1beta1"), specs);
  await api.get(`${pathIn("v1beta1")}?includeObject=None`, { accept: TABLE });
  await api.until(pathIn("v2"), ({ code }) => code === 404);
  await redefine([
    { ...older, storage: true },
    { ...v1, storage: false },
  ]);
  await api.post(widgets, widget("c", { spec: { b: "lost" } }));
  await api.patch("merge", `${widgets}/a`, { spec: { a: "changed" } }, { pick: (body) => body.spec });
  await api.get(pathIn("v1beta1"), specs);
}

export const scenarios: Scenario[] = Object.entries({
  values: offering(VALUES, false),
  rules: offering(RULES, true),
  updates,
  subresources,
  versions,
}).map(([name, run]) => ({ name: `custom resources: ${name}`, run }));
