import { controllerOf, type Stored } from "../../api/object.ts";
import { type AnyClaim, isOldClaim } from "../../api/pod-claims.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { pods } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { ResourceClaimConsumerReference } from "../../api/types/resource-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { reconcileEach } from "../shared/controller.ts";
import { byControllerUid, keyBeside } from "../shared/indexes.ts";
import { deleteObject, hasFinalizer, isDeleting, removeFinalizer, writeStatus } from "../shared/writes.ts";
import type { Generation } from "./generation.ts";
import { byConsumerUid } from "./indexes.ts";

/** It will never run again. One that is deleted on its node may still be running. */
function isDone(pod: Pod): boolean {
  return isPodFinished(pod) || (isDeleting(pod) && !pod.spec.nodeName);
}

/** Drops the reservations of pods that are done, frees the devices after the last, and deletes such pods' own claims. */
export function startClaimRelease(runtime: Runtime, { claims, finalizer }: Generation): void {
  const [knownPods, knownClaims] = [runtime.informers.of(pods), runtime.informers.of(claims)];

  function stillUses(claim: AnyClaim, { apiGroup, resource, name, uid }: ResourceClaimConsumerReference): boolean {
    // Any other kind of consumer must drop its own reservation.
    if (apiGroup || resource !== pods.plural) return true;
    const pod = knownPods.get(keyBeside(claim, name));
    return pod?.metadata.uid === uid && !isDone(pod);
  }

  /** The claim of a pod that has gone is left to the garbage collector. */
  function isOwnerDone(claim: AnyClaim): boolean {
    const owner = controllerOf(claim);
    const pod = owner && knownPods.get(keyBeside(claim, owner.name));
    return pod !== undefined && pod.metadata.uid === owner?.uid && isDone(pod);
  }

  function concerns(claim: AnyClaim): boolean {
    const reservedFor = claim.status?.reservedFor;
    if (reservedFor?.length) return !reservedFor.every((consumer) => stillUses(claim, consumer));
    return isDeleting(claim) ? hasFinalizer(claim, finalizer) : isOwnerDone(claim);
  }

  /** The status of a claim that has no consumer left. */
  function unusedStatus(claim: AnyClaim): AnyClaim["status"] {
    const isImmediate = isOldClaim(claim) && claim.spec.allocationMode === "Immediate";
    if (hasFinalizer(claim, finalizer) && (!isImmediate || isDeleting(claim))) return {};
    const status = { ...claim.status, reservedFor: undefined };
    return isOldClaim(claim) && !isImmediate ? { ...status, deallocationRequested: true } : status;
  }

  async function reconcile(found: Stored<AnyClaim>): Promise<undefined> {
    const consumers = found.status?.reservedFor ?? [];
    const reservedFor = consumers.filter((consumer) => stillUses(found, consumer));
    if (reservedFor.length > 0) {
      await writeStatus(runtime, claims, found, { ...found.status, reservedFor });
      return;
    }
    const claim =
      consumers.length > 0 || isDeleting(found)
        ? await writeStatus(runtime, claims, found, unusedStatus(found))
        : found;
    if (!claim.status?.allocation) await removeFinalizer(runtime, claims, claim, finalizer);
    if (!isDeleting(claim) && isOwnerDone(claim)) await deleteObject(runtime, claims, claim);
  }

  const queue = reconcileEach(runtime, {
    name: "release of claim",
    resource: claims,
    reads: [pods],
    concerns,
    reconcile,
  });
  knownPods.subscribe((pod, old) => {
    const ended = pod ? isDone(pod) && !(old && isDone(old)) && pod : old;
    if (!ended || knownClaims.size === 0) return;
    for (const index of [byConsumerUid, byControllerUid])
      for (const key of knownClaims.index(index).get(ended.metadata.uid).keys()) queue.add(key);
  });
}
