/** How much of a machine is left for pods, by the kubelet's arithmetic. */
import { existsSync, readdirSync, readFileSync, statfsSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import type { ResourceList } from "../../api/pod-resources.ts";
import {
  addQuantities,
  formatQuantity,
  type Quantity,
  quantityOf,
  quantitySign,
  subtractQuantities,
  wholeValue,
} from "../../api/quantity.ts";

export interface Reservations {
  readonly system?: ResourceList;
  readonly kube?: ResourceList;
  /** By signal: a quantity, or a percentage such as `10%`. Given at all, it replaces every default. */
  readonly evictionHard?: ResourceList;
}

const DEFAULT_THRESHOLDS = { "memory.available": "100Mi", "nodefs.available": "10%" };
/** The eviction signals that hold back a resource. */
export const SIGNAL_OF: ResourceList = { memory: "memory.available", "ephemeral-storage": "nodefs.available" };

function thresholdOf(text: string, capacity: string): Quantity | string {
  if (!text.endsWith("%")) return text;
  // Both ends switch a threshold off. The kubelet keeps the share in 32 bits, which shows in the last digits.
  const share = text === "100%" ? 0 : Math.fround(Math.fround(Number.parseFloat(text)) / 100);
  return quantityOf(Math.floor(wholeValue(capacity) * share), "BinarySI");
}

export function reservedOf(name: string, capacity: string, reservations: Reservations): Quantity {
  const { system, kube, evictionHard = DEFAULT_THRESHOLDS }: Reservations = reservations;
  const threshold = new Map(Object.entries(evictionHard)).get(SIGNAL_OF[name] ?? "") ?? "0";
  return addQuantities(addQuantities(system?.[name] ?? "0", kube?.[name] ?? "0"), thresholdOf(threshold, capacity));
}

export function allocatableOf(capacity: ResourceList, reservations: Reservations = {}): ResourceList {
  const amounts = Object.entries(capacity);
  const hugePages = amounts.filter(([name]) => name.startsWith("hugepages-")).map(([, amount]) => amount);
  return Object.fromEntries(
    amounts.map(([name, amount]) => {
      let left = subtractQuantities(amount, reservedOf(name, amount, reservations));
      if (name === "memory") for (const pool of hugePages) left = subtractQuantities(left, pool);
      return [name, quantitySign(left) > 0 ? formatQuantity(left) : "0"];
    }),
  );
}

const inBytes = (bytes: number): string => formatQuantity(quantityOf(bytes, "BinarySI"));

function numberedIn(dir: string, pattern: RegExp): { readonly path: string; readonly number: number }[] {
  return (existsSync(dir) ? readdirSync(dir) : []).flatMap((entry) => {
    const digits = pattern.exec(entry)?.[1];
    return digits === undefined ? [] : [{ path: join(dir, entry), number: Number(digits) }];
  });
}

export function memoryCapacity(): string {
  return `${Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 1024)}Ki`;
}

/** The disk that pods' folders are on, and the pools of huge pages that are not empty. */
export function storageCapacity(stateDir: string): ResourceList {
  const { blocks, bsize } = statfsSync(stateDir);
  const pools = numberedIn("/sys/kernel/mm/hugepages", /^hugepages-(\d+)kB$/).flatMap(({ path, number: kib }) => {
    const pages = Number(readFileSync(join(path, "nr_hugepages"), "utf8"));
    return pages > 0 ? [[`hugepages-${inBytes(kib * 1024)}`, inBytes(pages * kib * 1024)] as const] : [];
  });
  return { "ephemeral-storage": inBytes(blocks * bsize), ...Object.fromEntries(pools) };
}

/** Bytes of memory by NUMA node. A system that shows none is one node. */
export function numaNodes(): ReadonlyMap<number, number> {
  const found = numberedIn("/sys/devices/system/node", /^node(\d+)$/).map(({ path, number }) => {
    const kib = /MemTotal:\s+(\d+)/.exec(readFileSync(join(path, "meminfo"), "utf8"))?.[1];
    return [number, Number(kib) * 1024] as const;
  });
  return new Map(found.length > 0 ? found : [[0, totalmem()]]);
}
