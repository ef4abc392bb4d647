import { randomUUID } from "node:crypto";
import {
  createWriteStream,
  existsSync,
  lstatSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { messageOf } from "../api/errors.ts";
import { type BackupHead, backupText, type BackupTotals, OccupiedError } from "./backup-file.ts";
import { checkedRows } from "./database.ts";
import { COPIED_FILES, DATABASE_FILE, OWNER_FILE, STATE_FILES } from "./folder-layout.ts";
import { hasIncoming } from "./incoming.ts";
import { withLatestCommit } from "./latest-commit.ts";
import { DamageError, type LmdbFile } from "./lmdb-file.ts";
import { syncFolder } from "./private-file.ts";
import { checkFiles, explainDamage, holdsData } from "./soundness.ts";

export interface BackupOptions {
  /** Replace a file of that name. */
  readonly force?: boolean | undefined;
  readonly signal?: AbortSignal;
}

/** Copies the latest commit. It asks nothing of a server that runs on the folder, and needs none. */
export async function backUp(folder: string, path: string, options: BackupOptions = {}): Promise<BackupTotals> {
  if (hasIncoming(folder)) throw new Error(`a restore into ${folder} is unfinished; \`berth up\` finishes it`);
  if (!holdsData(folder)) throw new Error(`${folder} is not a data folder; name one with --data-dir`);
  checkFiles(folder);
  checkDestination(folder, path, options);
  const present = COPIED_FILES.filter((file) => existsSync(join(folder, file)));
  const files = Object.fromEntries(present.map((file) => [file, readFileSync(join(folder, file), "utf8")]));
  const temporary = `${path}.${randomUUID()}.partial`;
  try {
    const totals = await withLatestCommit(join(folder, DATABASE_FILE), (file) =>
      write(temporary, { time: new Date().toISOString(), files }, file, options.signal),
    );
    checkDestination(folder, path, options);
    renameSync(temporary, path);
    syncFolder(dirname(path));
    return totals;
  } catch (error) {
    rmSync(temporary, { force: true });
    if (error instanceof DamageError) throw explainDamage(folder, error);
    throw new Error(`cannot back up to ${path}: ${messageOf(error)}`, { cause: error });
  }
}

function checkDestination(folder: string, path: string, { force }: BackupOptions): void {
  if (!existsSync(dirname(path))) throw new Error(`there is no folder ${dirname(path)}`);
  const within = relative(realpathSync(folder), join(realpathSync(dirname(path)), basename(path)));
  if (STATE_FILES.includes(within) || dirname(within) === dirname(OWNER_FILE))
    throw new Error(`${path} is part of the data folder; choose another name`);
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw new Error(`${path} is not a plain file; name the file to write`);
  if (existing && !force) throw new OccupiedError(`${path} exists; choose another name, or replace it with --force`);
}

async function write(path: string, head: BackupHead, file: LmdbFile, signal?: AbortSignal): Promise<BackupTotals> {
  let totals = { version: 0, objects: 0 };
  // A stream would make the file only later, perhaps after a failure has been cleared up.
  const fd = openSync(path, "wx", 0o600);
  await pipeline(
    function* () {
      totals = yield* backupText(head, checkedRows(file));
    },
    createGzip({ level: 1, chunkSize: 1 << 18 }),
    createWriteStream(path, { fd, flush: true }),
    { signal },
  );
  return totals;
}
