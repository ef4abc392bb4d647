import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 5;

/** Repeats a short step for as long as it says that there is more, and lets others have the thread between slices. */
export async function inSlices(step: () => boolean): Promise<void> {
  for (let endMs = performance.now() + SLICE_MS; step();) {
    if (performance.now() < endMs) continue;
    await nextTurn();
    endMs = performance.now() + SLICE_MS;
  }
}
