export function addTo<K, T>(groups: Map<K, T[]>, key: K, item: T): void {
  if (!groups.get(key)?.push(item)) groups.set(key, [item]);
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

/** Stored objects are never changed, so the same objects say the same. */
export const isSameList = (a: readonly unknown[], b: readonly unknown[]): boolean =>
  a === b || (a.length === b.length && a.every((item, i) => item === b[i]));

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
