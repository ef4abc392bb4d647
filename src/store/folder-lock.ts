import { rmSync } from "node:fs";
import { openDatabase, sizeOf } from "./lmdb.ts";
import { isBlank } from "./soundness.ts";

export class FolderLockedError extends Error {
  override readonly name = "FolderLockedError";

  constructor(folder: string, pid: string) {
    super(
      `the data folder ${folder} is in use by process ${pid}; stop that one, or choose another folder with --data-dir`,
    );
  }
}

/** A line of lmdb's reader table whose transaction is open: pid, thread, transaction id. */
const ACTIVE_READER = /^\s*(\d+)\s+\w+\s+\d+\s*$/m;

/**
 * Node has no file locks, but lmdb tracks its readers with them. The holder keeps a read transaction open on a
 * database of its own, so the kernel releases the lock however the process ends, and a reused pid cannot fool it.
 */
export async function lockFolder(folder: string, lockPath: string): Promise<() => Promise<void>> {
  // It holds nothing, and the locks are on the file beside it, so a damaged one is simply made again.
  if (sizeOf(lockPath) > 0 && !isBlank(lockPath)) rmSync(lockPath);
  const database = openDatabase(lockPath, { noSync: true });
  try {
    // The write transaction keeps two starting processes from both finding no reader.
    const reader = database.transactionSync(() => {
      database.readerCheck();
      const pid = ACTIVE_READER.exec(database.readerList())?.[1];
      if (pid !== undefined) throw new FolderLockedError(folder, pid);
      return database.useReadTransaction();
    });
    return () => {
      reader.done();
      return database.close();
    };
  } catch (error) {
    await database.close();
    throw error;
  }
}
