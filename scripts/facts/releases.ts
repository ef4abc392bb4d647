import type { KubeVersion } from "../../harness/binaries.ts";
import { API_EXTENSIONS, EXTENSIONS, META } from "../../src/api/facts/special-types.ts";

/** One Kubernetes release, and what is taken from it. */
export interface Release {
  readonly version: KubeVersion;
  readonly apiServerFlags: readonly string[];
  readonly openApiVersion: 2 | 3;
  /** Which of the served API versions to take. */
  readonly apiVersions: RegExp;
  /** Types to take that are no resource's own: bodies of subresources, replies, webhook messages. */
  readonly otherTypes: readonly string[];
}

/** Newest first: where two releases have a type, the first one's is kept. */
export const RELEASES: readonly Release[] = [
  {
    version: "1.34.3",
    apiServerFlags: ["--runtime-config=resource.k8s.io/v1alpha3=true", "--feature-gates=DRADeviceTaints=true"],
    openApiVersion: 3,
    apiVersions: /./,
    otherTypes: [
      ...[
        "APIGroupList",
        "APIResourceList",
        "APIVersions",
        "CreateOptions",
        "DeleteOptions",
        "PartialObjectMetadataList",
        "PatchOptions",
        "Status",
        "Table",
        "UpdateOptions",
        "WatchEvent",
      ].map((name) => `${META}.${name}`),
      `${API_EXTENSIONS}.ConversionReview`,
      "io.k8s.api.admission.v1.AdmissionReview",
      "io.k8s.api.apidiscovery.v2.APIGroupDiscoveryList",
      "io.k8s.api.authentication.v1.TokenRequest",
      "io.k8s.api.autoscaling.v1.Scale",
      "io.k8s.api.policy.v1.Eviction",
      // These gained fields after 1.17, which the old group needs to show today's objects whole.
      ...["IngressSpec", "NetworkPolicyPort", "RollingUpdateDaemonSet"].map((name) => `${EXTENSIONS}.${name}`),
    ],
  },
  {
    version: "1.30.3",
    apiServerFlags: [
      "--runtime-config=resource.k8s.io/v1alpha2=true",
      "--feature-gates=DynamicResourceAllocation=true",
    ],
    openApiVersion: 3,
    apiVersions: /^resource\.k8s\.io\//,
    otherTypes: ["io.k8s.api.core.v1.ClaimSource"],
  },
  {
    version: "1.17.5",
    apiServerFlags: [],
    openApiVersion: 2,
    apiVersions: /^extensions\//,
    otherTypes: ["DeploymentRollback", "Scale"].map((name) => `${EXTENSIONS}.${name}`),
  },
];
