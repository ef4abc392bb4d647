import { expired } from "../api/errors.ts";
import type { Stored } from "../api/object.ts";
import { History, type HistoryLimits } from "./history.ts";
import { KeyOrder, overlay } from "./key-order.ts";
import { Likeness } from "./likeness.ts";
import type { Revision } from "./revision.ts";

export type Observer = (object: Stored | undefined, old: Stored | undefined) => void;

const namespaceOf = (revision: Revision): string => revision.object.metadata.namespace ?? "";
const standing = (revision: Revision | undefined): Revision | undefined =>
  revision?.isDeletion ? undefined : revision;

/** The objects of one resource. Readers see what is durable; writers see accepted writes on top of that. */
export class Table {
  readonly name: string;
  readonly likeness = new Likeness();
  private readonly history: History;
  private readonly durable = new Map<string, Revision>();
  private readonly order = new KeyOrder();
  /** The newest accepted revision of each key that has one still to be committed. */
  private readonly pending = new Map<string, Revision>();
  private readonly observers: Observer[] = [];
  private readonly watchers = new Set<() => void>();

  constructor(name: string, historyFloor: number, limits: HistoryLimits) {
    this.name = name;
    this.history = new History(historyFloor, limits);
  }

  get size(): number {
    return this.durable.size;
  }

  get(key: string): Revision | undefined {
    return this.durable.get(key);
  }

  /** Durable objects, in the order of their keys, now or as they stood at an earlier version. */
  list(namespace: string, atVersion = Infinity): Revision[] {
    const earlier = new Map<string, Revision | undefined>();
    for (const change of this.changesAfter(atVersion)) {
      if (!earlier.has(change.key) && (!namespace || namespaceOf(change) === namespace))
        earlier.set(change.key, change.previous);
    }
    return overlay(this.order.slice(namespace), earlier);
  }

  latest(key: string): Revision | undefined {
    return standing(this.pending.get(key) ?? this.durable.get(key));
  }

  listLatest(namespace: string): Revision[] {
    const accepted = new Map<string, Revision | undefined>();
    for (const [key, revision] of this.pending) {
      if (!namespace || namespaceOf(revision) === namespace) accepted.set(key, standing(revision));
    }
    return overlay(this.list(namespace), accepted);
  }

  /** Whether the history still has every change after the version. */
  remembers(version: number): boolean {
    return version >= this.history.floor;
  }

  /** Throws `Expired` if the history no longer reaches back that far. */
  changesAfter(version: number, limit?: number): Revision[] {
    if (!this.remembers(version)) throw expired(`too old resource version: ${version} (${this.history.floor})`);
    return this.history.after(version, limit);
  }

  /** Calls `wake` after each commit that changes this table. Returns a function that stops it. */
  watch(wake: () => void): () => void {
    this.watchers.add(wake);
    return () => void this.watchers.delete(wake);
  }

  /** Follows the writers' view: what exists, then each accepted write, and its undoing if the commit fails. */
  observe(observer: Observer): void {
    for (const revision of this.listLatest("")) observer(revision.object, undefined);
    this.observers.push(observer);
  }

  // The steps of a write, which only the store calls.

  accept(revision: Revision): void {
    this.pending.set(revision.key, revision);
    for (const observer of this.observers) observer(standing(revision)?.object, revision.previous?.object);
  }

  /** Failed writes are undone newest first. */
  undo(revision: Revision): void {
    this.pending.delete(revision.key);
    for (const observer of this.observers) observer(revision.previous?.object, standing(revision)?.object);
  }

  commit(revision: Revision): void {
    if (this.pending.get(revision.key) === revision) this.pending.delete(revision.key);
    this.history.append(revision);
    this.restore(revision);
  }

  restore(revision: Revision): void {
    const { key } = revision;
    if (revision.isDeletion) this.durable.delete(key);
    else this.durable.set(key, revision);
    this.order.apply(revision);
  }

  /** Watchers read before the history is trimmed, so one huge commit does not expire them. */
  announce(): void {
    for (const wake of this.watchers) wake();
    this.history.trim();
  }

  forgetChangesUpTo(version: number): void {
    this.history.trim(version);
  }
}
