/** Reading the configuration that an applier sends. */
import { isJsonObject, type JsonObject } from "../json.ts";
import type { ArraySchema, ObjectSchema, ScalarSchema, Schema } from "../schema.ts";
import { type FieldSet, isMember, LEAF, SetBuilder, union } from "./field-set.ts";
import { type Scope, scopeOfMember } from "./scope.ts";
import { declaredField, holdsNothing, memberSchema, ownedByItem, ownedByMember } from "./shape.ts";
import { canonicalJson, describeStep, itemStep, KEYLESS } from "./steps.ts";

const MAX_FAULTS = 20;
const MAX_SHOWN_LENGTH = 100;

/** Says where a configuration does not fit its schema, or repeats a list key. */
export function configFaults(schema: Schema, config: unknown): string[] {
  const faults: string[] = [];
  check(schema, config, "", faults);
  return faults;
}

function expectedScalar({ type }: ScalarSchema, value: unknown): string | undefined {
  switch (type) {
    case "boolean":
      return typeof value === "boolean" ? undefined : "boolean";
    case "int32":
    case "int64":
    case "double":
      return typeof value === "number" || typeof value === "bigint" ? undefined : "numeric (int or float)";
    case "string":
    case "bytes":
      return typeof value === "string" ? undefined : "string";
    default:
      return typeof value === "object" ? "any scalar" : undefined;
  }
}

function check(schema: Schema, value: unknown, path: string, faults: string[]): void {
  if (value === null || value === undefined || schema.type === "any" || faults.length >= MAX_FAULTS) return;
  let expected: string | undefined;
  if (schema.type === "object") {
    if (isJsonObject(value)) return checkMembers(schema, value, path, faults);
    expected = "map";
  } else if (schema.type === "array") {
    if (Array.isArray(value)) return checkItems(schema, value, path, faults);
    expected = "list";
  } else expected = expectedScalar(schema, value);
  if (expected) faults.push(`${path}: expected ${expected}, got ${canonicalJson(value).slice(0, MAX_SHOWN_LENGTH)}`);
}

function checkMembers(schema: ObjectSchema, value: JsonObject, path: string, faults: string[]): void {
  const isOpen = schema.values !== undefined || schema.preserveUnknown || !schema.fields?.size;
  for (const name in value) {
    if (isOpen || schema.fields?.has(name)) check(memberSchema(schema, name), value[name], `${path}.${name}`, faults);
    else if (value[name] !== undefined) return void faults.push(`${path}.${name}: field not declared in schema`);
  }
}

function checkItems(schema: ArraySchema, items: readonly unknown[], path: string, faults: string[]): void {
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    if (faults.length >= MAX_FAULTS) return;
    if (schema.listType === "atomic") {
      check(schema.items, item, `${path}[${index}]`, faults);
      continue;
    }
    const step = itemStep(schema, item);
    if (step === KEYLESS || item === null) {
      const needed = schema.listKeys ? `an object with the key fields ${schema.listKeys.join(", ")}` : "a value";
      return void faults.push(`${path}: element ${index}: an item of this associative list must be ${needed}`);
    }
    if (seen.has(step)) faults.push(`${path}: duplicate entries for key ${describeStep(step)}`);
    seen.add(step);
    check(schema.items, item, path + describeStep(step), faults);
  }
}

function asMember(set: FieldSet | undefined): FieldSet | undefined {
  return isMember(set) ? set : union(set, LEAF);
}

/** The fields that a configuration has an opinion on. A struct or list counts through what it holds. */
export function appliedFields(schema: Schema, config: unknown, scope?: Scope): FieldSet | undefined {
  let set = SetBuilder.empty();
  if (ownedByMember(schema, config)) {
    for (const name in config) {
      const value = config[name];
      if (value === undefined || scope?.skipped.has(name)) continue;
      const inner = scopeOfMember(scope, name);
      const child = appliedFields(memberSchema(schema, name), value, inner);
      const countsItself = !declaredField(schema, name) || (holdsNothing(value) && !Array.isArray(value));
      set = set.with(`f:${name}`, countsItself && !inner ? asMember(child) : child);
    }
  } else if (ownedByItem(schema) && Array.isArray(config)) {
    for (const item of config) set = set.with(itemStep(schema, item), asMember(appliedFields(schema.items, item)));
  } else return LEAF;
  return set.build(false);
}
