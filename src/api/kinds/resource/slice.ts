import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { getOwn } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { resourceSlices } from "../../resources.ts";
import { formatTime } from "../../time.ts";
import type * as v1 from "../../types/resource-v1.ts";
import { dnsLabel, dnsSubdomain } from "../../validation/names.ts";
import {
  absentAs,
  all,
  each,
  fields,
  immutable,
  immutableFields,
  must,
  nonNegative,
  positive,
  required,
  type Rule,
  uniqueBy,
} from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { nodeSelector } from "../core/node-selector.ts";
import { V1_LIMITS } from "./limits.ts";
import { countCounters, counters, device } from "./device.ts";
import { driverName, listOf, poolName } from "./rules.ts";

const MAX_SHARED_COUNTERS = V1_LIMITS.resourceSliceMaxSharedCounters;
const MAX_CONSUMED_COUNTERS = V1_LIMITS.resourceSliceMaxDeviceCountersPerSlice;

type Reach = Pick<v1.ResourceSliceSpec, "nodeName" | "nodeSelector" | "allNodes" | "perDeviceNodeSelection">;

const DEVICE_REACH = ["nodeName", "nodeSelector", "allNodes"] as const;
const SLICE_REACH = [...DEVICE_REACH, "perDeviceNodeSelection"] as const;

const unsetOrTrue = must<boolean>(Boolean, "must be either unset or set to true");
const reachFields = fields<Reach>({
  nodeName: dnsSubdomain,
  nodeSelector,
  allNodes: unsetOrTrue,
  perDeviceNodeSelection: unsetOrTrue,
});

function validateReach(reach: Reach, ways: readonly (keyof Reach)[], at: FieldPath): void {
  reachFields(reach, at);
  const chosen = ways.filter((way) => reach[way]);
  if (chosen.length === 1) return;
  const choice = `exactly one of ${ways.map((way) => `\`${way}\``).join(", ")} is required`;
  if (chosen.length === 0) at.required(choice);
  else at.invalid(`{${chosen.join(", ")}}`, `${choice}, but several are set`);
}

const nodeSelection: Rule<v1.ResourceSliceSpec> = (spec, at) => {
  validateReach(spec, SLICE_REACH, at);
  const terms = spec.nodeSelector && (spec.nodeSelector.nodeSelectorTerms ?? []);
  if (terms && terms.length !== 1)
    at.child("nodeSelector").child("nodeSelectorTerms").invalid(terms, "must have exactly one node selector term");
  spec.devices?.forEach((one, i) => {
    if (spec.perDeviceNodeSelection) validateReach(one, DEVICE_REACH, at.child("devices").at(i));
    else if (DEVICE_REACH.some((way) => one[way] !== undefined))
      at.child("devices")
        .at(i)
        .invalid(
          null,
          "`nodeName`, `nodeSelector` and `allNodes` can only be set if `perDeviceNodeSelection` is true in the spec",
        );
  });
};

const counterUse: Rule<v1.ResourceSliceSpec> = ({ sharedCounters = [], devices = [] }, at) => {
  const shared = countCounters(sharedCounters);
  if (shared > MAX_SHARED_COUNTERS)
    at.child("sharedCounters").invalid(
      shared,
      `the total number of shared counters must not exceed ${MAX_SHARED_COUNTERS}`,
    );
  const consumed = countCounters(devices.flatMap(({ consumesCounters = [] }) => consumesCounters));
  if (consumed > MAX_CONSUMED_COUNTERS)
    at.child("devices").invalid(
      consumed,
      `the total number of counters in devices must not exceed ${MAX_CONSUMED_COUNTERS}`,
    );
  const sets = new Map(sharedCounters.map((set) => [set.name, set]));
  devices.forEach(({ consumesCounters }, i) =>
    consumesCounters?.forEach((use, j) => {
      const here = at.child("devices").at(i).child("consumesCounters").at(j);
      const set = sets.get(use.counterSet);
      if (!set) return here.child("counterSet").invalid(use.counterSet, "must name one of the slice's sharedCounters");
      for (const name in use.counters)
        if (!getOwn(set.counters, name)) here.child("counters").invalid(name, "must name a counter of that set");
    }),
  );
};

const sliceSpec = fields<v1.ResourceSliceSpec>(
  {
    driver: driverName,
    pool: fields({ name: poolName, generation: nonNegative, resourceSliceCount: absentAs(0, positive) }),
    devices: listOf(V1_LIMITS.resourceSliceMaxDevices, device, uniqueBy("name")),
    sharedCounters: all(each(fields<v1.CounterSet>({ name: required(dnsLabel), counters })), uniqueBy("name")),
  },
  nodeSelection,
  counterUse,
);

function dateTaints({ spec }: Draft<v1.ResourceSlice>, nowMs: number): void {
  for (const { taints = [] } of spec.devices ?? []) for (const taint of taints) taint.timeAdded ??= formatTime(nowMs);
}

export const sliceKind = defineKind<v1.ResourceSlice>({
  ...builtIn(resourceSlices),
  prepareCreate: dateTaints,
  prepareUpdate: (slice, _, nowMs) => dateTaints(slice, nowMs),
  validate: validateSpec(sliceSpec),
  validateUpdate({ spec }, old, root) {
    const at = root.child("spec");
    immutableFields(spec, old.spec, at, ["driver", "nodeName"]);
    immutable(spec.pool.name, old.spec.pool.name, at.child("pool").child("name"));
  },
  changesGeneration: specChanged,
  returnsDeletedObject: true,
  selectableFields: { "spec.nodeName": ({ spec }) => spec.nodeName ?? "", "spec.driver": ({ spec }) => spec.driver },
  columns: [
    nameColumn,
    { name: "Node", value: ({ spec }) => spec.nodeName ?? "" },
    { name: "Driver", value: ({ spec }) => spec.driver },
    { name: "Pool", value: ({ spec }) => spec.pool.name },
    ageColumn,
  ],
});
