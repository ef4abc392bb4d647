import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../api/errors.ts";

/**
 * Throws unless a file in the folder can grow by `bytes` at `position`. It tries, as no count of free space knows of
 * quotas and file size limits.
 */
export function checkRoom(folder: string, bytes: number, position = 0): void {
  const path = join(folder, "room-check");
  try {
    const descriptor = openSync(path, "w", 0o600);
    try {
      const zeros = Buffer.alloc(bytes);
      for (let done = 0; done < bytes;) done += writeSync(descriptor, zeros, done, bytes - done, position + done);
    } finally {
      closeSync(descriptor);
      rmSync(path, { force: true });
    }
  } catch (error) {
    if (hasCode(error, "ENOSPC")) throw new Error("no space left on the data folder's disk", { cause: error });
    if (hasCode(error, "EFBIG")) throw new Error("no space left under the limit on file size", { cause: error });
    throw error;
  }
}
