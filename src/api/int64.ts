const LARGEST = 2n ** 63n - 1n;

/** One more, exactly: past 2^53 an int64 is a bigint, though typed as a number. The largest stays as it is. */
export function nextInt64(count: number): number {
  if (Number.isSafeInteger(Number(count) + 1)) return Number(count) + 1;
  return (count < LARGEST ? BigInt(count) + 1n : LARGEST) as unknown as number;
}
