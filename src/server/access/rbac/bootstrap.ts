import { jsonEqual } from "../../../api/json.ts";
import type { KubeObject, ObjectName } from "../../../api/object.ts";
import type { Resource } from "../../../api/resource.ts";
import { clusterRoleBindings, clusterRoles, roles } from "../../../api/resources.ts";
import type { Extension } from "../../extension.ts";
import { AUTO_UPDATE, standardBindings, standardClusterRoles, standardRoles } from "./standard-roles.ts";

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
    const missing = (standard[member] ?? []).filter((item: object) => !present.some((other) => jsonEqual(item, other)));
    return missing.length > 0
      ? clusterAs().update(resource, { ...existing, [member]: [...present, ...missing] })
      : undefined;
  }

  return {
    async start() {
      await Promise.all([
        ...standardClusterRoles.map((role) => restore(clusterRoles, "rules", role)),
        ...standardRoles.map((role) => restore(roles, "rules", role)),
        ...standardBindings.map((binding) => restore(clusterRoleBindings, "subjects", binding)),
      ]);
    },
  };
};
