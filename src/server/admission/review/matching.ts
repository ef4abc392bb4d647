/** Whether a webhook or a policy reviews a write, and in which version it wants the object. */
import type { Kind } from "../../../api/kind.ts";
import { namespaces } from "../../../api/resources.ts";
import { compileLabelSelector, isEmptySelector, type Labels } from "../../../api/selector.ts";
import type { MatchResources, NamedRuleWithOperations } from "../../../api/types/admissionregistration-v1.ts";
import type { Attempt, LatestState, ServerContext } from "../../extension.ts";

/** Gives the version of the kind that a rule names, if the write is one to review. */
export type Matcher = (attempt: Attempt) => Kind | undefined;

const lists = (list: readonly string[] | undefined, value: string): boolean =>
  list !== undefined && (list.includes("*") || list.includes(value));

function ruleCovers(rule: NamedRuleWithOperations, { operation, request }: Attempt, { resource }: Kind): boolean {
  const { scope = "*", resourceNames, resources = [] } = rule;
  const namesResource = (entry: string): boolean => {
    const [plural, subresource = ""] = entry.split("/");
    return (
      (plural === "*" || plural === resource.plural) && (subresource === "*" || subresource === request.subresource)
    );
  };
  return (
    lists(rule.operations, operation) &&
    lists(rule.apiGroups, resource.group) &&
    lists(rule.apiVersions, resource.version) &&
    resources.some(namesResource) &&
    (scope === "*" || (scope === "Namespaced") === resource.namespaced) &&
    (!resourceNames?.length || resourceNames.includes(request.name))
  );
}

/** A Namespace counts as being inside itself; any other cluster-scoped object is in none. */
export function namespaceOf({ request, object }: Attempt): string {
  return request.kind.resource === namespaces ? ((request.name || object?.metadata.name) ?? "") : request.namespace;
}

function namespaceLabels(state: LatestState, attempt: Attempt): Labels | undefined {
  const { request, object } = attempt;
  const isProposed = object && request.kind.resource === namespaces && !request.subresource;
  return (isProposed ? object : state.get(namespaces, { name: namespaceOf(attempt) }))?.metadata.labels;
}

/** Without `resourceRules`, as a binding may be, it matches every resource. */
export function compileMatcher(
  { state, kinds }: Pick<ServerContext, "state" | "kinds">,
  match: MatchResources,
): Matcher {
  const { resourceRules, excludeResourceRules, namespaceSelector = {}, objectSelector = {} } = match;
  const [inNamespace, onObject] = [namespaceSelector, objectSelector].map((selector) =>
    isEmptySelector(selector) ? undefined : compileLabelSelector(selector),
  );

  function versionNamedBy(rules: readonly NamedRuleWithOperations[], attempt: Attempt): Kind | undefined {
    const { kind, sentAs } = attempt.request;
    if (sentAs && rules.some((rule) => ruleCovers(rule, attempt, sentAs))) return sentAs;
    if (rules.some((rule) => ruleCovers(rule, attempt, kind))) return kind;
    if (match.matchPolicy === "Exact") return undefined;
    return kinds.equivalentsOf(kind).find((other) => rules.some((rule) => ruleCovers(rule, attempt, other)));
  }

  return (attempt) => {
    const { request, object, old } = attempt;
    const kind = resourceRules ? versionNamedBy(resourceRules, attempt) : request.kind;
    if (!kind || (excludeResourceRules && versionNamedBy(excludeResourceRules, attempt))) return undefined;
    if (onObject && ![object, old].some((state) => state && onObject(state.metadata.labels))) return undefined;
    const hasNamespace = request.namespace !== "" || request.kind.resource === namespaces;
    return inNamespace && hasNamespace && !inNamespace(namespaceLabels(state, attempt)) ? undefined : kind;
  };
}
