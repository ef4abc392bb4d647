/** The framing of `exec` and `attach`: each frame is one byte that names a channel, and then its data. */
import type { Status } from "./types/meta-v1.ts";

export const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 } as const;

/** The newest first. Version 4 differs only in having no way to close standard input. */
export const STREAM_PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"] as const;

export interface StreamOptions {
  readonly container: string;
  /** Absent to attach to the container's own command. */
  readonly command?: readonly string[];
  readonly stdin: boolean;
  readonly stdout: boolean;
  readonly stderr: boolean;
  readonly tty: boolean;
  /** Aborts when the client has gone. */
  readonly signal: AbortSignal;
}

export type Frames = AsyncIterable<Uint8Array>;

export function frameOf(channel: number, data: Uint8Array | string): Buffer {
  return Buffer.concat([Buffer.of(channel), typeof data === "string" ? Buffer.from(data) : data]);
}

export const statusFrame = (status: Status): Buffer => frameOf(CHANNEL.status, JSON.stringify(status));

/** Clients take the code from the cause. */
export function exitFrame(code: number): Buffer {
  if (code === 0) return statusFrame({ metadata: {}, status: "Success" });
  return statusFrame({
    metadata: {},
    status: "Failure",
    message: `command terminated with non-zero exit code: ${code}`,
    reason: "NonZeroExitCode",
    details: { causes: [{ reason: "ExitCode", message: `${code}` }] },
  });
}
