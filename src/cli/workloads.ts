import { appWrappers, DEFAULT_SCHEDULER_NAME, SCHEDULER_NAME } from "../api/berth/index.ts";
import { ARRAY_LABEL } from "../api/berth/names.ts";
import { ApiError } from "../api/errors.ts";
import type { KubeObject, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import {
  jobs,
  pods,
  priorityClasses,
  resourceClaims,
  resourceClaimTemplates,
  runtimeClasses,
} from "../api/resources.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Cluster } from "../client/cluster.ts";
import type { ResourceClaim } from "../api/types/resource-v1.ts";
import { STOCK_RESOURCES } from "../model/job-kinds/table.ts";
import { type QueueItem, queueItems, type QueueRow } from "../model/queue-rows.ts";
import { Failure } from "./exit-codes.ts";

export interface Snapshot {
  readonly rows: readonly QueueRow[];
  readonly items: readonly QueueItem[];
  readonly pods: readonly Stored<Pod>[];
  readonly claims: readonly ResourceClaim[];
  readonly jobs: readonly Stored<Job>[];
}

export interface Scope {
  readonly cluster: Cluster;
  /** Absent means every namespace. */
  readonly namespace: string | undefined;
  /** Under `berth up`, Berth is the default scheduler too. */
  readonly isEmbedded: boolean;
}

/** Refusals with one of the `excused` codes give an empty list: a cluster may lack a kind, and a user the right to read it. */
export async function listIn<T extends KubeObject>(
  { cluster, namespace }: Scope,
  resource: Resource<T>,
  ...excused: number[]
): Promise<readonly Stored<T>[]> {
  try {
    return (await cluster.list(resource, resource.namespaced ? { namespace } : {})).items;
  } catch (error) {
    if (error instanceof ApiError && excused.includes(error.code)) return [];
    throw error;
  }
}

export const schedulerNamesOf = ({ isEmbedded }: Pick<Scope, "isEmbedded">): string[] =>
  isEmbedded ? [SCHEDULER_NAME, DEFAULT_SCHEDULER_NAME] : [SCHEDULER_NAME];

export async function readQueue(scope: Scope): Promise<Snapshot> {
  const [wrappers, jobList, podList, priorities, runtimes, claims, claimTemplates, ...custom] = await Promise.all([
    listIn(scope, appWrappers, 404),
    listIn(scope, jobs),
    listIn(scope, pods),
    listIn(scope, priorityClasses, 403),
    listIn(scope, runtimeClasses, 403),
    listIn(scope, resourceClaims, 403, 404),
    listIn(scope, resourceClaimTemplates, 403, 404),
    ...STOCK_RESOURCES.map((resource) => listIn(scope, resource, 403, 404)),
  ]);
  const listing = {
    wrappers,
    jobs: jobList,
    pods: podList,
    customObjects: custom.flat(),
    priorityClasses: priorities,
    runtimeClasses: runtimes,
    claims,
    claimTemplates,
  };
  const items = queueItems({ ...listing, schedulerNames: schedulerNamesOf(scope) }, Date.now());
  return { rows: items.map(({ row }) => row), items, pods: podList, claims, jobs: jobList };
}

export type Found = Pick<QueueRow, "kind" | "name" | "pods" | "podNames" | "reason" | "state">;

/** The tasks of the array of that name, unless a workload has it too. */
export function tasksOf({ rows, jobs: all }: Snapshot, name: string): Found[] {
  if (rows.some((row) => row.name === name)) return [];
  const names = new Set(
    all.filter(({ metadata }) => metadata.labels?.[ARRAY_LABEL] === name).map(({ metadata }) => metadata.name),
  );
  return rows.filter((row) => row.kind === "Job" && names.has(row.name));
}

/** Takes `NAME` or `KIND/NAME`. A pod's name is the last resort. */
export function findWorkload(snapshot: Snapshot, reference: string, namespace: string): Found {
  const slash = reference.indexOf("/");
  const [kind, name] = [reference.slice(0, Math.max(slash, 0)).toLowerCase(), reference.slice(slash + 1)];
  const matches = snapshot.rows.filter((row) => row.name === name && (kind === "" || row.kind.toLowerCase() === kind));
  if (matches.length > 1) {
    const choices = matches.map((row) => `${row.kind.toLowerCase()}/${name}`).join(" or ");
    throw new Failure("usage", `"${name}" is ambiguous; say ${choices}`);
  }
  if (matches[0]) return matches[0];
  if ((kind === "" || kind === "pod") && snapshot.pods.some(({ metadata }) => metadata.name === name)) {
    return { kind: "Pod", name, pods: 1, podNames: [name], reason: "", state: "Starting" };
  }
  const [task] = tasksOf(snapshot, name);
  if (task) throw new Failure("usage", `"${name}" is an array; name one of its tasks, such as ${task.name}`);
  throw new Failure("notFound", `no job named "${reference}" in namespace ${namespace}; \`berth queue\` lists them`);
}
