import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import type { RootDatabase } from "lmdb";
import { LMDB_PATH } from "./lmdb.ts";

const READ_EVERYTHING = `const [, library, path] = process.argv;
for (const _ of require(library).open({ path, encoding: "binary", readOnly: true }).getRange());`;

/** lmdb would make an empty database in the place of a lost one. */
export function checkPresent(path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.size) throw damaged(path, "is missing or empty");
}

/**
 * The file is mapped into memory, so reading past its end kills the process. A sound one may also end early, if its
 * last pages were freed before they were ever written; another process finds out which this is.
 */
export function checkWhole(path: string, database: Pick<RootDatabase, "getStats">): void {
  const { pageSize, lastPageNumber } = database.getStats() as { pageSize: number; lastPageNumber: number };
  if (statSync(path).size >= (lastPageNumber + 1) * pageSize) return;
  const { signal } = spawnSync(process.execPath, ["--eval", READ_EVERYTHING, LMDB_PATH, path], { stdio: "ignore" });
  if (signal === "SIGBUS" || signal === "SIGSEGV") throw damaged(path, "has been cut short");
}

function damaged(path: string, cause: string): Error {
  return new Error(`it is damaged: ${path} ${cause}; restore the folder from a copy, or remove it to start afresh`);
}
