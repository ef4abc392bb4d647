import { fieldsOf } from "../managed-fields/entries.ts";
import { difference, type FieldSet, setOfPath, union } from "../managed-fields/field-set.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";

function moved(set: FieldSet | undefined, [from, to]: readonly [string, string]): FieldSet | undefined {
  const part = from.split(".").reduce<FieldSet | undefined>((node, name) => node?.[`f:${name}`], set);
  if (!part) return set;
  return union(difference(set, setOfPath(from.split("."), part)), setOfPath(to.split("."), part));
}

/** Restates who manages which field in another version's terms, so that apply finds conflicts across versions. */
export function restateOwners(
  metadata: ObjectMeta,
  from: string,
  to: string,
  moves: readonly (readonly [string, string])[],
): ObjectMeta {
  const managedFields = metadata.managedFields?.map((entry) =>
    entry.apiVersion === from ? { ...entry, apiVersion: to, fieldsV1: moves.reduce(moved, fieldsOf(entry)) } : entry,
  );
  return managedFields ? { ...metadata, managedFields } : metadata;
}
