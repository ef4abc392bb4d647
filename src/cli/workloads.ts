import { appWrappers, DEFAULT_SCHEDULER_NAME, SCHEDULER_NAME } from "../api/berth/index.ts";
import { ApiError } from "../api/errors.ts";
import type { KubeObject, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, pods, priorityClasses, runtimeClasses } from "../api/resources.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Cluster } from "../client/cluster.ts";
import { type QueueRow, queueRows } from "../model/queue-rows.ts";

export interface Snapshot {
  readonly rows: readonly QueueRow[];
  readonly pods: readonly Stored<Pod>[];
}

export interface Scope {
  readonly cluster: Cluster;
  /** Absent means every namespace. */
  readonly namespace: string | undefined;
  /** Under `berth up`, Berth is the default scheduler too. */
  readonly isEmbedded: boolean;
}

export async function readQueue({ cluster, namespace, isEmbedded }: Scope): Promise<Snapshot> {
  const list = async <T extends KubeObject>(resource: Resource<T>): Promise<readonly Stored<T>[]> =>
    (await cluster.list(resource, resource.namespaced ? { namespace } : {})).items;
  // A cluster may lack the CRD, and a user the right to read classes.
  const listIfAble = <T extends KubeObject>(resource: Resource<T>, code: number): Promise<readonly Stored<T>[]> =>
    list(resource).catch((error: unknown) => {
      if (error instanceof ApiError && error.code === code) return [];
      throw error;
    });
  const [wrappers, jobList, podList, priorities, runtimes] = await Promise.all([
    listIfAble(appWrappers, 404),
    list(jobs),
    list(pods),
    listIfAble(priorityClasses, 403),
    listIfAble(runtimeClasses, 403),
  ]);
  const schedulerNames = isEmbedded ? [SCHEDULER_NAME, DEFAULT_SCHEDULER_NAME] : [SCHEDULER_NAME];
  const classes = { priorityClasses: priorities, runtimeClasses: runtimes };
  const rows = queueRows({ wrappers, jobs: jobList, pods: podList, ...classes, schedulerNames }, Date.now());
  return { rows, pods: podList };
}

export type Found = Pick<QueueRow, "kind" | "name" | "pods" | "podNames" | "reason" | "state">;

/** Takes `NAME` or `KIND/NAME`. A pod's name is the last resort. */
export function findWorkload(snapshot: Snapshot, reference: string, namespace: string): Found {
  const slash = reference.indexOf("/");
  const [kind, name] = [reference.slice(0, Math.max(slash, 0)).toLowerCase(), reference.slice(slash + 1)];
  const matches = snapshot.rows.filter((row) => row.name === name && (kind === "" || row.kind.toLowerCase() === kind));
  if (matches.length > 1) {
    const choices = matches.map((row) => `${row.kind.toLowerCase()}/${name}`).join(" or ");
    throw new Error(`"${name}" is ambiguous; say ${choices}`);
  }
  if (matches[0]) return matches[0];
  if ((kind === "" || kind === "pod") && snapshot.pods.some(({ metadata }) => metadata.name === name)) {
    return { kind: "Pod", name, pods: 1, podNames: [name], reason: "", state: "Starting" };
  }
  throw new Error(`no job named "${reference}" in namespace ${namespace}; \`berth queue\` lists them`);
}
