/** How webhooks and policies say which requests they review. Admission compiles the expressions. */
import type { Draft } from "../../object.ts";
import type {
  MatchCondition,
  MatchResources,
  NamedRuleWithOperations,
  RuleWithOperations,
} from "../../types/admissionregistration-v1.ts";
import { labelSelector } from "../../validation/labels.ts";
import { pathSegment, qualifiedName } from "../../validation/names.ts";
import {
  all,
  each,
  fields,
  maxItems,
  must,
  oneOf,
  required,
  type Rule,
  unique,
  uniqueBy,
} from "../../validation/rules.ts";

type Matcher = Pick<MatchResources, "matchPolicy" | "namespaceSelector" | "objectSelector">;

export function defaultMatcher(matcher: Draft<Matcher>, ...lists: (Draft<RuleWithOperations>[] | undefined)[]): void {
  matcher.matchPolicy ??= "Equivalent";
  matcher.namespaceSelector ??= {};
  matcher.objectSelector ??= {};
  for (const rule of lists.flat()) if (rule) rule.scope ??= "*";
}

export const matcherFields = {
  matchPolicy: oneOf("Equivalent", "Exact"),
  namespaceSelector: labelSelector,
  objectSelector: labelSelector,
};
export const failurePolicy = oneOf("Fail", "Ignore");

const wildcardAlone = must<readonly string[]>(
  (list) => list.length === 1 || !list.includes("*"),
  "if '*' is present, must not specify other values",
);

const resources: Rule<readonly string[]> = (list, at) => {
  const earlier = new Set<string>();
  list.forEach((entry, i) => {
    if (entry === "") at.at(i).required();
    const [resource, ...rest] = entry.split("/");
    if (rest.length === 0) return;
    for (const wider of [`${resource}/*`, `*/${rest.join("/")}`])
      if (earlier.has(wider)) at.at(i).invalid(entry, `if '${wider}' is present, must not specify ${entry}`);
    earlier.add(entry);
  });
  if (list.length > 1 && list.includes("*/*"))
    at.invalid(list, "if '*/*' is present, must not specify other resources");
  // Kubernetes looks only at the last entry without a subresource.
  if (list.includes("*") && list.findLast((entry) => entry !== "" && !entry.includes("/")) !== "*")
    at.invalid(list, "if '*' is present, must not specify other resources without subresources");
};

export const operationRule = fields<RuleWithOperations>({
  operations: required(all(wildcardAlone, each(oneOf("*", "CONNECT", "CREATE", "DELETE", "UPDATE")))),
  apiGroups: required(wildcardAlone),
  apiVersions: required(all(wildcardAlone, each(required()))),
  resources: required(resources),
  scope: oneOf("*", "Cluster", "Namespaced"),
});

const namedRules = each(
  fields<NamedRuleWithOperations>({ resourceNames: all<readonly string[]>(each(pathSegment), unique) }, operationRule),
);

export const matchResources = fields<MatchResources>({
  ...matcherFields,
  resourceRules: namedRules,
  excludeResourceRules: namedRules,
});

export const expression = required<string>((text, at) => {
  if (text.trim() === "") at.required();
});

export const matchConditions = all<readonly MatchCondition[]>(
  maxItems(64),
  each(fields<MatchCondition>({ name: required(qualifiedName), expression })),
  uniqueBy("name"),
);
