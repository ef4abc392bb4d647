import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { getOwn, jsonEqual } from "../../json.ts";
import { defineKind, statusFacet } from "../../kind.ts";

import { resourceQuotas } from "../../resources.ts";
import type * as v1 from "../../types/core-v1.ts";
import { setOperator } from "../../validation/labels.ts";
import { all, eachInPlace, fields, must, type Rule } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "./columns.ts";
import { defaultResourceList, isStandardQuotaResource, resourceList, resourceName } from "./resource-list.ts";

const amounts = resourceList(
  all(
    resourceName,
    must((name) => name.includes("/") || isStandardQuotaResource(name), "must be a standard resource for quota"),
  ),
);

const POD_RESOURCES = ["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

/** The standard resources that a quota of each scope may limit. */
const RESOURCES_OF_SCOPE = new Map([
  ["Terminating", POD_RESOURCES],
  ["NotTerminating", POD_RESOURCES],
  ["BestEffort", ["pods"]],
  ["NotBestEffort", POD_RESOURCES],
  ["PriorityClass", POD_RESOURCES],
  ["CrossNamespacePodAffinity", POD_RESOURCES],
  ["VolumeAttributesClass", ["persistentvolumeclaims", "requests.storage"]],
]);
const SCOPES_WITH_VALUES = ["PriorityClass", "VolumeAttributesClass"];

/** An unknown scope is reported at `nameAt`. */
function scope(hard: v1.ResourceQuotaSpec["hard"], nameAt: FieldPath): Rule<string> {
  const limited = Object.keys(hard ?? {}).filter(isStandardQuotaResource);
  return (name, at) => {
    const allowed = RESOURCES_OF_SCOPE.get(name);
    if (!allowed) nameAt.invalid(name, "unsupported scope");
    else if (limited.some((resource) => !allowed.includes(resource)))
      at.invalid(name, "unsupported scope applied to resource");
  };
}

const noOpposites = must<readonly string[]>(
  (names) => !["BestEffort", "Terminating"].some((name) => names.includes(name) && names.includes(`Not${name}`)),
  "conflicting scopes",
);

const quotaSpec = fields<v1.ResourceQuotaSpec>({ hard: amounts }, ({ hard, scopes = [], scopeSelector }, at) => {
  eachInPlace(scope(hard, at.child("scopes")))(scopes, at.child("scopes"));
  noOpposites(scopes, at.child("scopes"));

  const requirements = scopeSelector?.matchExpressions ?? [];
  const here = at.child("scopeSelector").child("matchExpressions");
  const scopeName = scope(hard, here.child("scopeName"));
  for (const requirement of requirements) {
    const { scopeName: name, operator } = requirement;
    scopeName(name, here);
    if (RESOURCES_OF_SCOPE.has(name) && !SCOPES_WITH_VALUES.includes(name) && operator !== "Exists")
      here.child("operator").invalid(operator, `must be 'Exists' when scope is ${name}`);
    if (requirement.values && (operator === "Exists" || operator === "DoesNotExist"))
      here.child("values").invalid(requirement.values, `must be no value when \`operator\` is '${operator}'`);
    else setOperator(requirement, here);
  }
  noOpposites(
    requirements.map((requirement) => requirement.scopeName),
    here,
  );
});

const quotaStatus = fields<v1.ResourceQuotaStatus>({ hard: amounts, used: amounts });

function usageCell({ status }: v1.ResourceQuota, ofLimits: boolean): string {
  return Object.entries(status?.hard ?? {})
    .filter(([name]) => name.startsWith("limits.") === ofLimits)
    .map(([name, hard]) => `${name}: ${getOwn(status?.used, name) ?? "0"}/${hard}`)
    .join(", ");
}

const scopeSet = ({ spec }: v1.ResourceQuota): string[] => [...new Set(spec?.scopes)].sort();

export const resourceQuotaKind = defineKind<v1.ResourceQuota>({
  ...builtIn(resourceQuotas),
  defaults: ({ spec, status }) => [spec?.hard, status?.hard, status?.used].forEach(defaultResourceList),
  validate: ({ spec = {} }, at) => quotaSpec(spec, at.child("spec")),
  validateUpdate(quota, old, at) {
    if (!jsonEqual(scopeSet(quota), scopeSet(old)))
      at.child("spec").child("scopes").invalid(quota.spec?.scopes, "field is immutable");
  },

  returnsDeletedObject: true,
  facets: {
    status: statusFacet<v1.ResourceQuota>(({ status = {} }, _, at) => quotaStatus(status, at.child("status"))),
  },
  columns: [
    nameColumn,
    { name: "Request", value: (quota) => usageCell(quota, false) },
    { name: "Limit", value: (quota) => usageCell(quota, true) },
    ageColumn,
  ],
});
