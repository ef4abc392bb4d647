import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { clusterRoles, roles } from "../../resources.ts";
import type { AggregationRule, ClusterRole, PolicyRule, Role } from "../../types/rbac-v1.ts";
import { labelSelector } from "../../validation/labels.ts";
import { pathSegment } from "../../validation/names.ts";
import { each, fields, isBlank, membersSet, required, type Rule } from "../../validation/rules.ts";

const resourceRule = fields<PolicyRule>({
  apiGroups: required(undefined, "resource rules must supply at least one api group"),
  resources: required(undefined, "resource rules must supply at least one resource"),
});

function policyRules({ namespaced }: { namespaced: boolean }): Rule<readonly PolicyRule[]> {
  return each(
    fields<PolicyRule>({ verbs: required(undefined, "verbs must contain at least one value") }, (rule, at) => {
      const urls = rule.nonResourceURLs;
      if (isBlank(urls)) return resourceRule(rule, at);
      if (namespaced) at.child("nonResourceURLs").invalid(urls, "namespaced rules cannot apply to non-resource URLs");
      if (membersSet(rule, ["apiGroups", "resources", "resourceNames"]).length > 0)
        at.child("nonResourceURLs").invalid(urls, "rules cannot apply to both regular resources and non-resource URLs");
    }),
  );
}

const convertibleSelector: typeof labelSelector = (selector, at) => {
  const known = at.faults.length;
  labelSelector(selector, at);
  if (at.faults.length > known) at.invalid(selector, "invalid label selector.");
};

export const roleKind = defineKind<Role>({
  ...builtIn(roles),
  nameFaults: pathSegment.faults,
  createsOnUpdate: true,
  validate: fields<Role>({ rules: policyRules(roles) }),
});

export const clusterRoleKind = defineKind<ClusterRole>({
  ...builtIn(clusterRoles),
  nameFaults: pathSegment.faults,
  createsOnUpdate: true,
  validate: fields<ClusterRole>({
    rules: policyRules(clusterRoles),
    aggregationRule: fields<AggregationRule>({
      clusterRoleSelectors: required(
        each(convertibleSelector),
        "at least one clusterRoleSelector required if aggregationRule is non-nil",
      ),
    }),
  }),
});
