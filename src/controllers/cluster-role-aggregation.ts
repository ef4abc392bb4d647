import { compareText } from "../api/compare.ts";
import { jsonEqual } from "../api/json.ts";
import { clusterRoles } from "../api/resources.ts";
import { compileLabelSelector } from "../api/selector.ts";
import type { ClusterRole } from "../api/types/rbac-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { reconcileEach } from "./shared/controller.ts";

const AGGREGATE = "aggregate";
const byBeingAggregate = (role: ClusterRole): string | undefined => role.aggregationRule && AGGREGATE;

/** Gives each ClusterRole that has an aggregation rule the rules of the roles that it selects. */
export function startClusterRoleAggregation(runtime: Runtime): void {
  const roles = runtime.informers.of(clusterRoles);
  const queue = reconcileEach(runtime, {
    name: "cluster role",
    resource: clusterRoles,
    concerns: (role) => role.aggregationRule !== undefined,
    async reconcile(role) {
      const gathered = (role.aggregationRule?.clusterRoleSelectors ?? [])
        .map(compileLabelSelector)
        .flatMap((matches) =>
          [...roles.values()]
            .filter((other) => other !== role && matches(other.metadata.labels))
            .sort((a, b) => compareText(a.metadata.name, b.metadata.name)),
        )
        .flatMap((other) => other.rules ?? []);
      const rules = gathered.filter((rule, i) => gathered.findIndex((other) => jsonEqual(other, rule)) === i);
      if (jsonEqual(rules, role.rules ?? [])) return;
      await runtime.cluster.update(clusterRoles, { ...role, rules });
    },
  });
  roles.subscribe(() => {
    for (const key of roles.index(byBeingAggregate).get(AGGREGATE).keys()) queue.add(key);
  });
}
