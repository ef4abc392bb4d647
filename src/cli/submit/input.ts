import { once } from "node:events";
import { sleep } from "../../api/clock.ts";
import { ApiError } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { CHANNEL, frameOf } from "../../api/pod-streams.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { connect } from "../../client/remote.ts";
import type { Session } from "../session.ts";
import type { JobOptions } from "./options.ts";

const RETRY_MS = 250;

/**
 * Passes this program's input, and its terminal's size, to a running pod, whose output comes back through its log.
 * It goes on across restarts of the server, until the signal aborts.
 */
export async function passInput(
  session: Session,
  pod: Stored<Pod>,
  { interactive, tty }: JobOptions,
  signal: AbortSignal,
): Promise<void> {
  const { stdin, stdout } = process;
  const cluster = connect(session.config);
  const isRaw = interactive === true && tty === true && stdin.isTTY;

  async function attach(): Promise<void> {
    const socket = await cluster.attach(pod.metadata, { stdin: true, tty });
    const resize = (): void =>
      socket.send(frameOf(CHANNEL.resize, JSON.stringify({ Width: stdout.columns, Height: stdout.rows })));
    const close = (): void => socket.send(frameOf(CHANNEL.close, Buffer.of(CHANNEL.stdin)));
    const send = (chunk: Buffer): void => {
      stdin.pause();
      socket.send(frameOf(CHANNEL.stdin, chunk), (error) => {
        if (!error && socket.readyState === socket.OPEN) stdin.resume();
      });
    };
    if (tty && stdout.isTTY) resize();
    stdout.on("resize", resize);
    // Without a terminal, Ctrl-C stays this program's own, and cancels the job.
    if (isRaw) stdin.setRawMode(true);
    if (interactive && stdin.readableEnded) close();
    else if (interactive) stdin.on("data", send).on("end", close).resume();
    try {
      await once(socket, "close", { signal });
    } finally {
      socket.terminate();
      stdout.off("resize", resize);
      stdin.off("data", send).off("end", close).pause();
      if (isRaw) stdin.setRawMode(false);
    }
  }

  try {
    for (; !signal.aborted; await sleep(session.runtime.clock, RETRY_MS, signal)) {
      await attach().catch((error: unknown) => {
        if (error instanceof ApiError && (error.code === 401 || error.code === 403)) throw error;
      });
    }
  } finally {
    cluster.close();
  }
}
