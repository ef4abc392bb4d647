import { ignoreForbidden, isAlreadyExists, isForbidden } from "../../api/errors.ts";
import { priorityClasses } from "../../api/resources.ts";
import type { Cluster } from "../../client/cluster.ts";
import { Failure } from "../exit-codes.ts";

/** Higher values are the system's own. */
const HIGHEST = 1_000_000_000;

/** Kubernetes has priorities only through classes, so a number finds one of that value or makes it. */
export async function priorityClassFor(cluster: Cluster, priority: string): Promise<string> {
  if (!/^[+-]?\d+$/.test(priority)) return priority;
  const value = Number(priority);
  if (Math.abs(value) > HIGHEST) throw new Failure("usage", `a priority must be from -${HIGHEST} to ${HIGHEST}`);
  const { items = [] } = (await cluster.list(priorityClasses).catch(ignoreForbidden)) ?? {};
  const existing = items.find((each) => each.value === value);
  if (existing) return existing.metadata.name;
  const name = `priority-${value < 0 ? "minus-" : ""}${Math.abs(value)}`;
  await cluster.create(priorityClasses, { metadata: { name }, value }).catch((error: unknown) => {
    const advice = `an administrator can make one with \`kubectl create priorityclass ${name} --value=${value}\``;
    if (isForbidden(error)) throw new Failure("forbidden", `no PriorityClass has the value ${value}; ${advice}`);
    if (!isAlreadyExists(error)) throw error;
  });
  return name;
}
