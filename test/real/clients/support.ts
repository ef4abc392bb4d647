import { execFile } from "node:child_process";
import { afterAll, beforeAll } from "vitest";
import { helmPath, kubectlPath, scratch, startBerth, type RunningBerth } from "../../support/real-cluster.ts";

interface RunOptions {
  input?: unknown;
  env?: object;
  cwd?: string;
  timeoutMs?: number;
  /** Gives the outcome rather than throwing. */
  mayFail?: boolean;
}

/** Runs `berth up` for the tests of a file, and points the real clients at it. */
export function useBerth(flags: string[], serverEnv = {}) {
  const folder = scratch();
  const here = {
    dir: folder.dir,
    server: undefined as RunningBerth,
    kubectl: client(kubectlPath),
    helm: client(helmPath),
    run,
    envOf,
  };
  beforeAll(async () => void (here.server = await startBerth({ flags, env: { TMPDIR: folder.dir, ...serverEnv } })));
  afterAll(async () => {
    await here.server?.stop("SIGTERM");
    folder.remove();
  });

  function envOf(more = {}) {
    const homes = {
      HELM_CACHE_HOME: folder.dir,
      HELM_CONFIG_HOME: folder.dir,
      HELM_DATA_HOME: folder.dir,
      KUBECACHEDIR: folder.dir,
    };
    return { ...process.env, ...here.server.env, ...homes, KUBECONFIG: here.server.kubeconfigPath, ...more };
  }

  function run(
    program: string,
    args: string[],
    { input = "", env, cwd, mayFail, timeoutMs = 60_000 }: RunOptions = {},
  ) {
    return new Promise<{ code: number; stdout: string; stderr: string }>((resolve, reject) => {
      const options = { env: envOf(env), cwd, timeout: timeoutMs, maxBuffer: 2 ** 26 };
      const child = execFile(program, args, options, (error, stdout, stderr) =>
        error && !mayFail ? reject(error) : resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
      );
      child.stdin.on("error", () => {}).end(typeof input === "string" ? input : JSON.stringify(input));
    });
  }

  function client(path: () => string) {
    const call = (line: string, options?: RunOptions) => run(path(), line.split(" "), options);
    return Object.assign(async (line: string, options?: RunOptions) => (await call(line, options)).stdout.trim(), {
      outcome: (line: string, options?: RunOptions) => call(line, { ...options, mayFail: true }),
      json: async (line: string, options?: RunOptions) => JSON.parse((await call(`${line} -o json`, options)).stdout),
    });
  }

  return here;
}
