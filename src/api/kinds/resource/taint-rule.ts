import { ageOf } from "../../duration.ts";
import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { deviceTaintRules } from "../../resources.ts";
import { formatTime } from "../../time.ts";
import type { DeviceTaintRule, DeviceTaintRuleSpec } from "../../types/resource-v1alpha3.ts";
import { dnsLabel, dnsSubdomain } from "../../validation/names.ts";
import { fields, ifPresent } from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { deviceTaint, driverName, poolName, selectors } from "./rules.ts";

const ruleSpec = fields<DeviceTaintRuleSpec>({
  deviceSelector: fields({
    deviceClassName: dnsSubdomain,
    driver: ifPresent(driverName),
    pool: ifPresent(poolName),
    device: dnsLabel,
    selectors,
  }),
  taint: deviceTaint,
});

function dateTaint({ spec }: Draft<DeviceTaintRule>, nowMs: number): void {
  spec.taint.timeAdded ??= formatTime(nowMs);
}

export const taintRuleKind = defineKind<DeviceTaintRule>({
  ...builtIn(deviceTaintRules),
  prepareCreate: dateTaint,
  prepareUpdate: (rule, _, nowMs) => dateTaint(rule, nowMs),
  validate: validateSpec(ruleSpec),
  changesGeneration: specChanged,
  returnsDeletedObject: true,
  columns: [
    nameColumn,
    { name: "Key", value: ({ spec }) => spec.taint.key },
    { name: "Value", value: ({ spec }) => spec.taint.value ?? "" },
    { name: "Effect", value: ({ spec }) => spec.taint.effect },
    { name: "TimeAdded", value: ({ spec }, nowMs) => ageOf(spec.taint.timeAdded, nowMs) },
    ageColumn,
  ],
});
