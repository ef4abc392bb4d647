import { getOwn } from "../../api/json.ts";
import { controllerOf, keyOf } from "../../api/object.ts";
import type { NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod, PodSpec } from "../../api/types/core-v1.ts";
import type { StorageClass } from "../../api/types/storage-v1.ts";
import type { NodeRule } from "../devices/reading.ts";
import { exclusiveTerm, type Term, WHOLE_CLUSTER } from "./rules.ts";

export interface Storage {
  /** By `namespace/name`. */
  claim(key: string): PersistentVolumeClaim | undefined;
  volume(name: string): PersistentVolume | undefined;
  storageClass(name: string): StorageClass | undefined;
}

/** What a pod's persistent volumes add to its shape. */
export interface VolumesReading {
  readonly rules: readonly NodeRule[];
  readonly held: readonly Term[];
  readonly obstacle?: string | undefined;
}

const ZONE_LABELS = ["zone", "region"].map((level) => [
  `topology.kubernetes.io/${level}`,
  `failure-domain.beta.kubernetes.io/${level}`,
]);

/** Older volumes name their zones in labels. A node with no such label at all can reach any. */
function zoneSelectorsOf({ metadata }: PersistentVolume): NodeSelector[] {
  const unzoned = { matchExpressions: ZONE_LABELS.flat().map((key) => ({ key, operator: "DoesNotExist" })) };
  return ZONE_LABELS.flatMap((spellings) => {
    const values = spellings.flatMap((key) => getOwn(metadata.labels, key)?.split("__") ?? []);
    const terms = spellings.map((key) => ({ matchExpressions: [{ key, operator: "In", values }] }));
    return values.length > 0 ? { nodeSelectorTerms: [...terms, unzoned] } : [];
  });
}

function unboundCause({ spec }: PersistentVolumeClaim, storage: Storage): string {
  const isLate = storage.storageClass(spec?.storageClassName ?? "")?.volumeBindingMode === "WaitForFirstConsumer";
  return isLate
    ? "is bound only once a scheduler picks a node for it (WaitForFirstConsumer), which Berth does not do"
    : "is not bound yet";
}

export function readClaim(namespace: string, name: string, storage: Storage): VolumesReading {
  const waits = (cause: string): VolumesReading => ({
    rules: [],
    held: [],
    obstacle: `persistentvolumeclaim "${name}" ${cause}`,
  });
  const key = keyOf({ namespace, name });
  const claim = storage.claim(key);
  if (claim === undefined) return waits("not found");
  const { volumeName, accessModes } = claim.spec ?? {};
  if (!volumeName || claim.status?.phase === "Pending") return waits(unboundCause(claim, storage));
  const volume = storage.volume(volumeName);
  if (volume === undefined) return waits(`is bound to the volume "${volumeName}", which does not exist`);
  const selectors = [volume.spec?.nodeAffinity?.required ?? [], zoneSelectorsOf(volume)].flat();
  const isForOnePod = accessModes?.includes("ReadWriteOncePod");
  return {
    rules: selectors.map((selector) => ({ selector, cause: `out of reach of the volume of claim "${name}"` })),
    held: isForOnePod ? [exclusiveTerm({ name: `the ReadWriteOncePod claim ${key}`, address: "" }, WHOLE_CLUSTER)] : [],
    obstacle: claim.metadata.deletionTimestamp && waits("is being deleted").obstacle,
  };
}

function combined(readings: readonly VolumesReading[]): VolumesReading | undefined {
  if (readings.length === 0) return undefined;
  return {
    rules: readings.flatMap(({ rules }) => rules),
    held: readings.flatMap(({ held }) => held),
    obstacle: readings.find(({ obstacle }) => obstacle)?.obstacle,
  };
}

/** An ephemeral volume's claim is named after the pod. */
export function claimNamesOf({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap(
    ({ name, persistentVolumeClaim, ephemeral }) =>
      persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : []),
  );
}

export function readPodVolumes(pod: Pod, storage: Storage): VolumesReading | undefined {
  const { namespace = "", name: podName, uid } = pod.metadata;
  if (!pod.spec.volumes?.some((volume) => volume.persistentVolumeClaim ?? volume.ephemeral)) return undefined;
  const own = pod.spec.volumes.filter(({ ephemeral }) => ephemeral).map(({ name }) => `${podName}-${name}`);
  return combined(
    claimNamesOf(pod).map((name) => {
      const claim = own.includes(name) ? storage.claim(keyOf({ namespace, name })) : undefined;
      if (claim === undefined || controllerOf(claim)?.uid === uid) return readClaim(namespace, name, storage);
      return { rules: [], held: [], obstacle: `persistentvolumeclaim "${name}" was not created for this pod` };
    }),
  );
}

/** A claim that `isToCome` is created with the pods, and so cannot be waited for. */
export function readTemplateVolumes(
  spec: PodSpec,
  namespace: string,
  storage: Storage,
  isToCome: (claimName: string) => boolean,
): VolumesReading | undefined {
  const names = (spec.volumes ?? []).flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
  return combined(
    names.map((name) => ({ ...readClaim(namespace, name, storage), ...(isToCome(name) && { obstacle: undefined }) })),
  );
}
