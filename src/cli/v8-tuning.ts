import { existsSync, statSync } from "node:fs";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/**
 * Node 20 has no compiler between its quickest and its costliest, and optimises lukewarm code at more cost than it
 * saves: up to two fifths of the CPU time of a burst of pods. Later versions do not have this flag.
 */
export function optimiseOnlyHotCode(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=1000000");
}

/** From what size on the heap may grow by how much between collections. Gaps between objects add a third to it. */
const GROWTH_LIMITS = [
  { bytes: 200 << 20, percent: 30 },
  { bytes: 1000 << 20, percent: 20 },
];
const LARGE_DATABASE_BYTES = 512 << 20;

/** Nothing can be changed while a database is read, and the limit that V8 sets then holds until the next collection. */
export function prepareToRead(databasePath: string): void {
  if (existsSync(databasePath) && statSync(databasePath).size > LARGE_DATABASE_BYTES)
    setFlagsFromString("--heap-growing-percent=80");
}

/** V8 lets garbage pile up to three times what is live. That is quickest, but only a small heap can afford it. */
export function collectSoonerOnceLarge(): void {
  const limits = [...GROWTH_LIMITS];
  const timer = setInterval(() => {
    const [limit] = limits;
    if (limit === undefined) return clearInterval(timer);
    if (getHeapStatistics().used_heap_size < limit.bytes) return;
    setFlagsFromString(`--heap-growing-percent=${limit.percent}`);
    limits.shift();
  }, 1000).unref();
}
