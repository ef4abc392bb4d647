import { existsSync, statSync } from "node:fs";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { followMarking } from "../client/heap-marking.ts";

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
/** Enough for the controllers and the scheduler to take up what is stored. */
const GROWTH_AFTER_READING = 180;

const letHeapGrow = (percent: number): void => setFlagsFromString(`--heap-growing-percent=${percent}`);

/**
 * Nearly all that is read from a large database stays, so little is collected meanwhile. The function returned collects
 * once, while no call can be kept waiting, and leaves room for the rest of the start.
 */
export function prepareToRead(databasePath: string): (() => void) | undefined {
  if (!existsSync(databasePath) || statSync(databasePath).size < LARGE_DATABASE_BYTES) return undefined;
  letHeapGrow(2 * GROWTH_AFTER_READING);
  return () => {
    letHeapGrow(GROWTH_AFTER_READING);
    setFlagsFromString("--expose-gc");
    runInNewContext("gc()");
  };
}

/** V8 lets garbage pile up to three times what is live. That is quickest, but only a small heap can afford it. */
export function collectSoonerOnceLarge(): void {
  const limits = [...GROWTH_LIMITS];
  const timer = setInterval(() => {
    const [limit] = limits;
    if (limit === undefined) return clearInterval(timer);
    if (getHeapStatistics().used_heap_size < limit.bytes) return;
    letHeapGrow(limit.percent);
    if (limits.shift() === GROWTH_LIMITS[0]) followMarking();
  }, 1000).unref();
}
