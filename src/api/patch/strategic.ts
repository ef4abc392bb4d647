import { stringifyJson } from "../codec/json.ts";
import { badRequest } from "../errors.ts";
import { extended, getOwn, isJsonObject, type JsonObject, setOwn } from "../json.ts";
import type { Field, ObjectSchema, Schema } from "../schema.ts";
import { arrange, type Identify, identifyBy, isSubsequence } from "./list-order.ts";

const DIRECTIVE = "$patch";
const RETAIN_KEYS = "$retainKeys";
const SET_ORDER = "$setElementOrder/";
const DELETE_FROM = "$deleteFromPrimitiveList/";

/** Kubernetes' strategic merge patch. The result shares what the patch does not touch with the target. */
export function applyStrategicPatch(schema: ObjectSchema, target: unknown, patch: unknown): JsonObject {
  if (!isJsonObject(patch)) throw badRequest("a strategic merge patch must be a JSON object");
  return mergeObject(schema, isJsonObject(target) ? target : {}, patch);
}

function isDirectiveKey(key: string): boolean {
  return (
    key.startsWith("$") &&
    (key === DIRECTIVE || key === RETAIN_KEYS || key.startsWith(SET_ORDER) || key.startsWith(DELETE_FROM))
  );
}

function directiveOf(value: unknown): unknown {
  return isJsonObject(value) ? value[DIRECTIVE] : undefined;
}

function unknownDirective(directive: unknown): Error {
  return badRequest(`unknown patch type: ${stringifyJson(directive)}; ${DIRECTIVE} may be "replace" or "delete"`);
}

function fieldOf(schema: Schema | undefined, key: string): Field | undefined {
  if (schema?.type !== "object") return undefined;
  return schema.fields?.get(key) ?? (schema.values && { schema: schema.values });
}

/** A part of the patch with nothing to merge into. What it would delete or replace is simply left out. */
function literal(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => directiveOf(item) === undefined).map(literal);
  return isJsonObject(value) ? literalObject(value) : value;
}

function literalObject(patch: JsonObject): JsonObject {
  const result: JsonObject = {};
  for (const key in patch) {
    const value = patch[key];
    if (value !== null && value !== undefined && !isDirectiveKey(key) && directiveOf(value) === undefined)
      setOwn(result, key, literal(value));
  }
  return result;
}

function mergeObject(schema: Schema | undefined, target: JsonObject, patch: JsonObject): JsonObject {
  const directive = patch[DIRECTIVE];
  if (directive === "replace") return literalObject(patch);
  if (directive === "delete") return {};
  if (directive !== undefined) throw unknownDirective(directive);

  const result = patch[RETAIN_KEYS] === undefined ? extended(target) : retained(target, patch);
  let hasDirectives = false;
  for (const key in patch) {
    const value = patch[key];
    if (isDirectiveKey(key)) hasDirectives = true;
    else if (value !== undefined) {
      const merged = mergeMember(fieldOf(schema, key), getOwn(result, key), value);
      if (merged === undefined) delete result[key];
      else setOwn<unknown>(result, key, merged);
    }
  }
  if (!hasDirectives) return result;

  for (const key in patch) {
    if (!key.startsWith(SET_ORDER)) continue;
    const name = key.slice(SET_ORDER.length);
    const identify = identifyBy(fieldOf(schema, name)?.patchMergeKey);
    const order = listAt(patch, key);
    const merged = listAt(result, name);
    const ordered = inOrder(merged, order, listAt(target, name), listAt(patch, name), identify);
    if (merged.length > 0) setOwn<unknown>(result, name, ordered);
  }
  for (const key in patch) {
    if (!key.startsWith(DELETE_FROM)) continue;
    const name = key.slice(DELETE_FROM.length);
    const unwanted = new Set(listAt(patch, key));
    const list = getOwn(result, name);
    if (!Array.isArray(list)) continue;
    const kept = list.filter((item) => !unwanted.has(item));
    setOwn<unknown>(result, name, kept);
  }
  return result;
}

function listAt(holder: JsonObject, key: string): readonly unknown[] {
  const value = getOwn(holder, key);
  if (value === undefined) return [];
  if (!Array.isArray(value)) throw badRequest(`invalid patch format: ${key} must be a list`);
  return value;
}

function retained(target: JsonObject, patch: JsonObject): JsonObject {
  const kept = new Set(listAt(patch, RETAIN_KEYS));
  for (const key in patch)
    if (patch[key] !== null && patch[key] !== undefined && !isDirectiveKey(key) && !kept.has(key))
      throw badRequest(`invalid patch format of retainKeys: the patch sets "${key}", which is not retained`);
  return Object.fromEntries(Object.entries(target).filter(([key]) => kept.has(key)));
}

/** Returns undefined to leave the member out. */
function mergeMember(field: Field | undefined, target: unknown, patch: unknown): unknown {
  if (isJsonObject(target) && isJsonObject(patch))
    return field?.patchReplace ? literalObject(patch) : mergeObject(field?.schema, target, patch);
  if (Array.isArray(target) && Array.isArray(patch)) {
    if (!field?.patchMerge || field.schema.type !== "array") return patch;
    const { patchMergeKey, schema } = field;
    if (patchMergeKey !== undefined) return mergeKeyed(schema.items, patchMergeKey, target, patch);
    return arrange([...new Set([...target, ...patch])], patch, target, identifyBy(undefined));
  }
  return patch === null || directiveOf(patch) !== undefined ? undefined : literal(patch);
}

function mergeKeyed(schema: Schema, key: string, target: readonly unknown[], patch: readonly unknown[]): unknown[] {
  const identify = identifyBy(key);
  const changes: JsonObject[] = [];
  const deleted = new Set<unknown>();
  let replaces = false;
  for (const item of patch) {
    const directive = directiveOf(item);
    if (directive === "replace") replaces = true;
    else if (!isJsonObject(item) || identify(item) === undefined)
      throw badRequest(`an item of the patch does not contain declared merge key: ${key}`);
    else if (directive === "delete") deleted.add(identify(item));
    else if (directive === undefined) changes.push(item);
    else throw unknownDirective(directive);
  }
  if (replaces) return changes.map(literalObject);

  const merged = target.filter((item) => !deleted.has(identify(item)));
  const places = new Map<unknown, number>();
  for (let place = merged.length - 1; place >= 0; place--) places.set(identify(merged[place]), place);
  const survivors = [...merged];
  for (const change of changes) {
    const place = places.get(identify(change)) ?? merged.length;
    const current = merged[place];
    places.set(identify(change), place);
    merged[place] = isJsonObject(current) ? mergeObject(schema, current, change) : literalObject(change);
  }
  return arrange(merged, changes, survivors, identify);
}

function inOrder(
  merged: readonly unknown[],
  order: readonly unknown[],
  target: readonly unknown[],
  patch: readonly unknown[],
  identify: Identify,
): unknown[] {
  const changes = patch.filter((item) => directiveOf(item) === undefined);
  if (order.some((item) => identify(item) === undefined))
    throw badRequest("an item of a setElementOrder list does not contain the declared merge key");
  if (order.length > 0 && !isSubsequence(changes, order, identify))
    throw badRequest("the order in the patch list doesn't match its setElementOrder list");

  // In Kubernetes, as many new items as the patch deletes count as having been at the end of the list already.
  const deleted = new Set(patch.filter((item) => directiveOf(item) === "delete").map(identify));
  const survivors = target.filter((item) => !deleted.has(identify(item)));
  const known = new Set(survivors.map(identify));
  const before = [...survivors, ...changes.filter((item) => !known.has(identify(item)))].slice(0, target.length);
  return arrange(merged, order, before, identify);
}
