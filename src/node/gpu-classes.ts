import { HOST_KEY } from "../api/berth/names.ts";
import { ignoreAlreadyExists, ignoreNotFound } from "../api/errors.ts";
import { deviceClasses, nodes, resourceClasses } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import type { Runtime } from "../client/runtime.ts";
import { WorkQueue } from "../client/work-queue.ts";
import { GPU_CLASSES, OLD_GPU_CLASSES } from "../model/devices/nvidia.ts";
import { GPU_PRESENT_LABEL } from "../model/node-kinds.ts";
import { inBatches } from "./slices.ts";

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
