/**
 * A restore is made whole within the data folder, and then offered in one step. Whoever holds the folder's lock takes it
 * and puts it in place, by steps that the next holder can finish after a crash.
 */
import { existsSync, renameSync, rmSync, watch } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "../api/errors.ts";
import { DATABASE_FILE, lockPathOf, STATE_FILES } from "./folder-layout.ts";
import { syncFolder, writePrivateFile } from "./private-file.ts";

const OFFERED = "restore-offered";
const TAKEN = "restore-taken";
/** Names the folder that is to keep what is replaced. It goes once all is in place. */
const KEEPER_FILE = "keeper";

export const isOffered = (folder: string): boolean => existsSync(join(folder, OFFERED));
export const isTaken = (folder: string): boolean => existsSync(join(folder, TAKEN));
export const hasIncoming = (folder: string): boolean =>
  isOffered(folder) || existsSync(join(folder, TAKEN, KEEPER_FILE));

export function offerIncoming(folder: string, made: string, keeperName: string): void {
  writePrivateFile(join(made, KEEPER_FILE), keeperName);
  syncFolder(made);
  renameSync(made, join(folder, OFFERED));
  syncFolder(folder);
}

/** False if it has been taken already. */
export function withdrawIncoming(folder: string, to: string): boolean {
  try {
    renameSync(join(folder, OFFERED), to);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOENT")) return false;
    throw error;
  }
}

export async function takeIncoming(folder: string): Promise<void> {
  const taken = join(folder, TAKEN);
  if (existsSync(join(taken, KEEPER_FILE))) {
    const keeper = join(folder, await readFile(join(taken, KEEPER_FILE), "utf8"));
    // It describes the old database, and a backup may still have it open.
    await rm(lockPathOf(join(folder, DATABASE_FILE)), { force: true });
    for (const file of STATE_FILES.filter((each) => existsSync(join(taken, each)))) {
      if (existsSync(join(folder, file))) await move(join(folder, file), join(keeper, file));
      await move(join(taken, file), join(folder, file));
    }
    await rm(join(taken, KEEPER_FILE));
  }
  if (!isOffered(folder)) return;
  confirmIncoming(folder);
  await rename(join(folder, OFFERED), taken);
  await takeIncoming(folder);
}

/** Tells a `berth restore` that waits that its data is being served. */
export function confirmIncoming(folder: string): void {
  rmSync(join(folder, TAKEN), { recursive: true, force: true });
}

/** Resolves once a restore is offered, and rejects if the folder cannot be watched. */
export function incomingOffer(folder: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const look = (): void => (isOffered(folder) ? resolve() : undefined);
    watch(folder, { signal }, look).on("error", reject);
    look();
  });
}

async function move(from: string, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true, mode: 0o700 });
  await rename(from, to);
  for (const path of [to, from]) syncFolder(dirname(path));
}
