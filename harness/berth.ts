import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Daemon, scratch, startDaemon } from "./process.ts";

/** The program as users run it; `npm run build` makes what it loads. */
export const berthBin = fileURLToPath(new URL("../bin/berth.js", import.meta.url));

/** Unless its flags say otherwise it runs no containers, so that what is installed makes no difference. */
export function spawnBerth(args: readonly string[], env?: NodeJS.ProcessEnv): Daemon {
  return startDaemon(process.execPath, [berthBin, ...args], { BERTH_CONTAINER_ENGINE: "none", ...env });
}

export interface BerthOptions {
  readonly flags?: readonly string[];
  /** By default a scratch folder, which goes when the server does. */
  readonly dataDir?: string;
  readonly env?: NodeJS.ProcessEnv;
}

export interface RunningBerth extends Daemon {
  readonly kubeconfigPath: string;
  /** Client commands given this environment find this server, and never the user's own. */
  readonly env: NodeJS.ProcessEnv;
}

/** Runs `berth up` on a free port, and resolves once it is ready. */
export async function startBerth({ flags = [], dataDir, env: extraEnv }: BerthOptions = {}): Promise<RunningBerth> {
  const folder = scratch();
  const kubeconfigPath = join(folder.dir, "kubeconfig");
  const env = { XDG_STATE_HOME: join(folder.dir, "state"), XDG_DATA_HOME: join(folder.dir, "share"), ...extraEnv };
  const storage = flags.includes("--in-memory") ? [] : ["--data-dir", dataDir ?? join(folder.dir, "data")];
  const daemon = spawnBerth(["up", ...storage, "--port", "0", "--write-kubeconfig", kubeconfigPath, ...flags], env);
  void daemon.exited.then(() => folder.remove());
  await daemon.until(() => existsSync(kubeconfigPath));
  return { ...daemon, kubeconfigPath, env };
}
