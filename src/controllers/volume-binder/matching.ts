import { storageClassOf } from "../../api/kinds/core/volume/storage-class.ts";
import type { Stored } from "../../api/object.ts";
import { compareQuantities } from "../../api/quantity.ts";
import { compileLabelSelector } from "../../api/selector.ts";
import type { PersistentVolume, PersistentVolumeClaim } from "../../api/types/core-v1.ts";
import { isDeleting } from "../shared/writes.ts";

export type Claim = Stored<PersistentVolumeClaim>;
export type Volume = Stored<PersistentVolume>;

const sizeOf = ({ spec }: Volume): string => spec?.capacity?.storage ?? "0";

/** A reference without a uid keeps the volume for any claim of that name. */
export function isKeptFor({ spec }: Volume, { metadata }: Claim): boolean {
  const { namespace, name, uid = metadata.uid } = spec?.claimRef ?? {};
  return namespace === metadata.namespace && name === metadata.name && uid === metadata.uid;
}

/** Why the volume cannot serve the claim. */
export function mismatchOf(volume: Volume, claim: Claim): string | undefined {
  const { accessModes = [], resources, volumeMode, volumeAttributesClassName = "" } = claim.spec ?? {};
  if (isDeleting(volume)) return "it is being deleted";
  if (compareQuantities(sizeOf(volume), resources?.requests?.storage ?? "0") < 0) return "it is too small";
  if (volume.spec?.volumeMode !== volumeMode) return "its volumeMode differs";
  if ((volume.spec?.volumeAttributesClassName ?? "") !== volumeAttributesClassName)
    return "its volumeAttributesClassName differs";
  if (!accessModes.every((mode) => volume.spec?.accessModes?.includes(mode))) return "it lacks an access mode";
  // Keeping a volume for a claim overrides the class.
  return volume.spec?.claimRef || storageClassOf(volume) === storageClassOf(claim)
    ? undefined
    : "its storageClassName differs";
}

/** Of those that serve the claim, the one with the fewest access modes, and then the smallest. */
export function closestFit(volumes: Iterable<Volume>, claim: Claim): Volume | undefined {
  const selector = claim.spec?.selector;
  const selects = compileLabelSelector(selector ?? {});
  const modesOf = ({ spec }: Volume): number => spec?.accessModes?.length ?? 0;
  let best: Volume | undefined;
  for (const volume of volumes) {
    if (best && (modesOf(volume) - modesOf(best) || compareQuantities(sizeOf(volume), sizeOf(best))) >= 0) continue;
    if (selects(volume.metadata.labels) && mismatchOf(volume, claim) === undefined) best = volume;
  }
  return best;
}
