/** What `store/objects.mdb` holds: each object's JSON under `[resource, slot]`, and the version of the last commit. */
import { isUtf8 } from "node:buffer";
import type { RootDatabase } from "lmdb";
import type { Stored } from "../api/object.ts";
import { hasChecksum, matchesChecksum, withChecksum, withoutChecksum } from "./checksum.ts";
import { FIRST_VERSION } from "./journal.ts";
import { DamageError, type LmdbFile } from "./lmdb-file.ts";
import { decodeKey } from "./lmdb.ts";

const VERSION_KEY = "version";

export type Key = [table: string, slot: number] | typeof VERSION_KEY;
export type Database = RootDatabase<string | Buffer, Key>;

export interface Row {
  readonly table: string;
  readonly slot: number;
  /** Valid only until the next row is read. */
  readonly json: Buffer;
}

export function putObject(database: Database, table: string, slot: number, json: string): void {
  void database.put([table, slot], withChecksum(table, slot, json));
}

export function putVersion(database: Database, version: number): void {
  void database.put(VERSION_KEY, withChecksum(VERSION_KEY, 0, String(version)));
}

export const versionIn = (database: Database): number => Number(database.get(VERSION_KEY) ?? FIRST_VERSION);

/** Checks each row as it goes, and at the end returns the version. Throws `DamageError`. */
export function* checkedRows(file: LmdbFile): Generator<Row, number> {
  let version = FIRST_VERSION;
  let newest = 0;
  for (const [keyBytes, value] of file.entries()) {
    const [table, slot] = placeOf(keyBytes);
    const json = withoutChecksum(value);
    if (hasChecksum(value) && !matchesChecksum(table, slot, value)) throw badRow(table, "fails its checksum");
    if (table === VERSION_KEY) {
      version = Number(json.toString());
      continue;
    }
    newest = Math.max(newest, hasChecksum(value) ? slot : versionOfUnsummed({ table, slot, json }));
    yield { table, slot, json };
  }
  if (!Number.isSafeInteger(version) || version < newest) throw new DamageError("has lost its latest version");
  return version;
}

/** Goes through all of them, and returns the version. */
export function checkRows(file: LmdbFile, onRow?: (row: Row) => void): number {
  for (const rows = checkedRows(file); ;) {
    const { done, value } = rows.next();
    if (done) return value;
    onRow?.(value);
  }
}

function placeOf(keyBytes: Buffer): [table: string, slot: number] {
  try {
    const key = decodeKey(keyBytes);
    if (key === VERSION_KEY) return [key, 0];
    const [table, slot, extra]: unknown[] = Array.isArray(key) ? key : [];
    if (typeof table === "string" && typeof slot === "number" && Number.isSafeInteger(slot) && slot > 0 && !extra)
      return [table, slot];
  } catch {
    // Refused below.
  }
  throw new DamageError("holds a bad key");
}

/** With no checksum, all that can be asked is whether it could be an object. */
function versionOfUnsummed({ table, slot, json }: Row): number {
  try {
    const { metadata } = JSON.parse(json.toString()) as Stored;
    const version = Number(metadata.resourceVersion);
    if (isUtf8(json) && typeof metadata.name === "string" && version >= slot) return version;
  } catch {
    // Refused below.
  }
  throw badRow(table, "is not an object's JSON");
}

const badRow = (table: string, fault: string): Error => new DamageError(`has an entry, under ${table}, that ${fault}`);
