import { getOwn, isJsonObject } from "../json.ts";

/** What makes two list items the same item. */
export type Identify = (item: unknown) => unknown;

export function identifyBy(mergeKey: string | undefined): Identify {
  if (mergeKey === undefined) return (item) => item;
  return (item) => (isJsonObject(item) ? getOwn(item, mergeKey) : undefined);
}

function ranksIn(list: readonly unknown[], identify: Identify): Map<unknown, number> {
  const ranks = new Map<unknown, number>();
  for (let rank = list.length - 1; rank >= 0; rank--) ranks.set(identify(list[rank]), rank);
  return ranks;
}

/**
 * Orders a merged list. Items that `wanted` names follow its order. Each other item keeps its order among
 * the rest, and goes ahead of the next wanted item only if it was ahead of it `before`.
 */
export function arrange(
  items: readonly unknown[],
  wanted: readonly unknown[],
  before: readonly unknown[],
  identify: Identify,
): unknown[] {
  const wantedRanks = ranksIn(wanted, identify);
  const oldRanks = ranksIn(before, identify);
  const named = items.filter((item) => wantedRanks.has(identify(item)));
  const others = items.filter((item) => !wantedRanks.has(identify(item)));
  const oldRank = (item: unknown): number => oldRanks.get(identify(item)) ?? Number.NaN;
  named.sort((a, b) => (wantedRanks.get(identify(a)) ?? 0) - (wantedRanks.get(identify(b)) ?? 0));
  others.sort((a, b) => oldRank(a) - oldRank(b) || 0);

  const result: unknown[] = [];
  let next = 0;
  for (const item of named) {
    while (next < others.length && oldRank(others[next]) < oldRank(item)) result.push(others[next++]);
    result.push(item);
  }
  return result.concat(others.slice(next));
}

export function isSubsequence(part: readonly unknown[], whole: readonly unknown[], identify: Identify): boolean {
  let matched = 0;
  for (const item of whole) if (matched < part.length && identify(item) === identify(part[matched])) matched++;
  return matched === part.length;
}
