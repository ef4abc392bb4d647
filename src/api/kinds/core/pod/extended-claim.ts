import { declaredContainers } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";
import { getOwn } from "../../../json.ts";
import type { PodExtendedResourceClaimStatus, PodSpec } from "../../../types/core-v1.ts";
import { dnsLabel, dnsSubdomain } from "../../../validation/names.ts";

/** The record of the claim that stands for a pod's extended resources must agree with what its containers ask for. */
export function validateExtendedClaim(
  { resourceClaimName, requestMappings }: PodExtendedResourceClaimStatus,
  spec: PodSpec,
  at: FieldPath,
): void {
  dnsSubdomain(resourceClaimName, at.child("resourceClaimName"));
  if (!requestMappings?.length) return at.child("requestMappings").required("at least one request mapping is required");
  const containers = new Map(declaredContainers(spec).map((container) => [container.name, container]));
  const seen = new Set<string>();
  requestMappings.forEach(({ containerName, resourceName, requestName }, i) => {
    const here = at.child("requestMappings").at(i);
    const container = containers.get(containerName);
    if (!container) here.child("containerName").invalid(containerName, "must name one of the pod's containers");
    else if (getOwn(container.resources?.requests, resourceName) === undefined)
      here.child("resourceName").invalid(resourceName, "must name an extended resource that the container requests");
    dnsLabel(requestName, at.child("requestName"));
    const key = `${containerName} ${resourceName}`;
    if (seen.has(key)) {
      here.child("containerName").duplicate(containerName);
      here.child("resourceName").duplicate(resourceName);
    }
    seen.add(key);
  });
}
