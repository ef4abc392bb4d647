import { parseJson } from "../../api/codec/json.ts";
import { getOwn, isJsonObject, type JsonObject, setOwn } from "../../api/json.ts";
import { fieldsOf } from "../../api/managed-fields/entries.ts";
import { type FieldSet, SELF, union } from "../../api/managed-fields/field-set.ts";
import { memberSchema } from "../../api/managed-fields/shape.ts";
import { canonicalJson, normalStep } from "../../api/managed-fields/steps.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ObjectSchema, Schema } from "../../api/schema.ts";

const stepsOf = (set: FieldSet | undefined): string[] => Object.keys(set ?? {}).filter((step) => step !== SELF);

/** The steps themselves say which fields are an item's keys, so no schema is needed. */
function itemFinder(set: FieldSet): (item: unknown) => string | undefined {
  const written = new Map(stepsOf(set).map((step) => [normalStep(step), step]));
  const keyNames = new Map<string, string[]>();
  for (const step of written.keys()) {
    const keys = step?.startsWith("k:") ? parseJson(step.slice(2)) : undefined;
    if (isJsonObject(keys)) keyNames.set(Object.keys(keys).join(), Object.keys(keys));
  }
  return (item) => {
    if (!isJsonObject(item) || keyNames.size === 0) return written.get(`v:${canonicalJson(item)}`);
    const keysOf = (names: string[]): string =>
      canonicalJson(Object.fromEntries(names.map((name) => [name, getOwn(item, name)])));
    return [...keyNames.values()].map((names) => written.get(`k:${keysOf(names)}`)).find(Boolean);
  };
}

/** A set with no steps holds an atomic value whole, and of any other only that it is there. */
function isWhole(schema: Schema, everyones: FieldSet | undefined): boolean {
  if (schema.type === "array") return schema.listType === "atomic";
  return schema.type === "object" ? schema.atomic === true : stepsOf(everyones).length === 0;
}

function pick(schema: Schema, value: unknown, owned: FieldSet, everyones: FieldSet | undefined): unknown {
  if (stepsOf(owned).length === 0 && isWhole(schema, everyones)) return value;
  if (Array.isArray(value)) {
    const stepTo = itemFinder(owned);
    return value.flatMap((item: unknown) => {
      const step = stepTo(item) ?? "";
      const below = owned[step];
      if (!below) return [];
      return [
        step.startsWith("v:")
          ? item
          : pick(schema.type === "array" ? schema.items : schema, item, below, everyones?.[step]),
      ];
    });
  }
  if (!isJsonObject(value)) return value;
  const result: JsonObject = {};
  for (const [name, member] of Object.entries(value)) {
    const below = owned[`f:${name}`];
    if (below) setOwn(result, name, pick(memberSchema(schema, name), member, below, everyones?.[`f:${name}`]));
  }
  return result;
}

/** The fields that the manager has applied, with what names the object. */
export function ownedPart(schema: ObjectSchema, object: KubeObject, manager: string, subresource: string): JsonObject {
  const { apiVersion, kind, metadata } = object;
  const { name, namespace, managedFields = [] } = metadata;
  const entry = managedFields.find(
    (other) => other.manager === manager && other.operation === "Apply" && (other.subresource ?? "") === subresource,
  );
  // Applying a part that was read with another version's paths would delete the rest.
  if (entry && entry.apiVersion !== apiVersion)
    throw new Error(
      `${manager} applied ${kind} ${name} as ${entry.apiVersion}; read it in that version, not as ${apiVersion}`,
    );
  const everyones = managedFields.map(fieldsOf).reduce(union, undefined);
  const picked = pick(schema, object, fieldsOf(entry) ?? {}, everyones);
  const part = isJsonObject(picked) ? picked : {};
  return {
    apiVersion,
    kind,
    ...part,
    metadata: { name, namespace, ...(isJsonObject(part.metadata) && part.metadata) },
  };
}
