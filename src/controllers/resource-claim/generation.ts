import type { KubeVersion } from "../../api/kube-version.ts";
import { type AnyClaim, CLAIM_FINALIZERS } from "../../api/pod-claims.ts";
import type { Resource } from "../../api/resource.ts";
import * as resources from "../../api/resources.ts";
import type * as v1 from "../../api/types/resource-v1.ts";
import type * as v1alpha2 from "../../api/types/resource-v1alpha2.ts";

/** One generation of `resource.k8s.io`. */
export interface Generation {
  readonly claims: Resource<AnyClaim>;
  readonly templates: Resource<v1.ResourceClaimTemplate | v1alpha2.ResourceClaimTemplate>;
  /** Says that the scheduler made the allocation, so no driver is there to undo it. */
  readonly finalizer: string;
}

export const GENERATIONS: Readonly<Record<KubeVersion, Generation>> = {
  "1.34": {
    claims: resources.resourceClaims,
    templates: resources.resourceClaimTemplates,
    finalizer: CLAIM_FINALIZERS.v1,
  },
  "1.30": {
    claims: resources.resourceClaimsV1alpha2,
    templates: resources.resourceClaimTemplatesV1alpha2,
    finalizer: CLAIM_FINALIZERS.v1alpha2,
  },
};
