import { builtIn } from "../../facts/index.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import { podDisruptionBudgets } from "../../resources.ts";
import type { PodDisruptionBudget, PodDisruptionBudgetSpec, PodDisruptionBudgetStatus } from "../../types/policy-v1.ts";
import { conditions } from "../../validation/conditions.ts";
import { intOrPercentOfWhole } from "../../validation/int-or-percent.ts";
import { labelSelector } from "../../validation/labels.ts";
import { pathSegment } from "../../validation/names.ts";
import { check, fields, must, nonNegative, oneOf } from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

const budgetSpec = fields<PodDisruptionBudgetSpec>(
  {
    minAvailable: intOrPercentOfWhole,
    maxUnavailable: intOrPercentOfWhole,
    selector: labelSelector,
    unhealthyPodEvictionPolicy: oneOf("AlwaysAllow", "IfHealthyBudget"),
  },
  must(
    ({ minAvailable, maxUnavailable }) => minAvailable === undefined || maxUnavailable === undefined,
    "minAvailable and maxUnavailable cannot be both set",
  ),
);

const budgetStatus = fields<PodDisruptionBudgetStatus>({
  conditions,
  disruptionsAllowed: nonNegative,
  currentHealthy: nonNegative,
  desiredHealthy: nonNegative,
  expectedPods: nonNegative,
});

export const podDisruptionBudgetKind = defineKind<PodDisruptionBudget>({
  ...builtIn(podDisruptionBudgets),
  nameFaults: pathSegment.faults,
  validate: validateSpec(budgetSpec),
  changesGeneration: specChanged,
  requiresResourceVersion: true,
  facets: { status: statusFacet(({ status }, _, at) => check(budgetStatus, status, at.child("status"))) },
  columns: [
    nameColumn,
    { name: "Min Available", value: ({ spec }) => String(spec?.minAvailable ?? "N/A") },
    { name: "Max Unavailable", value: ({ spec }) => String(spec?.maxUnavailable ?? "N/A") },
    { name: "Allowed Disruptions", type: "integer", value: ({ status }) => status?.disruptionsAllowed ?? 0 },
    ageColumn,
  ],
});
