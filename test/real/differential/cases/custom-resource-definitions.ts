/** Which definitions are accepted, and what becomes of them. */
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

const short = { type: "string", maxLength: 10 };
const intOrString = { "x-kubernetes-int-or-string": true };
const embedded = { "x-kubernetes-embedded-resource": true };
const set = { "x-kubernetes-list-type": "set" };

const SPECS = [
  {},
  { type: "null" },
  { type: "date" },
  { type: "array" },
  list([text]),
  list({}),
  { ...text, $ref: "a" },
  { ...text, id: "a" },
  { ...open, patternProperties: { a: text } },
  { ...open, definitions: { a: text } },
  { ...open, dependencies: { a: ["b"] } },
  list(text, { additionalItems: true }),
  list(text, { uniqueItems: true }),
  list({ ...text, stray: 1 }),
  { ...text, stray: 1 },
  { ...text, $schema: "a" },
  { ...text, pattern: "(" },
  { ...text, pattern: "(?=a)" },
  { ...text, format: "unheard-of" },
  { ...text, format: "int32" },
  { ...integer, format: "int32" },
  { ...integer, format: "uint8" },
  { ...integer, format: "date" },
  { type: "number", format: "double" },
  { ...intOrString, format: "int-or-string" },
  { type: "object", "x-kubernetes-preserve-unknown-fields": false },
  ...[true, false, text].flatMap((additionalProperties) => [
    object({ a: text }, { additionalProperties }),
    { type: "object", additionalProperties },
  ]),
  intOrString,
  { ...intOrString, ...open },
  { ...intOrString, ...text },
  { ...intOrString, allOf: [{ anyOf: [integer, text] }, { pattern: "a" }] },
  { ...intOrString, anyOf: [text, integer] },
  { ...text, anyOf: [integer, text] },
  { type: "object", ...embedded },
  { ...text, ...embedded },
  { ...open, ...embedded, additionalProperties: text },
  object({ kind: integer, metadata: text }, embedded),
  object({ metadata: object({ labels: { ...open, default: {} } }) }, embedded),
  object({ a: text }, { oneOf: [{ required: ["a"] }, { properties: { b: { minLength: 1 } } }] }),
  object({ a: text }, { not: { description: "d", nullable: true, default: 1, properties: { a: text } } }),
  { ...text, allOf: [rules("true")] },
  { ...text, "x-kubernetes-map-type": "atomic" },
  { ...open, "x-kubernetes-map-type": "whole" },
  { ...text, ...set },
  list(text, { "x-kubernetes-list-type": "bag" }),
  list(open, set),
  list(list(text, set), set),
  list({ ...text, nullable: true }, set),
  list(text, keyedBy("a")),
  list(open, keyedBy()),
  list(object({ a: text }), keyedBy("a")),
  list(object({ a: open }, { required: ["a"] }), keyedBy("a", "a", "b")),
  list(object({ a: { ...text, default: "", nullable: true } }), keyedBy("a")),
  list(open, { "x-kubernetes-list-map-keys": ["a"] }),
  { ...text, default: 1 },
  { ...short, default: "much too long" },
  object({ a: text }, { default: { b: 1 } }),
  object({ a: text }, { default: {}, required: ["a"] }),
  object({ a: { ...text, default: "a" } }, { default: {}, required: ["a"] }),
  list(integer, { default: ["a"] }),
  list(integer, { ...set, default: [1, 1] }),
  { ...integer, default: 1, ...rules("self > 1") },
  { ...integer, default: 1, ...rules("self > oldSelf") },
  { ...open, ...embedded, default: { kind: "A" } },
  { type: "object", additionalProperties: { ...text, default: 1 } },
  ...[
    "",
    "self",
    "self +",
    "self.a",
    "self == 1",
    "dyn(true)",
    "self == oldSelf",
    "[1, 'a'].size() > 0",
    "[self].sort() == []",
    "cel.bind(a, 1, true)",
    "self.matches('(')",
    "duration('x') > duration('1s')",
    "int('x') > 0",
    "{'a': true}.`a`",
    "'%d'.format([self]) == ''",
    "true &&\ntrue",
    { rule: "true &&\ntrue", messageExpression: "self" },
    { rule: "true", message: " " },
    { rule: "true", message: "a\nb" },
    { rule: "true", messageExpression: " " },
    { rule: "true", messageExpression: "1" },
    { rule: "true", messageExpression: "self.a" },
    { rule: "true", messageExpression: "'a' + string(size(self))" },
    { rule: "true", reason: "Bad" },
    { rule: "true", fieldPath: ".a" },
    { rule: "true", optionalOldSelf: true },
    { rule: "true", optionalOldSelf: false },
    { rule: "oldSelf.hasValue()", optionalOldSelf: true },
  ].map((rule) => ({ ...short, ...rules(rule) })),
  ...[".a", "['a']", ".m.any", ".m['a.b']", "a", ".l[0]", ".a.b"].map((fieldPath) =>
    object(
      { a: text, l: list(text), m: { type: "object", additionalProperties: text } },
      rules({ rule: "true", fieldPath }),
    ),
  ),
  { "x-kubernetes-preserve-unknown-fields": true, ...rules("true") },
  { ...open, ...rules("self.a == 1") },
  list({ ...short, ...rules("self == oldSelf") }),
  list(object({ a: { ...short, ...rules("self == oldSelf") } }, { required: ["a"] }), keyedBy("a")),
  list(text, rules("self.all(a, a.contains('b'))")),
  list(short, rules("self.all(a, a.contains('b'))")),
  list(integer, rules("self.all(a, a > 0)")),
  list({ ...intOrString, ...rules("type(self) == string") }),
  list(list(integer, { maxItems: 100, ...rules("self.all(a, a > 0)") })),
  list(integer, rules(...Array.from({ length: 13 }, () => "self.all(a, a > 0)"))),
];

const ROOTS = [
  {},
  text,
  { ...open, nullable: true },
  { type: "object", additionalProperties: text },
  { "x-kubernetes-preserve-unknown-fields": true },
  object({ metadata: object({ name: short }) }),
  object({ metadata: object({ labels: open }) }),
  object({ metadata: { type: "object", description: "d" } }),
  object({ metadata: { type: "object", default: {} } }),
  object({ kind: integer }),
  object({ a: text }, { anyOf: [{ properties: { b: {} } }] }),
  object({ a: text }, { anyOf: [{ properties: { metadata: {} } }] }),
  { ...open, default: {} },
  { ...open, ...embedded },
  { ...open, minProperties: 1 },
  { ...open, ...rules("self.metadata.name == self.kind") },
  { ...open, ...rules("has(self.metadata.namespace)") },
];

const fields = object({ a: text, b: integer, c: open, d: list(text) });
const VERSIONS = [
  [],
  [version("v2", open)],
  [version("v1", open), version("v1", open, { storage: false })],
  [version("V1", open, { storage: true })],
  [version("v1", open, { schema: undefined })],
  [version("v1", open), version("v2", {})],
  [version("v1", {}), version("v2", {})],
  ...[
    { deprecationWarning: "a" },
    { deprecated: true, deprecationWarning: "a\n" },
    { deprecated: true, deprecationWarning: "a".repeat(257) },
    { subresources: { scale: {} } },
    { subresources: { scale: { specReplicasPath: ".status.a", statusReplicasPath: "a", labelSelectorPath: ".a" } } },
    { additionalPrinterColumns: [{}] },
    { additionalPrinterColumns: [{ name: "a", type: "list", format: "a", jsonPath: "a" }] },
    { additionalPrinterColumns: [{ name: "a", type: "string", jsonPath: ".a[" }] },
    ...[
      [".spec.a", ".spec.b"],
      [".spec.a", ".spec.a"],
      [".spec.c"],
      [".spec.d[0]"],
      [".spec.e"],
      [".metadata.name"],
      [""],
    ].map((paths) => ({
      selectableFields: paths.map((jsonPath) => ({ jsonPath })),
    })),
  ].map((more) => [version("v1", fields, more)]),
];

const hook = (webhook) => ({ conversion: { strategy: "Webhook", webhook } });
const clientConfig = { service: { namespace: "a", name: "b" } };
const OPTIONS = [
  { group: "nodot" },
  { group: "Bad.example.com" },
  { scope: "Global" },
  { scope: "" },
  { kind: "Bad_Kind" },
  { names: { plural: "others" } },
  { names: { listKind: "Widget" } },
  { names: { singular: "A", shortNames: ["_"], categories: ["_"] } },
  { preserveUnknownFields: true },
  { conversion: {} },
  { conversion: { strategy: "Guess" } },
  hook(undefined),
  hook({ clientConfig }),
  ...[["v1"], ["v2"], ["v1", "v1", "_"]].map((conversionReviewVersions) =>
    hook({ clientConfig, conversionReviewVersions }),
  ),
  hook({ clientConfig: { url: "http://localhost" }, conversionReviewVersions: ["v1"] }),
  hook({ clientConfig: { ...clientConfig, caBundle: "Cg==" }, conversionReviewVersions: ["v1"] }),
  { conversion: { strategy: "None", webhook: { clientConfig, conversionReviewVersions: ["v1"] } } },
];

async function acceptance(api: Api) {
  const offer = (body, label) =>
    api.post(`${api.path(customResourceDefinitions)}?dryRun=All`, body, {
      label: JSON.stringify(label).slice(0, 300),
      pick: ({ spec, status }) => ({ spec, status }),
    });
  for (const spec of SPECS) await offer(definition([version("v1", spec)]), spec);
  for (const openAPIV3Schema of ROOTS)
    for (const subresources of [undefined, { status: {} }])
      await offer(definition([version("v1", open, { schema: { openAPIV3Schema }, subresources })]), [
        openAPIV3Schema,
        subresources,
      ]);
  for (const versions of VERSIONS)
    await offer(
      definition(versions),
      versions.map((entry) => ({ ...entry, schema: undefined })),
    );
  for (const options of OPTIONS) await offer(definition([version("v1", open)], options), options);
  for (const approval of [undefined, "yes", "unapproved, a trial", "https://example.com/1"]) {
    const body = definition([version("v1", open)], { group: "trial.k8s.io" });
    await offer(
      { ...body, metadata: { ...body.metadata, annotations: { "api-approved.kubernetes.io": approval } } },
      { approval },
    );
  }
}

const has =
  (type: string, status: string, reason?: string) =>
  ({ body }) =>
    body.status?.conditions?.some(
      (found) => found.type === type && found.status === status && (reason ?? found.reason) === found.reason,
    );

async function lifecycle(api: Api) {
  const group = `${api.namespace}.example.com`;
  const first = definition([version("v1", open)], { group, names: { shortNames: ["w"] } });
  const second = definition([version("v1", open)], { group, kind: "Gadget", names: { shortNames: ["w", "g"] } });
  const [firstPath, secondPath] = [first, second].map(({ metadata }) =>
    api.path(customResourceDefinitions, metadata.name),
  );
  const [widgets, gadgets] = [api.path(resourceOf(first)), api.path(resourceOf(second))];
  const status = { pick: (body) => body.status };
  const widget = (name: string, finalizers?: string[]) => ({
    apiVersion: `${group}/v1`,
    kind: "Widget",
    metadata: { name, finalizers },
  });

  await api.post(api.path(customResourceDefinitions), first);
  await api.until(firstPath, has("Established", "True"));
  await api.get(firstPath);
  await api.post(api.path(customResourceDefinitions), second, status);
  await api.until(secondPath, has("NamesAccepted", "False"));
  await api.get(secondPath, status);
  await api.until(gadgets, ({ code }) => code === 404);

  for (const spec of [
    { scope: "Cluster" },
    { names: { kind: "Other" } },
    { group: "other.example.com" },
    { versions: [version("v2", open, { storage: true })] },
  ])
    await api.patch("merge", `${firstPath}?dryRun=All`, { spec });
  await api.patch("merge", `${firstPath}/status?dryRun=All`, { status: { storedVersions: ["v0"] } }, status);

  await api.until(widgets);
  await api.post(widgets, widget("plain"));
  await api.post(widgets, widget("held", ["example.com/hold"]));
  await api.delete(firstPath);
  await api.until(`${widgets}/plain`, ({ code }) => code === 404);
  await api.until(`${widgets}/held`, ({ body }) => body.metadata.deletionTimestamp);
  await api.get(firstPath, status);
  await api.post(widgets, widget("late"), { message: true });
  await api.patch("merge", `${widgets}/held`, { metadata: { finalizers: null } }, { unchecked: true });
  await api.until(firstPath, ({ code }) => code === 404);
  await api.until(secondPath, has("Established", "True"));
  await api.get(secondPath, status);
  await api.delete(secondPath, undefined, { unchecked: true });
}

export const scenarios: Scenario[] = [
  { name: "definitions: acceptance", run: acceptance },
  { name: "definitions: names and deletion", run: lifecycle },
];
