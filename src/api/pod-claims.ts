/** How a pod refers to ResourceClaims, in both generations of the API. */
import { controllerOf, keyOf } from "./object.ts";
import type { ClaimSource, Pod, PodResourceClaim, PodSpec } from "./types/core-v1.ts";
import type { ResourceClaim } from "./types/resource-v1.ts";
import type { ResourceClaim as OldResourceClaim } from "./types/resource-v1alpha2.ts";

export type AnyClaim = ResourceClaim | OldResourceClaim;

export function isOldClaim<T extends AnyClaim>(claim: T): claim is T & OldResourceClaim {
  return "resourceClassName" in claim.spec;
}

/** Kubernetes 1.30 has the two names one level down. */
export type PodClaimEntry = PodResourceClaim & { readonly source?: ClaimSource };

/** On a claim made from a template: the name of the pod's entry that it stands for. */
export const POD_CLAIM_NAME_ANNOTATION = "resource.kubernetes.io/pod-claim-name";

/** Keeps an allocated claim from going, by the version of `resource.k8s.io`. */
export const CLAIM_FINALIZERS = {
  v1: "resource.kubernetes.io/delete-protection",
  v1alpha2: "dra.k8s.io/delete-protection",
} as const;

const NONE: readonly never[] = [];

/** The entries of `spec.resourceClaims`, in today's shape whichever they were written in. */
export function claimEntriesOf(spec: Pick<PodSpec, "resourceClaims"> | undefined): readonly PodResourceClaim[] {
  const entries: readonly PodClaimEntry[] = spec?.resourceClaims ?? NONE;
  if (!entries.some(({ source }) => source)) return entries;
  return entries.map(({ source, ...entry }) => ({ ...entry, ...source }));
}

/** The claim behind an entry. Undefined while a template's is yet to be made; null if the pod's status says that it needs none. */
export function claimNameOf(pod: Pod, entry: PodResourceClaim): string | null | undefined {
  if (entry.resourceClaimName !== undefined) return entry.resourceClaimName;
  const status = pod.status?.resourceClaimStatuses?.find(({ name }) => name === entry.name);
  return status && (status.resourceClaimName ?? null);
}

/** The claims that a pod is known to use, with the one made for its extended resources. */
export function claimNamesOf(pod: Pod): readonly string[] {
  const extended = pod.status?.extendedResourceClaimStatus?.resourceClaimName;
  if (!pod.spec.resourceClaims && !extended) return NONE;
  const names = claimEntriesOf(pod.spec).flatMap((entry) => claimNameOf(pod, entry) ?? NONE);
  return extended ? [...names, extended] : names;
}

export function isReservedFor({ status }: AnyClaim, { metadata }: Pod): boolean {
  return status?.reservedFor?.some(({ uid }) => uid === metadata.uid) ?? false;
}

/** A claim that stands for a template must be the pod's own, not another's that has taken the name. */
export function isClaimOf(pod: Pod, entry: PodResourceClaim, claim: AnyClaim): boolean {
  return entry.resourceClaimName !== undefined || controllerOf(claim)?.uid === pod.metadata.uid;
}

/** An indexer of pods. */
export function claimKeysOf(pod: Pod): string[] {
  return claimNamesOf(pod).map((name) => keyOf({ namespace: pod.metadata.namespace, name }));
}

/** An indexer of the pods that have a node and have yet to start, so that a change to a busy shared claim wakes few. */
export function claimKeysWhileStarting(pod: Pod): readonly string[] {
  return pod.spec.nodeName && pod.status?.phase === "Pending" ? claimKeysOf(pod) : NONE;
}
