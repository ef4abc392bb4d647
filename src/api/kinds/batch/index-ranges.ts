/** A Job's completion indexes, written as `1,3-5,7`. */
import { sumOf } from "../../collections.ts";

export interface IndexRange {
  readonly first: number;
  readonly last: number;
}

/** Reads ascending ranges of indexes below `completions`. Returns what is wrong, as text, if they are not. */
export function readIndexRanges(text: string, completions: number): IndexRange[] | string {
  const ranges: IndexRange[] = [];
  for (const part of text === "" ? [] : text.split(",")) {
    const bounds = part.split("-");
    if (bounds.length > 2)
      return `the fragment "${part}" violates the requirement that an index interval can have at most two parts separated by '-'`;
    let previous = ranges.at(-1)?.last ?? -1;
    for (const bound of bounds) {
      if (!/^\+?\d+$/.test(bound)) return `cannot convert string to integer for index: "${bound}"`;
      const index = Number(bound);
      if (index >= completions) return `too large index: "${bound}"`;
      if (index <= previous) return `non-increasing order, previous: ${previous}, current: ${index}`;
      previous = index;
    }
    ranges.push({ first: Number(bounds[0]), last: previous });
  }
  return ranges;
}

/** For text that has been stored, and so has passed `readIndexRanges`. */
export function indexRangesIn(text: string | undefined): IndexRange[] {
  return (text ? text.split(",") : []).flatMap((part) => {
    const [first = Number.NaN, last = first] = part.split("-").map(Number);
    return first <= last ? { first, last } : [];
  });
}

export function countIndexes(ranges: readonly IndexRange[]): number {
  return sumOf(ranges, ({ first, last }) => last - first + 1);
}

/** The lowest index in both. */
export function firstSharedIndex(a: readonly IndexRange[], b: readonly IndexRange[]): number | undefined {
  let position = 0;
  for (const { first, last } of a) {
    while ((b[position]?.last ?? Infinity) < first) position++;
    const start = b[position]?.first ?? Infinity;
    if (start <= last) return Math.max(first, start);
  }
  return undefined;
}
