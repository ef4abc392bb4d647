/** What the machine has, as the system tells it. */
import { existsSync, readdirSync, readFileSync, statfsSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import type { ResourceList } from "../../api/pod-resources.ts";
import { formatQuantity, quantityOf } from "../../api/quantity.ts";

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
