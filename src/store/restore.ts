import { existsSync, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../api/errors.ts";
import { type BackupSummary, OccupiedError, readBackup } from "./backup-file.ts";
import { lockDataFolder } from "./data-folder.ts";
import { commitBatch } from "./database-journal.ts";
import { checkRows, type Key, putObject, putVersion, type Row } from "./database.ts";
import { CREDENTIALS_FILE, DATABASE_FILE, FORMAT_FILE, FORMAT_VERSION } from "./folder-layout.ts";
import { FolderLockedError } from "./folder-lock.ts";
import {
  confirmIncoming,
  hasIncoming,
  isOffered,
  isTaken,
  offerIncoming,
  takeIncoming,
  withdrawIncoming,
} from "./incoming.ts";
import { withLatestCommit } from "./latest-commit.ts";
import { openDatabase, sizeOf } from "./lmdb.ts";
import { syncFolder, writePrivateFile } from "./private-file.ts";
import { checkRoom } from "./room.ts";
import { holdsData, profileOf, refuseLaterFormat, textOf } from "./soundness.ts";

/** More writes than any server makes in a millisecond. */
const VERSIONS_A_MS = 100;
/** In case the clock is behind. */
const LEAST_VERSION_GAP = 1e9;
const BATCH_BYTES = 8 << 20;
const POLL_MS = 50;
const LONGEST_TAKING_MS = 30_000;
const LONGEST_RESTART_MS = 300_000;

export interface RestoreOptions {
  /** The folder may hold data, and be in use. */
  readonly replace?: boolean | undefined;
  readonly signal?: AbortSignal;
}

export interface Restored extends BackupSummary {
  /** The folder that keeps what was replaced. */
  readonly keeper: string | undefined;
  /** A server that ran on the folder has started again with it. */
  readonly isServed: boolean;
  readonly hasOtherCredentials: boolean;
}

/** Changes nothing until the whole backup has been read and found sound. */
export async function restoreFolder(path: string, folder: string, options: RestoreOptions = {}): Promise<Restored> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`there is no file ${path}`);
  const hasData = holdsData(folder);
  checkDestination(folder, hasData, options);
  const backup = await readBackup(path, () => options.signal?.throwIfAborted());
  const version = await firstVersionAfter(backup, folder);
  const firstMade = mkdirSync(folder, { recursive: true, mode: 0o700 });
  const made = mkdtempSync(join(folder, "restore-partial-"));
  const keeperName = `replaced-${new Date().toISOString().replace(/[-:.]/g, "")}`;
  try {
    await unpack(path, made, backup, version, options.signal).catch((error: unknown) => {
      rmSync(firstMade ?? made, { recursive: true, force: true });
      throw new Error(`cannot restore into ${folder}: ${messageOf(error)}`, { cause: error });
    });
    const isServed = await putInPlace(folder, made, keeperName, options.signal);
    const keeper = join(folder, keeperName);
    const former = textOf(keeper, CREDENTIALS_FILE);
    const hasOtherCredentials = former !== undefined && former !== textOf(folder, CREDENTIALS_FILE);
    return { ...backup, keeper: existsSync(keeper) ? keeper : undefined, isServed, hasOtherCredentials };
  } finally {
    rmSync(made, { recursive: true, force: true });
  }
}

function checkDestination(folder: string, hasData: boolean, { replace }: RestoreOptions): void {
  refuseLaterFormat(folder);
  if (hasIncoming(folder)) throw new Error(`a restore into ${folder} is unfinished; \`berth up\` finishes it`);
  if (!hasData) return;
  if (!replace)
    throw new OccupiedError(
      `${folder} holds data; name another folder with --data-dir, or add --replace, which sets that data aside, and ends the jobs that the backup does not have and removes their logs`,
    );
  const store = statSync(dirname(join(folder, DATABASE_FILE)), { throwIfNoEntry: false });
  if (store && store.uid !== (process.geteuid?.() ?? store.uid))
    throw new Error(`${folder} belongs to user ${store.uid}, who could not read your files; restore as that user`);
}

/**
 * Clients may hold versions that were given out after the backup, by a folder that is now lost, or by an earlier restore
 * of the same backup. Only the time is sure to be past them all. A watch from any of them gets `Expired`.
 */
async function firstVersionAfter(backup: BackupSummary, folder: string): Promise<number> {
  // The folder's own database may be missing or damaged.
  const current = await withLatestCommit(join(folder, DATABASE_FILE), checkRows).catch(() => 0);
  return Math.max(Date.now() * VERSIONS_A_MS, Math.max(backup.version, current) + LEAST_VERSION_GAP);
}

async function unpack(
  path: string,
  folder: string,
  { files }: BackupSummary,
  version: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const databasePath = join(folder, DATABASE_FILE);
  mkdirSync(dirname(databasePath), { mode: 0o700 });
  const database = openDatabase<Key>(databasePath, {});
  let batch: Row[] = [];
  let bytes = 0;
  const commit = async (): Promise<void> => {
    signal?.throwIfAborted();
    checkRoom(folder, 2 * bytes, sizeOf(databasePath));
    await commitBatch(database, () => {
      for (const { table, slot, json } of batch) putObject(database, table, slot, json.toString());
      putVersion(database, version);
    });
    [batch, bytes] = [[], 0];
  };
  try {
    await readBackup(path, (row) => {
      batch.push(row);
      return (bytes += row.json.length) >= BATCH_BYTES ? commit() : undefined;
    });
    await commit();
  } finally {
    await database.close();
  }
  syncFolder(dirname(databasePath));
  for (const [file, text] of Object.entries({ ...files, [FORMAT_FILE]: `${FORMAT_VERSION}\n` })) {
    mkdirSync(dirname(join(folder, file)), { recursive: true, mode: 0o700 });
    writePrivateFile(join(folder, file), text);
  }
}

/** Resolves to whether a server did it. */
async function putInPlace(folder: string, made: string, keeperName: string, signal?: AbortSignal): Promise<boolean> {
  const unlock = await lockDataFolder(folder).catch((error: unknown) => {
    if (!(error instanceof FolderLockedError)) throw error;
  });
  if (unlock) {
    try {
      offerIncoming(folder, made, keeperName);
      await takeIncoming(folder);
      confirmIncoming(folder);
    } finally {
      await unlock();
    }
    return false;
  }
  if (profileOf(made) !== profileOf(folder))
    throw new Error(`the backup is of Kubernetes ${profileOf(made)}, unlike the server on ${folder}; stop that first`);
  offerIncoming(folder, made, keeperName);
  await waitWhile(() => isOffered(folder), LONGEST_TAKING_MS, signal);
  if (withdrawIncoming(folder, made))
    throw new Error(`the server on ${folder} did not take the backup, and nothing has changed; stop it and try again`);
  await waitWhile(() => isTaken(folder), LONGEST_RESTART_MS, signal);
  if (isTaken(folder)) throw new Error(`the server on ${folder} took the backup, and is not yet ready; see its log`);
  return true;
}

async function waitWhile(condition: () => boolean, longestMs: number, signal?: AbortSignal): Promise<void> {
  for (let waitedMs = 0; condition() && waitedMs < longestMs && !signal?.aborted; waitedMs += POLL_MS)
    await sleep(POLL_MS);
}
