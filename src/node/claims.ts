import { keyOf, type Stored } from "../api/object.ts";
import {
  type AnyClaim,
  claimEntriesOf,
  claimNameOf,
  isClaimOf,
  isReservedFor,
  type PodClaimEntry,
} from "../api/pod-claims.ts";
import type { Resource } from "../api/resource.ts";
import { resourceClaims, resourceClaimsV1alpha2 } from "../api/resources.ts";
import type { ContainerStateWaiting, Pod, PodResourceClaim } from "../api/types/core-v1.ts";
import type { ResourceClaimConsumerReference } from "../api/types/resource-v1.ts";
import type { Informer } from "../client/informer.ts";
import type { Runtime } from "../client/runtime.ts";

/** Is told of each consumer that a claim is newly reserved for, with the claim's namespace. */
type OnReserved = (consumer: ResourceClaimConsumerReference & { readonly namespace: string | undefined }) => void;

/** Holds a pod back, as the kubelet does, until each of its claims is allocated and reserved for it. */
export class ClaimGate {
  private readonly runtime: Runtime;
  private readonly onReserved: OnReserved;
  /** Claims are not watched until a pod has one. */
  private claims: Informer<AnyClaim> | undefined;

  constructor(runtime: Runtime, onReserved: OnReserved) {
    this.runtime = runtime;
    this.onReserved = onReserved;
  }

  /** Why the pod cannot start yet. */
  obstacleTo(pod: Stored<Pod>): ContainerStateWaiting | undefined {
    for (const entry of entriesOf(pod)) {
      const message = this.faultOf(pod, entry);
      if (message) return { reason: "ContainerCreating", message };
    }
    return undefined;
  }

  private faultOf(pod: Stored<Pod>, entry: PodResourceClaim): string | undefined {
    const claims = (this.claims ??= this.watch(pod));
    const name = claimNameOf(pod, entry);
    if (name === null) return undefined;
    if (name === undefined) return `the resourceclaim for "${entry.name}" has not been made from its template`;
    const claim = claims.get(keyOf({ namespace: pod.metadata.namespace, name }));
    if (!claim) return `resourceclaim "${name}" does not exist`;
    if (!isClaimOf(pod, entry, claim)) return `resourceclaim "${name}" was not made for this pod`;
    if (!claim.status?.allocation) return `resourceclaim "${name}" is not allocated`;
    return isReservedFor(claim, pod) ? undefined : `resourceclaim "${name}" is not reserved for this pod`;
  }

  /** The shape of a pod tells which generation of claims its server has. */
  private watch({ spec }: Pod): Informer<AnyClaim> {
    const entry: PodClaimEntry | undefined = spec.resourceClaims?.[0];
    const resource: Resource<AnyClaim> = entry?.source ? resourceClaimsV1alpha2 : resourceClaims;
    const claims = this.runtime.informers.of(resource);
    claims.subscribe((claim, old) => {
      if (!claim?.status?.reservedFor) return;
      const known = new Set(old?.status?.reservedFor?.map(({ uid }) => uid));
      for (const consumer of claim.status.reservedFor)
        if (!known.has(consumer.uid)) this.onReserved({ ...consumer, namespace: claim.metadata.namespace });
    });
    return claims;
  }
}

function entriesOf({ spec, status }: Pod): readonly PodResourceClaim[] {
  const entries = claimEntriesOf(spec);
  const resourceClaimName = status?.extendedResourceClaimStatus?.resourceClaimName;
  return resourceClaimName ? [...entries, { name: resourceClaimName, resourceClaimName }] : entries;
}
