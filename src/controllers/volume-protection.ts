import { attributesClassesOf, PROTECTION_FINALIZERS } from "../api/kinds/core/volume/storage-class.ts";
import { keyOf, type KubeObject, type Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { persistentVolumeClaims, persistentVolumes, pods, volumeAttributesClasses } from "../api/resources.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import type { WorkQueue } from "../client/work-queue.ts";
import { reconcileEach } from "./shared/controller.ts";
import { keyBeside } from "./shared/indexes.ts";
import { hasFinalizer, isDeleting, patchMetadata, removeFinalizer } from "./shared/writes.ts";

/** Holds a finalizer on every object of the resource, and lets a deleted one go once it is out of use. */
function protect<T extends KubeObject>(
  runtime: Runtime,
  resource: Resource<T>,
  finalizer: string,
  isInUse: (object: Stored<T>) => boolean,
): WorkQueue {
  return reconcileEach(runtime, {
    name: `protection of ${resource.kind}`,
    resource,
    reads: [pods, persistentVolumes, persistentVolumeClaims],
    concerns: (object) => isDeleting(object) === hasFinalizer(object, finalizer),
    async reconcile(object) {
      const finalizers = [...(object.metadata.finalizers ?? []), finalizer];
      if (!isDeleting(object)) await patchMetadata(runtime, resource, object, { finalizers });
      else if (!isInUse(object)) await removeFinalizer(runtime, resource, object, finalizer);
    },
  });
}

/** A pod uses its claims from when it has a node. Its own ephemeral claims go once it has been shut down. */
function byClaimInUse(pod: Pod): string[] | undefined {
  if (!pod.spec.nodeName) return undefined;
  const isShutDown = pod.metadata.deletionGracePeriodSeconds === 0;
  return pod.spec.volumes?.flatMap(({ name, persistentVolumeClaim, ephemeral }) => {
    if (persistentVolumeClaim) return keyBeside(pod, persistentVolumeClaim.claimName);
    return ephemeral && !isShutDown ? keyBeside(pod, `${pod.metadata.name}-${name}`) : [];
  });
}

export function startClaimProtection(runtime: Runtime): void {
  const known = runtime.informers.of(pods);
  const queue = protect(
    runtime,
    persistentVolumeClaims,
    PROTECTION_FINALIZERS.claim,
    (claim) => known.index(byClaimInUse).get(keyOf(claim.metadata)).size > 0,
  );
  known.subscribe((pod, old) => {
    if (old !== undefined && (pod === undefined || isDeleting(pod)))
      byClaimInUse(old)?.forEach((key) => queue.add(key));
  });
}

export function startVolumeProtection(runtime: Runtime): void {
  protect(runtime, persistentVolumes, PROTECTION_FINALIZERS.volume, (volume) => volume.status?.phase === "Bound");
}

export function startAttributesClassProtection(runtime: Runtime): void {
  const users = [runtime.informers.of(persistentVolumes), runtime.informers.of(persistentVolumeClaims)];
  const queue = protect(runtime, volumeAttributesClasses, PROTECTION_FINALIZERS.attributesClass, ({ metadata }) =>
    users.some((known) => known.index(attributesClassesOf).get(metadata.name).size > 0),
  );
  for (const known of users)
    known.subscribe((_, old) => old && attributesClassesOf(old).forEach((name) => queue.add(name)));
}
