import { ignoreForbidden, isNotFound } from "../../api/errors.ts";
import { wholeValue } from "../../api/quantity.ts";
import { resourceSlices } from "../../api/resources.ts";
import type { DeviceRequest, DeviceSubRequest } from "../../api/types/resource-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import { DRIVER } from "../../model/devices/nvidia.ts";
import { Failure } from "../exit-codes.ts";
import type { JobOptions } from "./options.ts";

type GpuOptions = Pick<JobOptions, "gpus" | "gpuMemory" | "gpuModel">;

const REQUEST = "gpu";
const MIB = 2 ** 20;
const MOST_ALTERNATIVES = 8;
/** A card that is sold as 80 GB reports a little less than 80 GiB, and one with ECC on up to a sixteenth less. */
const REPORTED_FRACTION = 0.93;
const ATTRIBUTES = `device.attributes['${DRIVER}']`;
const CAPACITY = `device.capacity['${DRIVER}']`;

const isMigProfile = (model = ""): boolean => /^(\d+c\.)?\d+g\.\d+gb/.test(model);
const memoryIs = (comparison: string, bytes: number): string =>
  `has(${CAPACITY}.memory) && ${CAPACITY}.memory.compareTo(quantity('${bytes}')) ${comparison} 0`;

/** By whole words, so that `a10` is not `A100`, while `rtx4090` is `GeForce RTX 4090`. */
export function modelPattern(model: string): string {
  return `(^|[^a-z0-9])${model
    .toLowerCase()
    .match(/[a-z]+|\d+/g)
    ?.join("[^a-z0-9]*")}([^a-z0-9]|$)`;
}

/** A plain count is asked for as `nvidia.com/gpu`. */
export function needsClaim({ gpus = 0, gpuMemory, gpuModel }: GpuOptions): boolean {
  return !Number.isInteger(gpus) || gpuMemory !== undefined || gpuModel !== undefined;
}

/** `sizes` are the memories of the GPUs that can be shared, which a share given as a fraction is worked out from. */
export function gpuRequestOf({ gpus, gpuMemory, gpuModel }: GpuOptions, sizes: readonly number[]): DeviceRequest {
  const isMig = isMigProfile(gpuModel);
  const expressions = gpuModel
    ? [
        isMig
          ? `${ATTRIBUTES}.profile == '${gpuModel}'`
          : `${ATTRIBUTES}.productName.lowerAscii().matches('${modelPattern(gpuModel)}')`,
      ]
    : [];
  const requestOf = (more: readonly string[], count: number, shareBytes?: number): Omit<DeviceSubRequest, "name"> => ({
    deviceClassName: isMig ? "mig.nvidia.com" : DRIVER,
    count,
    selectors: [...expressions, ...more].map((expression) => ({ cel: { expression } })),
    capacity: shareBytes === undefined ? undefined : { requests: { memory: `${Math.floor(shareBytes / MIB)}Mi` } },
  });
  if (gpus === 0) throw new Failure("usage", "--gpus 0 leaves nothing for --gpu-memory or --gpu-model to choose");
  if (gpus === undefined && gpuMemory !== undefined) return { name: REQUEST, exactly: requestOf([], 1, gpuMemory) };
  const leastBytes = Math.floor((gpuMemory ?? 0) * REPORTED_FRACTION);
  if (gpus === undefined || gpus >= 1)
    return { name: REQUEST, exactly: requestOf(leastBytes > 0 ? [memoryIs(">=", leastBytes)] : [], gpus ?? 1) };
  if (isMig) throw new Failure("usage", "a MIG instance cannot be shared; leave out --gpus, or name a model of card");
  const fitting = [...new Set(sizes)].filter((size) => size * gpus >= leastBytes).sort((a, b) => a - b);
  if (fitting.length === 0)
    throw new Failure(
      "refused",
      `no machine has a GPU that can be shared${leastBytes > 0 ? ` and of which ${gpus} is that much memory` : ""}`,
    );
  const firstAvailable = fitting
    .slice(0, MOST_ALTERNATIVES)
    .map((size) => ({ name: `of-${Math.floor(size / MIB)}mi`, ...requestOf([memoryIs("==", size)], 1, size * gpus) }));
  return { name: REQUEST, firstAvailable };
}

export async function shareableSizes(cluster: Cluster, { gpus = 1, gpuModel }: GpuOptions): Promise<number[]> {
  if (gpus >= 1) return [];
  const slices = await cluster
    .list(resourceSlices, { fieldSelector: `spec.driver=${DRIVER}` })
    .catch(explainOldApi)
    .catch(ignoreForbidden);
  if (slices === undefined)
    throw new Failure(
      "forbidden",
      "a fraction of a GPU takes the right to list ResourceSlices; ask for a share by --gpu-memory alone",
    );
  const pattern = new RegExp(gpuModel ? modelPattern(gpuModel) : "", "i");
  return slices.items
    .flatMap(({ spec }) => spec.devices ?? [])
    .filter((device) => device.allowMultipleAllocations && pattern.test(device.attributes?.productName?.string ?? ""))
    .map(({ capacity }) => wholeValue(capacity?.memory?.value ?? "0"));
}

export function explainOldApi(error: unknown): never {
  if (!isNotFound(error)) throw error;
  throw new Failure(
    "refused",
    "--gpu-memory, --gpu-model and shares need resource.k8s.io/v1, which this server does not have",
  );
}
