/** Slices and classes for GPUs, real and simulated, under the names that NVIDIA's driver uses, so that the same claims work. */
import { EXTENDED_RESOURCE_ANNOTATION } from "../../api/berth/names.ts";
import { canonicalQuantity, wholeValue } from "../../api/quantity.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type {
  Device,
  DeviceAttribute,
  DeviceClass,
  ResourceSlice,
  ResourceSliceSpec,
} from "../../api/types/resource-v1.ts";
import type { ResourceClass, ResourceSlice as OldSlice } from "../../api/types/resource-v1alpha2.ts";
import { GPU_MODELS, type GpuModel } from "../gpu-models.ts";
import { GPU_PRODUCT_LABEL, GPU_RESOURCE, MIG_LABEL } from "../node-kinds.ts";

export const DRIVER = "gpu.nvidia.com";
export const OLD_DRIVER = "gpu.resource.nvidia.com";
const DRIVER_VERSION = "580.95.5";
const CUDA_VERSION = "13.0.0";
const DEVICES_PER_SLICE = 64;
const MOST_GPUS = 1024;
const MEMORY_SLICES = 8;

/** The profiles of an A100. Later models have the same sizes and places. */
const MIG_PROFILES = [
  { id: 19, compute: 1, width: 1, starts: [0, 1, 2, 3, 4, 5, 6], decoders: 0 },
  { id: 15, compute: 1, width: 2, starts: [0, 2, 4, 6], decoders: 1 },
  { id: 14, compute: 2, width: 2, starts: [0, 2, 4], decoders: 1 },
  { id: 9, compute: 3, width: 4, starts: [0, 4], decoders: 2 },
  { id: 5, compute: 4, width: 4, starts: [0], decoders: 2 },
  { id: 0, compute: 7, width: 8, starts: [0], decoders: 5 },
];
const WHOLE = { compute: 7, width: MEMORY_SLICES, decoders: 5 };

type Amounts = Record<string, { readonly value: string }>;
type Size = typeof WHOLE;

/** What is known of a card, or of one MIG instance that has been made of it. */
export interface GpuFacts {
  readonly uuid: string;
  readonly product: string;
  readonly memoryMib: number | undefined;
  readonly architecture?: string | undefined;
  readonly computeCapability?: string | undefined;
  readonly driverVersion?: string | undefined;
  readonly cudaVersion?: string | undefined;
  readonly pcieRoot?: string | undefined;
  readonly mig?: { readonly profile: string; readonly parentUuid: string } | undefined;
}

export interface MachineGpu extends GpuFacts {
  readonly index: number;
  /** Present while it does not answer. */
  readonly taint?: "NoSchedule" | "NoExecute" | undefined;
}

interface Gpu extends MachineGpu {
  readonly model: GpuModel;
}

const LOST_TAINT = "berth.dev/gpu-lost";
const LONGEST_STRING = 64;

const range = (length: number): number[] => Array.from({ length }, (_, i) => i);
const amountsOf = (values: Record<string, number | string>): Amounts =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value: canonicalQuantity(`${value}`) }]));
const isMig = ({ metadata }: Node): boolean => metadata.labels?.[MIG_LABEL] === "mixed";

/** A node of a model that Berth does not know has its count of GPUs alone. */
function gpusOf({ metadata, status }: Node): Gpu[] {
  const model = Object.values(GPU_MODELS).find(({ product }) => product === metadata.labels?.[GPU_PRODUCT_LABEL]);
  const count = wholeValue(status?.allocatable?.[GPU_RESOURCE] ?? "0");
  if (model === undefined || count > MOST_GPUS) return [];
  return range(count).map((index) => ({
    index,
    model,
    product: model.product.replaceAll("-", " "),
    memoryMib: model.memoryGib * 1024,
    architecture: model.architecture,
    computeCapability: model.computeCapability,
    driverVersion: DRIVER_VERSION,
    cudaVersion: CUDA_VERSION,
    uuid: `GPU-${metadata.name?.slice(-48)}-${index}`,
    pcieRoot: index < count / 2 ? "pci0000:00" : "pci0000:80",
  }));
}

function known<T>(values: Record<string, string | undefined>, wrap: (value: string) => T): [string, T][] {
  return Object.entries(values).flatMap(([name, value]) =>
    value ? [[name, wrap(value.slice(0, LONGEST_STRING))]] : [],
  );
}

function attributesOf(gpu: GpuFacts, own: Record<string, string>): Device["attributes"] {
  const { product, architecture, pcieRoot, computeCapability, driverVersion, cudaVersion } = gpu;
  const strings = {
    ...own,
    productName: product,
    brand: "Nvidia",
    architecture,
    "resource.kubernetes.io/pcieRoot": pcieRoot,
  };
  const versions = { cudaComputeCapability: computeCapability, driverVersion, cudaDriverVersion: cudaVersion };
  return Object.fromEntries<DeviceAttribute>([
    ...known(strings, (string) => ({ string })),
    ...known(versions, (version) => ({ version })),
  ]);
}

function capacityOf({ memoryGib, migMultiprocessors = 0 }: GpuModel, { compute, width, decoders }: Size): Amounts {
  const isWhole = Number(width === MEMORY_SLICES);
  return amountsOf({
    memory: `${(memoryGib * 1024 * width) / MEMORY_SLICES}Mi`,
    multiprocessors: compute * migMultiprocessors,
    copyEngines: compute,
    decoders,
    encoders: 0,
    jpegEngines: isWhole,
    ofaEngines: isWhole,
  });
}

function countersOf(model: GpuModel, size: Size, start: number): Amounts {
  const inKebabCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return Object.fromEntries([
    ...Object.entries(capacityOf(model, size)).map(([name, amount]) => [inKebabCase(name), amount]),
    ...range(size.width).map((i) => [`memory-slice-${start + i}`, { value: "1" }]),
  ]);
}

export function gpuNameOf({ index, mig }: MachineGpu): string {
  return mig ? `mig-${index}-${mig.profile.replace(/[^a-z0-9]/g, "")}` : `gpu-${index}`;
}

function deviceOf(gpu: MachineGpu): Device {
  const { uuid, mig, memoryMib, taint } = gpu;
  const own: Record<string, string> = mig
    ? { type: "mig", uuid, parentUUID: mig.parentUuid, profile: mig.profile }
    : { type: "gpu", uuid };
  return {
    name: gpuNameOf(gpu),
    attributes: attributesOf(gpu, own),
    ...(memoryMib !== undefined && { capacity: amountsOf({ memory: `${memoryMib}Mi` }) }),
    ...(taint && { taints: [{ key: LOST_TAINT, effect: taint }] }),
  };
}

/** The whole GPU and every partition that could be made of it, all drawing on one set of counters. */
function partitionedGpu(gpu: Gpu): Pick<ResourceSliceSpec, "devices" | "sharedCounters"> {
  const { index, model, uuid } = gpu;
  const counterSet = `gpu-${index}-counter-set`;
  const consuming = (size: Size, start: number): Omit<Device, "name"> => ({
    capacity: capacityOf(model, size),
    consumesCounters: [{ counterSet, counters: countersOf(model, size, start) }],
  });
  const partitions = MIG_PROFILES.flatMap(({ id, starts, ...size }) => {
    const profile = `${size.compute}g.${Math.round((model.memoryGib * size.width) / MEMORY_SLICES)}gb`;
    return starts.map((start) => ({
      name: `gpu-${index}-mig-${profile.replace(".", "")}-${id}-${start}`,
      attributes: attributesOf(gpu, { type: "mig", parentUUID: uuid, profile }),
      ...consuming(size, start),
    }));
  });
  return {
    sharedCounters: [{ name: counterSet, counters: countersOf(model, WHOLE, 0) }],
    devices: [{ ...deviceOf(gpu), ...consuming(WHOLE, 0) }, ...partitions],
  };
}

function inChunks<T>(items: readonly T[]): T[][] {
  const starts = range(Math.ceil(items.length / DEVICES_PER_SLICE)).map((i) => i * DEVICES_PER_SLICE);
  return starts.map((start) => items.slice(start, start + DEVICES_PER_SLICE));
}

const canPartition = (node: Node, gpus: readonly Gpu[]): boolean =>
  isMig(node) && gpus[0]?.model.migMultiprocessors !== undefined;

/** How many devices `gpuSlicesOf` would publish. */
export function deviceCountOf(node: Node): number {
  const gpus = gpusOf(node);
  return gpus.length * (canPartition(node, gpus) ? 1 + MIG_PROFILES.flatMap(({ starts }) => starts).length : 1);
}

function slicesOf(
  nodeName: string,
  parts: readonly Pick<ResourceSliceSpec, "devices" | "sharedCounters">[],
): ResourceSlice[] {
  const pool = { name: nodeName, generation: 1, resourceSliceCount: parts.length };
  return parts.map((part, i) => ({
    metadata: { name: `${nodeName}-${DRIVER}-${i}` },
    spec: { driver: DRIVER, pool, nodeName, ...part },
  }));
}

export function gpuSlicesOf(node: Node): ResourceSlice[] {
  const gpus = gpusOf(node);
  const parts = canPartition(node, gpus)
    ? gpus.map(partitionedGpu)
    : inChunks(gpus.map(deviceOf)).map((devices) => ({ devices }));
  return slicesOf(node.metadata.name ?? "", parts);
}

/** A card can be shared out by its memory. A request that names no amount takes all of it. */
export function machineSlicesOf(nodeName: string, gpus: readonly MachineGpu[]): ResourceSlice[] {
  const offered = gpus.map((gpu) => ({
    ...deviceOf(gpu),
    ...(!gpu.mig && gpu.memoryMib && { allowMultipleAllocations: true }),
  }));
  return slicesOf(
    nodeName,
    inChunks(offered).map((devices) => ({ devices })),
  );
}

/** That generation has no counters, so a GPU is offered whole. */
function oldSlicesOf(nodeName: string, gpus: readonly MachineGpu[], isMigEnabled: boolean): OldSlice[] {
  const instances = gpus.map((gpu) => {
    const { index, uuid, memoryMib, product, architecture, computeCapability, driverVersion, cudaVersion } = gpu;
    const strings = { uuid, "product-name": product, brand: "Nvidia", architecture };
    const versions = {
      "cuda-compute-capability": computeCapability,
      "driver-version": driverVersion,
      "cuda-driver-version": cudaVersion,
    };
    const attributes = [
      ...known(strings, (string) => ({ string })),
      ...known(versions, (version) => ({ version })),
      ...known({ memory: memoryMib === undefined ? undefined : canonicalQuantity(`${memoryMib}Mi`) }, (quantity) => ({
        quantity,
      })),
    ].map(([name, value]) => ({ name, ...value }));
    return {
      name: gpuNameOf(gpu),
      attributes: [{ name: "index", int: index }, { name: "mig-enabled", bool: isMigEnabled }, ...attributes],
    };
  });
  return inChunks(instances).map((chunk, i) => ({
    metadata: { name: `${nodeName}-${OLD_DRIVER}-${i}` },
    nodeName,
    driverName: OLD_DRIVER,
    namedResources: { instances: chunk },
  }));
}

export const oldGpuSlicesOf = (node: Node): OldSlice[] =>
  oldSlicesOf(node.metadata.name ?? "", gpusOf(node), isMig(node));

/** Nor has it taints, or a class for MIG instances, so only whole cards that answer are offered. */
export function oldMachineSlicesOf(nodeName: string, gpus: readonly MachineGpu[]): OldSlice[] {
  return oldSlicesOf(
    nodeName,
    gpus.filter(({ mig, taint }) => !mig && !taint),
    false,
  );
}

function classOf(type: string, extendedResourceName?: string): DeviceClass {
  const expression = `device.driver == '${DRIVER}' && device.attributes['${DRIVER}'].type == '${type}'`;
  return {
    metadata: { name: `${type}.nvidia.com` },
    spec: { selectors: [{ cel: { expression } }], extendedResourceName },
  };
}

export const GPU_CLASSES: readonly DeviceClass[] = [classOf("gpu", GPU_RESOURCE), classOf("mig")];

export const OLD_GPU_CLASSES: readonly ResourceClass[] = [
  {
    metadata: { name: DRIVER, annotations: { [EXTENDED_RESOURCE_ANNOTATION]: GPU_RESOURCE } },
    driverName: OLD_DRIVER,
    structuredParameters: true,
  },
];
