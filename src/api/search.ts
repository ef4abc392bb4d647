/** Binary search: the first index in `[start, end)` that is not `isBefore`, or `end`. */
export function partitionPoint(start: number, end: number, isBefore: (index: number) => boolean): number {
  while (start < end) {
    const middle = (start + end) >>> 1;
    if (isBefore(middle)) start = middle + 1;
    else end = middle;
  }
  return start;
}
