/** The releases of Kubernetes that a server can present itself as. They differ in their generation of DRA. */
export const KUBE_VERSIONS = ["1.34", "1.30"] as const;

export type KubeVersion = (typeof KUBE_VERSIONS)[number];

export const DEFAULT_KUBE_VERSION: KubeVersion = "1.34";
