import { HOST_KEY } from "../api/berth/names.ts";
import { ignoreAlreadyExists, ignoreNotFound } from "../api/errors.ts";
import { jsonEqual } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { deviceClasses, nodes, resourceClasses } from "../api/resources.ts";
import type { OwnerReference } from "../api/types/meta-v1.ts";
import type { Cluster } from "../client/cluster.ts";
import type { Runtime } from "../client/runtime.ts";
import { WorkQueue } from "../client/work-queue.ts";
import { GPU_CLASSES, OLD_GPU_CLASSES } from "../model/devices/nvidia.ts";
import { GPU_PRESENT_LABEL } from "../model/node-kinds.ts";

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

/** Whether the server has resource.k8s.io/v1, rather than the generation before. */
export async function hasDeviceClasses(cluster: Cluster): Promise<boolean> {
  return (await cluster.list(deviceClasses).catch(ignoreNotFound)) !== undefined;
}

/** A class that exists is left as it is. */
export async function installGpuClasses(cluster: Cluster): Promise<void> {
  if (await hasDeviceClasses(cluster))
    await inBatches(GPU_CLASSES, (each) => cluster.create(deviceClasses, each).catch(ignoreAlreadyExists));
  else await inBatches(OLD_GPU_CLASSES, (each) => cluster.create(resourceClasses, each).catch(ignoreAlreadyExists));
}

/** A joined machine has no right to make the classes of its GPUs, so the server does when one appears. */
export function startGpuClasses(runtime: Runtime): void {
  const queue = new WorkQueue(runtime, { name: "GPU classes", reconcile: () => installGpuClasses(runtime.cluster) });
  runtime.informers.of(nodes).subscribe((node, old) => {
    const { labels } = node?.metadata ?? {};
    if (labels?.[HOST_KEY] && labels[GPU_PRESENT_LABEL] && !old?.metadata.labels?.[GPU_PRESENT_LABEL]) queue.add("");
  });
}
