const FIRST_DELAY_MS = 5;

/** Doubles with each failure in a row, counted from one. */
export function backoffMs(failures: number, longestMs = 30_000): number {
  return Math.min(FIRST_DELAY_MS * 2 ** (failures - 1), longestMs);
}
