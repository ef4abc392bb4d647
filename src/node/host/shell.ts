import { type ChildProcess, execFile, type IOType, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { promisify } from "node:util";
import type { Account } from "./accounts.ts";
import { inheritableDescriptors } from "./descriptors.ts";

/** Where a process looks for programs if it has been told nothing else. */
export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export type Shell = ChildProcess & { readonly pid: number };

/** Starts shells that lead a session of their own and wait for a script on standard input. */
export class Shells {
  /** Descriptors of Berth's, in whose place a child gets /dev/null. */
  private readonly hiddenFds = inheritableDescriptors();

  /** `pipes` are the further descriptors to connect. */
  start(args: readonly string[], pipes: readonly number[]): Shell {
    const nothing = openSync("/dev/null", "r");
    const stdio: (IOType | number | undefined)[] = ["pipe", "ignore", "ignore"];
    for (const fd of this.hiddenFds) stdio[fd] = nothing;
    for (const fd of pipes) stdio[fd] = "pipe";
    try {
      const options = { cwd: "/", env: {}, detached: true, stdio: Array.from(stdio, (io) => io ?? "ignore") };
      // A failure to spawn shows as a missing pid, and a shell that dies early shows as an exit.
      const child = spawn("/bin/sh", ["-s", ...args], options).on("error", () => {});
      if (child.pid === undefined) throw new Error("cannot start /bin/sh: out of processes or descriptors");
      for (const stream of child.stdio) stream?.on("error", () => {});
      return child as Shell;
    } finally {
      closeSync(nothing);
    }
  }
}

/** Runs one of the system's tools, and gives what it printed. */
export async function runTool([tool = "", ...args]: readonly string[], account?: Account): Promise<string> {
  const options = { env: { PATH: SYSTEM_PATH }, cwd: "/", uid: account?.uid, gid: account?.gid };
  return (await promisify(execFile)(tool, args, options)).stdout;
}
