import { getOwn, jsonEqual } from "../../../api/json.ts";
import type { KubeObject, ObjectName } from "../../../api/object.ts";
import type { Resource } from "../../../api/resource.ts";
import { clusterRoleBindings, clusterRoles, roles, serviceAccounts } from "../../../api/resources.ts";
import type { Attempt, Extension } from "../../extension.ts";
import { MASTERS, SERVER_USER } from "../users.ts";
import {
  AUTO_UPDATE,
  controllerAccess,
  standardBindings,
  standardClusterRoles,
  standardRoles,
} from "./standard-roles.ts";

/** At each start, puts back what is missing from the standard roles and bindings, and keeps what was added to them. */
export const standardAccess: Extension = ({ state, clusterAs }) => {
  async function restore<Member extends string, T extends KubeObject & { readonly [M in Member]?: readonly object[] }>(
    resource: Resource<T>,
    member: Member,
    standard: T,
  ): Promise<unknown> {
    const existing = state.get(resource, standard.metadata as ObjectName);
    if (existing === undefined) return clusterAs().create(resource, standard);
    if (existing.metadata.annotations?.[AUTO_UPDATE] === "false" || "aggregationRule" in existing) return undefined;
    const present: readonly object[] = existing[member] ?? [];
    if (jsonEqual(present, standard[member])) return undefined;
    const missing = (standard[member] ?? []).filter((item: object) => !present.some((other) => jsonEqual(item, other)));
    return missing.length > 0
      ? clusterAs().update(resource, { ...existing, [member]: [...present, ...missing] })
      : undefined;
  }

  async function empower(account: string): Promise<void> {
    const rules = getOwn((await import("./controller-rules.ts")).CONTROLLER_RULES, account);
    if (rules === undefined) return;
    const { role, binding } = controllerAccess(account, rules);
    await Promise.all([restore(clusterRoles, "rules", role), restore(clusterRoleBindings, "subjects", binding)]);
  }

  /**
   * A controller's role appears when kube-controller-manager makes its account. Were they always there, anyone who
   * may edit kube-system could take such an account, and from it reach the host.
   */
  function validate({
    request: { user, namespace, subresource, dryRun },
    operation,
    object,
  }: Attempt): Promise<void> | undefined {
    if (namespace !== "kube-system" || operation !== "CREATE" || subresource || dryRun || user === SERVER_USER)
      return undefined;
    const isManager = user.name === "system:kube-controller-manager" || user.groups.includes(MASTERS);
    return isManager ? empower(object?.metadata.name ?? "") : undefined;
  }

  return {
    admission: [{ resources: [serviceAccounts], validate }],
    async start() {
      await Promise.all([
        ...standardClusterRoles.map((role) => restore(clusterRoles, "rules", role)),
        ...standardRoles.map((role) => restore(roles, "rules", role)),
        ...standardBindings.map((binding) => restore(clusterRoleBindings, "subjects", binding)),
      ]);
    },
  };
};
