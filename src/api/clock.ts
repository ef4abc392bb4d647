/** Time, injected so that tests and simulations can move it. */
export interface Clock {
  nowMs(): number;
  /** Calls `wake` once, no sooner than `atMs` and never synchronously. Returns a function that cancels it. */
  wakeAt(atMs: number, wake: () => void): () => void;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  wakeAt(atMs, wake) {
    const arm = (): NodeJS.Timeout =>
      setTimeout(
        () => (Date.now() >= atMs ? wake() : void (timer = arm())),
        Math.min(Math.max(atMs - Date.now(), 0), LONGEST_TIMEOUT_MS),
      );
    let timer = arm();
    return () => clearTimeout(timer);
  },
};

/** Resolves after the delay, or as soon as the signal aborts. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = (): void => {
      cancel();
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = clock.wakeAt(clock.nowMs() + delayMs, finish);
    signal?.addEventListener("abort", finish);
  });
}
