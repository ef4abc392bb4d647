import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../api/errors.ts";
import { DEFAULT_KUBE_VERSION, type KubeVersion } from "../api/kube-version.ts";
import { DatabaseJournal } from "./database-journal.ts";
import { DATABASE_FILE, FORMAT_FILE, FORMAT_VERSION, OWNER_FILE, PROFILE_FILE } from "./folder-layout.ts";
import { FolderLockedError, lockFolder } from "./folder-lock.ts";
import { hasIncoming, takeIncoming } from "./incoming.ts";
import type { Journal } from "./journal.ts";
import { syncFolder, writePrivateFile } from "./private-file.ts";
import { checkDatabase, checkFiles, explainDamage, holdsData, latestCommitOf, refuseLaterFormat } from "./soundness.ts";

export function lockDataFolder(folder: string): Promise<() => Promise<void>> {
  const path = join(folder, OWNER_FILE);
  // Secrets are stored here, and the folder itself may be one that others can read.
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return lockFolder(folder, path);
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
  if (holdsData(folder)) {
    checkProfile(folder, checkFiles(folder), kubeVersion);
    checkMore?.();
    checkUnlessInUse(folder);
  }
  let close: (() => Promise<void>) | undefined;
  try {
    close = await lockDataFolder(folder);
    const isNew = !holdsData(folder);
    const journal = new DatabaseJournal(join(folder, DATABASE_FILE), close);
    close = () => journal.close();
    // Last, so that a folder with a format has a database.
    if (isNew) {
      syncFolder(dirname(join(folder, DATABASE_FILE)));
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

/** This comes before the lock, as taking that writes. A file that a server is changing only looks damaged. */
function checkUnlessInUse(folder: string): void {
  const path = join(folder, DATABASE_FILE);
  const commit = latestCommitOf(path);
  try {
    checkDatabase(path);
  } catch (error) {
    if (latestCommitOf(path) === commit) throw explainDamage(folder, error);
  }
}
