/** What a user can do to a workload, from the command line or the dashboard. Each is a plain write, with their rights. */
import { HOLD_ANNOTATION, PRIORITY_CLASS_ANNOTATION } from "../api/berth/names.ts";
import { badRequest, forbidden, ignoreForbidden, ignoreNotFound } from "../api/errors.ts";
import type { KubeObject } from "../api/object.ts";
import { pods, priorityClasses, resourceQuotas } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import { isChoosableClass, rationingOf } from "../model/chosen-priority.ts";
import { hasEnded, type QueueItem } from "../model/queue-rows.ts";

export type Order =
  | { readonly verb: "cancel" | "hold" | "release" }
  | { readonly verb: "priority"; readonly className: string };

/** Why the order cannot be carried out, if it cannot. */
export function refusalOf({ resource, row }: QueueItem, { verb }: Pick<Order, "verb">): string | undefined {
  const { kind, name, state } = row;
  if (verb === "hold" && state !== "Waiting")
    return `${name} is ${state.toLowerCase()}, and only waiting work can be held; \`berth cancel\` removes it`;
  if (verb === "priority" && hasEnded(row)) return `${name} has ended, so it has no place in the queue`;
  if (verb === "priority" && resource === pods)
    return `the priority of a ${kind} cannot be changed; create ${name} again with another priorityClassName`;
  return undefined;
}

async function changeFor(
  cluster: Cluster,
  { resource, row, workload }: QueueItem,
  order: Order,
): Promise<{ metadata?: object; spec?: object }> {
  const { kind, namespace, name } = row;
  if (order.verb !== "priority")
    return { metadata: { annotations: { [HOLD_ANNOTATION]: order.verb === "hold" ? "true" : null } } };
  const classes = (await cluster.list(priorityClasses)).items.filter(({ metadata }) => isChoosableClass(metadata.name));
  const chosen = classes.find(({ metadata }) => metadata.name === order.className);
  if (chosen === undefined) {
    const names = classes.map(({ metadata }) => metadata.name).join(", ");
    const advice = names ? `choose from ${names}` : "make one with `kubectl create priorityclass`";
    throw badRequest(`no usable PriorityClass "${order.className}"; ${advice}`);
  }
  // The scheduler holds it to this in any case, but would say so only in its reason.
  const quotas = await cluster.list(resourceQuotas, { namespace }).catch(ignoreForbidden);
  const rationing = rationingOf(quotas?.items ?? [], order.className, workload.podClasses);
  if (rationing) throw forbidden(resource, name, rationing);
  if (kind === "AppWrapper") return { spec: { priority: chosen.value ?? 0 } };
  return { metadata: { annotations: { [PRIORITY_CLASS_ANNOTATION]: order.className } } };
}

export async function steer(cluster: Cluster, target: QueueItem, order: Order): Promise<void> {
  const refusal = refusalOf(target, order);
  if (refusal) throw badRequest(refusal);
  const { resource, object, members } = target;
  const body = order.verb === "cancel" ? undefined : await changeFor(cluster, target, order);
  // The reading may be old, and the name another job's by now.
  const write = ({ metadata: { namespace, name = "", uid } }: KubeObject): Promise<unknown> =>
    body
      ? cluster.patch(
          resource,
          { namespace, name },
          { type: "merge", body: { ...body, metadata: { ...body.metadata, uid } } },
        )
      : cluster
          .delete(resource, { namespace, name }, { propagationPolicy: "Background", preconditions: { uid } })
          .catch(ignoreNotFound);
  await Promise.all((resource === pods ? members : [object]).map(write));
}
