/** What volumes and claims have alike. */
import type { PersistentVolume, PersistentVolumeClaim } from "../../../types/core-v1.ts";

type Classed = PersistentVolume | PersistentVolumeClaim;

export const CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";

/** Undefined if it names none yet, and empty if it asks for none. */
export function storageClassNameOf({ metadata, spec }: Classed): string | undefined {
  return metadata.annotations?.[CLASS_ANNOTATION] ?? spec?.storageClassName;
}

export const storageClassOf = (classed: Classed): string => storageClassNameOf(classed) ?? "";

/** The VolumeAttributesClasses that it asks for, has, or is being moved to. */
export function attributesClassesOf(classed: Classed): string[] {
  const { status }: Pick<PersistentVolumeClaim, "status"> = classed;
  return [
    classed.spec?.volumeAttributesClassName,
    status?.currentVolumeAttributesClassName,
    status?.modifyVolumeStatus?.targetVolumeAttributesClassName,
  ].flatMap((name) => name || []);
}

/** Keep storage from going while it is in use. */
export const PROTECTION_FINALIZERS = {
  volume: "kubernetes.io/pv-protection",
  claim: "kubernetes.io/pvc-protection",
  attributesClass: "kubernetes.io/vac-protection",
};

export function classAnnotationWarnings({ metadata }: Classed): string[] {
  if (metadata.annotations?.[CLASS_ANNOTATION] === undefined) return [];
  return [`metadata.annotations[${CLASS_ANNOTATION}]: deprecated since v1.8; use "storageClassName" attribute instead`];
}

const SHORT_MODES = { ReadWriteOnce: "RWO", ReadOnlyMany: "ROX", ReadWriteMany: "RWX", ReadWriteOncePod: "RWOP" };

export function accessModesCell(modes: readonly string[] = []): string {
  return Object.entries(SHORT_MODES)
    .filter(([mode]) => modes.includes(mode))
    .map(([, short]) => short)
    .join(",");
}
