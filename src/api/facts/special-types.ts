import type { AnySchema, ScalarSchema } from "../schema.ts";

export const META = "io.k8s.apimachinery.pkg.apis.meta.v1";
export const API_EXTENSIONS = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1";
export const EXTENSIONS = "io.k8s.api.extensions.v1beta1";
export const RAW_EXTENSION = "io.k8s.apimachinery.pkg.runtime.RawExtension";

/** Text such as `1m30s` in JSON, and a count of nanoseconds in protobuf. */
export const DURATION = `${META}.Duration`;

export interface SpecialType {
  readonly type: ScalarSchema["type"] | AnySchema["type"];
  readonly atomic?: boolean;
  /** The types of a union, as the table writes them, in the order of their protobuf numbers. */
  readonly oneOf?: readonly string[];
}

const PROPS = `${API_EXTENSIONS}.JSONSchemaProps`;

/** Go structs that write their own JSON, so their fields say nothing about it. */
export const SPECIAL_TYPES: ReadonlyMap<string, SpecialType> = new Map<string, SpecialType>([
  [`${META}.Time`, { type: "time" }],
  [`${META}.MicroTime`, { type: "microTime" }],
  [DURATION, { type: "string" }],
  [`${META}.FieldsV1`, { type: "any" }],
  ["io.k8s.apimachinery.pkg.api.resource.Quantity", { type: "quantity" }],
  ["io.k8s.apimachinery.pkg.util.intstr.IntOrString", { type: "intOrString" }],
  [RAW_EXTENSION, { type: "any", atomic: true }],
  [`${API_EXTENSIONS}.JSON`, { type: "any", atomic: true }],
  [`${PROPS}OrArray`, { type: "any", atomic: true, oneOf: [PROPS, `[]${PROPS}`] }],
  [`${PROPS}OrBool`, { type: "any", atomic: true, oneOf: ["boolean", PROPS] }],
  [`${PROPS}OrStringArray`, { type: "any", atomic: true, oneOf: [PROPS, "[]string"] }],
]);

/** `io.k8s.api.core.v1.Pod` gives `io.k8s.api.core.v1` and `Pod`. */
export function splitTypeName(name: string): { packageName: string; shortName: string } {
  const dot = name.lastIndexOf(".");
  return { packageName: name.slice(0, Math.max(dot, 0)), shortName: name.slice(dot + 1) };
}

export const capitalize = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** `CSIDriver` gives `csiDriver`. */
export const camelCase = (goName: string): string =>
  goName.replace(/^[A-Z]+(?=[A-Z][a-z])|^[A-Z]+$|^[A-Z]/, (initials) => initials.toLowerCase());

/** What the library calls a package: `io.k8s.api.core.v1` is `coreV1`. */
export function libraryNameOf(packageName: string): string {
  const [group = "", version = ""] = packageName.split(".").slice(-2);
  return group + capitalize(version);
}
