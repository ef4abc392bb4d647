/** The text of the steps in a field set. */
import { parseJson, stringifyJson } from "../codec/json.ts";
import { getOwn, isJsonObject, type JsonObject } from "../json.ts";
import { memoize } from "../memo.ts";
import type { ArraySchema } from "../schema.ts";
import { type FieldSet, isMember, SELF } from "./field-set.ts";

const ESCAPED_BY_GO = /[<>&\u2028\u2029]/g;

/** JSON as Kubernetes writes it, so that equal values have equal text: sorted keys, and HTML's characters escaped. */
export function canonicalJson(value: unknown): string {
  if (typeof value === "string")
    return JSON.stringify(value).replace(ESCAPED_BY_GO, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isJsonObject(value)) return stringifyJson(value ?? null);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${canonicalJson(key)}:${canonicalJson(value[key])}`)
    .join(",")}}`;
}

/** The same string each time, which compares and hashes at once. */
export const fieldStep = memoize((name) => `f:${name}`);

/** Remembers the steps of lists with one key, since the same few (conditions, containers) recur in every write. */
const MAX_REMEMBERED_KEYS = 1000;
const MAX_REMEMBERED_KEY_LENGTH = 64;
const stepsByKey = new WeakMap<ArraySchema, Map<unknown, string>>();

function keyOf({ items }: ArraySchema, item: JsonObject, name: string): unknown {
  return getOwn(item, name) ?? (items.type === "object" ? items.fields?.get(name)?.default : undefined);
}

function keyedStep(list: ArraySchema, item: JsonObject): string {
  let members = "";
  for (const name of list.listKeys?.toSorted() ?? []) {
    const key = keyOf(list, item, name);
    if (key !== undefined) members += `${members && ","}${canonicalJson(name)}:${canonicalJson(key)}`;
  }
  return `k:{${members}}`;
}

/** The step of an item that has none of its list's keys. */
export const KEYLESS = "k:{}";

/** The step to an item of a set or map list. */
export function itemStep(list: ArraySchema, item: unknown): string {
  if (list.listType === "set") return `v:${canonicalJson(item)}`;
  if (!isJsonObject(item)) return KEYLESS;
  const onlyKey = list.listKeys?.length === 1 ? list.listKeys[0] : undefined;
  const key = onlyKey === undefined ? undefined : keyOf(list, item, onlyKey);
  if (typeof key !== "string" || key.length > MAX_REMEMBERED_KEY_LENGTH) return keyedStep(list, item);
  let steps = stepsByKey.get(list);
  if (steps === undefined || steps.size > MAX_REMEMBERED_KEYS) stepsByKey.set(list, (steps = new Map()));
  let step = steps.get(key);
  if (step === undefined) steps.set(key, (step = keyedStep(list, item)));
  return step;
}

/** The items under each step. More than one is a duplicate, which apply refuses but other writes may store. */
export function itemsByStep(list: ArraySchema, items: readonly unknown[]): Map<string, unknown[]> {
  const groups = new Map<string, unknown[]>();
  for (const item of items) {
    const step = itemStep(list, item);
    const group = groups.get(step);
    if (group) group.push(item);
    else groups.set(step, [item]);
  }
  return groups;
}

/** A step that a client wrote, in our spelling; undefined if it is malformed. */
export function normalStep(step: string): string | undefined {
  if (step.startsWith("f:")) return step;
  if (!/^[kvi]:/.test(step)) return undefined;
  try {
    const value = parseJson(step.slice(2));
    return step.startsWith("k:") && !isJsonObject(value) ? undefined : step.slice(0, 2) + canonicalJson(value);
  } catch {
    return undefined;
  }
}

/** `.name`, `[port=80,protocol="TCP"]` or `[="value"]`. */
export function describeStep(step: string): string {
  const text = step.slice(2);
  if (step.startsWith("f:")) return `.${text}`;
  const value = parseJson(text);
  if (!step.startsWith("k:") || !isJsonObject(value)) return `[=${stringifyJson(value)}]`;
  return `[${Object.entries(value)
    .map(([name, key]) => `${name}=${stringifyJson(key)}`)
    .join(",")}]`;
}

/** Every path in a set, those of a node's own members first. */
export function describePaths(set: FieldSet | undefined, above = ""): string[] {
  const children = Object.entries(set ?? {}).filter(([step]) => step !== SELF);
  return [
    ...children.filter(([, child]) => isMember(child)).map(([step]) => above + describeStep(step)),
    ...children.flatMap(([step, child]) => describePaths(child, above + describeStep(step))),
  ];
}
