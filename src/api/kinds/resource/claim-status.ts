import type { FieldPath } from "../../field-path.ts";
import type * as v1 from "../../types/resource-v1.ts";
import { conditions } from "../../validation/conditions.ts";
import { interfaceAddress } from "../../validation/ip.ts";
import { dnsLabel } from "../../validation/names.ts";
import {
  absentAs,
  all,
  check,
  distinct,
  each,
  fields,
  immutable,
  maxBytes,
  maxItems,
  must,
  oneOf,
  optional,
  required,
  type Rule,
  unique,
} from "../../validation/rules.ts";
import { filteredFacet, unchangedMetadata } from "../common.ts";
import { nodeSelector } from "../core/node-selector.ts";
import { V1_LIMITS } from "./limits.ts";
import { requestReference, requestReferences } from "./claim-spec.ts";
import { bindingConditions } from "./device.ts";
import {
  consumer,
  distinctConsumers,
  driverName,
  jsonObject,
  listOf,
  MAX_ITEMS,
  opaque,
  poolName,
  validateReservations,
} from "./rules.ts";

type DeviceShare = Pick<v1.AllocatedDeviceStatus, "driver" | "pool" | "device" | "shareID">;

const idOf = ({ driver, pool, device, shareID }: DeviceShare): string =>
  [driver, pool, device, ...(shareID === undefined ? [] : [shareID])].join("/");

const allocatedIds = (status: v1.ResourceClaimStatus | undefined): Set<string> =>
  new Set(status?.allocation?.devices?.results?.map(idOf));

const deviceShare = fields<DeviceShare>({
  driver: driverName,
  pool: poolName,
  device: absentAs("", dnsLabel),
  shareID: must(
    (id) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id),
    "must be a UUID in lower case, in groups of 8-4-4-4-12 digits",
  ),
});

const source = required(oneOf("FromClaim", "FromClass"));
const results = listOf(
  V1_LIMITS.allocationResultsMaxSize,
  all<v1.DeviceRequestAllocationResult>(deviceShare, bindingConditions),
);

function validateAllocation(allocation: v1.AllocationResult, claim: v1.DeviceClaim | undefined, at: FieldPath): void {
  const { results: taken = [], config } = allocation.devices ?? {};
  const resultsAt = at.child("devices").child("results");
  const reference = requestReference(claim);
  results(taken, resultsAt);
  taken.forEach(({ request }, i) => check(reference, request, resultsAt.at(i).child("request")));
  if (config) {
    const entry = fields<v1.DeviceAllocationConfiguration>({ source, requests: requestReferences(claim), opaque });
    // The entries of the classes and of the claim.
    listOf(2 * MAX_ITEMS, entry)(config, resultsAt.sibling("config"));
  }
  check(nodeSelector, allocation.nodeSelector, at.child("nodeSelector"));
}

const deviceStatus = fields<v1.AllocatedDeviceStatus>(
  {
    conditions: all(maxItems(8), conditions),
    data: optional(jsonObject),
    networkData: fields({
      interfaceName: maxBytes(256),
      hardwareAddress: maxBytes(128),
      ips: listOf(16, interfaceAddress, unique),
    }),
  },
  deviceShare,
);

const allocatedDevices: Rule<v1.ResourceClaimStatus> = (status, at) => {
  if (!status.devices) return;
  const allocated = allocatedIds(status);
  status.devices.forEach((device, i) => {
    if (!allocated.has(idOf(device)))
      at.child("devices").at(i).invalid(idOf(device), "must be an allocated device in the claim");
  });
};

const statusFields = fields<v1.ResourceClaimStatus>(
  {
    reservedFor: listOf(V1_LIMITS.resourceClaimReservedForMaxSize, consumer, distinctConsumers),
    devices: all(
      each(deviceStatus),
      distinct<v1.AllocatedDeviceStatus>(idOf, (device, at) => at.child("deviceID").duplicate(idOf(device))),
    ),
  },
  allocatedDevices,
);

/** Whoever frees a device need not know that its driver has reported on it. */
function withoutFreedDevices(
  status: v1.ResourceClaimStatus | undefined,
  old: v1.ResourceClaimStatus | undefined,
): v1.ResourceClaimStatus | undefined {
  if (!status?.devices) return status;
  const [before, after] = [allocatedIds(old), allocatedIds(status)];
  const { devices, ...rest } = status;
  const kept = devices.filter((device) => after.has(idOf(device)) || !before.has(idOf(device)));
  return kept.length > 0 ? { ...rest, devices: kept } : rest;
}

export const claimStatusFacet = filteredFacet<v1.ResourceClaim>(
  (incoming, old) => ({
    metadata: unchangedMetadata(incoming, old),
    status: withoutFreedDevices(incoming.status, old.status),
  }),
  (claim, old, root) => {
    const { metadata, spec, status = {} } = claim;
    const at = root.child("status");
    statusFields(status, at);
    validateReservations(claim, old, metadata.deletionTimestamp !== undefined, at.child("reservedFor"));
    if (!status.allocation) return;
    if (old.status?.allocation) immutable(status.allocation, old.status.allocation, at.child("allocation"));
    else validateAllocation(status.allocation, spec.devices, at.child("allocation"));
  },
);
