import { builtIn } from "../../../facts/index.ts";
import type { FieldPath } from "../../../field-path.ts";
import { defineKind } from "../../../kind.ts";
import type { Draft } from "../../../object.ts";
import { resourceClaimsV1alpha2, resourceClaimTemplatesV1alpha2 } from "../../../resources.ts";
import type * as old from "../../../types/resource-v1alpha2.ts";
import { dnsSubdomain } from "../../../validation/names.ts";
import { absentAs, each, fields, immutable, maxBytes, oneOf, optional, type Rule } from "../../../validation/rules.ts";
import { statusOnlyFacet, validateSpec } from "../../common.ts";
import { ageColumn, nameColumn } from "../../core/columns.ts";
import { lenientNodeSelector } from "../../core/node-selector.ts";
import {
  claimStateColumn,
  consumer,
  distinctConsumers,
  driverName,
  immutableSpec,
  templateMetadata,
  validateReservations,
} from "../rules.ts";
import { V1ALPHA2_LIMITS } from "../limits.ts";
import { listOf, namedResources, parametersReference } from "./rules.ts";

const claimSpec = fields<old.ResourceClaimSpec>({
  resourceClassName: absentAs("", dnsSubdomain),
  parametersRef: parametersReference,
  allocationMode: oneOf("Immediate", "WaitForFirstConsumer"),
});

function defaultClaimSpec(spec: Draft<old.ResourceClaimSpec>): void {
  spec.allocationMode ||= "WaitForFirstConsumer";
}

const handle = fields<old.ResourceHandle>(
  {
    driverName,
    data: maxBytes(V1ALPHA2_LIMITS.resourceHandleDataMaxSize),
    structuredData: fields({
      nodeName: optional(dnsSubdomain),
      results: each(namedResources(fields({ name: absentAs("", dnsSubdomain) }))),
    }),
  },
  ({ data, structuredData }, at) => {
    if (data && structuredData) at.invalid(null, "data and structuredData are mutually exclusive");
  },
);

const allocationNeeds: Rule<old.ResourceClaimStatus> = ({ allocation, driverName: driver, reservedFor = [] }, at) => {
  if (!allocation) return;
  if (!driver) at.child("driverName").required("must be specified when `allocation` is set");
  if (!allocation.shareable && reservedFor.length > 1)
    at.child("reservedFor").forbidden("may not be reserved more than once");
};

const statusFields = fields<old.ResourceClaimStatus>(
  {
    driverName: optional(driverName),
    allocation: fields({
      resourceHandles: listOf(V1ALPHA2_LIMITS.allocationResultResourceHandlesMaxSize, handle),
      availableOnNodes: lenientNodeSelector,
    }),
    reservedFor: listOf(V1ALPHA2_LIMITS.resourceClaimReservedForMaxSize, consumer, distinctConsumers),
  },
  allocationNeeds,
);

function validateDeallocation(status: old.ResourceClaimStatus, wasRequested: boolean | undefined, at: FieldPath): void {
  const flagAt = at.child("deallocationRequested");
  if (!status.deallocationRequested) {
    if (wasRequested && status.allocation) flagAt.forbidden("may not be cleared when `allocation` is set");
    return;
  }
  if (!wasRequested && status.reservedFor?.length)
    flagAt.forbidden("deallocation cannot be requested while `reservedFor` is set");
  if (!status.allocation) at.forbidden("`allocation` must be set when `deallocationRequested` is set");
}

const statusFacet = statusOnlyFacet<old.ResourceClaim>((claim, before, root) => {
  const { metadata, status = {} } = claim;
  const at = root.child("status");
  statusFields(status, at);
  const isClosed = metadata.deletionTimestamp !== undefined || status.deallocationRequested === true;
  validateReservations(claim, before, isClosed, at.child("reservedFor"));
  if (status.allocation && before.status?.allocation)
    immutable(status.allocation, before.status.allocation, at.child("allocation"));
  validateDeallocation(status, before.status?.deallocationRequested, at);
});

export const claimKind = defineKind<old.ResourceClaim>({
  ...builtIn(resourceClaimsV1alpha2),
  defaults: ({ spec }) => defaultClaimSpec(spec),
  validate: validateSpec(claimSpec),
  validateUpdate: immutableSpec,
  facets: { status: statusFacet },
  returnsDeletedObject: true,
  columns: [
    nameColumn,
    { name: "ResourceClassName", value: ({ spec }) => spec.resourceClassName },
    { name: "AllocationMode", value: ({ spec }) => spec.allocationMode ?? "" },
    claimStateColumn,
    ageColumn,
  ],
});

export const claimTemplateKind = defineKind<old.ResourceClaimTemplate>({
  ...builtIn(resourceClaimTemplatesV1alpha2),
  defaults: ({ spec }) => defaultClaimSpec(spec.spec),
  validate: validateSpec(fields<old.ResourceClaimTemplateSpec>({ metadata: templateMetadata, spec: claimSpec })),
  validateUpdate: immutableSpec,
  returnsDeletedObject: true,
  columns: [
    nameColumn,
    { name: "ResourceClassName", value: ({ spec }) => spec.spec.resourceClassName },
    { name: "AllocationMode", value: ({ spec }) => spec.spec.allocationMode ?? "" },
    ageColumn,
  ],
});
