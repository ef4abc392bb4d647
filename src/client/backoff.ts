/** Doubles with each failure in a row, counted from one. */
export function backoffMs(failures: number, longestMs = 30_000, firstMs = 5): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs);
}
