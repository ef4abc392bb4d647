import { dirname } from "node:path";
import { type Database, putObject, putVersion, versionIn } from "./database.ts";
import type { Journal, SavedObject } from "./journal.ts";
import { openDatabase, sizeOf } from "./lmdb.ts";
import type { Revision } from "./revision.ts";
import { checkRoom } from "./room.ts";

/** Enough that a disk which is all but full does not take and refuse writes by turns. */
const SPARE_BYTES = 256 << 10;
const MOST_MAPPED_BYTES = 128 << 20;
/** Linux maps the neighbours of a page that is read. */
const MAPPED_BYTES_PER_WRITE = 64 << 10;
const COMMITS_BETWEEN_READER_CHECKS = 256;

/** The journal of a data folder, which its caller has checked and locked. */
export class DatabaseJournal implements Journal {
  readonly savedVersion: number;
  private version: number;
  private commits = 0;
  private writesSinceMapping = 0;
  private readonly path: string;
  private readonly saved: SavedObject[];
  private readonly unlock: () => Promise<void>;
  /** None after a failed commit: lmdb may refuse all that follow it until it is opened again. */
  private database: Database | undefined;

  constructor(path: string, saved: SavedObject[], unlock: () => Promise<void>) {
    this.path = path;
    this.saved = saved;
    this.unlock = unlock;
    this.database = openDatabase(path, {});
    this.savedVersion = this.version = versionIn(this.database);
  }

  /** Once: they are handed over. */
  savedObjects(): SavedObject[] {
    return this.saved.splice(0);
  }

  async commit(revisions: readonly Revision[]): Promise<void> {
    // A deletion is worth trying even so, since it can free room within the file.
    if (!this.database && !revisions.some(({ isDeletion }) => isDeletion)) this.checkRoomFor(revisions);
    if ((this.writesSinceMapping += revisions.length) * MAPPED_BYTES_PER_WRITE > MOST_MAPPED_BYTES) await this.unmap();
    const database = (this.database ??= openDatabase(this.path, {}));
    // While a backup that was killed still counts as a reader, no page is reused.
    if (++this.commits % COMMITS_BETWEEN_READER_CHECKS === 0) database.readerCheck();
    const version = revisions.at(-1)?.version ?? this.version;
    try {
      await commitBatch(database, () => {
        for (const { table, slot, isDeletion, json } of revisions) {
          if (isDeletion) void database.remove([table, slot]);
          else putObject(database, table, slot, json);
        }
        putVersion(database, version);
      });
      this.version = version;
    } catch (error) {
      this.database = undefined;
      await database.close();
      // lmdb calls a write that the disk cut short an I/O error.
      this.checkRoomFor(revisions);
      throw error;
    }
  }

  async close(): Promise<void> {
    await (this.database?.close() ?? Promise.resolve()).finally(this.unlock);
  }

  /** What lmdb has read through its map counts as this process's memory until the database is closed. */
  private async unmap(): Promise<void> {
    const { database } = this;
    this.writesSinceMapping = 0;
    if (sizeOf(this.path) <= MOST_MAPPED_BYTES) return;
    this.database = undefined;
    await database?.close();
  }

  private checkRoomFor(revisions: readonly Revision[]): void {
    const bytes = revisions.reduce((sum, { size }) => sum + 2 * size, SPARE_BYTES);
    checkRoom(dirname(this.path), bytes, sizeOf(this.path));
  }
}

export async function commitBatch(database: Database, write: () => void): Promise<void> {
  // lmdb leaves a lone batch for the next turn of the event loop, which under load is far off. A second starts it at once.
  const batches = [database.batch(() => {}), database.batch(write)];
  // It reports the cause of a failed commit through a second promise.
  const explain = (error: { commitError?: Promise<never> }): Promise<never> =>
    error.commitError ?? Promise.reject(error);
  await Promise.all(batches.map((batch) => batch.catch(explain)));
}
