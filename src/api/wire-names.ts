/** `@kubernetes/client-node` renames the fields that are no identifiers to its generator: `_from`, `ref`, `x_kubernetes_list_type`. */
import { unionMemberFor } from "./codec/union.ts";
import { builtInSchemaOf } from "./facts/index.ts";
import { isJsonObject } from "./json.ts";
import type { Schema } from "./schema.ts";

const wireNamesOf = (name: string): string[] => [name.replace(/^_/, ""), name.replaceAll("_", "-"), `$${name}`];

/** Gives them their names back, in place. Where there is no schema, it looks for built-in objects further down. */
export function restoreWireNames(value: unknown, schema?: Schema): void {
  if (schema?.type === "any") return restoreWireNames(value, schema.oneOf && unionMemberFor(schema.oneOf, value));
  if (Array.isArray(value))
    for (const item of value) restoreWireNames(item, schema?.type === "array" ? schema.items : undefined);
  if (!isJsonObject(value)) return;
  const { apiVersion, kind } = value;
  const isOpen = !schema || (schema.type === "object" && schema.preserveUnknown);
  const isTyped = isOpen && typeof apiVersion === "string" && typeof kind === "string";
  const shape = (isTyped ? builtInSchemaOf(apiVersion, kind) : undefined) ?? schema;
  const { fields, values } = shape?.type === "object" ? shape : {};
  for (const [given, member] of Object.entries(value)) {
    const name =
      !fields || fields.has(given)
        ? given
        : (wireNamesOf(given).find((other) => fields.has(other) && !(other in value)) ?? given);
    if (name !== given) {
      value[name] = member;
      delete value[given];
    }
    restoreWireNames(member, fields?.get(name)?.schema ?? values);
  }
}
