import { countIndexes, indexRangesIn } from "../../api/kinds/batch/index-ranges.ts";
import { partitionPoint } from "../../api/search.ts";

interface Run {
  readonly first: number;
  last: number;
}

/** A set of completion indexes, held as the runs in which a Job's status writes it: `1,3-5,7`. */
export class IndexSet {
  /** Ascending, and neither overlapping nor adjacent. */
  private readonly runs: Run[] = [];

  private constructor(runs: Run[]) {
    for (const { first, last } of runs.sort((a, b) => a.first - b.first)) {
      const previous = this.runs.at(-1);
      if (previous !== undefined && first <= previous.last + 1) previous.last = Math.max(previous.last, last);
      else this.runs.push({ first, last });
    }
  }

  /** Indexes from `limit` up are left out: an elastic Job may have shrunk since they were written. */
  static parse(text: string | undefined, limit: number): IndexSet {
    const runs = indexRangesIn(text).map(({ first, last }) => ({ first, last: Math.min(last, limit - 1) }));
    return new IndexSet(runs.filter(({ first, last }) => first <= last));
  }

  get size(): number {
    return countIndexes(this.runs);
  }

  has(index: number): boolean {
    const next = partitionPoint(0, this.runs.length, (i) => (this.runs[i]?.first ?? 0) <= index);
    return index <= (this.runs[next - 1]?.last ?? -1);
  }

  with(indexes: readonly number[]): IndexSet {
    return new IndexSet([...this.runs, ...indexes.map((index) => ({ first: index, last: index }))]);
  }

  union(other: IndexSet): IndexSet {
    return new IndexSet([...this.runs, ...other.runs]);
  }

  /** The indexes below `limit` that are not in the set, ascending. */
  *missing(limit: number): Generator<number> {
    let index = 0;
    for (const { first, last } of this.runs) {
      while (index < first) yield index++;
      index = last + 1;
    }
    while (index < limit) yield index++;
  }

  toString(): string {
    return this.runs
      .map(({ first, last }) => (first === last ? `${first}` : `${first}${last === first + 1 ? "," : "-"}${last}`))
      .join(",");
  }
}
