/** Shorthand for the schemas of Berth's own definitions. None that `berth up` serves has CEL rules, which would slow every start. */
import { qualifiedName, type Resource } from "../resource.ts";
import type {
  CustomResourceColumnDefinition,
  CustomResourceDefinition,
  JSONSchemaProps,
} from "../types/apiextensions-v1.ts";

export type Schema = JSONSchemaProps;

const scalar =
  (type: string, format?: string) =>
  (description: string): Schema => ({ description, type, ...(format && { format }) });
export const text = scalar("string");
export const time = scalar("string", "date-time");
export const flag = scalar("boolean");
export const int32 = scalar("integer", "int32");
export const int64 = scalar("integer", "int64");
export const float = scalar("number");
export const count = (description: string): Schema => ({ ...int32(description), minimum: 0 });
export const list = (description: string, items: Schema): Schema => ({ description, type: "array", items });
export const map = (description: string, values: Schema): Schema => ({
  description,
  type: "object",
  additionalProperties: values,
});
export const object = (description: string, properties: Record<string, Schema>, required?: string[]): Schema => ({
  description,
  type: "object",
  properties,
  ...(required && { required }),
});
export const anyObject = (description: string): Schema => ({
  description,
  type: "object",
  "x-kubernetes-preserve-unknown-fields": true,
});

export const QUANTITY_PATTERN = String.raw`^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`;

const quantity: Schema = {
  anyOf: [{ type: "integer" }, { type: "string" }],
  pattern: QUANTITY_PATTERN,
  "x-kubernetes-int-or-string": true,
};

export const quantities = (description: string): Schema => map(description, quantity);

export const UNUSED = "Stored for compatibility with MCAD; it has no effect.";

export const condition = (times: Record<string, Schema>): Schema =>
  object(
    "Something that has been observed.",
    {
      type: text("What was observed."),
      status: text("True, False or Unknown."),
      reason: text("The cause, for programs."),
      message: text("The cause, for people."),
      ...times,
    },
    ["type", "status"],
  );

export const AGE_COLUMN = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

/** A definition of one version, with a status subresource. `root` lists the fields beside the standard three. */
export function definitionOf(
  resource: Resource,
  columns: readonly CustomResourceColumnDefinition[],
  root: Schema,
): CustomResourceDefinition {
  const { group, version, kind, plural, namespaced } = resource;
  const standard = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: { type: "object" } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: qualifiedName(resource) },
    spec: {
      group,
      scope: namespaced ? "Namespaced" : "Cluster",
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase() },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema: { ...root, properties: { ...standard, ...root.properties } } },
        },
      ],
    },
  };
}
