/** One device of a ResourceSlice. */
import { parseSemver } from "../../semver.ts";
import type * as v1 from "../../types/resource-v1.ts";
import { dnsLabel, qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  check,
  each,
  entries,
  fields,
  maxBytes,
  maxItems,
  must,
  required,
  type Rule,
  unique,
  uniqueBy,
} from "../../validation/rules.ts";
import { V1_LIMITS } from "./limits.ts";
import { exclusiveCapacity, sharedCapacity } from "./capacity.ts";
import { attributeName, deviceTaint, listOf } from "./rules.ts";

const MAX_ATTRIBUTES_AND_CAPACITIES = V1_LIMITS.resourceSliceMaxAttributesAndCapacitiesPerDevice;
const MAX_COUNTERS = V1_LIMITS.resourceSliceMaxCountersPerDevice;
const attributeLength = maxBytes(V1_LIMITS.deviceAttributeMaxValueLength);

export const version = must<string>(
  (text) => parseSemver(text) !== undefined,
  "must be a string compatible with semver.org spec 2.0.0",
);

const attribute = fields<v1.DeviceAttribute>(
  { string: attributeLength, version: all(version, attributeLength) },
  (value, at) => {
    const { length } = Object.keys(value);
    if (length === 0) at.required("exactly one value must be specified");
    else if (length > 1) at.invalid(value, "exactly one value must be specified");
  },
);

const conditionTypes = all<readonly string[]>(maxItems(4), each(qualifiedName), unique);

/** For a device, and for the result that allocates it. */
export const bindingConditions: Rule<Pick<v1.Device, "bindingConditions" | "bindingFailureConditions">> = (
  { bindingConditions: awaited = [], bindingFailureConditions: failures = [] },
  at,
) => {
  if (awaited.length + failures.length === 0) return;
  const [awaitedAt, failuresAt] = [at.child("bindingConditions"), at.child("bindingFailureConditions")];
  conditionTypes(awaited, awaitedAt);
  conditionTypes(failures, failuresAt);
  if (awaited.length === 0)
    awaitedAt.invalid(awaited, "bindingConditions are required to use bindingFailureConditions");
  if (failures.length === 0)
    failuresAt.invalid(failures, "bindingFailureConditions are required to use bindingConditions");
  const known = new Set(awaited);
  failures.forEach((type, i) => {
    if (known.has(type))
      failuresAt.at(i).invalid(type, "bindingFailureConditions must not overlap with bindingConditions");
  });
};

export const counters = required(
  all(entries<v1.Counter>(dnsLabel), (map, at) => {
    if (Object.keys(map).length === 0) at.required();
  }),
);

export function countCounters(holders: readonly Partial<Pick<v1.CounterSet, "counters">>[] = []): number {
  return holders.reduce((count, holder) => count + Object.keys(holder.counters ?? {}).length, 0);
}

const sharedCapacities = entries(attributeName, sharedCapacity);
const exclusiveCapacities = entries(attributeName, exclusiveCapacity);

export const device = fields<v1.Device>(
  {
    name: absentAs("", dnsLabel),
    attributes: entries(attributeName, attribute),
    taints: listOf(V1_LIMITS.deviceTaintsMaxLength, deviceTaint),
    consumesCounters: all(
      each(fields<v1.DeviceCounterConsumption>({ counterSet: required(), counters })),
      uniqueBy("counterSet"),
    ),
  },
  bindingConditions,
  ({ attributes = {}, capacity = {}, consumesCounters, allowMultipleAllocations }, at) => {
    check(allowMultipleAllocations ? sharedCapacities : exclusiveCapacities, capacity, at.child("capacity"));
    const described = Object.keys(attributes).length + Object.keys(capacity).length;
    if (described > MAX_ATTRIBUTES_AND_CAPACITIES)
      at.invalid(
        described,
        `the total number of attributes and capacities must not exceed ${MAX_ATTRIBUTES_AND_CAPACITIES}`,
      );
    const consumed = countCounters(consumesCounters);
    if (consumed > MAX_COUNTERS) at.invalid(consumed, `the total number of counters must not exceed ${MAX_COUNTERS}`);
  },
);
