import { type Kind, statusFacet } from "../../src/api/kind.ts";

const text = { type: "string" };

const openAPIV3Schema = {
  type: "object",
  description: "A gadget.",
  properties: {
    spec: {
      type: "object",
      required: ["size", "mode", "note"],
      properties: {
        size: { type: "number", minimum: 1, maximum: 9, exclusiveMinimum: true, exclusiveMaximum: true, multipleOf: 2 },
        mode: { type: "string", enum: ["on", "off"], default: "on", title: "Mode", example: "off" },
        name: { type: "string", minLength: 1, maxLength: 9, pattern: "^a", not: { enum: ["ab"] } },
        note: { type: "string", nullable: true },
        port: { "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, text] },
        parts: { type: "array", items: text, minItems: 1, maxItems: 3, "x-kubernetes-list-type": "set" },
        maybeParts: { type: "array", items: text, nullable: true },
        tags: { type: "object", additionalProperties: text, minProperties: 1, maxProperties: 3 },
        anything: { type: "object", additionalProperties: true },
        open: { type: "object", properties: { a: text }, "x-kubernetes-preserve-unknown-fields": true },
        inner: { type: "object", properties: { a: text }, "x-kubernetes-embedded-resource": true },
        openInner: {
          type: "object",
          "x-kubernetes-embedded-resource": true,
          "x-kubernetes-preserve-unknown-fields": true,
        },
      },
    },
  },
};

export const gadgetKind: Kind = {
  resource: { group: "example.com", version: "v1", kind: "Gadget", plural: "gadgets", namespaced: true },
  schema: { type: "object" },
  isCustom: true,
  openApiSchema: openAPIV3Schema,
  facets: { status: statusFacet() },
};

export const gadgetDefinition = {
  metadata: { name: "gadgets.example.com" },
  spec: {
    group: "example.com",
    scope: "Namespaced",
    names: { kind: "Gadget", plural: "gadgets" },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema }, subresources: { status: {} } }],
  },
};
