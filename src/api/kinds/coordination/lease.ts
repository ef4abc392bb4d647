import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { leases } from "../../resources.ts";
import type { Lease, LeaseSpec } from "../../types/coordination-v1.ts";
import { atLeast, fields, nonNegative } from "../../validation/rules.ts";
import { validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

export const leaseKind = defineKind<Lease>({
  ...builtIn(leases),
  // Coordinated leader election is behind a feature gate that is off by default.
  defaults({ spec }) {
    if (spec?.strategy !== undefined) delete spec.strategy;
    if (spec?.preferredHolder !== undefined) delete spec.preferredHolder;
  },
  validate: validateSpec(
    fields<LeaseSpec>({ leaseDurationSeconds: atLeast(1, "must be greater than 0"), leaseTransitions: nonNegative }),
  ),
  createsOnUpdate: true,
  requiresResourceVersion: true,
  columns: [nameColumn, { name: "Holder", value: ({ spec }) => spec?.holderIdentity ?? "" }, ageColumn],
});
