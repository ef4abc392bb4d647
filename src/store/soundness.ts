/** Checks of a data folder. They only read, and need no lock. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { KUBE_VERSIONS, type KubeVersion } from "../api/kube-version.ts";
import { checkRows, type Row } from "./database.ts";
import { CREDENTIALS_FILE, DATABASE_FILE, FORMAT_FILE, FORMAT_VERSION, PROFILE_FILE } from "./folder-layout.ts";
import { DamageError, LmdbFile } from "./lmdb-file.ts";
import { sizeOf } from "./lmdb.ts";

function damaged(folder: string, fault: string, advice?: string): Error {
  advice ??= "put a backup in its place with `berth restore --replace`, or remove the folder to start afresh";
  return new Error(`the data folder ${folder} is damaged: ${fault}; ${advice}`);
}

/** For a `catch` around reading the database. */
export function explainDamage(folder: string, error: unknown): unknown {
  return error instanceof DamageError ? damaged(folder, `${DATABASE_FILE} ${error.message}`) : error;
}

export function textOf(folder: string, file: string): string | undefined {
  return existsSync(join(folder, file)) ? readFileSync(join(folder, file), "utf8").trim() : undefined;
}

/** Nothing if the file is not sound enough for `read`. */
function ifSound<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof DamageError) return undefined;
    throw error;
  }
}

export function latestCommitOf(path: string): number | undefined {
  const file = ifSound(() => new LmdbFile(path));
  file?.close();
  return file?.commit;
}

/** A sound database that has never been written. */
export const isBlank = (path: string): boolean =>
  latestCommitOf(path) === 0 && ifSound(() => checkDatabase(path)) !== undefined;

/** A first start that was cut short leaves at most a blank database. */
export function holdsData(folder: string): boolean {
  const path = join(folder, DATABASE_FILE);
  const hasFiles = [FORMAT_FILE, CREDENTIALS_FILE].some((file) => existsSync(join(folder, file)));
  return hasFiles || (sizeOf(path) > 0 && !isBlank(path));
}

export function refuseLaterFormat(folder: string): void {
  const format = textOf(folder, FORMAT_FILE);
  if (Number(format) > FORMAT_VERSION)
    throw new Error(
      `the data folder ${folder} has format ${format}, and this Berth reads format ${FORMAT_VERSION}; upgrade Berth`,
    );
}

export const profileOf = (folder: string): KubeVersion | undefined =>
  KUBE_VERSIONS.find((version) => version === textOf(folder, PROFILE_FILE));

/** For a folder that holds data: all but what is within the database. Returns its profile. */
export function checkFiles(folder: string): KubeVersion {
  refuseLaterFormat(folder);
  if (textOf(folder, FORMAT_FILE) !== String(FORMAT_VERSION))
    throw damaged(folder, `its ${FORMAT_FILE} file is missing, or does not hold a version`);
  const profile = profileOf(folder);
  if (profile === undefined)
    throw damaged(
      folder,
      `its ${PROFILE_FILE} file is missing, or holds none of ${KUBE_VERSIONS.join(", ")}`,
      "write in it the version that the folder was made with, or upgrade Berth if a later one made it",
    );
  if (sizeOf(join(folder, DATABASE_FILE)) === 0) throw damaged(folder, `${DATABASE_FILE} is missing or empty`);
  return profile;
}

/** Reads every page that is in use, and returns the version of the last commit. Throws `DamageError`. */
export function checkDatabase(path: string, onRow?: (row: Row) => void): number {
  const file = new LmdbFile(path);
  try {
    const version = checkRows(file, onRow);
    file.checkFreePages();
    return version;
  } finally {
    file.close();
  }
}
