import { PROTECTION_FINALIZERS, storageClassNameOf } from "../../api/kinds/core/volume/storage-class.ts";
import { compareQuantities } from "../../api/quantity.ts";
import type { Resource } from "../../api/resource.ts";
import {
  persistentVolumeClaims,
  persistentVolumes,
  storageClasses,
  volumeAttributesClasses,
} from "../../api/resources.ts";
import type { PersistentVolumeClaim } from "../../api/types/core-v1.ts";
import { definePlugin, type AdmissionPlugin, type Attempt, type Extension } from "../extension.ts";
import { newObject, refusal } from "./shared.ts";

function protect(resource: Resource, finalizer: string): AdmissionPlugin {
  return {
    resources: [resource],
    mutate(attempt) {
      const metadata = newObject(attempt)?.metadata;
      if (metadata && !metadata.finalizers?.includes(finalizer)) (metadata.finalizers ??= []).push(finalizer);
    },
  };
}

/** Adds the finalizers that keep storage from going while it is in use. Controllers remove them. */
export const storageProtection: Extension = () => ({
  admission: [
    protect(persistentVolumes, PROTECTION_FINALIZERS.volume),
    protect(persistentVolumeClaims, PROTECTION_FINALIZERS.claim),
    protect(volumeAttributesClasses, PROTECTION_FINALIZERS.attributesClass),
  ],
});

const sizeOf = ({ spec }: PersistentVolumeClaim): string => spec?.resources?.requests?.storage ?? "0";

/** A claim grows only if its class allows that. */
export const claimResize: Extension = ({ state }) => {
  function validate(attempt: Attempt<PersistentVolumeClaim>): void {
    const { object, old, request } = attempt;
    if (!object || !old || request.subresource || compareQuantities(sizeOf(object), sizeOf(old)) <= 0) return;
    if (old.status?.phase !== "Bound") throw refusal(attempt, "Only bound persistent volume claims can be expanded");
    const name = storageClassNameOf(object) ?? "";
    if (name === storageClassNameOf(old) && state.get(storageClasses, { name })?.allowVolumeExpansion) return;
    throw refusal(
      attempt,
      "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize",
    );
  }
  return { admission: [definePlugin<PersistentVolumeClaim>({ resources: [persistentVolumeClaims], validate })] };
};
