import { DEFAULT_SCHEDULER_NAME, SCHEDULER_NAME } from "../api/berth/names.ts";
import { appWrappers } from "../api/berth/app-wrapper.ts";
import { ignoreForbidden, isForbidden, isNotFound } from "../api/errors.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, nodes, pods } from "../api/resources.ts";
import type { Cluster, Selection } from "../client/cluster.ts";
import { type Listing, queueListingFrom, type Source } from "../dispatch/listing.ts";
import { queueItems } from "../model/queue-reader.ts";
import type { QueueItem } from "../model/queue-rows.ts";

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
  ({ cluster, namespace }: Scope, selection?: Selection): Source =>
  async (resource) => {
    try {
      return (await cluster.list(resource, resource.namespaced ? { ...selection, namespace } : {})).items;
    } catch (error) {
      if (isNotFound(error) || (isForbidden(error) && !ESSENTIAL.includes(resource))) return [];
      throw error;
    }
  };

export const schedulerNamesOf = ({ isEmbedded }: Pick<Scope, "isEmbedded">): string[] =>
  isEmbedded ? [SCHEDULER_NAME, DEFAULT_SCHEDULER_NAME] : [SCHEDULER_NAME];

export const snapshotOf = (scope: Scope, listing: Listing): Snapshot => ({
  ...listing,
  items: queueItems(listing, schedulerNamesOf(scope)),
});

export async function readQueue(scope: Scope): Promise<Snapshot> {
  return snapshotOf(scope, await queueListingFrom(sourceIn(scope)));
}

/** Every namespace, or the scope's own for a user who may not see them all. */
export async function readWidest(scope: Scope): Promise<Snapshot> {
  return (await readQueue({ ...scope, namespace: undefined }).catch(ignoreForbidden)) ?? readQueue(scope);
}
