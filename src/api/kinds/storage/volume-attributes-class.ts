import { builtIn } from "../../facts/index.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import { volumeAttributesClasses } from "../../resources.ts";
import type { VolumeAttributesClass } from "../../types/storage-v1.ts";
import { fields, required } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { parameters, provisioner } from "./rules.ts";

export const volumeAttributesClassKind = defineKind<VolumeAttributesClass>({
  ...builtIn(volumeAttributesClasses),
  validate: fields<VolumeAttributesClass>({
    driverName: provisioner,
    parameters: required(parameters, "must contain at least one key/value pair"),
  }),
  validateUpdate(given, old, at) {
    for (const name of ["driverName", "parameters"] as const)
      if (!jsonEqual(given[name], old[name])) at.child(name).forbidden(`updates to ${name} are forbidden.`);
  },
  returnsDeletedObject: true,
  columns: [nameColumn, { name: "DriverName", value: ({ driverName }) => driverName }, ageColumn],
});
