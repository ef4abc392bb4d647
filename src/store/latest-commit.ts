import { existsSync } from "node:fs";
import { lockPathOf } from "./folder-layout.ts";
import { LmdbFile } from "./lmdb-file.ts";
import { openDatabase } from "./lmdb.ts";

/** Reads a database that a server may be writing. While lmdb knows of a reader, it reuses no page of that commit or a later one. */
export async function withLatestCommit<T>(path: string, use: (file: LmdbFile) => T | Promise<T>): Promise<T> {
  // lmdb must not meet a bad header.
  new LmdbFile(path).close();
  const mayBeServed = existsSync(lockPathOf(path));
  const database = mayBeServed ? openDatabase(path, { readOnly: true }) : undefined;
  const reader = database?.useReadTransaction();
  let file: LmdbFile | undefined;
  try {
    return await use((file = new LmdbFile(path)));
  } finally {
    file?.close();
    reader?.done();
    await database?.close();
  }
}
