import { jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import { persistentVolumeClaims, pods, statefulSets } from "../../api/resources.ts";
import type { StatefulSet } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { allOf } from "../shared/controller.ts";
import { isDeleting, patchMetadata } from "../shared/writes.ts";
import { claimsOf, rangeOf } from "./identity.ts";

/** The retention policy is carried out by the garbage collector, through these references. */
function ownersOfClaims(set: Stored<StatefulSet>, ordinal: number, pod?: Stored<Pod>): OwnerReference[] {
  const { whenDeleted, whenScaled } = set.spec.persistentVolumeClaimRetentionPolicy ?? {};
  const { start, end } = rangeOf(set);
  if (pod && whenScaled === "Delete" && (ordinal < start || ordinal >= end)) return [controlledBy(pods, pod)];
  return whenDeleted === "Delete" ? [controlledBy(statefulSets, set)] : [];
}

const isPodNamed = (set: StatefulSet, ordinal: number, { kind, name }: OwnerReference): boolean =>
  kind === pods.kind && name === `${set.metadata.name}-${ordinal}`;

/** Creates the claims that an ordinal lacks. False if its last pod's claims have yet to go. */
export async function provideClaims(runtime: Runtime, set: Stored<StatefulSet>, ordinal: number): Promise<boolean> {
  const known = runtime.informers.of(persistentVolumeClaims);
  const ownerReferences = ownersOfClaims(set, ordinal);
  const usable = await allOf(
    [...claimsOf(set, ordinal).values()].map(async ({ metadata, spec }) => {
      const claim =
        known.get(keyOf(metadata)) ??
        (await runtime.cluster.create(persistentVolumeClaims, { metadata: { ...metadata, ownerReferences }, spec }));
      return !isDeleting(claim) && !claim.metadata.ownerReferences?.some((owner) => isPodNamed(set, ordinal, owner));
    }),
  );
  return usable.every(Boolean);
}

/** Makes the owners of a pod's claims agree with the retention policy. A claim that has another controller is left. */
export async function applyRetention(
  runtime: Runtime,
  set: Stored<StatefulSet>,
  ordinal: number,
  pod: Stored<Pod>,
): Promise<void> {
  const known = runtime.informers.of(persistentVolumeClaims);
  await allOf(
    [...claimsOf(set, ordinal).values()].map(async ({ metadata }) => {
      const claim = known.get(keyOf(metadata));
      const owners = claim?.metadata.ownerReferences ?? [];
      const others = owners.filter((owner) => owner.uid !== set.metadata.uid && !isPodNamed(set, ordinal, owner));
      const ownerReferences = others.some((owner) => owner.controller)
        ? others
        : [...others, ...ownersOfClaims(set, ordinal, pod)];
      if (claim && !jsonEqual(owners, ownerReferences))
        await patchMetadata(runtime, persistentVolumeClaims, claim, { ownerReferences });
    }),
  );
}
