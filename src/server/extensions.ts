import { standardAccess } from "./access/rbac/bootstrap.ts";
import { escalationChecks } from "./access/rbac/escalation.ts";
import { reviews } from "./access/reviews.ts";
import { tokenRequests } from "./access/token-request.ts";
import { workloadRights } from "./access/workload-rights.ts";
import { certificateRequests } from "./admission/certificate-requests.ts";
import { deviceChecks } from "./admission/devices.ts";
import { eviction } from "./admission/eviction.ts";
import { jobDeletionWarning } from "./admission/job-deletion.ts";
import { hostLimits } from "./admission/host-limits.ts";
import { namespaceLifecycle } from "./admission/namespace-lifecycle.ts";
import { customResources } from "./custom-resources/index.ts";
import type { Extension } from "./extension.ts";
import { serviceAllocation, type ServiceOptions } from "./services/index.ts";
import { systemNamespaces } from "./system-namespaces.ts";

/** In the order in which they admit a write. */
export function standardExtensions(options: ServiceOptions = {}): readonly Extension[] {
  return [
    systemNamespaces,
    namespaceLifecycle,
    customResources,
    deviceChecks,
    serviceAllocation(options),
    hostLimits,
    certificateRequests,
    jobDeletionWarning,
    eviction,
    standardAccess,
    escalationChecks,
    workloadRights,
    reviews,
    tokenRequests,
  ];
}
