import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { deviceClasses } from "../../resources.ts";
import type { DeviceClass, DeviceClassConfiguration, DeviceClassSpec } from "../../types/resource-v1.ts";
import { fields, must } from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { isValidExtendedResource } from "../core/resource-list.ts";
import { listOf, MAX_ITEMS, opaque, selectors } from "./rules.ts";

const classSpec = fields<DeviceClassSpec>({
  selectors,
  config: listOf(MAX_ITEMS, fields<DeviceClassConfiguration>({ opaque })),
  extendedResourceName: must(
    isValidExtendedResource,
    "must be a valid extended resource name, such as example.com/gpu",
  ),
});

export const deviceClassKind = defineKind<DeviceClass>({
  ...builtIn(deviceClasses),
  validate: validateSpec(classSpec),
  changesGeneration: specChanged,
  returnsDeletedObject: true,
  columns: [nameColumn, ageColumn],
});
