import type { PodSpec } from "../api/types/core-v1.ts";

/** A rule that limits where a pod may run is honoured, or the pod waits. It is never ignored. */
export function unsupportedIn({ volumes }: PodSpec): string | undefined {
  const hasDisk = volumes?.some(
    (v) => v.gcePersistentDisk ?? v.awsElasticBlockStore ?? v.azureDisk ?? v.iscsi ?? v.rbd,
  );
  return hasDisk ? "attaches a disk without a persistent volume claim, which Berth cannot honour" : undefined;
}
