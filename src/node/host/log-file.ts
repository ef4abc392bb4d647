import { type FileHandle, open, readdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { ignoreAbsent } from "../../api/errors.ts";
import type { LogOptions } from "../../client/cluster.ts";
import { TIME_ENTRY_BYTES, TIMES_SUFFIX } from "./log-writer.ts";

const CHUNK_BYTES = 1 << 16;
const NEWLINE = 10;

export interface LogSource {
  readonly logPath: string;
  /** How long a follower may go without looking. */
  readonly longestPauseMs?: number;
  isGrowing(): boolean;
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** One file of a log. Offsets are those of the whole log. */
class Part {
  readonly start: number;
  private readonly path: string;
  private readonly data: FileHandle;
  private times: FileHandle | undefined;

  private constructor(path: string, start: number, data: FileHandle) {
    this.path = path;
    this.start = start;
    this.data = data;
  }

  /** Nothing if it has been rotated away. */
  static async open(base: string, start: number): Promise<Part | undefined> {
    const path = start === 0 ? base : `${base}.${start}`;
    const data = await open(path).catch(ignoreAbsent);
    return data && new Part(path, start, data);
  }

  async end(): Promise<number> {
    return this.start + (await this.data.stat()).size;
  }

  read(offset: number, length: number): Promise<Buffer> {
    return readAt(this.data, offset - this.start, length);
  }

  /** Offsets and times in turn, from the last entry that `isBefore` accepts, or else from the first. */
  async entriesFrom(isBefore: (offset: number, ms: number) => boolean, count: number): Promise<Float64Array> {
    const times = (this.times ??= await open(this.path + TIMES_SUFFIX).catch(ignoreAbsent));
    const total = times ? Math.floor((await times.stat()).size / TIME_ENTRY_BYTES) : 0;
    // The first bytes are in the file before the writer has started.
    if (times === undefined || total === 0) return Float64Array.of(this.start, (await this.data.stat()).mtimeMs);
    const entries = async (index: number, length: number): Promise<Float64Array> => {
      const bytes = await readAt(times, index * TIME_ENTRY_BYTES, Math.min(length, total - index) * TIME_ENTRY_BYTES);
      return new Float64Array(bytes.buffer, 0, bytes.length / Float64Array.BYTES_PER_ELEMENT);
    };
    let [low, high] = [0, total];
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      const [offset = 0, ms = 0] = await entries(middle, 1);
      if (isBefore(offset, ms)) low = middle;
      else high = middle;
    }
    return entries(low, count);
  }

  async close(): Promise<void> {
    await Promise.all([this.data.close(), this.times?.close()]);
  }
}

/** The offsets at which the log's files start, in order. */
async function startsOf(base: string): Promise<number[]> {
  const name = basename(base);
  const files = (await readdir(dirname(base)).catch(ignoreAbsent)) ?? [];
  return files
    .filter((file) => file === name || file.startsWith(`${name}.`))
    .map((file) => Number(file.slice(name.length + 1)))
    .filter(Number.isInteger)
    .sort((a, b) => a - b);
}

async function* partsAt(base: string, starts: readonly number[]): AsyncIterable<Part> {
  for (const start of starts) {
    const part = await Part.open(base, start);
    try {
      if (part) yield part;
    } finally {
      await part?.close();
    }
  }
}

async function endOf(base: string, starts: readonly number[]): Promise<number> {
  let end = 0;
  for await (const last of partsAt(base, starts.slice(-1))) end = await last.end();
  return end;
}

/** The offset at which the next output will stand. */
export async function endOfLog({ logPath }: LogSource): Promise<number> {
  return endOf(logPath, await startsOf(logPath));
}

/** Where the last `lines` lines before `end` start. It reads backwards, so a huge log costs no more than a small one. */
async function startOfTail(base: string, starts: readonly number[], end: number, lines: number): Promise<number> {
  if (lines === 0) return end;
  // The last byte belongs to the last line, whether or not it is a newline.
  let to = end - 1;
  for await (const part of partsAt(base, starts.toReversed())) {
    while (to > part.start) {
      const from = Math.max(to - CHUNK_BYTES, part.start);
      const chunk = await part.read(from, to - from);
      for (let i = chunk.length - 1; i >= 0; i--) if (chunk[i] === NEWLINE && --lines === 0) return from + i + 1;
      to = from;
    }
  }
  return 0;
}

/** Where the first bytes written at or after that time are. */
async function startOfRecent(base: string, starts: readonly number[], sinceMs: number): Promise<number | undefined> {
  for await (const part of partsAt(base, starts)) {
    const [first, firstMs = 0, second] = await part.entriesFrom((_, ms) => ms < sinceMs, 2);
    const offset = firstMs >= sinceMs ? first : second;
    if (offset !== undefined) return offset;
  }
  return undefined;
}

async function startOf(base: string, starts: number[], end: number, options: LogOptions): Promise<number> {
  const { tailLines, sinceSeconds, sinceTime, offsetBytes = 0 } = options;
  const offsets = [offsetBytes];
  if (tailLines !== undefined) offsets.push(await startOfTail(base, starts, end, tailLines));
  // The writer's clock is the machine's, whichever one Berth has been given.
  const sinceMs = sinceTime ? Date.parse(sinceTime) : sinceSeconds && Date.now() - sinceSeconds * 1000;
  if (sinceMs) {
    const offset = await startOfRecent(base, starts, sinceMs);
    // Back to the start of that line.
    offsets.push(offset === undefined ? end : await startOfTail(base, starts, Math.min(offset + 1, end), 1));
  }
  return Math.max(...offsets);
}

/** Puts before each line the time at which its first byte was written, in the kubelet's format. */
async function stamped(part: Part, offset: number, chunk: Buffer, startsLine: boolean): Promise<Buffer> {
  const entries = await part.entriesFrom((at) => at <= offset, chunk.length);
  const pieces: Buffer[] = [];
  let stamp: Buffer | undefined;
  for (let from = 0, entry = 0; from < chunk.length;) {
    for (; (entries[entry + 2] ?? Infinity) <= offset + from; stamp = undefined) entry += 2;
    stamp ??= Buffer.from(new Date(entries[entry + 1] ?? 0).toISOString().replace("Z", "000000Z "));
    if (from > 0 || startsLine) pieces.push(stamp);
    const to = chunk.indexOf(NEWLINE, from) + 1 || chunk.length;
    pieces.push(chunk.subarray(from, to));
    from = to;
  }
  return Buffer.concat(pieces);
}

async function* readAll(source: LogSource, options: LogOptions): AsyncIterable<Buffer> {
  const { logPath: base, longestPauseMs = 100 } = source;
  const { follow, timestamps, signal } = options;
  const starts = await startsOf(base);
  const size = await endOf(base, starts);
  let offset = await startOf(base, starts, size, options);
  const end = follow ? Infinity : size;
  let part: Part | undefined;
  let startsLine = true;
  let pauseMs = 1;
  try {
    while (offset < end && !signal?.aborted) {
      const mayGrow = follow && source.isGrowing();
      // A file is complete once a later one exists, so those are looked for first.
      const isAtEnd = part === undefined || offset >= (await part.end());
      const later = isAtEnd ? (await startsOf(base)).filter((start) => start > (part?.start ?? -1)) : [];
      const chunk = await part?.read(offset, Math.min(CHUNK_BYTES, end - offset));
      const next = later.findLast((start) => start <= offset) ?? later[0];
      if (part && chunk?.length) {
        yield timestamps ? await stamped(part, offset, chunk, startsLine) : chunk;
        offset += chunk.length;
        startsLine = chunk.at(-1) === NEWLINE;
        pauseMs = 1;
      } else if (next !== undefined) {
        await part?.close();
        part = await Part.open(base, next);
        if (part === undefined || next <= offset) continue;
        const notice = Buffer.from(`[berth: ${next - offset} bytes of this log have been rotated away]\n`);
        if (!startsLine) yield Buffer.of(NEWLINE);
        yield timestamps ? await stamped(part, next, notice, true) : notice;
        [offset, startsLine] = [next, true];
      } else if (mayGrow) await pause((pauseMs = Math.min(pauseMs * 2, longestPauseMs)));
      else return;
    }
  } finally {
    await part?.close();
  }
}

/** When following, it ends once `isGrowing` says no and everything has been read. */
export async function* readLog(source: LogSource, options: LogOptions): AsyncIterable<Uint8Array> {
  let room = options.limitBytes ?? Infinity;
  for await (const chunk of readAll(source, options)) {
    yield chunk.subarray(0, room);
    if ((room -= chunk.length) <= 0) return;
  }
}
