/** What apply does to an object's values. Both steps share what they leave alone. */
import { extended, getOwn, isJsonObject, type JsonObject, setOwn } from "../json.ts";
import type { ArraySchema, Schema } from "../schema.ts";
import { type FieldSet, isMember } from "./field-set.ts";
import { declaredField, holdsNothing, memberSchema, ownedByItem, ownedByMember } from "./shape.ts";
import { itemsByStep, itemStep } from "./steps.ts";

export function mergeConfig(schema: Schema, live: unknown, config: unknown): unknown {
  if (ownedByMember(schema, live) && !holdsNothing(live)) {
    if (config === null) return live;
    if (isJsonObject(config)) return mergeMembers(schema, live, config);
  }
  if (ownedByItem(schema) && Array.isArray(live) && live.length > 0)
    return Array.isArray(config) ? mergeItems(schema, live, config) : live;
  return config;
}

export function mergeMembers(schema: Schema, live: JsonObject, config: JsonObject): JsonObject {
  const merged = extended(live);
  for (const name in config)
    if (config[name] !== undefined)
      setOwn(merged, name, mergeConfig(memberSchema(schema, name), getOwn(live, name), config[name]));
  return merged;
}

/**
 * Applied items come in the configuration's order. The others keep their order, and are passed on as far as the
 * next applied item that the live list has too.
 */
function mergeItems(schema: ArraySchema, live: readonly unknown[], config: readonly unknown[]): unknown[] {
  const liveByStep = itemsByStep(schema, live);
  const applied = new Map(config.map((item) => [itemStep(schema, item), item]));
  const liveSteps = live.map((item) => itemStep(schema, item));
  const shared = [...applied.keys()].filter((step) => liveByStep.has(step));
  const merged: unknown[] = [];
  let place = 0;
  const passOthersUpTo = (anchor: string | undefined): void => {
    for (; place < live.length && liveSteps[place] !== anchor; place++)
      if (!applied.has(liveSteps[place] ?? "")) merged.push(live[place]);
  };
  let nextShared = 0;
  for (const [step, item] of applied) {
    passOthersUpTo(shared[nextShared]);
    const matches = liveByStep.get(step);
    if (matches) nextShared++;
    merged.push(matches?.length === 1 ? mergeConfig(schema.items, matches[0], item) : item);
  }
  passOthersUpTo(undefined);
  return merged;
}

/** The claims on one place in the object. */
export interface Claims {
  /** What the applier set before. */
  readonly released: FieldSet | undefined;
  /** What anybody owns now, the applier included. */
  readonly owned: FieldSet | undefined;
  readonly config: unknown;
}

function claimsAt({ released, owned }: Claims, step: string, config: unknown): Claims {
  return { released: released?.[step], owned: owned?.[step], config };
}

function isAbandoned({ released, owned }: Claims): boolean {
  return isMember(released) && !isMember(owned);
}

/** Removes what the applier has released and nobody owns. An object or list left empty becomes null, unless applied so. */
export function pruneMembers(schema: Schema, value: JsonObject, claims: Claims): JsonObject {
  let result = value;
  for (const step in claims.released) {
    const name = step.slice(2);
    const member = step.startsWith("f:") ? getOwn(value, name) : undefined;
    if (member === undefined) continue;
    const inner = claimsAt(claims, step, isJsonObject(claims.config) ? getOwn(claims.config, name) : undefined);
    // A struct's field is held by whoever owns anything inside it.
    const isGone = declaredField(schema, name) ? !inner.owned : isAbandoned(inner);
    const kept = isGone ? undefined : prune(memberSchema(schema, name), member, inner);
    if (kept === member) continue;
    if (result === value) result = { ...value };
    if (kept === undefined) delete result[name];
    else setOwn<unknown>(result, name, holdsNothing(kept) && !inner.config ? null : kept);
  }
  return result;
}

function prune(schema: Schema, value: unknown, claims: Claims): unknown {
  if (claims.released === undefined || claims.released === claims.owned) return value;
  if (ownedByMember(schema, value)) return pruneMembers(schema, value, claims);
  if (!ownedByItem(schema) || !Array.isArray(value) || value.length === 0) return value;
  const applied = itemsByStep(schema, Array.isArray(claims.config) ? claims.config : []);
  return value.flatMap((item: unknown) => {
    const step = itemStep(schema, item);
    const inner = claimsAt(claims, step, applied.get(step)?.[0]);
    return isAbandoned(inner) ? [] : [prune(schema.items, item, inner)];
  });
}
