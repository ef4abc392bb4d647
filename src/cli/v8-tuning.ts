import { existsSync, opendirSync, statSync } from "node:fs";
import { availableParallelism, constants, getPriority, setPriority } from "node:os";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const IS_NODE_20 = process.versions.node.startsWith("20.");

/**
 * Node 20 has no compiler between its quickest and its costliest, which takes up to two fifths of the CPU time of a
 * burst of pods. With a sixth of the inlining it costs far less, and its code is ready while the burst lasts.
 */
export function optimiseCheaply(): void {
  if (IS_NODE_20) setFlagsFromString("--max-inlined-bytecode-size-cumulative=150");
}

/** From what size on the heap may grow by how much between collections. Gaps between objects add a third to it. */
const GROWTH_LIMITS = [
  { bytes: 200 << 20, percent: 30 },
  { bytes: 1000 << 20, percent: 10 },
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

/** Node starts V8's helpers right after the main thread and one that keeps their timers. Nothing else tells them apart. */
const HELPERS = { first: 2, count: 4 };
const HELPERS_NICENESS = 10;
const FEW_CORES = 4;

/** On few cores, the helpers that compile code and mark the heap would crowd out the thread that answers calls. */
export function lowerHelpersPriority(): void {
  if (process.platform !== "linux" || availableParallelism() > FEW_CORES) return;
  // With a pool of another size, those threads may be libuv's.
  if (/v8.pool.size/.test(`${process.execArgv.join()} ${process.env.NODE_OPTIONS}`)) return;
  try {
    // Unlike `readdirSync`, it keeps the order in which the threads began.
    const folder = opendirSync("/proc/self/task");
    const threads = Array.from({ length: HELPERS.first + HELPERS.count }, () => folder.readSync()?.name);
    folder.closeSync();
    const priority = Math.min(getPriority() + HELPERS_NICENESS, constants.priority.PRIORITY_LOW);
    for (const thread of threads.slice(HELPERS.first)) if (thread) setPriority(Number(thread), priority);
  } catch {
    // A sandbox may forbid it, which costs only speed.
  }
}

/** That task has the main thread mark a heap of any size within half a second, though the helpers are at it too. */
export function leaveMarkingToHelpers(): void {
  if (IS_NODE_20) setFlagsFromString("--no-incremental-marking-task");
}

/** V8 lets garbage pile up to three times what is live. That is quickest, but only a small heap can afford it. */
export function collectSoonerOnceLarge(): void {
  const limits = [...GROWTH_LIMITS];
  const timer = setInterval(() => {
    const [limit] = limits;
    if (limit === undefined) return clearInterval(timer);
    if (getHeapStatistics().used_heap_size < limit.bytes) return;
    letHeapGrow(limit.percent);
    limits.shift();
  }, 1000).unref();
}
