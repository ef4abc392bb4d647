import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import type { Duplex, Readable } from "node:stream";
import { checkLaunch } from "./launch-check.ts";
import { killTree } from "./process-table.ts";
import type { Shells } from "./shell.ts";
import { type Launch, visitScript } from "./shim.ts";

/** A command run beside a container's own: an `exec`, a probe or a hook. */
export interface Visit {
  readonly stdin: Duplex;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** The path of its terminal, once it has one. */
  readonly terminal: Promise<string | undefined>;
  readonly exitCode: Promise<number>;
}

const [INPUT_FD, REPORT_FD] = [4, 6];
const KILLED_CODE = 137;

/** It is killed if the signal aborts first. With the run's tag, what it leaves behind ends when the run does. */
export function startVisit(shells: Shells, launch: Launch, tag: number | undefined, signal: AbortSignal): Visit {
  signal.throwIfAborted();
  checkLaunch(launch);
  const child = shells.start([], [1, 2, INPUT_FD, REPORT_FD]);
  const pipe = (fd: number): Duplex => child.stdio.at(fd) as Duplex;
  child.stdin?.end(visitScript(launch, { mark: `berth-visit-${randomUUID()}`, tag }));
  const kill = (): void => {
    // Until Node has reaped the child, its id cannot have been reused.
    if (child.exitCode === null && child.signalCode === null) killTree({ group: child.pid });
  };
  signal.addEventListener("abort", kill);
  const reports = createInterface(pipe(REPORT_FD)).on("error", () => {});
  const terminal = new Promise<string | undefined>((resolve) => reports.once("line", resolve).once("close", resolve));
  const exitCode = new Promise<number>((resolve) => {
    reports.on("line", (line) => line.startsWith("exit ") && resolve(Number(line.slice("exit ".length))));
    reports.once("close", () => resolve(KILLED_CODE));
  }).finally(() => {
    signal.removeEventListener("abort", kill);
    pipe(INPUT_FD).destroy();
  });
  return { stdin: pipe(INPUT_FD), stdout: pipe(1), stderr: pipe(2), terminal, exitCode };
}
