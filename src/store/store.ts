import { type Clock, systemClock } from "../api/clock.ts";
import { ApiError, messageOf, tooLarge } from "../api/errors.ts";
import { keyOf, type Draft, type KubeObject, type Stored } from "../api/object.ts";
import { DEFAULT_HISTORY_LIMITS, type HistoryLimits } from "./history.ts";
import type { Journal } from "./journal.ts";
import { Revision } from "./revision.ts";
import { Table } from "./table.ts";

/** What etcd takes by default, so that what Berth stores a real cluster can store too. */
const MAX_OBJECT_BYTES = 1.5 * 1024 * 1024;

/** As in Kubernetes, a change stays in the history for at least five minutes, if there is room. */
const HISTORY_MS = 300_000;
const MARK_INTERVAL_MS = 30_000;
/** With fewer objects, the memory that sharing saves is not worth its time. */
const LARGE_TABLE = 8192;
export const LARGE_STORE = 32_768;

interface StoreOptions {
  readonly limits?: HistoryLimits;
  readonly clock?: Clock;
}

function checkSize({ table, json }: Revision): void {
  // Validation holds a ConfigMap's text to 1 MiB. Kubernetes stores that as it is, while JSON's escapes may double it.
  const limit = table === "configmaps" ? 2 * MAX_OBJECT_BYTES : MAX_OBJECT_BYTES;
  // No character takes more than three bytes, so most objects need no counting.
  const bytes = json.length * 3 > limit ? Buffer.byteLength(json) : 0;
  if (bytes > limit) throw tooLarge(`an object may take ${limit} bytes, and this one takes ${bytes}`);
}

/** Writes that share one commit. */
class Batch {
  readonly revisions: Revision[] = [];
  readonly done: Promise<void>;
  succeed!: () => void;
  fail!: (error: unknown) => void;

  constructor() {
    this.done = new Promise((resolve, reject) => {
      this.succeed = resolve;
      this.fail = reject;
    });
    // Writers that care are waiting on `durable()`.
    this.done.catch(() => {});
  }
}

/**
 * Revisioned objects, held in memory. A write is accepted at once and in order; it is shown to readers and
 * watchers once its commit is durable. While one commit is under way, the next one gathers writes.
 */
export class Store {
  /** The version of the newest durable write. */
  version: number;
  /** The last commit was lost. */
  isFailing = false;
  lostCommits = 0;
  private acceptedVersion: number;
  private readonly journal: Journal;
  private readonly limits: HistoryLimits;
  private readonly clock: Clock;
  /** The versions that were reached at times in the last minutes, oldest first. */
  private readonly marks: { readonly atMs: number; readonly version: number }[] = [];
  private readonly tables = new Map<string, Table>();
  private committing: Batch | undefined;
  private gathering: Batch | undefined;
  /** The durable ones, in all tables. */
  private objects = 0;
  private isClosed = false;

  constructor(journal: Journal, { limits = DEFAULT_HISTORY_LIMITS, clock = systemClock }: StoreOptions = {}) {
    this.journal = journal;
    this.limits = limits;
    this.clock = clock;
    this.version = this.acceptedVersion = journal.savedVersion;
    for (const { table, slot, object } of journal.savedObjects()) {
      this.table(table).restore(new Revision(table, keyOf(object.metadata), object, slot, false));
      this.objects++;
    }
  }

  get hasPendingWrites(): boolean {
    return (this.gathering ?? this.committing) !== undefined;
  }

  get isLarge(): boolean {
    return this.objects >= LARGE_STORE;
  }

  table(name: string): Table {
    let table = this.tables.get(name);
    if (table === undefined) this.tables.set(name, (table = new Table(name, this.journal.savedVersion, this.limits)));
    return table;
  }

  /** Takes over the object, stamping its resourceVersion. Acknowledge the write only after `durable()`. */
  put(table: Table, object: Draft<KubeObject>): Revision {
    return this.accept(table, object, false);
  }

  /** Like `put`, for the state in which watchers see the object go. */
  remove(table: Table, finalState: Draft<KubeObject>): Revision {
    return this.accept(table, finalState, true);
  }

  /** Resolves once every write accepted so far is durable, and rejects if they were lost. */
  durable(): Promise<void> {
    return (this.gathering ?? this.committing)?.done ?? Promise.resolve();
  }

  /** After a failure, tries a commit, since there may be no write to show that the disk has room again. */
  async recheck(): Promise<void> {
    if (this.isFailing && !this.isClosed) await this.gather().done.catch(() => {});
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.durable().catch(() => {});
    await this.journal.close();
  }

  private accept(table: Table, draft: Draft<KubeObject>, isDeletion: boolean): Revision {
    if (this.isClosed) throw new ApiError(503, "ServiceUnavailable", "the server is shutting down");
    const version = this.acceptedVersion + 1;
    draft.metadata.resourceVersion = String(version);
    const stamped = draft as Stored;
    const key = keyOf(stamped.metadata);
    const previous = table.latest(key);
    const object = table.size < LARGE_TABLE ? stamped : table.likeness.share(stamped, previous?.object);
    const revision = new Revision(
      table.name,
      previous?.key ?? key,
      object,
      previous?.slot ?? version,
      isDeletion,
      previous,
    );
    revision.size = revision.keepJson().length;
    if (!isDeletion) checkSize(revision);
    this.acceptedVersion = version;
    this.gather().revisions.push(revision);
    table.accept(revision);
    return revision;
  }

  private gather(): Batch {
    if (this.gathering === undefined) {
      this.gathering = new Batch();
      if (this.committing === undefined) setImmediate(() => this.commitGathered());
    }
    return this.gathering;
  }

  private commitGathered(): void {
    const batch = this.gathering;
    this.committing = batch;
    this.gathering = undefined;
    if (batch === undefined) return;
    this.journal.commit(batch.revisions).then(
      () => this.publish(batch),
      (error: unknown) => this.abandon(batch, error),
    );
  }

  private publish(batch: Batch): void {
    // The disk starts on the next batch while this one is handed out.
    this.commitGathered();
    this.isFailing = false;
    const changed = new Set<Table>();
    for (const revision of batch.revisions) {
      const table = this.table(revision.table);
      this.objects += Number(revision.previous === undefined) - Number(revision.isDeletion);
      table.commit(revision);
      changed.add(table);
      this.version = revision.version;
    }
    batch.succeed();
    for (const table of changed) table.announce();
    this.compact();
  }

  /** Only writes make the history grow, so this needs no timer. */
  private compact(): void {
    const { marks, version } = this;
    const nowMs = this.clock.nowMs();
    if (Math.abs(nowMs - (marks.at(-1)?.atMs ?? Infinity)) < MARK_INTERVAL_MS) return;
    marks.push({ atMs: nowMs, version });
    const stale = marks.splice(0, marks.findLastIndex(({ atMs }) => atMs <= nowMs - HISTORY_MS) + 1).at(-1);
    if (stale) for (const table of this.tables.values()) table.forgetChangesUpTo(stale.version);
  }

  /** Later writes were checked against the lost ones, so they fail too. */
  private abandon(batch: Batch, cause: unknown): void {
    const lost = this.gathering ? [this.gathering, batch] : [batch];
    this.committing = this.gathering = undefined;
    this.isFailing = true;
    this.lostCommits++;
    const error = new ApiError(500, "InternalError", `the write was not saved: ${messageOf(cause)}`);
    for (const { revisions, fail } of lost) {
      for (const revision of revisions.toReversed()) this.table(revision.table).undo(revision);
      fail(error);
    }
  }
}
