import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SharingParser } from "../api/codec/sharing-parser.ts";
import { messageOf } from "../api/errors.ts";
import { DEFAULT_KUBE_VERSION, type KubeVersion } from "../api/kube-version.ts";
import type { Stored } from "../api/object.ts";
import { DatabaseJournal } from "./database-journal.ts";
import {
  DATABASE_FILE,
  FORMAT_FILE,
  FORMAT_VERSION,
  OWNER_FILE,
  OWNER_PID_FILE,
  PROFILE_FILE,
} from "./folder-layout.ts";
import { FolderLockedError, lockFolder } from "./folder-lock.ts";
import { hasIncoming, takeIncoming } from "./incoming.ts";
import type { Journal, SavedObject } from "./journal.ts";
import { syncFolder, writePrivateFile } from "./private-file.ts";
import {
  checkDatabase,
  checkFiles,
  explainDamage,
  holdsData,
  latestCommitOf,
  refuseLaterFormat,
  textOf,
} from "./soundness.ts";

interface Reading {
  readonly state: string;
  readonly objects: SavedObject[];
}

export async function lockDataFolder(folder: string): Promise<() => Promise<void>> {
  const path = join(folder, OWNER_FILE);
  // Secrets are stored here, and the folder itself may be one that others can read.
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(folder, path);
  const pidPath = join(folder, OWNER_PID_FILE);
  try {
    writeFileSync(pidPath, `${process.pid}\n`, { mode: 0o600 });
  } catch {
    // It is only a hint, and the disk may be full.
  }
  return () => {
    rmSync(pidPath, { force: true });
    return unlock();
  };
}

/** Only the lock can tell for sure, but asking that writes to a folder which may yet be refused. */
function seemsInUse(folder: string): boolean {
  const pid = Number(textOf(folder, OWNER_PID_FILE));
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/**
 * Checks the folder, locks it, and opens its database. The folder is made if it is missing, and left as it is if it is
 * refused. `checkMore` may refuse it too.
 */
export async function openDataFolder(
  folder: string,
  kubeVersion: KubeVersion = DEFAULT_KUBE_VERSION,
  checkMore?: () => void,
): Promise<Journal> {
  if (hasIncoming(folder)) {
    refuseLaterFormat(folder);
    const unlock = await lockDataFolder(folder);
    await takeIncoming(folder).finally(unlock);
  }
  let reading: Reading | undefined;
  if (holdsData(folder)) {
    checkProfile(folder, checkFiles(folder), kubeVersion);
    checkMore?.();
    // To say so without reading all of it first.
    if (seemsInUse(folder)) await lockDataFolder(folder).then((unlock) => unlock());
    reading = readUnlessInUse(folder);
  }
  let close: (() => Promise<void>) | undefined;
  try {
    close = await lockDataFolder(folder);
    const isNew = !holdsData(folder);
    const path = join(folder, DATABASE_FILE);
    // Another server may have had the folder until now.
    const objects = isNew ? [] : reading?.state === stateOf(path) ? reading.objects : readObjects(path);
    const journal = new DatabaseJournal(path, objects, close);
    close = () => journal.close();
    // Last, so that a folder with a format has a database.
    if (isNew) {
      syncFolder(dirname(path));
      writePrivateFile(join(folder, PROFILE_FILE), `${kubeVersion}\n`);
      writePrivateFile(join(folder, FORMAT_FILE), `${FORMAT_VERSION}\n`);
    }
    return journal;
  } catch (error) {
    await close?.();
    if (error instanceof FolderLockedError) throw error;
    throw new Error(`cannot open the data folder ${folder}: ${messageOf(error)}`, { cause: error });
  }
}

/** Pods and claims are stored in the shapes of one release, which the other cannot read. */
function checkProfile(folder: string, stored: KubeVersion, wanted: KubeVersion): void {
  if (stored === wanted) return;
  throw new Error(
    `the data folder ${folder} holds objects of Kubernetes ${stored}, not ${wanted}; start with --kube-version ${stored}, or name another folder with --data-dir`,
  );
}

/** Not through lmdb's map, each page of which would count as this process's memory once it was read. */
function readObjects(path: string): SavedObject[] {
  const objects: SavedObject[] = [];
  let parser = new SharingParser();
  checkDatabase(path, ({ table, slot, json }) => {
    if (table !== objects.at(-1)?.table) parser = new SharingParser();
    objects.push({ table, slot, object: parser.parse(json.toString()) as Stored });
  });
  return objects;
}

/** This comes before the lock, as taking that writes. A file that a server is changing only looks damaged. */
function readUnlessInUse(folder: string): Reading | undefined {
  const path = join(folder, DATABASE_FILE);
  const state = stateOf(path);
  try {
    return { state, objects: readObjects(path) };
  } catch (error) {
    if (stateOf(path) === state) throw explainDamage(folder, error);
    return undefined;
  }
}

/** Changes with each commit, and when a restore replaces the file. */
const stateOf = (path: string): string => `${statSync(path).ino} ${latestCommitOf(path)}`;
