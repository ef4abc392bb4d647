/** ResourceClass, and the parameters that classes and claims refer to. */
import { builtIn } from "../../../facts/index.ts";
import { type Column, defineKind } from "../../../kind.ts";
import { resourceClaimParameters, resourceClasses, resourceClassParameters } from "../../../resources.ts";
import type * as old from "../../../types/resource-v1alpha2.ts";
import { all, each, fields, required, type Rule, uniqueBy } from "../../../validation/rules.ts";
import { ageColumn, nameColumn } from "../../core/columns.ts";
import { lenientNodeSelector } from "../../core/node-selector.ts";
import { driverName } from "../rules.ts";
import { namedResources, parametersReference } from "./rules.ts";

const selected = namedResources(fields<old.NamedResourcesRequest>({ selector: required() }));

function onePerDriver<T extends { readonly driverName?: string }>(...rules: readonly Rule<T>[]): Rule<readonly T[]> {
  return all<readonly T[]>(
    each(all<T>(fields<Pick<old.VendorParameters, "driverName">>({ driverName }), ...rules)),
    uniqueBy("driverName"),
  );
}

const generatedFromColumn: Column<Pick<old.ResourceClassParameters, "generatedFrom">> = {
  name: "GeneratedFrom",
  value({ generatedFrom }) {
    if (!generatedFrom) return "";
    const { apiGroup, kind, name } = generatedFrom;
    return `${apiGroup ? `${kind}.${apiGroup}` : kind} ${name}`;
  },
};

export const classKind = defineKind<old.ResourceClass>({
  ...builtIn(resourceClasses),
  validate: fields({ driverName, parametersRef: parametersReference, suitableNodes: lenientNodeSelector }),
  returnsDeletedObject: true,
  columns: [nameColumn, { name: "DriverName", value: (resourceClass) => resourceClass.driverName }, ageColumn],
});

export const claimParametersKind = defineKind<old.ResourceClaimParameters>({
  ...builtIn(resourceClaimParameters),
  validate: fields({
    generatedFrom: parametersReference,
    driverRequests: onePerDriver(
      fields<old.DriverRequests>({
        requests: required(each(selected), "empty entries with no requests are not allowed"),
      }),
    ),
  }),
  returnsDeletedObject: true,
  columns: [nameColumn, generatedFromColumn, ageColumn],
});

export const classParametersKind = defineKind<old.ResourceClassParameters>({
  ...builtIn(resourceClassParameters),
  validate: fields({
    generatedFrom: parametersReference,
    vendorParameters: onePerDriver(),
    filters: onePerDriver<old.ResourceFilter>(selected),
  }),
  returnsDeletedObject: true,
  columns: [nameColumn, generatedFromColumn, ageColumn],
});
