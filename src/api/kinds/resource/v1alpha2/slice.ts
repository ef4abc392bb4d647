import { builtIn } from "../../../facts/index.ts";
import { defineKind } from "../../../kind.ts";
import { resourceSlicesV1alpha2 } from "../../../resources.ts";
import type * as old from "../../../types/resource-v1alpha2.ts";
import { dnsSubdomain } from "../../../validation/names.ts";
import { absentAs, all, each, fields, immutableFields, optional, uniqueBy } from "../../../validation/rules.ts";
import { ageColumn, nameColumn } from "../../core/columns.ts";
import { version } from "../device.ts";
import { driverName } from "../rules.ts";
import { namedResources } from "./rules.ts";

const name = absentAs("", dnsSubdomain);

const attribute = fields<old.NamedResourcesAttribute>({ name, version }, (value, at) => {
  const types = Object.keys(value).filter((member) => member !== "name");
  if (types.length === 0) at.required("exactly one value must be set");
  else if (types.length > 1) at.invalid(types, "exactly one field must be set, not several");
});

const instance = fields<old.NamedResourcesInstance>({ name, attributes: all(each(attribute), uniqueBy("name")) });

const slice = fields<old.ResourceSlice>(
  { nodeName: optional(dnsSubdomain), driverName },
  namedResources(fields<old.NamedResourcesResources>({ instances: all(each(instance), uniqueBy("name")) })),
);

export const sliceKind = defineKind<old.ResourceSlice>({
  ...builtIn(resourceSlicesV1alpha2),
  validate: slice,
  validateUpdate: (given, before, at) => immutableFields(given, before, at, ["nodeName", "driverName"]),
  returnsDeletedObject: true,
  selectableFields: { nodeName: ({ nodeName = "" }) => nodeName, driverName: (given) => given.driverName },
  columns: [
    nameColumn,
    { name: "Node", value: ({ nodeName = "" }) => nodeName },
    { name: "Driver", value: (given) => given.driverName },
    ageColumn,
  ],
});
