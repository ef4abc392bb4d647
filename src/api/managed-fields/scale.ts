/**
 * A write to `scale` is tracked on the Scale object: give it `scaleEntries`, run `trackUpdate` or
 * `serverSideApply` on it, and put the outcome back with `entriesAfterScaling`.
 */
import type { KubeObject } from "../object.ts";
import { type Entries, fieldsOf, finished, sameManager, withoutFields } from "./entries.ts";
import { intersection, setOfPath } from "./field-set.ts";

const SCALE_REPLICAS = ["spec", "replicas"];

function ownersOf(entries: Entries | undefined, path: readonly string[]): Entries {
  const field = setOfPath(path);
  return (entries ?? []).filter((entry) => intersection(field, fieldsOf(entry)));
}

/** The owners of an object's replica count, as managed fields of its Scale. */
export function scaleEntries(parent: KubeObject, replicasPath: readonly string[]): Entries | undefined {
  const fieldsV1 = setOfPath(SCALE_REPLICAS);
  return finished(ownersOf(parent.metadata.managedFields, replicasPath).map((entry) => ({ ...entry, fieldsV1 })));
}

/** The object's managed fields, with its replica count owned by those who own it in the Scale. */
export function entriesAfterScaling(
  parent: KubeObject,
  replicasPath: readonly string[],
  scale: KubeObject,
): Entries | undefined {
  const fieldsV1 = setOfPath(replicasPath);
  const { managedFields = [] } = parent.metadata;
  const owners = ownersOf(scale.metadata.managedFields, SCALE_REPLICAS);
  const kept = managedFields.flatMap((entry) =>
    owners.some((owner) => sameManager(owner, entry)) ? [entry] : withoutFields([entry], fieldsV1),
  );
  const newcomers = owners.filter((owner) => !kept.some((entry) => sameManager(owner, entry)));
  // Kubernetes gives these entries no time.
  const { apiVersion } = parent;
  return finished([...kept, ...newcomers.map((owner) => ({ ...owner, apiVersion, time: undefined, fieldsV1 }))]);
}
