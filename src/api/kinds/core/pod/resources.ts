import type { FieldPath } from "../../../field-path.ts";
import { getOwn } from "../../../json.ts";
import { containerTotals, isHugePages, isPodLevelResource, type ResourceList } from "../../../pod-resources.ts";
import { compareQuantities, formatQuantity, isWholeQuantity, tryParseQuantity, wholeValue } from "../../../quantity.ts";
import type { PodClaimEntry } from "../../../pod-claims.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { dnsLabel, dnsSubdomain } from "../../../validation/names.ts";
import { all, each, fields, required, type Rule, uniqueBy } from "../../../validation/rules.ts";
import { allowsOvercommit, containerResourceName, resourceList, resourceName } from "../resource-list.ts";

function isWholePages(name: string, amount: string): boolean {
  const page = tryParseQuantity(name.slice("hugepages-".length));
  return page !== undefined && page.nanos > 0n && isWholeQuantity(page) && wholeValue(amount) % wholeValue(page) === 0;
}

const wholePages: Rule<ResourceList> = (list, at) => {
  for (const name in list) {
    const amount = list[name] ?? "0";
    if (isHugePages(name) && !isWholePages(name, amount))
      at.at(name).invalid(amount, `${amount} is not positive integer multiple of ${name}`);
  }
};

const requestsWithinLimits: Rule<v1.ResourceRequirements> = ({ requests, limits }, at) => {
  for (const name in requests) {
    const request = requests[name] ?? "0";
    const limit = getOwn(limits, name);
    if (request === limit) continue;
    if (limit === undefined) {
      if (!allowsOvercommit(name)) at.child("limits").required("Limit must be set for non overcommitable resources");
      continue;
    }
    const order = compareQuantities(request, limit);
    if (order !== 0 && !allowsOvercommit(name))
      at.child("requests").invalid(request, `must be equal to ${name} limit of ${limit}`);
    else if (order > 0)
      at.child("requests").invalid(request, `must be less than or equal to ${name} limit of ${limit}`);
  }
};

const hugePagesNeedMemory: Rule<v1.ResourceRequirements> = ({ requests, limits }, at) => {
  if (requests?.["cpu"] ?? requests?.["memory"] ?? limits?.["cpu"] ?? limits?.["memory"]) return;
  if (Object.keys({ ...requests, ...limits }).some(isHugePages)) at.forbidden("HugePages require cpu or memory");
};

function requirements(name: Rule<string>): Rule<v1.ResourceRequirements> {
  const list = all(resourceList(name), wholePages);
  return fields({ limits: list, requests: list }, requestsWithinLimits, hugePagesNeedMemory);
}

export const containerResources = requirements(containerResourceName);

export const overhead: Rule<ResourceList> = (limits, at) => containerResources({ limits }, at);

export function claimEntryNamesOf({ resourceClaims }: v1.PodSpec): ReadonlySet<string> {
  return new Set(resourceClaims?.map((claim) => claim.name).filter(Boolean));
}

/** A container's `resources.claims` must name the pod's claims, each once. */
export function validateClaimUses(
  uses: readonly v1.ResourceClaim[],
  podClaims: ReadonlySet<string>,
  at: FieldPath,
): void {
  const seen = new Set<string>();
  const usedInPart = new Set<string>();
  uses.forEach(({ name, request }, i) => {
    const here = at.at(i);
    if (!name) return here.required();
    const key = request ? `${name}/${request}` : name;
    if (seen.has(name)) here.duplicate(name);
    else {
      if (request) dnsLabel(request, here.child("request"));
      if (request ? seen.has(key) : usedInPart.has(name)) here.duplicate(key);
      seen.add(key);
      if (request) usedInPart.add(name);
    }
    if (!podClaims.has(name))
      here.report(
        "FieldValueNotFound",
        `Not found: ${JSON.stringify(name)}`,
        "must be one of the names in pod.spec.resourceClaims",
      );
  });
}

const claimSource = fields<v1.ClaimSource>(
  { resourceClaimName: dnsSubdomain, resourceClaimTemplateName: dnsSubdomain },
  (source, at) => {
    const hasName = source.resourceClaimName !== undefined;
    if (hasName !== (source.resourceClaimTemplateName !== undefined)) return;
    const choice = "`resourceClaimName`, `resourceClaimTemplateName`";
    at.invalid(source, hasName ? `at most one of ${choice} may be specified` : `must specify one of: ${choice}`);
  },
);

/** Decoding gives every entry a `source` under the profile of 1.30, and none under any other. */
export const podClaims = all<readonly PodClaimEntry[]>(
  uniqueBy("name"),
  each(
    fields({ name: required(dnsLabel) }, (entry, at) =>
      claimSource(entry.source ?? entry, entry.source ? at.child("source") : at),
    ),
  ),
);

const podRequirements = requirements((name, at) => {
  const faultsBefore = at.faults.length;
  resourceName(name, at);
  if (at.faults.length === faultsBefore && !isPodLevelResource(name))
    at.notSupported(name, ["cpu", "hugepages-", "memory"]);
});

/** `spec.resources` must cover what the containers ask for. */
export const podLevelResources: Rule<v1.PodSpec> = (spec, specAt) => {
  const { resources } = spec;
  if (!resources) return;
  const at = specAt.child("resources");
  if (spec.os?.name === "windows") return at.forbidden("may not be set for a windows pod");
  if (resources.claims) {
    at.child("claims").forbidden("claims may not be set for Resources at pod-level");
    validateClaimUses(resources.claims, claimEntryNamesOf(spec), at.child("claims"));
  }
  podRequirements(resources, at);
  for (const side of ["requests", "limits"] as const) {
    for (const [name, total] of containerTotals(spec, side)) {
      const own = getOwn(resources[side], name);
      if (own === undefined || (side === "limits" && !isHugePages(name)) || compareQuantities(total, own) <= 0)
        continue;
      at.child(side)
        .at(name)
        .invalid(own, `must be greater than or equal to aggregate container ${side} of ${formatQuantity(total)}`);
    }
  }
  spec.containers.forEach((container, i) => {
    for (const [name, limit] of Object.entries(container.resources?.limits ?? {})) {
      const podLimit = getOwn(resources.limits, name);
      if (podLimit !== undefined && compareQuantities(limit, podLimit) > 0)
        at.child("containers")
          .at(i)
          .at(name)
          .child("limits")
          .invalid(limit, `must be less than or equal to pod limits of ${podLimit}`);
    }
  });
};
