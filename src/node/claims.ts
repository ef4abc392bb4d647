import { keyOf, type Stored } from "../api/object.ts";
import {
  type AnyClaim,
  claimEntriesOf,
  claimKeysWhileStarting,
  claimNameOf,
  isClaimOf,
  isReservedFor,
  type PodClaimEntry,
} from "../api/pod-claims.ts";
import type { Resource } from "../api/resource.ts";
import { pods, resourceClaims, resourceClaimsV1alpha2 } from "../api/resources.ts";
import type { ContainerStateWaiting, Pod, PodResourceClaim } from "../api/types/core-v1.ts";
import type { Informer } from "../client/informer.ts";
import type { Runtime } from "../client/runtime.ts";

/** Holds a pod back, as the kubelet does, until each of its claims is allocated and reserved for it. */
export class ClaimGate {
  private readonly runtime: Runtime;
  private readonly wake: (pod: Stored<Pod>) => void;
  /** Claims are not watched until a pod has one. */
  private claims: Informer<AnyClaim> | undefined;

  /** `wake` is called for a pod that has yet to start, whenever one of its claims changes. */
  constructor(runtime: Runtime, wake: (pod: Stored<Pod>) => void) {
    this.runtime = runtime;
    this.wake = wake;
  }

  /** Why the pod cannot start yet. */
  obstacleTo(pod: Stored<Pod>): ContainerStateWaiting | undefined {
    for (const entry of entriesOf(pod)) {
      const message = this.faultOf(pod, entry);
      if (message) return { reason: "ContainerCreating", message };
    }
    return undefined;
  }

  /** By the name of the pod's entry. Ask once there is no obstacle. */
  claimsOf(pod: Stored<Pod>): Map<string, Stored<AnyClaim>> {
    const { namespace } = pod.metadata;
    return new Map(
      entriesOf(pod).flatMap((entry) => {
        const claim = this.claims?.get(keyOf({ namespace, name: claimNameOf(pod, entry) ?? "" }));
        return claim ? [[entry.name, claim]] : [];
      }),
    );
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
    const waiting = this.runtime.informers.of(pods).index(claimKeysWhileStarting);
    claims.subscribe((claim, old) => {
      const { metadata } = claim ?? old ?? {};
      if (metadata) for (const pod of waiting.get(keyOf(metadata)).values()) this.wake(pod);
    });
    return claims;
  }
}

function entriesOf({ spec, status }: Pod): readonly PodResourceClaim[] {
  const entries = claimEntriesOf(spec);
  const resourceClaimName = status?.extendedResourceClaimStatus?.resourceClaimName;
  return resourceClaimName ? [...entries, { name: resourceClaimName, resourceClaimName }] : entries;
}
