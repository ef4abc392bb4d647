import { resolve } from "node:path";
import { readCredentials } from "../../server/access/credentials.ts";
import { backUp } from "../../store/backup.ts";
import { restoreFolder } from "../../store/restore.ts";
import { profileOf, refuseLaterFormat } from "../../store/soundness.ts";
import { DEFAULT_KUBE_VERSION } from "../../api/kube-version.ts";
import { Failure } from "../exit-codes.ts";
import { chooseLocalServer, defaultDataDir } from "../local-servers.ts";
import { exitCodeOf, interruption } from "../signals.ts";
import { printable, say } from "../terminal.ts";

interface Options {
  readonly dataDir?: string;
  readonly force?: boolean;
  readonly replace?: boolean;
}

async function folderOf({ dataDir }: Options): Promise<string> {
  if (dataDir === "") throw new Failure("usage", "--data-dir is empty; name a folder");
  if (dataDir !== undefined) return resolve(dataDir);
  const server = await chooseLocalServer().catch(() => ({ dataDir: defaultDataDir() }));
  if (server.dataDir !== undefined) return server.dataDir;
  throw new Failure("refused", "the local server runs with --in-memory; name a data folder with --data-dir");
}

function pathOf(file: string): string {
  if (file === "" || file === "-") throw new Failure("usage", "name a file; a backup does not go through a pipe");
  return resolve(file);
}

/** Ctrl-C lets the work clear up after itself. */
function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stopping = new AbortController();
  let exitCode: number | undefined;
  void interruption().then((signal) => {
    exitCode = exitCodeOf(signal);
    stopping.abort();
  });
  return work(stopping.signal).catch((error: unknown) => (exitCode ? process.exit(exitCode) : Promise.reject(error)));
}

export async function backup(file: string, options: Options): Promise<void> {
  const path = pathOf(file);
  const folder = await folderOf(options);
  refuseLaterFormat(folder);
  // No server could start from a backup of damaged ones.
  readCredentials(folder);
  const { objects, version } = await interruptibly((signal) => backUp(folder, path, { ...options, signal }));
  console.log(printable(`Backed up ${objects} objects of ${folder}, at version ${version}, to ${path}`));
}

export async function restore(file: string, options: Options): Promise<void> {
  const path = pathOf(file);
  const folder = await folderOf(options);
  const restored = await interruptibly((signal) => restoreFolder(path, folder, { ...options, signal }));
  const { objects, time, keeper, isServed } = restored;
  const profile = profileOf(folder) === DEFAULT_KUBE_VERSION ? "" : ` --kube-version ${profileOf(folder)}`;
  const lines = [
    `Restored ${objects} objects, as of ${time}, into ${folder}`,
    ...(keeper ? [`  what it held is now the data folder ${keeper}`] : []),
    isServed ? "  its server has restarted" : `  start it with: berth up --data-dir ${folder}${profile}`,
  ];
  console.log(lines.map(printable).join("\n"));
  if (restored.hasOtherCredentials) say("the backup's credentials have replaced the folder's, which no longer work");
}
