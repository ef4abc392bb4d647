/** How much memory a tree of processes holds. */
import { readFile } from "node:fs/promises";
import { ignoreGone } from "./proc-files.ts";
import type { Tree } from "./process-table.ts";

async function bytesIn(pid: number, file: string, lines: RegExp): Promise<number | undefined> {
  const text = await readFile(`/proc/${pid}/${file}`, "utf8").catch(ignoreGone);
  const found = [...(text ?? "").matchAll(lines)];
  return found.length > 0 ? found.reduce((sum, [, kib]) => sum + Number(kib) * 1024, 0) : undefined;
}

async function sumOver(tree: Tree, bytesOf: (pid: number) => Promise<number | undefined>): Promise<number> {
  let sum = 0;
  for (const { pid, residentBytes } of tree.values()) sum += residentBytes ?? (await bytesOf(pid)) ?? 0;
  return sum;
}

/**
 * Pages that processes share are divided among them, so that forked workers do not count their parent's again.
 * A process that has changed its user, as under sudo, shows only its resident size.
 */
export function memoryBytesOf(tree: Tree): Promise<number> {
  return sumOver(
    tree,
    async (pid) =>
      (await bytesIn(pid, "smaps_rollup", /^Pss:\s+(\d+)/gm)) ?? bytesIn(pid, "status", /^VmRSS:\s+(\d+)/gm),
  );
}

/** Mapped files do not count, since the kernel can drop them. The exact figure is slow to get, so a bound comes first. */
export async function isOverLimit(tree: Tree, limitBytes: number): Promise<boolean> {
  const atMost = (pid: number): Promise<number | undefined> => bytesIn(pid, "status", /^Rss(?:Anon|Shmem):\s+(\d+)/gm);
  const exactly = async (pid: number): Promise<number | undefined> =>
    (await bytesIn(pid, "smaps_rollup", /^Pss_(?:Anon|Shmem):\s+(\d+)/gm)) ?? atMost(pid);
  return (await sumOver(tree, atMost)) > limitBytes && (await sumOver(tree, exactly)) > limitBytes;
}
