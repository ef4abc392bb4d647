import { readdirSync } from "node:fs";
import { readIfPresent } from "./state-files.ts";

const CLOSE_ON_EXEC = 0o2000000;

/**
 * The descriptors that a child would inherit unasked. lmdb's are among them, and would let a job's stray write
 * damage the store. On macOS, Node passes on none.
 */
export function inheritableDescriptors(): number[] {
  if (process.platform !== "linux") return [];
  return readdirSync("/proc/self/fdinfo")
    .map(Number)
    .filter((fd) => {
      const flags = /^flags:\s+(\d+)/m.exec(readIfPresent(`/proc/self/fdinfo/${fd}`) ?? "")?.[1];
      return fd > 2 && flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
    });
}
