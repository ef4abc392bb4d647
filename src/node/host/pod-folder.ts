import { chmodSync, existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { hasCode } from "../../api/errors.ts";
import type { Volume } from "../../api/types/core-v1.ts";
import { type Account, ownUid } from "./accounts.ts";
import { Engine, type EngineInfo } from "./containers/engine.ts";
import type { GpuGrant } from "./gpus/grant.ts";
import { runTool } from "./shell.ts";
import { readRecord, writeRecord } from "./state-files.ts";

export interface PodRecord {
  /** Set, with the next three, when the node accepts the pod. */
  readonly startedAtMs?: number;
  readonly grant?: GpuGrant;
  /** The submitter's, where that is not Berth's own. */
  readonly account?: Account | undefined;
  /** Present if the pod runs as containers. */
  readonly engine?: EngineInfo | undefined;
  /** Another account cannot enter the data folder, so its files are kept here. */
  readonly home?: string;
  /** Holds the volumes that are to be in memory. */
  readonly memoryHome?: string;
  readonly hasVolumes?: boolean;
  /** What the first member of a gang has offered the rest. */
  readonly port?: number;
  /** Set once the pod is being stopped; nothing starts after that. */
  readonly killAtMs?: number;
  readonly failure?: { readonly reason: string; readonly message: string };
  /** All has gone but its logs and what it left in its working folder. */
  readonly isReleased?: boolean;
}

/** In a shared place, anyone can take the name of a folder that a reboot or a cleaner has removed. */
function isOwnFolder(path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  return found !== undefined && found.isDirectory() && found.uid === ownUid();
}

/** Only what it holds changes hands, so that the account cannot put a link in the place of anything that root will touch. */
async function handOver(folder: string, { uid, gid }: Account): Promise<void> {
  const parts = readdirSync(folder).map((name) => join(folder, name));
  for (const part of parts) chmodSync(part, 0o700);
  await runTool(["chown", "-hR", `${uid}:${gid}`, ...parts]);
  chmodSync(folder, 0o711);
}

/** A job may have left read-only folders, as Go's module cache is. */
async function removeOwn(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  await remove().catch(async (error: unknown) => {
    if (!hasCode(error, "EACCES")) throw error;
    await runTool(["chmod", "-R", "u+rwX", path]).then(remove, remove);
  });
}

/** What a pod keeps on the machine, and the record that lets a later Berth find it all. */
export class PodFolder {
  readonly dir: string;
  readonly uid: string;
  record: PodRecord;

  constructor(dir: string) {
    this.dir = dir;
    this.uid = basename(dir);
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    this.record = readRecord<PodRecord>(join(dir, "pod.json")) ?? {};
  }

  /** Where a command runs if it names no folder. */
  get workDir(): string {
    return join(this.record.home ?? this.dir, "work");
  }

  save(change: PodRecord): void {
    const record = { ...this.record, ...change };
    // A pod must stop even on a full disk, but must not start on one.
    if (change.killAtMs !== undefined) this.record = record;
    writeRecord(join(this.dir, "pod.json"), record);
    this.record = record;
  }

  pathOf({ name, hostPath, emptyDir }: Volume): string {
    if (hostPath) return hostPath.path;
    if (emptyDir?.medium !== "Memory") return join(this.record.home ?? this.dir, "volumes", name);
    const { memoryHome = mkdtempSync("/dev/shm/berth-pod-") } = this.record;
    if (memoryHome !== this.record.memoryHome) this.save({ memoryHome });
    return join(memoryHome, name);
  }

  /** Runs `fill` once in the pod's life, in fresh folders that no other account can touch until it is done. */
  async furnish(owner: Account | undefined, fill: () => Promise<void>): Promise<void> {
    const { hasVolumes, home, memoryHome } = this.record;
    const isIntact = [home, memoryHome].every((path) => path === undefined || isOwnFolder(path));
    if (hasVolumes && isIntact) return;
    if (home ?? memoryHome) await this.clear([home, memoryHome]);
    for (const name of ["work", "volumes"]) rmSync(join(this.dir, name), { recursive: true, force: true });
    if (owner ?? memoryHome) this.save({ home: owner && mkdtempSync("/var/tmp/berth-pod-"), memoryHome: undefined });
    mkdirSync(this.workDir);
    await fill();
    for (const path of [this.record.home, this.record.memoryHome]) if (owner && path) await handOver(path, owner);
    this.save({ hasVolumes: true });
  }

  /** Call once nothing runs. */
  async release(): Promise<void> {
    const { engine, home = this.dir, memoryHome, isReleased } = this.record;
    const volumes = join(home, "volumes");
    const isShared = home !== this.dir;
    if (isReleased || (!engine && !memoryHome && !isShared && !existsSync(volumes))) return;
    if (engine) await new Engine(engine).removePod(this.uid);
    // A job that ran in a folder of its own choice has left nothing to keep in the shared place.
    const isUnused =
      isShared &&
      isOwnFolder(home) &&
      (await rmdir(this.workDir).then(
        () => true,
        () => false,
      ));
    await this.clear([isUnused ? home : isOwnFolder(home) ? volumes : undefined, memoryHome]);
    this.save({ isReleased: true });
  }

  async remove(): Promise<void> {
    await this.release();
    const { home } = this.record;
    await this.clear([home !== undefined && isOwnFolder(home) ? home : undefined, this.dir]);
  }

  /** For a Berth that is stopping and keeps nothing. It does not wait for what lies outside the folder to go. */
  abandon(): void {
    const { engine, home, memoryHome, isReleased } = this.record;
    const removal = engine && !isReleased ? new Engine(engine).removePod(this.uid) : Promise.resolve();
    removal.finally(() => this.clear([home, memoryHome])).catch(() => {});
  }

  /** The system's tool, because unlike Node's it cannot be led astray by a link that is swapped in meanwhile. */
  private async clear(paths: readonly (string | undefined)[]): Promise<void> {
    const { engine, account } = this.record;
    for (const path of paths) {
      if (path === undefined || !existsSync(path)) continue;
      if (engine?.isRootless) await new Engine(engine).removeFiles(path);
      else if (account ?? engine) await runTool(["rm", "-rf", "--one-file-system", "--", path]);
      else await removeOwn(path);
    }
  }
}
