import { ignoreNotFound } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { deviceClasses, resourceClasses, resourceSlices, resourceSlicesV1alpha2 } from "../../api/resources.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import {
  deviceCountOf,
  GPU_CLASSES,
  gpuSlicesOf,
  OLD_GPU_CLASSES,
  oldGpuSlicesOf,
} from "../../model/devices/nvidia.ts";
import { GPU_RESOURCE } from "../../model/node-kinds.ts";
import { createIfAbsent } from "../node-object.ts";

/** Tells what a fleet has made from what a user has. */
export const FLEET_ANNOTATION = "berth.dev/from-fleet";
const BATCH = 512;
/** Each takes some kilobytes of memory. */
const MOST_DEVICES = 100_000;

export async function inBatches<T>(items: readonly T[], write: (item: T) => Promise<unknown>): Promise<void> {
  for (let i = 0; i < items.length; i += BATCH) await Promise.all(items.slice(i, i + BATCH).map(write));
}

/** Returns whether there are any. */
async function publish<T extends KubeObject>(
  cluster: Cluster,
  resource: Resource<T>,
  slices: readonly T[],
): Promise<boolean> {
  const { items } = await cluster.list(resource);
  const ours = items.filter(({ metadata }) => metadata.annotations?.[FLEET_ANNOTATION]);
  const stale = new Map(ours.map((slice) => [slice.metadata.name, slice]));
  const contentOf = (slice: T): object => ({ ...slice, apiVersion: undefined, kind: undefined, metadata: undefined });
  await inBatches(slices, async (slice) => {
    const { name = "" } = slice.metadata;
    const old = stale.get(name);
    stale.delete(name);
    const metadata = old?.metadata ?? { name, annotations: { [FLEET_ANNOTATION]: "true" } };
    if (old === undefined) await cluster.create(resource, { ...slice, metadata });
    else if (!jsonEqual(contentOf(old), contentOf(slice))) await cluster.update(resource, { ...slice, metadata });
  });
  await inBatches([...stale.values()], ({ metadata }) => cluster.delete(resource, metadata).catch(ignoreNotFound));
  return slices.length > 0;
}

/**
 * Publishes the fleet's GPUs in the generation that the server has. A class that exists is left as it is.
 * Returns a warning if there are too many to publish.
 */
export async function installDevices(cluster: Cluster, fleet: readonly Node[]): Promise<string | undefined> {
  const count = fleet.reduce((sum, node) => sum + deviceCountOf(node), 0);
  const published = count > MOST_DEVICES ? [] : fleet;
  const served = await cluster.discover();
  if (served.some(({ plural }) => plural === deviceClasses.plural)) {
    if (await publish(cluster, resourceSlices, published.flatMap(gpuSlicesOf)))
      await inBatches(GPU_CLASSES, (each) => createIfAbsent(cluster, deviceClasses, each));
  } else if (await publish(cluster, resourceSlicesV1alpha2, published.flatMap(oldGpuSlicesOf)))
    await inBatches(OLD_GPU_CLASSES, (each) => createIfAbsent(cluster, resourceClasses, each));
  if (published === fleet) return undefined;
  return `it has ${count} devices, and at most ${MOST_DEVICES} are published; its GPUs can be had only as ${GPU_RESOURCE}, not by claims`;
}
