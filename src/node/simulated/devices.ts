import { resourceSlices, resourceSlicesV1alpha2 } from "../../api/resources.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import { deviceCountOf, gpuSlicesOf, oldGpuSlicesOf } from "../../model/devices/nvidia.ts";
import { GPU_RESOURCE } from "../../model/node-kinds.ts";
import { hasDeviceClasses, installGpuClasses } from "../gpu-classes.ts";
import { publishSlices } from "../slices.ts";

/** Tells what a fleet has made from what a user has. */
export const FLEET_ANNOTATION = "berth.dev/from-fleet";
/** Each takes some kilobytes of memory. */
const MOST_DEVICES = 100_000;

/** Publishes the fleet's GPUs in the generation that the server has. Returns a warning if there are too many. */
export async function installDevices(cluster: Cluster, fleet: readonly Node[]): Promise<string | undefined> {
  const count = fleet.reduce((sum, node) => sum + deviceCountOf(node), 0);
  const published = count > MOST_DEVICES ? [] : fleet;
  const publisher = { annotation: FLEET_ANNOTATION };
  const isCurrent = await hasDeviceClasses(cluster);
  const [slices, oldSlices] = isCurrent
    ? [published.flatMap(gpuSlicesOf), []]
    : [[], published.flatMap(oldGpuSlicesOf)];
  if (isCurrent) await publishSlices(cluster, resourceSlices, slices, publisher);
  else await publishSlices(cluster, resourceSlicesV1alpha2, oldSlices, publisher);
  if (slices.length + oldSlices.length > 0) await installGpuClasses(cluster);
  if (published === fleet) return undefined;
  return `it has ${count} devices, and at most ${MOST_DEVICES} are published; its GPUs can be had only as ${GPU_RESOURCE}, not by claims`;
}
