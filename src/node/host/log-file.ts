import { type FileHandle, open } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import { badRequest, hasCode } from "../../api/errors.ts";
import type { LogOptions } from "../../client/cluster.ts";

const CHUNK_BYTES = 1 << 16;
const NEWLINE = 10;
const LONGEST_PAUSE_MS = 100;

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Reads backwards, so that the end of a huge log costs no more than that of a small one. */
async function startOfTail(file: FileHandle, size: number, lines: number): Promise<number> {
  if (lines === 0) return size;
  // The last byte belongs to the last line, whether or not it is a newline.
  for (let end = size - 1; end > 0; end -= CHUNK_BYTES) {
    const start = Math.max(end - CHUNK_BYTES, 0);
    const chunk = await readAt(file, start, end - start);
    for (let i = chunk.length - 1; i >= 0; i--) if (chunk[i] === NEWLINE && --lines === 0) return start + i + 1;
  }
  return 0;
}

export function refuseTimeOptions(options: LogOptions): void {
  const asked = (["timestamps", "sinceSeconds", "sinceTime"] as const).find((name) => options[name]);
  if (asked)
    throw badRequest(`${asked} is not supported: a host process's log records no times; use tailLines instead`);
}

/** When following, it ends once `isGrowing` says no and everything has been read. */
export async function* readLogFile(
  path: string,
  { follow, tailLines, limitBytes = Infinity, signal }: LogOptions,
  isGrowing: () => boolean,
): AsyncIterable<Uint8Array> {
  const file = await open(path).catch((error: unknown) => {
    if (!hasCode(error, "ENOENT")) throw error;
  });
  if (file === undefined) return;
  try {
    const { size } = await file.stat();
    let position = tailLines === undefined ? 0 : await startOfTail(file, size, tailLines);
    const end = Math.min(position + limitBytes, follow ? Infinity : size);
    let pauseMs = 1;
    while (position < end && !signal?.aborted) {
      const mayGrow = follow && isGrowing();
      const chunk = await readAt(file, position, Math.min(CHUNK_BYTES, end - position));
      if (chunk.length > 0) {
        position += chunk.length;
        pauseMs = 1;
        yield chunk;
      } else if (mayGrow) await pause((pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)));
      else return;
    }
  } finally {
    await file.close();
  }
}
