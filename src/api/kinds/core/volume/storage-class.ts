/** What volumes and claims show alike. */
import type { PersistentVolume, PersistentVolumeClaim } from "../../../types/core-v1.ts";

type Classed = PersistentVolume | PersistentVolumeClaim;

export const CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";

export function storageClassOf({ metadata, spec }: Classed): string {
  return metadata.annotations?.[CLASS_ANNOTATION] ?? spec?.storageClassName ?? "";
}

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
