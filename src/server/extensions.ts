import { hostInputs } from "./access/host-inputs.ts";
import { nodeRestriction } from "./access/nodes/restriction.ts";
import { standardAccess } from "./access/rbac/bootstrap.ts";
import { escalationChecks } from "./access/rbac/escalation.ts";
import { reviews } from "./access/reviews.ts";
import { tokenRequests } from "./access/token-request.ts";
import { workloadRights } from "./access/workload-rights.ts";
import { certificateRequests } from "./admission/certificate-requests.ts";
import { deviceChecks } from "./admission/devices.ts";
import { defaultIngressClass, defaultStorageClass } from "./admission/default-classes.ts";
import { eviction } from "./admission/eviction.ts";
import { jobDeletionWarning } from "./admission/job-deletion.ts";
import { hostIsolation } from "./admission/host-isolation.ts";
import { hostLimits } from "./admission/host-limits.ts";
import { limitRanger } from "./admission/limit-ranger.ts";
import { namespaceLifecycle } from "./admission/namespace-lifecycle.ts";
import { defaultTolerationSeconds, taintNodesByCondition } from "./admission/node-readiness.ts";
import { podSecurity } from "./admission/pod-security/index.ts";
import { admissionPolicies } from "./admission/policies/index.ts";
import { priorityAdmission } from "./admission/priority.ts";
import { queueChecks } from "./admission/queue-checks.ts";
import { resourceQuota } from "./admission/resource-quota/index.ts";
import type { ReviewOptions } from "./admission/review/exemptions.ts";
import { expressionChecks } from "./admission/review/expression-checks.ts";
import { runtimeClassAdmission } from "./admission/runtime-class.ts";
import { serviceAccountAdmission } from "./admission/service-account/index.ts";
import { claimResize, storageProtection } from "./admission/storage.ts";
import { admissionWebhooks } from "./admission/webhooks/index.ts";
import { wrapperFields } from "./admission/wrapper-fields.ts";
import { customResources } from "./custom-resources/index.ts";
import type { Extension } from "./extension.ts";
import { serviceAllocation, type ServiceOptions } from "./services/index.ts";
import { systemNamespaces } from "./system-namespaces.ts";

/**
 * In the order in which they admit a write, which is Kubernetes'. `workloadRights` acts in the `assign` phase, and
 * so sees what every plugin and webhook has made of the object.
 */
export function standardExtensions(
  options: ServiceOptions & ReviewOptions = {},
  oldApi?: Extension,
): readonly Extension[] {
  return [
    nodeRestriction,
    systemNamespaces,
    namespaceLifecycle,
    customResources,
    wrapperFields,
    queueChecks,
    deviceChecks,
    serviceAllocation(options),
    limitRanger,
    serviceAccountAdmission,
    taintNodesByCondition,
    podSecurity,
    ...(oldApi ? [oldApi] : []),
    priorityAdmission,
    defaultTolerationSeconds,
    defaultStorageClass,
    storageProtection,
    claimResize,
    runtimeClassAdmission,
    hostLimits,
    hostIsolation,
    certificateRequests,
    defaultIngressClass,
    jobDeletionWarning,
    eviction,
    standardAccess,
    escalationChecks,
    workloadRights,
    hostInputs,
    reviews,
    tokenRequests,
    expressionChecks,
    admissionPolicies(options),
    admissionWebhooks(options),
    resourceQuota,
  ];
}
