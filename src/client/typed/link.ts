import { setMaxListeners } from "node:events";
import type { CallOptions, Cluster } from "../cluster.ts";
import type { Runtime } from "../runtime.ts";

/** What a client stands on: a server over HTTP, or one in this process. Its signal aborts when the client closes. */
export interface Link extends Omit<Runtime, "cluster" | "informers"> {
  /** The objects that it returns belong to the caller. */
  clusterWith(options: CallOptions): Cluster;
}

/** A signal that aborts with the first of these. Unlike `AbortSignal.any`, it leaves nothing on them once stopped. */
export function followSignals(...sources: (AbortSignal | undefined)[]): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  for (const source of sources) {
    if (source?.aborted) controller.abort(source.reason);
    source?.addEventListener("abort", () => controller.abort(source.reason), { signal: controller.signal });
  }
  return controller;
}

/** Rejects with the signal's reason at once, whatever the work is waiting for. */
export function untilAborted<Reply>(work: Promise<Reply>, signal: AbortSignal | undefined): Promise<Reply> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
