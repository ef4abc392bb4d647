/** A table's objects in the order of their keys, as they stood at one version. */
import { partitionPoint } from "../../api/search.ts";
import type { Revision } from "../../store/revision.ts";
import type { Table } from "../../store/table.ts";

interface Snapshot {
  readonly namespace: string;
  readonly version: number;
  /** Held weakly: it only spares later pages and lists their sort, and can be made again from the history. */
  readonly sorted: WeakRef<readonly Revision[]>;
}

const SNAPSHOTS_PER_TABLE = 8;
/** Each shifts the array, so beyond this many it is quicker to sort afresh. */
const MOST_CHANGES_REPLAYED = 1024;

/** Newest first. */
const snapshots = new WeakMap<Table, readonly Snapshot[]>();

export const byKey = (a: Revision, b: Revision): number => (a.key < b.key ? -1 : 1);

export function firstAfter(sorted: readonly Revision[], key: string): number {
  return partitionPoint(0, sorted.length, (i) => (sorted[i] as Revision).key <= key);
}

/** Throws `Expired` if the history no longer reaches back to the version. */
export function snapshot(table: Table, namespace: string, version: number): readonly Revision[] {
  const kept = snapshots.get(table) ?? [];
  const earlier = kept.filter((other) => other.namespace === namespace && other.version <= version);
  const [base] = earlier.sort((a, b) => b.version - a.version);
  const sorted = (base && replay(table, base, version)) ?? table.list(namespace, version).sort(byKey);
  const others = kept.filter((other) => other.namespace !== namespace || other.version !== version);
  snapshots.set(table, [{ namespace, version, sorted: new WeakRef(sorted) }, ...others].slice(0, SNAPSHOTS_PER_TABLE));
  return sorted;
}

/** Brings an earlier snapshot up to the version, if that can be done cheaply. */
function replay(table: Table, base: Snapshot, version: number): readonly Revision[] | undefined {
  const before = base.sorted.deref();
  if (before === undefined || base.version === version) return before;
  if (!table.remembers(base.version)) return undefined;
  const changes = table.changesAfter(base.version, MOST_CHANGES_REPLAYED).filter((change) => change.version <= version);
  if (changes.length === MOST_CHANGES_REPLAYED) return undefined;
  const sorted = before.slice();
  for (const change of changes) {
    if (base.namespace && change.object.metadata.namespace !== base.namespace) continue;
    const end = firstAfter(sorted, change.key);
    const replaced = sorted[end - 1]?.key === change.key ? 1 : 0;
    sorted.splice(end - replaced, replaced, ...(change.isDeletion ? [] : [change]));
  }
  return sorted;
}
