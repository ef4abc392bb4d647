import { spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const cleanups = new Set<() => void>();
process.on("exit", () => [...cleanups].reverse().forEach((cleanup) => cleanup()));

/** Runs `cleanup` when the returned function is called, or else when this process exits. */
function atExitOrSooner(cleanup: () => void): () => void {
  cleanups.add(cleanup);
  return () => {
    if (cleanups.delete(cleanup)) cleanup();
  };
}

export interface Scratch {
  readonly dir: string;
  readonly remove: () => void;
}

export function scratch(): Scratch {
  const dir = mkdtempSync(join(tmpdir(), "berth-"));
  return { dir, remove: atExitOrSooner(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 })) };
}

/** A server that does not outlive this process. */
export interface Daemon {
  readonly pid: number;
  /** Resolves with the exit code, or null if a signal ended it. */
  readonly exited: Promise<number | null>;
  /** Both output streams so far. */
  log(): string;
  /** Polls the condition, and fails with the end of the log if the process ends first. */
  until(condition: () => boolean | Promise<boolean>): Promise<void>;
  /** Kills it by default. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

export function startDaemon(command: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): Daemon {
  const folder = scratch();
  const logPath = join(folder.dir, "log");
  const out = openSync(logPath, "a");
  const child = spawn(command, args, { stdio: ["ignore", out, out], env: { ...process.env, ...env } });
  closeSync(out);
  if (child.pid === undefined) throw new Error(`cannot start ${command}`);
  const kill = atExitOrSooner(() => child.kill("SIGKILL"));
  let finalLog: string | undefined;
  const log = (): string => finalLog ?? readFileSync(logPath, "utf8");
  const exited = new Promise<number | null>((resolve) =>
    child.on("exit", (code) => {
      finalLog = log();
      kill();
      folder.remove();
      resolve(code);
    }),
  );
  return {
    pid: child.pid,
    exited,
    log,
    async until(condition) {
      while (!(await condition())) {
        if (finalLog !== undefined) throw new Error(`${basename(command)} exited: ${finalLog.trim().slice(-2000)}`);
        await sleep(5);
      }
    },
    stop(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
  };
}
