import { spawn } from "node:child_process";
import { once } from "node:events";
import { audit } from "../fixtures.ts";

export interface RunOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly exitCode?: number;
  /** For a command that goes on: it has started once it has printed this, and is then stopped. */
  readonly until?: RegExp;
}

export interface Run {
  readonly ms: number;
  /** Both streams. */
  readonly output: string;
}

/** Times a process from its spawning to its end. */
export async function run(
  command: string,
  args: readonly string[],
  { env, exitCode = 0, until }: RunOptions = {},
): Promise<Run> {
  const startMs = performance.now();
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"], env: { ...process.env, ...env } });
  let output = "";
  let startedMs: number | undefined;
  const hear = (text: string): void => {
    output += text;
    if (startedMs !== undefined || !until?.test(output)) return;
    startedMs = performance.now();
    child.kill();
  };
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", hear);
  await once(child, "close");
  const ms = (startedMs ?? performance.now()) - startMs;
  audit(
    until ? startedMs !== undefined : child.exitCode === exitCode,
    `${args.join(" ")} ended with ${child.exitCode}: ${output.slice(-500)}`,
  );
  return { ms, output };
}
