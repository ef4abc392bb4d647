import type { PolicyRule } from "../../../api/types/rbac-v1.ts";
import type { Access } from "../../request.ts";

const has = (values: readonly string[] | undefined, wanted: string): boolean =>
  values?.some((value) => value === wanted || value === "*") ?? false;

/** A `*` in the access is met only by a `*` in the rule, so this also tells whether one rule covers part of another. */
export function ruleAllows(rule: PolicyRule, access: Access): boolean {
  if (!has(rule.verbs, access.verb)) return false;
  if ("path" in access) {
    return (
      rule.nonResourceURLs?.some(
        (url) => url === access.path || (url.endsWith("*") && access.path.startsWith(url.replace(/\*+$/, ""))),
      ) ?? false
    );
  }
  const { group, resource, subresource, name } = access;
  const hasResource = subresource
    ? has(rule.resources, `${resource}/${subresource}`) || has(rule.resources, `*/${subresource}`)
    : has(rule.resources, resource);
  return (
    hasResource && has(rule.apiGroups, group) && (!rule.resourceNames?.length || rule.resourceNames.includes(name))
  );
}

/** Each single thing that a rule grants. A rule for any name is asked with a name that no rule can list. */
export function* accessesOf({
  verbs,
  apiGroups = [],
  resources = [],
  resourceNames,
  nonResourceURLs = [],
}: PolicyRule): Iterable<Access> {
  for (const group of apiGroups) {
    for (const target of resources) {
      const [resource = "", ...rest] = target.split("/");
      for (const verb of verbs) {
        for (const name of resourceNames?.length ? resourceNames : [ANY_NAME])
          yield { verb, group, resource, subresource: rest.join("/"), namespace: "", name };
      }
    }
  }
  for (const path of nonResourceURLs) for (const verb of verbs) yield { verb, path };
}

export const ANY_NAME = `any name ${crypto.randomUUID()}`;
