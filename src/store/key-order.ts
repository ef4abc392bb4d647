import { partitionPoint } from "../api/search.ts";
import type { Revision } from "./revision.ts";

const LONGEST_RUN = 512;

/** The place of the first revision whose key is not below this one. */
export function placeOf(sorted: readonly Revision[], key: string): number {
  return partitionPoint(0, sorted.length, (i) => (sorted[i] as Revision).key < key);
}

/** Revisions in the order of their keys, so that no list has to sort. They are kept in runs, so a write shifts few. */
export class KeyOrder {
  /** None is empty. */
  private readonly runs: Revision[][] = [];

  /** Adds the revision, or puts it in the place of the one with its key. A deletion takes that one out. */
  apply(revision: Revision): void {
    const { runs } = this;
    const index = this.runOf(revision.key);
    const run = (runs[index] ??= []);
    const place = placeOf(run, revision.key);
    if (revision.isDeletion) run.splice(place, 1);
    else if (run[place]?.key === revision.key) run[place] = revision;
    else run.splice(place, 0, revision);
    if (run.length === 0) runs.splice(index, 1);
    else if (run.length > LONGEST_RUN) runs.splice(index + 1, 0, run.splice(LONGEST_RUN / 2));
  }

  /** A copy of the part in one namespace, or of all. */
  slice(namespace: string): Revision[] {
    if (!namespace) return joined(this.runs);
    // Zero is the character after the slash.
    const [first, end] = [`${namespace}/`, `${namespace}0`];
    const near = joined(this.runs.slice(this.runOf(first), this.runOf(end) + 1));
    return near.slice(placeOf(near, first), placeOf(near, end));
  }

  private runOf(key: string): number {
    const { runs } = this;
    return partitionPoint(1, Math.max(runs.length, 1), (i) => (runs[i]?.[0]?.key ?? "") <= key) - 1;
  }
}

/** One allocation and a copy of memory. `flat` and `push` are ten times slower, or more. */
const joined = (runs: readonly Revision[][]): Revision[] => ([] as Revision[]).concat(...runs);

/** Puts each replacement in the place of its key. An undefined one takes that key out. */
export function overlay(sorted: Revision[], replacements: ReadonlyMap<string, Revision | undefined>): Revision[] {
  if (replacements.size === 0) return sorted;
  const result: Revision[] = [];
  let next = 0;
  const copyUpTo = (end: number): void => {
    while (next < end) result.push(sorted[next++] as Revision);
  };
  for (const key of [...replacements.keys()].sort()) {
    copyUpTo(placeOf(sorted, key));
    if (sorted[next]?.key === key) next++;
    const replacement = replacements.get(key);
    if (replacement !== undefined) result.push(replacement);
  }
  copyUpTo(sorted.length);
  return result;
}
