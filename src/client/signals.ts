import { setMaxListeners } from "node:events";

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
