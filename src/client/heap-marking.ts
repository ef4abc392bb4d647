/**
 * While V8 marks a large heap, it charges whoever allocates some milliseconds for every 64 KB. Bulk work gains nothing by
 * going on then, and keeps small calls waiting, so it stands aside until the marking is over.
 */
import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from "node:perf_hooks";

/** In case its end is never told. */
const LONGEST_MARKING_MS = 2000;

let marking: Promise<void> | undefined;
let isFollowed = false;

export const isHeapLarge = (): boolean => isFollowed;

/** Returns a promise if bulk work has to wait. */
export const afterMarking = (): Promise<void> | undefined => marking;

/** Returns the function to call at its end. */
export function beginMarking(): () => void {
  let end = (): void => {};
  const begun = new Promise<void>((resolve) => {
    const timer = setTimeout(() => end(), LONGEST_MARKING_MS);
    end = () => {
      clearTimeout(timer);
      if (marking === begun) marking = undefined;
      resolve();
    };
  });
  marking = begun;
  return end;
}

/** For a process whose heap has become large. Until then nothing waits. */
export function followMarking(): void {
  let end: (() => void) | undefined;
  isFollowed = true;
  new PerformanceObserver((entries) => {
    for (const entry of entries.getEntries()) {
      const { kind } = (entry as unknown as { detail: NodeGCPerformanceDetail }).detail;
      if (kind === constants.NODE_PERFORMANCE_GC_INCREMENTAL) end ??= beginMarking();
      if (kind !== constants.NODE_PERFORMANCE_GC_MAJOR) continue;
      end?.();
      end = undefined;
    }
  }).observe({ type: "gc" });
}
