/** Records the devices behind a pod's extended resources. */
import { DEVICES_ANNOTATION } from "../../api/berth/names.ts";
import { isAlreadyExists } from "../../api/errors.ts";
import { getOwn } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import { quantitySign } from "../../api/quantity.ts";
import { nodes, pods, resourceClaims } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Allotment } from "../../engine/devices/allotments.ts";
import { EXTENDED_CLAIM_ANNOTATION, type ExtendedClaim, extendedClaimOf } from "../../model/devices/extended.ts";
import type { ClaimBook } from "./claim-book.ts";
import type { ClaimTracker } from "./claim-tracker.ts";

/** On a node that Berth runs and that advertises the resource, the binding names the devices and no claim is made. */
export function needsClaim(book: ClaimBook, { picks }: Allotment, node: string): boolean {
  const { status } = book.context.runtime.informers.of(nodes).get(node) ?? {};
  const isAdvertised = (name: string): boolean => quantitySign(getOwn(status?.allocatable, name) ?? "0") > 0;
  return picks.some(({ request }) => book.backings.get(request)?.isClaimable !== false && !isAdvertised(request));
}

export function annotationFor({ picks }: Allotment): Record<string, string> {
  return { [DEVICES_ANNOTATION]: picks.map(({ deviceId }) => deviceId).join() };
}

export function namedDevicesOf({ metadata }: Pod): string[] | undefined {
  return metadata.annotations?.[DEVICES_ANNOTATION]?.split(",");
}

export function planClaim(book: ClaimBook, { spec }: Pod, { picks }: Allotment): ExtendedClaim {
  return extendedClaimOf(spec, picks, (resource) => book.backings.get(resource)?.alternative.className ?? "");
}

/** Its name follows from the pod's uid, so that a retry finds it and makes no second. */
export async function createClaim(book: ClaimBook, pod: Stored<Pod>, plan: ExtendedClaim): Promise<ClaimTracker> {
  const { cluster } = book.context.runtime;
  const { namespace, name, uid } = pod.metadata;
  const metadata = {
    namespace,
    name: `${name.slice(0, 200).replace(/[.-]+$/, "")}-extended-resources-${uid.slice(0, 8)}`,
    annotations: { [EXTENDED_CLAIM_ANNOTATION]: "true" },
    finalizers: [book.dialect.finalizer],
    ownerReferences: [controlledBy(pods, pod)],
  };
  const claim = await cluster
    .create(resourceClaims, { metadata, spec: { devices: { requests: plan.requests } } })
    .catch((error: unknown) => {
      if (!isAlreadyExists(error)) throw error;
      return cluster.get(resourceClaims, metadata);
    });
  const known = book.claimNamed(namespace, metadata.name);
  return known?.claim.metadata.uid === claim.metadata.uid ? known : book.observe(claim);
}

export async function linkClaim(book: ClaimBook, pod: Stored<Pod>, claim: string, plan: ExtendedClaim): Promise<void> {
  const extendedResourceClaimStatus = { resourceClaimName: claim, requestMappings: plan.mappings };
  const body = { metadata: { uid: pod.metadata.uid }, status: { extendedResourceClaimStatus } };
  await book.context.runtime.cluster.patch(pods, pod.metadata, { type: "merge", body }, { subresource: "status" });
}
