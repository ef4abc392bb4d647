import { constants } from "node:os";

/** The code with which a shell reports death by this signal. */
export const exitCodeOf = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** Resolves at the first Ctrl-C or SIGTERM, so that the caller can wind down. A second one exits at once. */
export function interruption(signals: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM"]): Promise<NodeJS.Signals> {
  let isWindingDown = false;
  return new Promise((resolve) => {
    for (const signal of signals) {
      process.on(signal, () => {
        if (isWindingDown) process.exit(exitCodeOf(signal));
        isWindingDown = true;
        resolve(signal);
      });
    }
  });
}
