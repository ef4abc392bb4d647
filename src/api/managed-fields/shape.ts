/** What a schema says about how a value is owned. */
import { dropsEmpty, ZERO_INPUTS } from "../codec/zero.ts";
import { isJsonObject, type JsonObject } from "../json.ts";
import type { ArraySchema, Field, Schema } from "../schema.ts";

/** Where there is no schema, objects are owned member by member and lists whole. */
const SCHEMALESS: Schema = { type: "any" };

export function ownedByMember(schema: Schema, value: unknown): value is JsonObject {
  return (schema.type === "object" || schema.type === "any") && !schema.atomic && isJsonObject(value);
}

export function ownedByItem(schema: Schema): schema is ArraySchema & { readonly listType: "set" | "map" } {
  return schema.type === "array" && schema.listType !== "atomic";
}

export function declaredField(schema: Schema, name: string): Field | undefined {
  return schema.type === "object" ? schema.fields?.get(name) : undefined;
}

export function memberSchema(schema: Schema, name: string): Schema {
  return schema.type === "object" ? (schema.fields?.get(name)?.schema ?? schema.values ?? SCHEMALESS) : SCHEMALESS;
}

export function holdsNothing(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isJsonObject(value)) return value === null;
  for (const key in value) if (value[key] !== undefined) return false;
  return true;
}

export const NO_MEMBERS: JsonObject = Object.freeze({});
const NOTHING_IMPLIED: ReadonlyMap<string, unknown> = new Map();
const impliedBySchema = new WeakMap<Schema, ReadonlyMap<string, unknown>>();

/** What Go writes for a field that nobody set; undefined if it writes nothing. */
function zeroOf(field: Field): unknown {
  const { schema, pointer, omitEmpty } = field;
  if (pointer || schema.type === "array" || (schema.type === "object" && schema.values))
    return omitEmpty ? undefined : null;
  if (schema.type === "time" || schema.type === "microTime") return null;
  return dropsEmpty(field) ? undefined : (ZERO_INPUTS[schema.type] ?? null);
}

/**
 * The members that Kubernetes' structs for built-in kinds hold even when nobody set them. A writer that adds
 * the struct owns them; one that finds the struct there does not.
 */
export function impliedMembers(schema: Schema): ReadonlyMap<string, unknown> {
  if (schema.type !== "object" || !schema.isBuiltIn || !schema.fields) return NOTHING_IMPLIED;
  let implied = impliedBySchema.get(schema);
  if (implied === undefined) {
    const zeros = [...schema.fields].map(([name, field]) => [name, zeroOf(field)] as const);
    implied = new Map(zeros.filter(([name, zero]) => zero !== undefined && name !== "creationTimestamp"));
    impliedBySchema.set(schema, implied);
  }
  return implied;
}
