import type { Pod } from "../api/types/core-v1.ts";
import { COMPLETION_INDEX } from "../api/well-known.ts";
import { printable } from "./terminal.ts";

const NEWLINE = 10;
/** A longer line is broken, so that one without an end cannot fill the memory. */
const LONGEST_LINE_BYTES = 1 << 16;

async function write(bytes: Uint8Array): Promise<void> {
  await new Promise((flushed) => process.stdout.write(bytes, flushed));
}

/** Its index in a gang, or else its name. */
export function labelOf({ metadata }: Pod): string {
  return metadata.annotations?.[COMPLETION_INDEX] ?? metadata.name ?? "";
}

/** Copies a log to standard output byte for byte, or with a label before each whole line. */
export async function printLog(log: AsyncIterable<Uint8Array>, label: string | undefined): Promise<void> {
  if (label === undefined) {
    for await (const chunk of log) await write(chunk);
    return;
  }
  const [prefix, newline] = [Buffer.from(`[${printable(label)}] `), Buffer.of(NEWLINE)];
  let rest = Buffer.alloc(0);
  for await (const chunk of log) {
    rest = Buffer.concat([rest, chunk]);
    const pieces: Buffer[] = [];
    for (;;) {
      const end = rest.indexOf(NEWLINE);
      if (end < 0 && rest.length < LONGEST_LINE_BYTES) break;
      const line = end < 0 ? rest : rest.subarray(0, end);
      pieces.push(prefix, line, newline);
      rest = rest.subarray(line.length + 1);
    }
    await write(Buffer.concat(pieces));
  }
  if (rest.length > 0) await write(Buffer.concat([prefix, rest, newline]));
}
