import { appWrappers } from "../../api/berth/app-wrapper.ts";
import { queues } from "../../api/berth/queue.ts";
import { quotaSubtrees } from "../../api/berth/quota-subtree.ts";
import { typePackages } from "../../api/facts/index.ts";
import { libraryNameOf } from "../../api/facts/special-types.ts";
import { V1_LIMITS, V1ALPHA2_LIMITS } from "../../api/kinds/resource/limits.ts";
import { apiVersionOf, parseApiVersion } from "../../api/resource.ts";
import type { Structs } from "../../api/types/catalog.ts";

export interface GroupVersion {
  readonly group: string;
  readonly version: string;
  readonly apiVersion: string;
}

type ServedGroup = Exclude<keyof Structs, "metaV1" | "admissionV1" | "apidiscoveryV2">;

const groupVersion = (apiVersion: string): GroupVersion => ({ ...parseApiVersion(apiVersion), apiVersion });

const builtIn = Object.fromEntries(
  typePackages().flatMap(({ name, apiVersion }) =>
    apiVersion ? [[libraryNameOf(name), groupVersion(apiVersion)]] : [],
  ),
) as Readonly<Record<ServedGroup, GroupVersion>>;

export const GROUPS: Readonly<
  Record<ServedGroup | "workloadV1beta1" | "quotaV1alpha1" | "berthV1alpha1", GroupVersion>
> = {
  ...builtIn,
  workloadV1beta1: groupVersion(apiVersionOf(appWrappers)),
  quotaV1alpha1: groupVersion(apiVersionOf(quotaSubtrees)),
  berthV1alpha1: groupVersion(apiVersionOf(queues)),
};

export const LIMITS = { resourceV1: V1_LIMITS, resourceV1alpha2: V1ALPHA2_LIMITS } as const;

/** Of a claim of `resource.k8s.io/v1alpha2`. */
export const ALLOCATION_MODES = { waitForFirstConsumer: "WaitForFirstConsumer", immediate: "Immediate" } as const;
