import { keyOf, type Stored } from "../../../api/object.ts";
import { clusterRoleBindings, clusterRoles, roleBindings, roles } from "../../../api/resources.ts";
import type { ClusterRoleBinding, PolicyRule, RoleBinding, RoleRef, Subject } from "../../../api/types/rbac-v1.ts";
import type { LatestState } from "../../extension.ts";
import type { Access, Authorizer, Grant, User } from "../../request.ts";
import { MASTERS, serviceAccountName } from "../users.ts";
import { ruleAllows } from "./rules.ts";

type Binding = Stored<RoleBinding | ClusterRoleBinding>;

/** Role-based access control. Bindings are indexed by subject, so a check costs only the caller's own. */
export class RbacAuthorizer implements Authorizer {
  private readonly state: LatestState;
  /** By `namespace:Kind:name` of a subject, then by the binding's key. Cluster bindings have no namespace. */
  private readonly bySubject = new Map<string, Map<string, { readonly binding: Binding; readonly subject: Subject }>>();

  constructor(state: LatestState) {
    this.state = state;
    state.observe(clusterRoleBindings, (binding, old) => this.reindex(binding, old));
    state.observe(roleBindings, (binding, old) => this.reindex(binding, old));
  }

  allows(user: User, access: Access): boolean {
    return user.groups.includes(MASTERS) || this.grantFor(user, access) !== undefined;
  }

  grantFor(user: User, access: Access): Grant | undefined {
    for (const grant of this.grantsOf(user, "path" in access ? "" : access.namespace)) {
      if (grant.rules.some((rule) => ruleAllows(rule, access))) return grant;
    }
    return undefined;
  }

  *grantsOf(user: User, namespace: string): Iterable<Grant> {
    for (const scope of namespace ? ["", namespace] : [""]) {
      for (const id of [`${scope}:User:${user.name}`, ...user.groups.map((group) => `${scope}:Group:${group}`)]) {
        for (const { binding, subject } of this.bySubject.get(id)?.values() ?? []) {
          yield { binding, subject, rules: rulesOf(this.state, binding.roleRef, scope) ?? [] };
        }
      }
    }
  }

  private reindex(binding: Binding | undefined, old: Binding | undefined): void {
    for (const subject of old?.subjects ?? []) {
      const id = subjectId(old as Binding, subject);
      const entries = this.bySubject.get(id);
      if (entries?.delete(keyOf((old as Binding).metadata)) && entries.size === 0) this.bySubject.delete(id);
    }
    if (binding === undefined) return;
    for (const subject of binding.subjects ?? []) {
      const id = subjectId(binding, subject);
      this.bySubject.set(id, (this.bySubject.get(id) ?? new Map()).set(keyOf(binding.metadata), { binding, subject }));
    }
  }
}

function subjectId({ metadata: { namespace = "" } }: Binding, subject: Subject): string {
  if (subject.kind !== "ServiceAccount") return `${namespace}:${subject.kind}:${subject.name}`;
  return `${namespace}:User:${serviceAccountName(subject.namespace || namespace, subject.name)}`;
}

/** Gives nothing if the role does not exist. */
export function rulesOf(
  state: LatestState,
  { kind, name }: RoleRef,
  namespace: string,
): readonly PolicyRule[] | undefined {
  const role = kind === "Role" ? state.get(roles, { namespace, name }) : state.get(clusterRoles, { name });
  return role && (role.rules ?? []);
}
