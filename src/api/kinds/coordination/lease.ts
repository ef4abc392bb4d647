import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { leases } from "../../resources.ts";
import type { Lease, LeaseSpec } from "../../types/coordination-v1.ts";
import { atLeast, fields, nonNegative } from "../../validation/rules.ts";
import { droppingGated, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

export const leaseKind = defineKind<Lease>({
  ...builtIn(leases),
  ...droppingGated<Lease>(({ spec }) => {
    delete spec?.strategy;
    delete spec?.preferredHolder;
  }),
  validate: validateSpec(
    fields<LeaseSpec>({ leaseDurationSeconds: atLeast(1, "must be greater than 0"), leaseTransitions: nonNegative }),
  ),
  createsOnUpdate: true,
  requiresResourceVersion: true,
  columns: [nameColumn, { name: "Holder", value: ({ spec }) => spec?.holderIdentity ?? "" }, ageColumn],
});
