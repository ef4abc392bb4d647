import { accessSync, constants, existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type * as Lmdb from "lmdb";
import { lockPathOf } from "./folder-layout.ts";
import { checkRoom } from "./room.ts";

/** Its CommonJS build is one file, which loads in half the time of its ES modules. */
const lmdb = createRequire(import.meta.url)("lmdb") as typeof Lmdb & { bufferToKeyValue(bytes: Buffer): unknown };

/** Two pages and a lock file, where pages are largest. */
const NEW_DATABASE_BYTES = 192 << 10;

/** Without overlapping syncs, a commit resolves only once it is on the disk. */
const COMMITTING = { overlappingSync: false, eventTurnBatching: false, txnStartThreshold: 1 };

export const decodeKey = (bytes: Buffer): unknown => lmdb.bufferToKeyValue(bytes);
export const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** When lmdb fails to open, it kills the process, so what it needs is checked first. The file must be sound. */
export function openDatabase<Key extends Lmdb.Key>(
  path: string,
  options: Lmdb.RootDatabaseOptions,
): Lmdb.RootDatabase<string, Key> {
  const written = options.readOnly ? [lockPathOf(path)] : [path, lockPathOf(path)];
  for (const file of written) if (existsSync(file)) accessSync(file, constants.R_OK | constants.W_OK);
  if (written.some((file) => sizeOf(file) === 0)) checkRoom(dirname(path), NEW_DATABASE_BYTES);
  return lmdb.open({ path, encoding: "string", ...COMMITTING, ...options });
}
