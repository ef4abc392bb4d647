/** Each running `berth up` leaves a kubeconfig in one private folder, where client commands look for it. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { writePrivateFile } from "../store/private-file.ts";
import type { Door } from "../ui/links.ts";
import { Failure } from "./exit-codes.ts";
import { say } from "./terminal.ts";

interface Presence {
  readonly pid: number;
  readonly dataDir: string | undefined;
  /** Its dashboard. */
  readonly page?: Door | undefined;
}

interface LocalServer extends Presence {
  readonly path: string;
  readonly port: number;
  readonly startedMs: number;
}

export const defaultDataDir = (): string => join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "berth");
export const defaultAgentDir = (): string => `${defaultDataDir()}-node`;
const serversDir = (): string => join(process.env.XDG_STATE_HOME || join(homedir(), ".local/state"), "berth/servers");

/** Returns the kubeconfig's path. The file goes when this process exits. */
export function announceServer(kubeconfig: object, port: number, dataDir: string | undefined, page?: Door): string {
  const path = join(serversDir(), `${port}.json`);
  const extension: Presence = { pid: process.pid, dataDir, page };
  mkdirSync(serversDir(), { recursive: true, mode: 0o700 });
  writePrivateFile(path, JSON.stringify({ ...kubeconfig, extensions: [{ name: "berth", extension }] }));
  process.on("exit", () => rmSync(path, { force: true }));
  return path;
}

function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => {
      socket.destroy();
      resolve(true);
    });
    socket.on("error", () => resolve(false));
  });
}

/** Nothing for a file that a killed server left behind, or that is not one of ours. */
async function liveServer(file: string): Promise<LocalServer[]> {
  const path = join(serversDir(), file);
  const port = Number(/^(\d+)\.json$/.exec(file)?.[1]);
  try {
    const { extensions } = JSON.parse(readFileSync(path, "utf8")) as { extensions: [{ extension: Presence }] };
    const { pid, dataDir, page } = extensions[0].extension;
    process.kill(pid, 0);
    return (await isListening(port)) ? [{ pid, dataDir, page, path, port, startedMs: statSync(path).mtimeMs }] : [];
  } catch {
    return [];
  }
}

/** The server on the default data folder, or else the one started last. */
export async function chooseLocalServer(): Promise<LocalServer> {
  const files = existsSync(serversDir()) ? readdirSync(serversDir()) : [];
  const servers = (await Promise.all(files.map(liveServer))).flat().sort((a, b) => b.startedMs - a.startedMs);
  const chosen = servers.find(({ dataDir }) => dataDir === defaultDataDir()) ?? servers[0];
  if (chosen === undefined) {
    throw new Failure(
      "unreachable",
      "no server is running here; start one with `berth up`, or name a cluster with --kubeconfig FILE",
    );
  }
  if (servers.length > 1) {
    say(`${servers.length} servers are running; using the one on port ${chosen.port} (--kubeconfig chooses another)`);
  }
  return chosen;
}

/** Resolves to the path of its kubeconfig. */
export const findLocalServer = async (): Promise<string> => (await chooseLocalServer()).path;
