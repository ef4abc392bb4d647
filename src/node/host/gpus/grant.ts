/** Turns the devices that the scheduler has allocated to a pod into the GPUs of each container. */
import { DEVICES_ANNOTATION } from "../../../api/berth/names.ts";
import { declaredContainers, isSidecar } from "../../../api/containers.ts";
import type { Stored } from "../../../api/object.ts";
import type { AnyClaim } from "../../../api/pod-claims.ts";
import { containerTotals } from "../../../api/pod-resources.ts";
import { wholeValue } from "../../../api/quantity.ts";
import type { Container, Pod, PodSpec } from "../../../api/types/core-v1.ts";
import { deviceId } from "../../../model/devices/device.ts";
import { DRIVER, gpuNameOf, type MachineGpu, OLD_DRIVER } from "../../../model/devices/nvidia.ts";
import { GPU_RESOURCE } from "../../../model/node-kinds.ts";
import { Obstacle, Refusal } from "../obstacle.ts";
import { type GpuHold, type GpuPool, isCounted } from "./pool.ts";

export interface GpuGrant {
  readonly holds: readonly GpuHold[];
  /** The uuids of each container that has any. */
  readonly visible: readonly (readonly [container: string, uuids: readonly string[]])[];
}

interface Allocated {
  readonly id: string;
  readonly request: string;
  readonly bytes?: number | undefined;
  readonly isAdmin?: boolean | undefined;
}

const countOf = (spec: PodSpec): number => wholeValue(containerTotals(spec, "limits").get(GPU_RESOURCE) ?? "0");

function allocatedBy({ status }: AnyClaim): Allocated[] {
  const allocation = status?.allocation ?? {};
  if ("resourceHandles" in allocation) {
    return (allocation.resourceHandles ?? []).flatMap(({ driverName = "", structuredData }) =>
      (structuredData?.results ?? []).map(({ namedResources }) => ({
        id: deviceId(driverName, structuredData?.nodeName ?? "", namedResources?.name ?? ""),
        request: "",
      })),
    );
  }
  const results = ("devices" in allocation && allocation.devices?.results) || [];
  return results.map(({ driver, pool, device, request, consumedCapacity, adminAccess }) => ({
    id: deviceId(driver, pool, device),
    request,
    bytes: consumedCapacity?.memory === undefined ? undefined : wholeValue(consumedCapacity.memory),
    isAdmin: adminAccess,
  }));
}

/** The requests that a container uses of the claim behind an entry; an empty name stands for all. */
function requestsOf({ status }: Pod, { name, resources }: Container, entry: string): string[] {
  const extended = status?.extendedResourceClaimStatus;
  if (entry === extended?.resourceClaimName)
    return extended.requestMappings.filter(({ containerName }) => containerName === name).map((m) => m.requestName);
  return (resources?.claims ?? []).filter((claim) => claim.name === entry).map(({ request = "" }) => request);
}

/** `claims` are by the name of the pod's entry. Throws an `Obstacle` or a `Refusal`. */
export function grantGpus(
  pod: Stored<Pod>,
  claims: ReadonlyMap<string, Stored<AnyClaim>>,
  pool: GpuPool,
  node: string,
): GpuGrant {
  const { metadata, spec } = pod;
  const gpuWith = (id: string): MachineGpu | undefined =>
    pool.all.find((gpu) => [DRIVER, OLD_DRIVER].some((driver) => deviceId(driver, node, gpuNameOf(gpu)) === id));
  const claimed = [...claims].flatMap(([entry, claim]) =>
    allocatedBy(claim).flatMap(({ id, ...rest }) => {
      const gpu = gpuWith(id);
      if (!gpu && id.startsWith(deviceId(DRIVER, node, "")))
        throw new Refusal(
          "UnknownDevice",
          `the claim "${entry}" was allocated ${id}, which this machine no longer has`,
        );
      return gpu ? [{ ...rest, entry, uuid: gpu.uuid, holder: `${claim.metadata.uid}/${rest.request}` }] : [];
    }),
  );

  const count = countOf(spec);
  const size = pool.all.filter(({ mig }) => !mig).length;
  if (count > size)
    throw new Refusal(`OutOf${GPU_RESOURCE}`, `the pod asks for ${count} GPUs, and this machine has ${size}`);
  const holdOf = ({ uuid }: MachineGpu): GpuHold => ({ uuid, holder: metadata.uid });
  const named = new Set(metadata.annotations?.[DEVICES_ANNOTATION]?.split(",").map(gpuWith));
  const allotted = pool.all.filter((gpu) => named.has(gpu) && !gpu.mig);
  // A pod that another scheduler has bound, or none, names no devices.
  const candidates =
    allotted.length >= count
      ? allotted
      : pool.all.filter((gpu) => isCounted(gpu) && !claimed.some(({ uuid }) => uuid === gpu.uuid));
  const counted = candidates
    .map(holdOf)
    .filter((hold) => pool.hasRoomFor(hold))
    .slice(0, count);
  const holds = [
    ...counted,
    ...claimed.filter(({ isAdmin }) => !isAdmin).map(({ uuid, holder, bytes }) => ({ uuid, holder, bytes })),
  ];
  if (counted.length < count || !holds.every((hold) => pool.hasRoomFor(hold)))
    throw new Obstacle("WaitingForGpus", "another pod's processes still hold the GPUs, or they do not answer");

  let spare = counted.map(({ uuid }) => uuid);
  const visible = declaredContainers(spec).map((container) => {
    const own = spare.slice(0, countOf({ containers: [container] }));
    // An init container's GPUs pass to those after it.
    if (spec.containers.includes(container) || isSidecar(container)) spare = spare.slice(own.length);
    const used = claimed.filter(({ entry, request }) =>
      requestsOf(pod, container, entry).some((name) => name === "" || name === request.split("/")[0]),
    );
    return [container.name, [...new Set([...own, ...used.map(({ uuid }) => uuid)])]] as const;
  });
  return { holds, visible: visible.filter(([, uuids]) => uuids.length > 0) };
}
