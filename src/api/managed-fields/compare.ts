import { getOwn, isJsonObject, jsonEqual, type JsonObject } from "../json.ts";
import type { ArraySchema, Schema } from "../schema.ts";
import { type FieldSet, LEAF, SetBuilder } from "./field-set.ts";
import { type Scope, scopeOfMember } from "./scope.ts";
import { impliedMembers, holdsNothing, memberSchema, NO_MEMBERS, ownedByItem, ownedByMember } from "./shape.ts";
import { fieldStep, itemsByStep } from "./steps.ts";

export interface Comparison {
  /** Added, or given another value. */
  readonly changed: FieldSet | undefined;
  readonly removed: FieldSet | undefined;
}

/** Runs on every write. It never enters a subtree that both sides share by reference. */
export function compare(schema: Schema, before: unknown, after: unknown, scope: Scope): Comparison {
  const forward = new Walk(true);
  const changed = forward.value(schema, before, after, scope);
  // What was removed is what the opposite write would add.
  return { changed, removed: forward.sawRemoval ? new Walk(false).value(schema, after, before, scope) : undefined };
}

function hasParts(schema: Schema, value: unknown): boolean {
  return ownedByMember(schema, value) || (ownedByItem(schema) && Array.isArray(value));
}

/** Collects the paths that `after` has and `before` lacks, and, if it counts edits, those whose values differ. */
class Walk {
  sawRemoval = false;
  private readonly countsEdits: boolean;

  constructor(countsEdits: boolean) {
    this.countsEdits = countsEdits;
  }

  value(schema: Schema, before: unknown, after: unknown, scope?: Scope): FieldSet | undefined {
    if (before === after) return undefined;
    if (after === undefined) {
      this.sawRemoval = true;
      return undefined;
    }
    if (ownedByMember(schema, after))
      return this.members(schema, before, after, scope).build(!scope && this.setsHolder(schema, before, after));
    if (ownedByItem(schema) && Array.isArray(after))
      return this.items(schema, before, after).build(this.setsHolder(schema, before, after));
    if (before === undefined) return LEAF;
    if (hasParts(schema, before)) {
      this.sawRemoval = true;
      if (after === null && !holdsNothing(before)) return undefined;
    }
    return this.countsEdits && !jsonEqual(before, after) ? LEAF : undefined;
  }

  /** Whether an object or list counts as written, apart from what it holds. */
  private setsHolder(schema: Schema, before: unknown, after: unknown): boolean {
    if (before === undefined) return true;
    return this.countsEdits && (before === null ? holdsNothing(after) : !hasParts(schema, before));
  }

  private members(schema: Schema, before: unknown, after: JsonObject, scope: Scope | undefined): SetBuilder {
    const old = isJsonObject(before) ? before : undefined;
    const implied = impliedMembers(schema);
    let set = SetBuilder.empty();
    for (const name in after) {
      const value = after[name];
      if (value !== undefined) set = this.member(set, schema, name, old, value, implied, scope);
    }
    if (implied.size > 0)
      for (const [name, zero] of implied)
        if (after[name] === undefined) set = this.member(set, schema, name, old, zero, implied, scope);
    if (old !== NO_MEMBERS && !this.sawRemoval)
      for (const name in old)
        if (getOwn(after, name) === undefined && old[name] !== undefined && !scope?.skipped.has(name))
          this.sawRemoval = true;
    return set;
  }

  private member(
    set: SetBuilder,
    holder: Schema,
    name: string,
    old: JsonObject | undefined,
    after: unknown,
    implied: ReadonlyMap<string, unknown>,
    scope: Scope | undefined,
  ): SetBuilder {
    let before = getOwn(old, name);
    if (before === undefined && old) before = implied.get(name);
    if (before === after || scope?.skipped.has(name)) return set;
    const child = this.value(memberSchema(holder, name), before, after, scopeOfMember(scope, name));
    return child ? set.with(fieldStep(name), child) : set;
  }

  private items(schema: ArraySchema, before: unknown, after: readonly unknown[]): SetBuilder {
    const old = Array.isArray(before) ? itemsByStep(schema, before) : undefined;
    let set = SetBuilder.empty();
    let kept = 0;
    for (const [step, now] of itemsByStep(schema, after)) {
      const was = old?.get(step) ?? [];
      if (was.length > 0 && was.length > 1 === now.length > 1) kept++;
      // Items that share a key are owned as one.
      if (now.length === 1)
        set = set.with(step, this.value(schema.items, was.length === 1 ? was[0] : undefined, now[0]));
      else if (was.length < 2 || (this.countsEdits && !jsonEqual(was, now))) set = set.with(step, LEAF);
    }
    if (old && kept < old.size) this.sawRemoval = true;
    return set;
  }
}
