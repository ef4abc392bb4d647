import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { RootDatabase } from "lmdb";
import { parseTrustedJson } from "../api/codec/json.ts";
import { messageOf } from "../api/errors.ts";
import { DEFAULT_KUBE_VERSION, KUBE_VERSIONS, type KubeVersion } from "../api/kube-version.ts";
import type { Stored } from "../api/object.ts";
import { FolderLockedError, lockFolder } from "./folder-lock.ts";
import { FIRST_VERSION, type Journal } from "./journal.ts";
import { open } from "./lmdb.ts";
import { writePrivateFile } from "./private-file.ts";
import type { Revision } from "./revision.ts";
import { checkPresent, checkWhole } from "./soundness.ts";

const FORMAT_VERSION = 1;
const VERSION_KEY = "version";

/** An object is saved as JSON under `[resource, slot]`. */
type Key = [table: string, slot: number] | typeof VERSION_KEY;

/** Checks the folder's format and profile, locks it, and opens its database. The folder is made if it is missing. */
export async function openDataFolder(
  folder: string,
  kubeVersion: KubeVersion = DEFAULT_KUBE_VERSION,
): Promise<Journal> {
  const formatPath = join(folder, "format-version");
  const profilePath = join(folder, "kube-version");
  const isNew = !existsSync(formatPath);
  if (!isNew) checkFormat(folder, readFileSync(formatPath, "utf8").trim());
  if (!isNew)
    checkProfile(folder, existsSync(profilePath) ? readFileSync(profilePath, "utf8").trim() : "1.34", kubeVersion);
  // Secrets are stored here, and the folder itself may be one that others can read.
  const storeFolder = join(folder, "store");
  mkdirSync(storeFolder, { recursive: true, mode: 0o700 });
  const databasePath = join(storeFolder, "objects.mdb");
  let close: (() => Promise<void>) | undefined;
  try {
    close = await lockFolder(folder, join(storeFolder, "owner.mdb"));
    if (!isNew) checkPresent(databasePath);
    // Without overlapping syncs, a commit resolves only once it is on the disk.
    const database = open<string, Key>({
      path: databasePath,
      encoding: "string",
      overlappingSync: false,
      eventTurnBatching: false,
    });
    const unlock = close;
    close = () => database.close().finally(unlock);
    checkWhole(databasePath, database);
    // Last, so that a folder with a format has a database.
    if (isNew) {
      writePrivateFile(profilePath, `${kubeVersion}\n`);
      writePrivateFile(formatPath, `${FORMAT_VERSION}\n`);
    }
    return journalOn(database, close);
  } catch (error) {
    await close?.();
    if (error instanceof FolderLockedError) throw error;
    throw new Error(`cannot open the data folder ${folder}: ${messageOf(error)}`, { cause: error });
  }
}

function checkFormat(folder: string, format: string): void {
  if (format === String(FORMAT_VERSION)) return;
  throw new Error(
    Number(format) > FORMAT_VERSION
      ? `the data folder ${folder} has format ${format}, and this Berth reads format ${FORMAT_VERSION}; upgrade Berth`
      : `the data folder ${folder} is damaged: its format-version file does not hold a version`,
  );
}

/** Pods and claims are stored in the shapes of one release, which the other cannot read. */
function checkProfile(folder: string, stored: string, wanted: KubeVersion): void {
  if (stored === wanted) return;
  throw new Error(
    KUBE_VERSIONS.some((version) => version === stored)
      ? `the data folder ${folder} holds objects of Kubernetes ${stored}, not ${wanted}; start with --kube-version ${stored}, or name another folder with --data-dir`
      : `the data folder ${folder} is damaged, or from a later Berth: its kube-version file holds none of ${KUBE_VERSIONS.join(", ")}`,
  );
}

function journalOn(database: RootDatabase<string, Key>, close: () => Promise<void>): Journal {
  const save = (revisions: readonly Revision[]): void => {
    for (const { table, slot, isDeletion, json } of revisions) {
      void (isDeletion ? database.remove([table, slot]) : database.put([table, slot], json));
    }
    void database.put(VERSION_KEY, String(revisions.at(-1)?.version));
  };
  return {
    savedVersion: Number(database.get(VERSION_KEY) ?? FIRST_VERSION),
    *savedObjects() {
      for (const { key, value } of database.getRange()) {
        if (key !== VERSION_KEY) yield { table: key[0], slot: key[1], object: parseTrustedJson(value) as Stored };
      }
    },
    async commit(revisions) {
      // lmdb reports the cause of a failed commit through a second promise.
      await database
        .batch(() => save(revisions))
        .catch((error: { commitError?: Promise<never> }) => error.commitError ?? Promise.reject(error));
    },
    close,
  };
}
