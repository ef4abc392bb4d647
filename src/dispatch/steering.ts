/** What a user can do to a workload, from the command line or the dashboard. Each is a plain write, with their rights. */
import { appWrappers } from "../api/berth/index.ts";
import { HOLD_ANNOTATION, PRIORITY_CLASS_ANNOTATION } from "../api/berth/names.ts";
import { badRequest, ignoreNotFound } from "../api/errors.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, pods, priorityClasses } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import { STOCK_RESOURCES } from "../model/job-kinds/table.ts";
import { isChoosableClass } from "../model/job.ts";
import type { QueueRow } from "../model/queue-rows.ts";

export type Order =
  | { readonly verb: "cancel" | "hold" | "release" }
  | { readonly verb: "priority"; readonly className: string };

export type Target = Pick<QueueRow, "kind" | "namespace" | "name" | "podNames" | "state">;

/** Why the order cannot be carried out, if it cannot. */
export function refusalOf({ kind, name, state }: Target, { verb }: Pick<Order, "verb">): string | undefined {
  if (verb === "hold" && state !== "Waiting")
    return `${name} is ${state.toLowerCase()}, and only waiting work can be held; \`berth cancel\` removes it`;
  if (verb === "priority" && kind !== "Job" && kind !== "AppWrapper")
    return `the priority of a ${kind} cannot be changed; create ${name} again with another priorityClassName`;
  return undefined;
}

async function changeFor(cluster: Cluster, { kind }: Target, order: Order): Promise<object> {
  if (order.verb !== "priority")
    return { metadata: { annotations: { [HOLD_ANNOTATION]: order.verb === "hold" ? "true" : null } } };
  const classes = (await cluster.list(priorityClasses)).items.filter(({ metadata }) => isChoosableClass(metadata.name));
  const chosen = classes.find(({ metadata }) => metadata.name === order.className);
  if (chosen === undefined) {
    const names = classes.map(({ metadata }) => metadata.name).join(", ");
    const advice = names ? `choose from ${names}` : "make one with `kubectl create priorityclass`";
    throw badRequest(`no usable PriorityClass "${order.className}"; ${advice}`);
  }
  if (kind === "AppWrapper") return { spec: { priority: chosen.value ?? 0 } };
  return { metadata: { annotations: { [PRIORITY_CLASS_ANNOTATION]: order.className } } };
}

export async function steer(cluster: Cluster, target: Target, order: Order): Promise<void> {
  const refusal = refusalOf(target, order);
  if (refusal) throw badRequest(refusal);
  const { kind, namespace } = target;
  const resource: Resource = [jobs, appWrappers, ...STOCK_RESOURCES].find((known) => known.kind === kind) ?? pods;
  const body = order.verb === "cancel" ? undefined : await changeFor(cluster, target, order);
  const write = (name: string): Promise<unknown> =>
    body
      ? cluster.patch(resource, { namespace, name }, { type: "merge", body })
      : cluster.delete(resource, { namespace, name }, { propagationPolicy: "Background" }).catch(ignoreNotFound);
  await Promise.all((resource === pods ? target.podNames : [target.name]).map(write));
}
