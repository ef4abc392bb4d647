import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../harness/process.ts";

const HEAP_MB = 256;
const HUNG_AFTER_MS = 30_000;

export interface Settings {
  /** Empty for every target. */
  readonly names: readonly string[];
  readonly seed: number;
  /** Multiplies each target's number of inputs. */
  readonly scale: number;
  /** The most CPU time that one input may take. */
  readonly slowSeconds: number;
  readonly first?: { readonly name: string; readonly index: number; isPassed?: boolean };
  /** Print the first input, and try no other. */
  readonly isShown?: boolean;
}

export type Job = Settings & { readonly progressPath: string };

export interface Report {
  readonly fault?: { readonly name: string; readonly index: number; readonly fault: string };
  readonly tally?: { readonly name: string; readonly accepted: number; readonly refused: number };
}

/** Runs the targets in a process with a small heap. If an input kills or hangs it, another goes on from the next. */
export async function fuzz(settings: Settings, onReport: (report: Report) => void): Promise<void> {
  const folder = scratch();
  const progressPath = join(folder.dir, "progress");
  writeFileSync(progressPath, "");
  const child = fork(new URL("child.ts", import.meta.url), [JSON.stringify({ ...settings, progressPath })], {
    execArgv: ["--import", "tsx", `--max-old-space-size=${HEAP_MB}`],
    stdio: ["ignore", "inherit", "pipe", "ipc"],
  }).on("message", onReport);
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));
  let seen = "";
  const watchdog = setInterval(() => {
    const current = readFileSync(progressPath, "utf8");
    if (current !== "" && current === seen) child.kill("SIGKILL");
    seen = current;
  }, HUNG_AFTER_MS);
  const [code, signal] = await once(child, "close");
  clearInterval(watchdog);
  const last = readFileSync(progressPath, "utf8");
  folder.remove();
  if (code === 0) return;
  if (last === "") throw new Error(`the fuzzer did not start: ${log}`);
  const { name, index } = JSON.parse(last);
  const fault =
    signal === "SIGKILL" ? "hung" : log.includes("out of memory") ? "out of memory" : `crashed\n${log.slice(0, 1000)}`;
  onReport({ fault: { name, index, fault } });
  if (!settings.isShown) await fuzz({ ...settings, first: { name, index: index + 1 } }, onReport);
}
