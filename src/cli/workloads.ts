import { DEFAULT_SCHEDULER_NAME, ARRAY_LABEL, SCHEDULER_NAME } from "../api/berth/names.ts";
import { appWrappers } from "../api/berth/app-wrapper.ts";
import { ignoreForbidden, isForbidden, isNotFound } from "../api/errors.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, nodes, pods } from "../api/resources.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Cluster } from "../client/cluster.ts";
import { type Listing, queueListingFrom, type Source } from "../dispatch/listing.ts";
import { podsItem } from "../model/queue-items.ts";
import { queueItems } from "../model/queue-reader.ts";
import type { QueueItem } from "../model/queue-rows.ts";
import { Failure } from "./exit-codes.ts";

export interface Snapshot extends Listing {
  readonly items: readonly QueueItem[];
}

export interface Scope {
  readonly cluster: Cluster;
  /** Absent means every namespace. */
  readonly namespace: string | undefined;
  /** Under `berth up`, Berth is the default scheduler too. */
  readonly isEmbedded: boolean;
}

/** One who may not list these is told so. Without the others, a listing only says less. */
const ESSENTIAL: readonly Resource[] = [appWrappers, jobs, pods, nodes];

export const sourceIn =
  ({ cluster, namespace }: Scope): Source =>
  async (resource) => {
    try {
      return (await cluster.list(resource, resource.namespaced ? { namespace } : {})).items;
    } catch (error) {
      if (isNotFound(error) || (isForbidden(error) && !ESSENTIAL.includes(resource))) return [];
      throw error;
    }
  };

export const schedulerNamesOf = ({ isEmbedded }: Pick<Scope, "isEmbedded">): string[] =>
  isEmbedded ? [SCHEDULER_NAME, DEFAULT_SCHEDULER_NAME] : [SCHEDULER_NAME];

export async function readQueue(scope: Scope): Promise<Snapshot> {
  const listing = await queueListingFrom(sourceIn(scope));
  return { ...listing, items: queueItems(listing, schedulerNamesOf(scope)) };
}

/** The tasks of the array of that name, unless a workload has it too. */
export function tasksOf({ items }: Snapshot, name: string): QueueItem[] {
  if (items.some(({ row }) => row.name === name)) return [];
  return items.filter(({ resource, object }) => resource === jobs && object.metadata.labels?.[ARRAY_LABEL] === name);
}

/** Takes `NAME` or `KIND/NAME`. A pod's name is the last resort, and gives that pod as if it were alone. */
export async function findWorkload(scope: Scope, snapshot: Snapshot, reference: string): Promise<QueueItem> {
  const slash = reference.indexOf("/");
  const [kind, name] = [reference.slice(0, Math.max(slash, 0)).toLowerCase(), reference.slice(slash + 1)];
  const matches = snapshot.items.filter(
    ({ row }) => row.name === name && (kind === "" || row.kind.toLowerCase() === kind),
  );
  if (matches.length > 1) {
    const choices = matches.map(({ row }) => `${row.kind.toLowerCase()}/${name}`).join(" or ");
    throw new Failure("usage", `"${name}" is ambiguous; say ${choices}`);
  }
  if (matches[0]) return matches[0];
  const pod = (kind === "" || kind === "pod") && [...snapshot.pods].find(({ metadata }) => metadata.name === name);
  if (pod) return loneItemOf(pod);
  const [task] = tasksOf(snapshot, name);
  if (task) throw new Failure("usage", `"${name}" is an array; name one of its tasks, such as ${task.row.name}`);
  const advice = await whereElse(scope, name);
  throw new Failure("notFound", `no job named "${reference}" in namespace ${scope.namespace}; ${advice}`);
}

/** `berth queue` lists every namespace, so a name from there may well be in another. */
async function whereElse(scope: Scope, name: string): Promise<string> {
  const wide = await readQueue({ ...scope, namespace: undefined }).catch(ignoreForbidden);
  const row = wide?.items.find((each) => each.row.name === name)?.row;
  return row ? `try -n ${row.namespace} ${row.kind.toLowerCase()}/${name}` : "`berth queue` lists them";
}

function loneItemOf(pod: Pod): QueueItem {
  const classes = { priority: new Map(), runtime: new Map() };
  return podsItem(pod, [pod], undefined, { classes, schedulerNames: [], shared: (shape) => shape });
}
