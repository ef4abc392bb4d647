import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { accessSync, closeSync, constants, existsSync, openSync, rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "../../api/errors.ts";
import type { Runtime } from "../../client/runtime.ts";
import { isGroupMarked, killTree, sendSignal } from "./process-table.ts";
import { EXIT_SUFFIX, type Launch, shimScript, STARTED_SUFFIX } from "./shim.ts";
import { readIfPresent, readRecord, writeRecord } from "./state-files.ts";

export interface Outcome {
  readonly exitCode: number;
  readonly reason: string;
  readonly message?: string;
  readonly finishedAtMs: number;
}

export interface RunRecord {
  /** The container's restart count. */
  readonly attempt: number;
  /** Failures in a row before this attempt, which set the backoff after it. */
  readonly streak: number;
  readonly startedAtMs: number;
  /** The shim's process group, and the random mark on its command line. */
  readonly shim?: { readonly group: number; readonly mark: string };
  /** The last signal that Berth sent. */
  readonly signal?: keyof typeof SIGNAL_CODES;
  readonly outcome?: Outcome;
}

/** Once the signal aborts, the files belong to the next Berth. */
export interface RunContext extends Pick<Runtime, "clock" | "signal" | "reportError"> {
  /** The processes die with Berth, since no later one could account for them. */
  readonly isEphemeral: boolean;
  /** Descriptors of Berth's, in whose place a command gets /dev/null. */
  readonly hiddenFds: readonly number[];
  readonly onEnd: () => void;
}

const RECORD_SUFFIX = ".json";
const LOG_SUFFIX = ".log";
const SIGNAL_CODES = { SIGTERM: 143, SIGKILL: 137 };
/** Polls for which what a finished command left behind may outlast its SIGTERM. */
const MOST_LINGERING_POLLS = 8;
const START_ERROR_CODE = 128;

export function lostOutcome(finishedAtMs: number): Outcome {
  const message = "the process is gone and left no exit code: the machine restarted, or it was killed from outside";
  return { exitCode: SIGNAL_CODES.SIGKILL, reason: "ContainerStatusUnknown", message, finishedAtMs };
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function checkLaunch({ argv, env, cwd }: Launch): void {
  const [command = ""] = argv;
  const path = env.get("PATH") ?? "";
  if (argv.some((word) => word.includes("\0"))) throw new Error("the command holds a NUL character");
  for (const [name, value] of env) if (value.includes("\0")) throw new Error(`variable ${name} holds a NUL character`);
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`workingDir "${cwd}" is not a folder on this machine`);
  }
  if (command.includes("/")) {
    if (!existsSync(resolve(cwd, command))) throw new Error(`exec: "${command}": no such file (working in ${cwd})`);
    if (!isExecutable(resolve(cwd, command))) throw new Error(`exec: "${command}": not an executable file`);
  } else if (!path.split(":").some((folder) => isExecutable(resolve(cwd, folder, command)))) {
    throw new Error(`exec: "${command}": executable file not found in $PATH (${path})`);
  }
}

/** One attempt at running a container's command. Its files are `base` followed by a suffix. */
export class Run {
  record: RunRecord;
  private readonly base: string;
  private readonly context: RunContext;
  /** Our own child reports its end; an adopted one has to be polled. */
  private isChild = false;
  private lingeringPolls = 0;

  private constructor(base: string, record: RunRecord, context: RunContext) {
    this.base = base;
    this.record = record;
    this.context = context;
  }

  /** A command that cannot start gives a run that has already ended. */
  static start(base: string, count: Pick<RunRecord, "attempt" | "streak">, launch: Launch, context: RunContext): Run {
    const run = new Run(base, { ...count, startedAtMs: context.clock.nowMs() }, context);
    try {
      checkLaunch(launch);
      run.spawnShim(launch);
    } catch (error) {
      const finishedAtMs = run.record.startedAtMs;
      run.note({
        outcome: { exitCode: START_ERROR_CODE, reason: "StartError", message: messageOf(error), finishedAtMs },
      });
    }
    return run;
  }

  /** Takes over from an earlier Berth. The run may turn out never to have begun. */
  static adopt(base: string, context: RunContext): Run | undefined {
    const record = readRecord<RunRecord>(base + RECORD_SUFFIX);
    if (record === undefined) return undefined;
    const run = new Run(base, record, context);
    if (record.outcome !== undefined || run.isAlive()) return run;
    if (!existsSync(base + STARTED_SUFFIX)) return undefined;
    run.finish(statSync(base + EXIT_SUFFIX, { throwIfNoEntry: false })?.mtimeMs);
    return run;
  }

  /** Stands in for a run whose files have gone. */
  static ended(base: string, record: RunRecord, context: RunContext): Run {
    const run = new Run(base, record, context);
    run.save({});
    return run;
  }

  get outcome(): Outcome | undefined {
    return this.record.outcome;
  }

  get logPath(): string {
    return this.base + LOG_SUFFIX;
  }

  /** Sends SIGTERM once: many programs take a second one as an order to drop everything. */
  terminate(): void {
    const group = this.record.signal ? undefined : this.liveGroup();
    if (group === undefined) return;
    sendSignal(-group, "SIGTERM");
    this.note({ signal: "SIGTERM" });
  }

  kill(): void {
    const group = this.liveGroup();
    if (group === undefined) return;
    killTree(group);
    this.note({ signal: "SIGKILL" });
  }

  /** Call now and then. It notices an adopted run's end, and kills what a finished command left holding its output. */
  poll(): void {
    if (this.outcome !== undefined) return;
    if (!this.isChild && !this.isAlive()) {
      this.finish();
      this.context.onEnd();
    } else if (existsSync(this.base + EXIT_SUFFIX) && ++this.lingeringPolls > MOST_LINGERING_POLLS) {
      this.kill();
    }
  }

  removeFiles(): void {
    for (const suffix of [RECORD_SUFFIX, LOG_SUFFIX, STARTED_SUFFIX, EXIT_SUFFIX]) {
      rmSync(this.base + suffix, { force: true });
    }
  }

  private spawnShim(launch: Launch): void {
    const { isEphemeral, hiddenFds, signal, onEnd } = this.context;
    const mark = `berth-job-${randomUUID()}`;
    const log = openSync(this.logPath, "a", 0o600);
    const nothing = openSync("/dev/null", "r");
    const stdio: (IOType | number | undefined)[] = ["pipe", log, "ignore"];
    for (const fd of hiddenFds) stdio[fd] = nothing;
    if (isEphemeral) stdio[3] = "pipe";
    let child: ChildProcess;
    try {
      const options = { cwd: launch.cwd, env: {}, detached: true, stdio: Array.from(stdio, (io) => io ?? "ignore") };
      child = spawn("/bin/sh", ["-s", this.base, mark], options);
    } finally {
      closeSync(log);
      closeSync(nothing);
    }
    // A failure to spawn shows as a missing pid, and a shim that dies early shows as an exit.
    child.on("error", () => {}).stdin?.on("error", () => {});
    const group = child.pid;
    if (group === undefined) throw new Error(`cannot start /bin/sh in ${launch.cwd}: no access, or out of processes`);
    try {
      // The record comes first: a shim runs nothing until it has its script.
      this.save({ shim: { group, mark } });
      child.stdin?.write(shimScript(launch, isEphemeral));
    } finally {
      child.stdin?.end();
    }
    this.isChild = true;
    child.unref();
    child.on("exit", () => {
      child.stdio[3]?.destroy();
      // A shim that was killed alone has left its command behind. The group's id stays taken while that lives.
      if (this.exitCode() === undefined) killTree(group);
      if (signal.aborted) return;
      this.finish();
      onEnd();
    });
  }

  private isAlive(): boolean {
    const { shim } = this.record;
    return shim !== undefined && isGroupMarked(shim.group, shim.mark);
  }

  private liveGroup(): number | undefined {
    return this.outcome === undefined && this.isAlive() ? this.record.shim?.group : undefined;
  }

  private exitCode(): number | undefined {
    const text = readIfPresent(this.base + EXIT_SUFFIX);
    return text?.endsWith("\n") ? Number(text) : undefined;
  }

  private finish(finishedAtMs = this.context.clock.nowMs()): void {
    const exitCode = this.exitCode() ?? (this.record.signal && SIGNAL_CODES[this.record.signal]);
    const outcome =
      exitCode === undefined
        ? lostOutcome(finishedAtMs)
        : { exitCode, reason: exitCode === 0 ? "Completed" : "Error", finishedAtMs };
    this.note({ outcome });
  }

  /** For what has happened already, which a full disk must not hide. */
  private note(change: Partial<RunRecord>): void {
    try {
      this.save(change);
    } catch (error) {
      this.context.reportError(`recording the state of ${this.base}`, error);
    }
  }

  private save(change: Partial<RunRecord>): void {
    this.record = { ...this.record, ...change };
    writeRecord(this.base + RECORD_SUFFIX, this.record);
  }
}
