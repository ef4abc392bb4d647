import { setFlagsFromString } from "node:v8";

/**
 * Node 20 has no compiler between its quickest and its costliest, and optimises lukewarm code at more cost than it
 * saves: up to two fifths of the CPU time of a burst of pods. Later versions do not have this flag.
 */
export function optimiseOnlyHotCode(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=1000000");
}
