import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { berthBin, scratch } from "../support/real-cluster.ts";

/** Starts the built program. `seen` grows as it prints, and awaiting the result gives the same with its exit code. */
export function berth(args, { env, cwd } = {}) {
  const child = spawn(process.execPath, [berthBin, ...args], { env: { ...process.env, ...env }, cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"])
    child[stream].setEncoding("utf8").on("data", (text) => (seen[stream] += text));
  const done = once(child, "close").then(([code]) => ({ code, ...seen }));
  return Object.assign(done, { child, seen });
}

/** A folder for this test, and an environment in which Berth keeps everything there. */
export function home() {
  const { dir, remove } = scratch();
  onTestFinished(remove);
  return { dir, cwd: dir, env: { XDG_STATE_HOME: `${dir}/state`, XDG_DATA_HOME: `${dir}/share` } };
}
