/** Names that Kubernetes defines, and on which several parts of Berth must agree. */

export const NOT_READY_TAINT = "node.kubernetes.io/not-ready";
export const UNREACHABLE_TAINT = "node.kubernetes.io/unreachable";
export const CORDONED_TAINT = "node.kubernetes.io/unschedulable";
export const ZONE_LABEL = "topology.kubernetes.io/zone";

export const JOB_UID_LABEL = "batch.kubernetes.io/controller-uid";
export const JOB_NAME_LABEL = "batch.kubernetes.io/job-name";
/** Both a label and an annotation. */
export const COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index";

export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";
export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";
export const INGRESS_CLASS_ANNOTATION = "kubernetes.io/ingress.class";
export const DELETION_COST_ANNOTATION = "controller.kubernetes.io/pod-deletion-cost";

export const TOKEN_SECRET_TYPE = "kubernetes.io/service-account-token";
export const ACCOUNT_NAME_ANNOTATION = "kubernetes.io/service-account.name";
export const MOUNTABLE_SECRETS_ANNOTATION = "kubernetes.io/enforce-mountable-secrets";
export const ROOT_CA_CONFIG_MAP = "kube-root-ca.crt";
