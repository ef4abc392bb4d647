import { magnitudeOf } from "../../api/validation/int-or-percent.ts";

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return groups;
}

export function countOf<T>(items: Iterable<T>, matches: (item: T) => boolean): number {
  let count = 0;
  for (const item of items) if (matches(item)) count++;
  return count;
}

export function sumOf<T>(items: Iterable<T>, valueOf: (item: T) => number | undefined): number {
  let sum = 0;
  for (const item of items) sum += valueOf(item) ?? 0;
  return sum;
}

/** The server stores no empty lists. */
export function unlessEmpty<L extends readonly unknown[]>(list: L | undefined): L | undefined {
  return list?.length ? list : undefined;
}

/** A count, or a percentage of `total` such as `25%`. */
export function amountOf(value: number | string | undefined, total: number, round: (share: number) => number): number {
  return typeof value === "string" ? round((magnitudeOf(value) * total) / 100) : (value ?? 0);
}
