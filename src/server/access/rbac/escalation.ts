import { forbidden, notFound } from "../../../api/errors.ts";
import { jsonEqual } from "../../../api/json.ts";
import type { KubeObject } from "../../../api/object.ts";
import { clusterRoleBindings, clusterRoles, roleBindings, roles } from "../../../api/resources.ts";
import type { ClusterRole, PolicyRule, RoleBinding } from "../../../api/types/rbac-v1.ts";
import { definePlugin, type Attempt, type Extension } from "../../extension.ts";
import type { Access, ApiRequest } from "../../request.ts";
import { accessOf, resourceAccess } from "../authorize.ts";
import { MASTERS } from "../users.ts";
import { rulesOf } from "./authorizer.ts";
import { accessesOf, ANY_NAME, ruleAllows } from "./rules.ts";

const EVERYTHING: readonly PolicyRule[] = [
  { verbs: ["*"], apiGroups: ["*"], resources: ["*"] },
  { verbs: ["*"], nonResourceURLs: ["*"] },
];
/** A rule grants the product of its lists, which a small request can make astronomical. */
const MOST_ACCESSES = 100_000;
const MOST_SHOWN = 50;

/** Nobody grants what they do not hold, unless they have the verb `escalate` or `bind` on the role. */
export const escalationChecks: Extension = ({ state, authorizer }) => {
  function requireHeld({ user, kind, namespace, name }: ApiRequest, wanted: readonly PolicyRule[]): void {
    const held = [...authorizer.grantsOf(user, namespace)].flatMap(({ rules }) => rules);
    const missing: Access[] = [];
    let count = 0;
    for (const rule of wanted) {
      for (const access of accessesOf(rule)) {
        if (++count > MOST_ACCESSES)
          throw forbidden(kind.resource, name, `it grants more than ${MOST_ACCESSES} permissions, too many to check`);
        if (missing.length < MOST_SHOWN && !held.some((own) => ruleAllows(own, access))) missing.push(access);
      }
    }
    if (missing.length === 0) return;
    const cause = `user ${JSON.stringify(user.name)} (groups=${quoted(user.groups)}) is attempting to grant RBAC permissions not currently held:`;
    throw forbidden(kind.resource, name, [cause, ...describe(missing)].join("\n"));
  }

  const roleCheck = definePlugin<ClusterRole>({
    resources: [clusterRoles, roles],
    guard(attempt) {
      const { request, object, old } = attempt;
      if (!object || isExempt(attempt) || authorizer.allows(request.user, accessOf(request, "escalate"))) return;
      requireHeld(request, object.rules ?? []);
      // An aggregated role can come to hold anything.
      if (object.aggregationRule ?? old?.aggregationRule) requireHeld(request, EVERYTHING);
    },
  });
  const bindingCheck = definePlugin<RoleBinding>({
    resources: [clusterRoleBindings, roleBindings],
    guard(attempt) {
      const { request, object } = attempt;
      if (!object || isExempt(attempt)) return;
      const { namespace } = request;
      const { kind, name } = object.roleRef;
      if (
        authorizer.allows(
          request.user,
          resourceAccess("bind", kind === "Role" ? roles : clusterRoles, { namespace, name, subresource: "" }),
        )
      )
        return;
      const rules = rulesOf(state, object.roleRef, namespace);
      if (rules === undefined) throw notFound(request.kind.resource, name);
      requireHeld(request, rules);
    },
  });
  return { admission: [roleCheck, bindingCheck] };
};

/** A change to finalizers and owners alone, as the garbage collector makes, grants nothing. */
function isExempt<T extends KubeObject>({ request, object, old }: Attempt<T>): boolean {
  const granting = (of: KubeObject): object => ({
    ...of,
    metadata: { labels: of.metadata.labels, annotations: of.metadata.annotations },
  });
  return (
    request.user.groups.includes(MASTERS) ||
    (old !== undefined && jsonEqual(granting(object as KubeObject), granting(old)))
  );
}

const quoted = (values: readonly string[]): string => `[${values.map((value) => JSON.stringify(value)).join(" ")}]`;

function describe(accesses: readonly Access[]): string[] {
  const verbsByTarget = new Map<string, string[]>();
  for (const access of accesses) {
    const target =
      "path" in access
        ? `NonResourceURLs:${quoted([access.path])}`
        : `APIGroups:${quoted([access.group])}, Resources:${quoted([[access.resource, access.subresource].filter(Boolean).join("/")])}` +
          (access.name === ANY_NAME ? "" : `, ResourceNames:${quoted([access.name])}`);
    verbsByTarget.set(target, [...(verbsByTarget.get(target) ?? []), access.verb]);
  }
  return [...verbsByTarget].map(([target, verbs]) => `{${target}, Verbs:${quoted(verbs)}}`).sort();
}
