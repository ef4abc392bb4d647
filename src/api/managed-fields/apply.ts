import { badRequest } from "../errors.ts";
import { isJsonObject, jsonEqual, type JsonObject } from "../json.ts";
import type { KubeObject } from "../object.ts";
import type { ObjectSchema, Schema } from "../schema.ts";
import type { ManagedFieldsEntry } from "../types/meta-v1.ts";
import { compare } from "./compare.ts";
import { appliedFields, configFaults } from "./config.ts";
import { refuseConflicts } from "./conflicts.ts";
import { type Entries, entryFor, fieldsOf, finished, sameManager, withoutFields, type Writer } from "./entries.ts";
import { difference, type FieldSet, isMember, LEAF, SELF, SetBuilder, union } from "./field-set.ts";
import { inheritedFields, KUBECTL, withLastApplied } from "./last-applied.ts";
import { mergeMembers, pruneMembers } from "./merge.ts";
import { scopeWithout } from "./scope.ts";
import { memberSchema, NO_MEMBERS, ownedByItem, ownedByMember } from "./shape.ts";
import { trackUpdate } from "./update.ts";

function checkConfig(schema: ObjectSchema, config: JsonObject, { apiVersion }: Writer): void {
  if (config.apiVersion !== apiVersion)
    throw badRequest(
      `Incorrect version specified in apply patch. Specified patch version: ${typeof config.apiVersion === "string" ? config.apiVersion : ""}, expected: ${apiVersion}`,
    );
  if (isJsonObject(config.metadata) && Array.isArray(config.metadata.managedFields))
    throw badRequest("metadata.managedFields must be nil");
  const faults = configFaults(schema, config);
  if (faults.length > 0)
    throw badRequest(
      `failed to create typed patch object: ${faults.length > 1 ? "errors:\n  " : ""}${faults.join("\n  ")}`,
    );
}

/** A definition may have made a field atomic since it was written: who owned part of it then owns it all. */
function fitToSchema(schema: Schema, set: FieldSet | undefined): FieldSet | undefined {
  const parts = ownedByItem(schema) ? schema.items : undefined;
  if (!parts && !ownedByMember(schema, NO_MEMBERS)) return LEAF;
  let kept = SetBuilder.empty();
  for (const step in set)
    if (step !== SELF) kept = kept.with(step, fitToSchema(parts ?? memberSchema(schema, step.slice(2)), set[step]));
  return kept.build(isMember(set));
}

const fittedBySchema = new WeakMap<Schema, WeakSet<FieldSet>>();

/** Similar objects share their sets, so most have been found to fit already. */
function fitted(schema: Schema, entry: ManagedFieldsEntry): ManagedFieldsEntry {
  const known = fittedBySchema.get(schema) ?? new WeakSet();
  const set = fieldsOf(entry);
  if (set && known.has(set)) return entry;
  const fieldsV1 = fitToSchema(schema, set);
  if (fieldsV1) fittedBySchema.set(schema, known.add(fieldsV1));
  return { ...entry, fieldsV1 };
}

function currentEntries(schema: ObjectSchema, live: KubeObject | undefined, writer: Writer): Entries {
  if (live === undefined) return [];
  const { managedFields = [] } = live.metadata;
  if (managedFields.length === 0)
    return trackUpdate(schema, undefined, live, { ...writer, manager: "before-first-apply" }) ?? [];
  return managedFields.map((entry) => (entry.apiVersion === writer.apiVersion ? fitted(schema, entry) : entry));
}

/** Merges a configuration into the live object, if any. The result is still to be decoded, defaulted and validated. */
export function serverSideApply(
  schema: ObjectSchema,
  live: KubeObject | undefined,
  config: JsonObject,
  writer: Writer & { readonly force: boolean },
): KubeObject {
  checkConfig(schema, config, writer);
  const scope = scopeWithout(writer.ignored);
  const applied = appliedFields(schema, config, scope);
  const mine = entryFor(writer, "Apply", writer.time, applied);
  const entries = currentEntries(schema, live, writer);
  const previous = entries.find((entry) => sameManager(entry, mine));
  const others = entries.filter((entry) => entry !== previous);

  const before: JsonObject = { ...live };
  let after = mergeMembers(schema, before, config);
  const released = fieldsOf(previous);
  if (released) {
    // The metadata stays even if no owned field is left in it.
    const owned = others.map(fieldsOf).reduce(union, union(applied, { "f:metadata": LEAF }));
    after = pruneMembers(schema, after, { released, owned, config });
  }

  const { changed, removed } = compare(schema, before, after, scope);
  const isKubectl = writer.manager === KUBECTL;
  if (!writer.force)
    refuseConflicts(
      others,
      isKubectl && live ? difference(changed, inheritedFields(schema, live, writer.apiVersion)) : changed,
    );
  const result = withoutFields(others, union(changed, removed));
  if (applied) result.push(jsonEqual(before, after) ? { ...mine, time: previous?.time } : mine);

  const metadata = { ...(isJsonObject(after.metadata) ? after.metadata : undefined), managedFields: finished(result) };
  return { ...after, metadata: isKubectl ? withLastApplied(metadata, config) : metadata };
}
