import type { Draft } from "../../object.ts";
import type * as v1 from "../../types/resource-v1.ts";
import { dnsLabel, dnsSubdomain, labelValue, qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  check,
  each,
  fields,
  oneOf,
  optional,
  required,
  type Rule,
  unique,
  uniqueBy,
} from "../../validation/rules.ts";
import { V1_LIMITS } from "./limits.ts";
import { attributeName, listOf, MAX_ITEMS, opaque, selectors, taintEffect } from "./rules.ts";

type Alternative = v1.ExactDeviceRequest | v1.DeviceSubRequest;

export function defaultTolerations(tolerations: Draft<v1.DeviceToleration>[] | undefined): void {
  for (const toleration of tolerations ?? []) toleration.operator ||= "Equal";
}

export function defaultClaimSpec(spec: Draft<v1.ResourceClaimSpec>): void {
  for (const { exactly, firstAvailable = [] } of spec.devices?.requests ?? []) {
    for (const alternative of exactly ? [exactly, ...firstAvailable] : firstAvailable) {
      alternative.allocationMode ||= "ExactCount";
      if (alternative.allocationMode === "ExactCount") alternative.count ||= 1;
      defaultTolerations(alternative.tolerations);
    }
  }
}

const toleration = fields<v1.DeviceToleration>(
  { key: optional(qualifiedName), operator: required(oneOf("Equal", "Exists")), effect: optional(taintEffect) },
  ({ operator, value = "" }, at) => {
    if (operator === "Equal") labelValue(value, at.child("value"));
    else if (operator === "Exists" && value) at.child("value").invalid(value, "must be empty for operator `Exists`");
  },
);

const alternative = fields<Alternative>(
  {
    deviceClassName: required(dnsSubdomain),
    selectors,
    allocationMode: absentAs("", oneOf("All", "ExactCount")),
    tolerations: each(toleration),
  },
  ({ allocationMode, count = 0 }, at) => {
    if (allocationMode === "ExactCount" && count <= 0) at.child("count").invalid(count, "must be greater than zero");
    if (allocationMode === "All" && count !== 0)
      at.child("count").invalid(count, "must not be specified when allocationMode is 'All'");
  },
);

const name = absentAs("", dnsLabel);
const subRequests = listOf(
  V1_LIMITS.firstAvailableDeviceRequestMaxSize,
  fields<v1.DeviceSubRequest>({ name }, alternative),
  uniqueBy("name"),
);

const request = fields<v1.DeviceRequest>(
  { name, exactly: alternative, firstAvailable: subRequests },
  ({ exactly, firstAvailable }, at) => {
    const choice = "exactly one of `exactly` or `firstAvailable` is required";
    if (exactly && firstAvailable) at.invalid(null, `${choice}, but both are set`);
    else if (!exactly && !firstAvailable) at.required(choice);
  },
);

/** The name of one of the claim's requests, or `request/subrequest`. */
export function requestReference({ requests = [] }: v1.DeviceClaim = {}): Rule<string> {
  return absentAs("", (reference, at) => {
    const parts = reference.split("/");
    const [parent, child] = parts;
    if (parts.length <= 2) for (const part of parts) dnsLabel(part, at);
    const found = requests.findLast((candidate) => candidate.name === parent);
    if (!found || parts.length > 2 || (child !== undefined && !found.firstAvailable?.some((sub) => sub.name === child)))
      at.invalid(
        reference,
        "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
      );
  });
}

export function requestReferences(claim: v1.DeviceClaim | undefined): Rule<readonly string[]> {
  return listOf(MAX_ITEMS, requestReference(claim), unique);
}

const attributeWithDomain = all(attributeName, (attribute: string, at) => {
  if (attribute && !attribute.includes("/")) at.invalid(attribute, "must include a domain, as in `example.com/name`");
});

const constrainedAttribute: Rule<v1.DeviceConstraint> = ({ matchAttribute, distinctAttribute }, at) => {
  if (matchAttribute !== undefined) attributeWithDomain(matchAttribute, at.child("matchAttribute"));
  else if (distinctAttribute !== undefined) attributeWithDomain(distinctAttribute, at.child("distinctAttribute"));
  else at.required("exactly one of `matchAttribute` or `distinctAttribute` is required");
};

const referringLists: Rule<v1.DeviceClaim> = (claim, at) => {
  if (!claim.constraints && !claim.config) return;
  const requests = requestReferences(claim);
  check(
    listOf(MAX_ITEMS, fields<v1.DeviceConstraint>({ requests }, constrainedAttribute)),
    claim.constraints,
    at.child("constraints"),
  );
  check(listOf(MAX_ITEMS, fields<v1.DeviceClaimConfiguration>({ requests, opaque })), claim.config, at.child("config"));
};

export const claimSpec = fields<v1.ResourceClaimSpec>({
  devices: fields({ requests: listOf(V1_LIMITS.deviceRequestsMaxSize, request, uniqueBy("name")) }, referringLists),
});
