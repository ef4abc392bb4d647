/** The names that the operator and its manifests agree on. */

export const OPERATOR_NAME = "berth-operator";
export const LEASE_NAME = OPERATOR_NAME;
export const DEFAULT_INSTALL_NAMESPACE = "berth-system";

/** Of the Service, of both webhook configurations, and of the Secret that holds the certificates. */
export const WEBHOOK_NAME = "berth-webhook";
export const MUTATE_PATH = "/mutate";
export const VALIDATE_PATH = "/validate";
