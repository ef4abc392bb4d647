import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { hasCode } from "../../api/errors.ts";

export interface Gpu {
  /** CUDA accepts it in CUDA_VISIBLE_DEVICES. Unlike an index, it names the same card in every ordering. */
  readonly uuid: string;
  readonly product: string;
  readonly memoryMib: number | undefined;
}

const QUERY = ["--query-gpu=uuid,memory.total,name", "--format=csv,noheader,nounits"];
const TIMEOUT_MS = 20_000;

export function parseGpus(output: string): Gpu[] {
  return [...output.matchAll(/^(GPU-[^,]+), *([^,]*), *(.*?)\s*$/gm)].map(([, uuid = "", memory, product = ""]) => ({
    uuid,
    product,
    memoryMib: Number(memory) || undefined,
  }));
}

/** A machine without nvidia-smi has none. If nvidia-smi is there and fails, so does this. */
export async function discoverGpus(): Promise<Gpu[]> {
  try {
    return parseGpus((await promisify(execFile)("nvidia-smi", QUERY, { timeout: TIMEOUT_MS })).stdout);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return [];
    throw error;
  }
}

/** Gives each GPU to one holder at a time. */
export class GpuPool {
  private readonly all: readonly string[];
  private readonly taken = new Set<string>();

  constructor(gpus: readonly Gpu[]) {
    this.all = gpus.map((gpu) => gpu.uuid);
  }

  get size(): number {
    return this.all.length;
  }

  /** Nothing if too few are free. */
  findFree(count: number): string[] | undefined {
    const free = this.all.filter((uuid) => !this.taken.has(uuid)).slice(0, count);
    return free.length < count ? undefined : free;
  }

  hold(uuids: readonly string[]): void {
    for (const uuid of uuids) this.taken.add(uuid);
  }

  release(uuids: readonly string[]): void {
    for (const uuid of uuids) this.taken.delete(uuid);
  }
}
