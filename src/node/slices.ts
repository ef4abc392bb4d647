import { ignoreNotFound } from "../api/errors.ts";
import { jsonEqual } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { OwnerReference } from "../api/types/meta-v1.ts";
import type { Cluster } from "../client/cluster.ts";

const BATCH = 512;

export async function inBatches<T>(items: readonly T[], write: (item: T) => Promise<unknown>): Promise<void> {
  for (let i = 0; i < items.length; i += BATCH) await Promise.all(items.slice(i, i + BATCH).map(write));
}

/** Which of the stored slices are one publisher's. */
export interface Publisher {
  readonly annotation: string;
  readonly fieldSelector?: string;
  readonly ownerReferences?: readonly OwnerReference[];
}

/** Makes the publisher's slices these, writing only what differs. */
export async function publishSlices<T extends KubeObject>(
  cluster: Cluster,
  resource: Resource<T>,
  slices: readonly T[],
  { annotation, fieldSelector, ownerReferences }: Publisher,
): Promise<void> {
  const { items } = await cluster.list(resource, { fieldSelector });
  const ours = items.filter(({ metadata }) => metadata.annotations?.[annotation]);
  const stale = new Map(ours.map((slice) => [slice.metadata.name, slice]));
  const contentOf = (slice: T): object => ({ ...slice, apiVersion: undefined, kind: undefined, metadata: undefined });
  await inBatches(slices, async (slice) => {
    const { name = "" } = slice.metadata;
    const old = stale.get(name);
    stale.delete(name);
    const metadata = old?.metadata ?? { name, annotations: { [annotation]: "true" }, ownerReferences };
    if (old === undefined) await cluster.create(resource, { ...slice, metadata });
    else if (!jsonEqual(contentOf(old), contentOf(slice))) await cluster.update(resource, { ...slice, metadata });
  });
  await inBatches([...stale.values()], ({ metadata }) => cluster.delete(resource, metadata).catch(ignoreNotFound));
}
