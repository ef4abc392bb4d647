/** The list in `metadata.managedFields`. */
import { compareText } from "../compare.ts";
import { isJsonObject, jsonEqual } from "../json.ts";
import type { ManagedFieldsEntry } from "../types/meta-v1.ts";
import { difference, type FieldSet, isMember, SELF, SetBuilder, union } from "./field-set.ts";
import { normalStep } from "./steps.ts";

export type Entries = readonly ManagedFieldsEntry[];

/** Who writes, and through what. */
export interface Writer {
  readonly manager: string;
  readonly apiVersion: string;
  /** Empty for the object itself. */
  readonly subresource: string | undefined;
  readonly time: string;
  /** Fields that this write cannot change: top-level ones such as `status`, or such as `metadata.labels`. */
  readonly ignored: readonly string[];
}

const MAX_UPDATE_MANAGERS = 10;
const ANCIENT = "ancient-changes";

/** Stored entries were all made or checked here. */
export function fieldsOf(entry: ManagedFieldsEntry | undefined): FieldSet | undefined {
  return entry?.fieldsV1 as FieldSet | undefined;
}

export function entryFor(
  { manager, apiVersion, subresource }: Pick<Writer, "manager" | "apiVersion" | "subresource">,
  operation: "Apply" | "Update",
  time: string | undefined,
  fieldsV1: FieldSet | undefined,
): ManagedFieldsEntry {
  return {
    manager: manager || "unknown",
    operation,
    apiVersion,
    time,
    fieldsType: "FieldsV1",
    fieldsV1,
    subresource: subresource || undefined,
  };
}

/** An applier is one manager at every version; an updater is one per version. */
export function sameManager(a: ManagedFieldsEntry, b: ManagedFieldsEntry): boolean {
  return (
    a.manager === b.manager &&
    a.operation === b.operation &&
    a.subresource === b.subresource &&
    (a.operation === "Apply" || a.apiVersion === b.apiVersion)
  );
}

/** Takes fields from every manager. Entries that lose nothing are shared, and emptied ones go. */
export function withoutFields(entries: Entries, lost: FieldSet | undefined): ManagedFieldsEntry[] {
  const kept: ManagedFieldsEntry[] = [];
  for (const entry of entries) {
    const fieldsV1 = difference(fieldsOf(entry), lost);
    if (fieldsV1) kept.push(fieldsV1 === entry.fieldsV1 ? entry : { ...entry, fieldsV1 });
  }
  return kept;
}

function inKubernetesOrder(a: ManagedFieldsEntry, b: ManagedFieldsEntry): number {
  return (
    compareText(a.operation, b.operation) ||
    compareText(a.time ?? "", b.time ?? "") ||
    compareText(a.manager, b.manager) ||
    compareText(a.apiVersion, b.apiVersion) ||
    compareText(a.subresource, b.subresource)
  );
}

export function finished(entries: ManagedFieldsEntry[]): Entries | undefined {
  // `toSorted` also trims the spare capacity that `push` leaves, which every stored object would carry.
  return entries.length === 0 ? undefined : entries.toSorted(inKubernetesOrder);
}

/** Folds the oldest updaters of each version into one, until few enough are left. */
export function capUpdaters(entries: ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  if (entries.length <= MAX_UPDATE_MANAGERS) return entries;
  const updaters = entries.filter((entry) => entry.operation === "Update").sort(inKubernetesOrder);
  const kept = new Set(entries);
  const oldest = new Map<string, ManagedFieldsEntry>();
  let excess = updaters.length - MAX_UPDATE_MANAGERS;
  for (const entry of updaters)
    if (entry.manager === ANCIENT && !entry.subresource) oldest.set(entry.apiVersion ?? "", entry);
  for (const entry of updaters) {
    if (excess <= 0) break;
    const { apiVersion = "", time } = entry;
    const earlier = oldest.get(apiVersion) ?? entry;
    oldest.set(apiVersion, earlier);
    if (earlier === entry) continue;
    const fields = union(fieldsOf(earlier), fieldsOf(entry));
    const folded = entryFor({ manager: ANCIENT, apiVersion, subresource: "" }, "Update", time ?? undefined, fields);
    kept.delete(earlier);
    kept.delete(entry);
    kept.add(folded);
    oldest.set(apiVersion, folded);
    excess--;
  }
  return [...kept];
}

class MalformedFields extends Error {}

function readSet(node: unknown): FieldSet | undefined {
  if (!isJsonObject(node)) throw new MalformedFields();
  let set = SetBuilder.empty();
  for (const written in node) {
    if (written === SELF) continue;
    const step = normalStep(written);
    if (step === undefined) throw new MalformedFields();
    set = set.with(step, readSet(node[written]));
  }
  return set.build(isMember(node as FieldSet));
}

/** Checks entries that a client wrote. Returns undefined if any is malformed. */
export function readEntries(entries: Entries): ManagedFieldsEntry[] | undefined {
  const byManager = new Map<string, ManagedFieldsEntry>();
  for (const entry of entries) {
    const { manager, operation, apiVersion, subresource, fieldsType } = entry;
    if ((operation !== "Apply" && operation !== "Update") || !apiVersion || fieldsType !== "FieldsV1") return undefined;
    try {
      const fieldsV1 = readSet(entry.fieldsV1 ?? {});
      const identity = JSON.stringify([manager, operation, subresource, operation === "Update" && apiVersion]);
      if (!isMember(fieldsV1)) byManager.set(identity, { ...entry, fieldsV1 });
    } catch (error) {
      if (error instanceof MalformedFields) return undefined;
      throw error;
    }
  }
  return [...byManager.values()];
}

/** A write that changes nothing else must not be stored for the sake of a newer time. */
export function sameButForTimes(a: Entries | undefined, b: Entries | undefined): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined || a.length !== b.length) return false;
  return a.every((entry) =>
    b.some(
      (other) =>
        sameManager(entry, other) && entry.apiVersion === other.apiVersion && jsonEqual(entry.fieldsV1, other.fieldsV1),
    ),
  );
}
