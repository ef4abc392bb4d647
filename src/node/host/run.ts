import { randomUUID } from "node:crypto";
import { closeSync, existsSync, openSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { messageOf } from "../../api/errors.ts";
import type { Runtime } from "../../client/runtime.ts";
import { ownUid } from "./accounts.ts";
import { type ContainerRef, Engine } from "./containers/engine.ts";
import { checkLaunch } from "./launch-check.ts";
import type { LogSource } from "./log-file.ts";
import type { Rotation } from "./log-writer.ts";
import { isGroupMarked, killTree, liveMembersOf, newTag, sendSignal, type TreeRoot } from "./process-table.ts";
import type { Shells } from "./shell.ts";
import { type Launch, type Marks, shimScript, SUFFIXES } from "./shim.ts";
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
  readonly shim?: Marks & { readonly group: number; readonly uid?: number; readonly hasTerminal?: boolean };
  /** Present if the shim's command is only an engine's client, and the work is done in this container. */
  readonly container?: ContainerRef;
  readonly memoryLimitBytes?: number;
  readonly hasRunPostStart?: boolean;
  /** Set once it is being stopped. */
  readonly killAtMs?: number;
  /** Why it was stopped while its pod was still wanted. */
  readonly fault?: { readonly reason?: string; readonly message: string };
  /** The last signal that Berth sent. */
  readonly signal?: keyof typeof SIGNAL_CODES;
  readonly outcome?: Outcome;
}

export type Plan = Launch & Pick<RunRecord, "container" | "memoryLimitBytes">;

/** Once the signal aborts, the files belong to the next Berth. */
export interface RunContext extends Pick<Runtime, "clock" | "signal" | "reportError"> {
  /** The processes die with Berth, since no later one could account for them. */
  readonly isEphemeral: boolean;
  readonly shells: Shells;
  readonly rotation: Rotation;
  readonly onChange: () => void;
}

const RECORD_SUFFIX = ".json";
const SIGNAL_CODES = { SIGTERM: 143, SIGKILL: 137 };
/** Polls for which what a finished command left behind may hold its output. The shim's own sweep comes sooner. */
const MOST_LINGERING_POLLS = 12;
const START_ERROR_CODE = 128;
const RETRY_MS = 100;
/** A keystroke's echo comes back through the log. */
const INTERACTIVE_PAUSE_MS = 10;

export function lostOutcome(finishedAtMs: number): Outcome {
  const message = "the process is gone and left no exit code: the machine restarted, or it was killed from outside";
  return { exitCode: SIGNAL_CODES.SIGKILL, reason: "ContainerStatusUnknown", message, finishedAtMs };
}

const startError = (message: string, finishedAtMs: number): Outcome => ({
  exitCode: START_ERROR_CODE,
  reason: "StartError",
  message,
  finishedAtMs,
});

/** One attempt at running a container's command. Its files are `base` followed by a suffix. */
export class Run implements LogSource {
  record: RunRecord;
  readonly base: string;
  /** The first process of its container, once that is known. */
  containerPid: number | undefined;
  private readonly context: RunContext;
  private readonly ending = new AbortController();
  /** Our own child reports its end; an adopted one has to be polled. */
  private isChild = false;
  private isFinishing = false;
  private lingeringPolls = 0;

  private constructor(base: string, record: RunRecord, context: RunContext) {
    this.base = base;
    this.record = record;
    this.context = context;
  }

  /** A command that cannot start gives a run that has already ended. */
  static start(base: string, count: Pick<RunRecord, "attempt" | "streak">, plan: Plan, context: RunContext): Run {
    const { container, memoryLimitBytes } = plan;
    const run = new Run(base, { ...count, container, memoryLimitBytes, startedAtMs: context.clock.nowMs() }, context);
    try {
      checkLaunch(plan);
      run.spawnShim(plan);
    } catch (error) {
      run.note({ outcome: startError(messageOf(error), run.record.startedAtMs) });
    }
    return run;
  }

  /** Takes over from an earlier Berth. The run may turn out never to have begun. */
  static adopt(base: string, context: RunContext): Run | undefined {
    const record = readRecord<RunRecord>(base + RECORD_SUFFIX);
    if (record === undefined) return undefined;
    const run = new Run(base, record, context);
    if (record.outcome !== undefined || run.isAlive()) return run;
    if (!existsSync(base + SUFFIXES.started)) return undefined;
    run.finish(statSync(base + SUFFIXES.exit, { throwIfNoEntry: false })?.mtimeMs);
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

  /** Aborts when a run that was live has ended. */
  get ended(): AbortSignal {
    return this.ending.signal;
  }

  get logPath(): string {
    return this.base + SUFFIXES.log;
  }

  get longestPauseMs(): number | undefined {
    return this.record.shim?.hasTerminal ? INTERACTIVE_PAUSE_MS : undefined;
  }

  /** The job's own processes, without Berth's helpers. */
  get root(): TreeRoot {
    const { shim, container } = this.record;
    if (container) return { pid: this.containerPid };
    return {
      group: this.isFinishing ? undefined : shim?.group,
      tag: shim?.tag,
      uid: shim?.uid,
      exceptMarked: shim?.mark,
    };
  }

  isGrowing(): boolean {
    // A follower must be able to tell a server that stopped from a command that ended.
    this.context.signal.throwIfAborted();
    return this.outcome === undefined;
  }

  /** Sends SIGTERM once: many programs take a second one as an order to drop everything. */
  terminate(): void {
    const { shim, container, signal } = this.record;
    if (signal || shim === undefined || !this.isLive()) return;
    this.attempt("marking as stopping", () => writeFileSync(this.base + SUFFIXES.stopping, ""));
    this.note({ signal: "SIGTERM" });
    if (container) return this.signalContainer(container, "SIGTERM");
    // What provides the terminal would cut the grace period short.
    const group = shim.hasTerminal ? undefined : shim.group;
    const others = liveMembersOf(this.root).filter((member) => member.group !== group);
    if (group !== undefined) sendSignal(-group, "SIGTERM");
    for (const { pid } of others) sendSignal(pid, "SIGTERM");
  }

  kill(): void {
    const { shim, container, signal } = this.record;
    if (shim === undefined || !this.isLive()) return;
    this.note({ signal: "SIGKILL" });
    if (container === undefined) killTree({ group: shim.group, tag: shim.tag, uid: shim.uid });
    else if (signal !== "SIGKILL") this.signalContainer(container, "SIGKILL");
  }

  /** Call now and then. It notices an adopted run's end, and kills what a finished command left holding its output. */
  poll(): void {
    if (this.outcome !== undefined || this.isFinishing) return;
    if (!this.isChild && !this.isAlive()) return this.finish();
    const mayLinger = this.record.signal !== undefined || !existsSync(this.base + SUFFIXES.exit);
    if (!mayLinger && ++this.lingeringPolls > MOST_LINGERING_POLLS) this.kill();
  }

  removeFiles(): void {
    const [folder, prefix] = [dirname(this.base), `${basename(this.base)}.`];
    for (const file of readdirSync(folder)) if (file.startsWith(prefix)) rmSync(join(folder, file), { force: true });
  }

  /** For what has happened already, which a full disk must not hide. */
  note(change: Partial<RunRecord>): void {
    this.attempt("recording the state", () => this.save(change));
  }

  private spawnShim(plan: Plan): void {
    const { isEphemeral, shells, rotation, signal } = this.context;
    const { container, account, hasTerminal } = plan;
    // An engine's own daemons would inherit a tag.
    const marks = { mark: `berth-job-${randomUUID()}`, tag: container ? undefined : newTag() };
    const lifeline = isEphemeral
      ? container
        ? new Engine(container.engine).removalCommand(container.name)
        : []
      : undefined;
    closeSync(openSync(this.logPath, "a", 0o600));
    const child = shells.start([this.base, marks.mark], isEphemeral ? [3] : []);
    try {
      // The record comes first: a shim runs nothing until it has its script.
      this.save({ shim: { ...marks, group: child.pid, uid: account?.uid ?? ownUid(), hasTerminal } });
      child.stdin?.write(shimScript(plan, { ...marks, rotation, lifeline }));
    } finally {
      child.stdin?.end();
    }
    this.isChild = true;
    child.unref();
    child.on("exit", () => {
      child.stdio[3]?.destroy();
      // A shim that was killed alone has left its command behind. The group's id stays taken while that lives.
      if (this.exitCode() === undefined) killTree({ group: child.pid });
      if (!signal.aborted) this.finish();
    });
  }

  /** The container may still be starting, and then the engine refuses. */
  private signalContainer({ engine, name }: ContainerRef, signal: NodeJS.Signals): void {
    void this.persist(async () => {
      if (this.record.signal === signal && !this.isFinishing) await new Engine(engine).signal(name, signal);
    });
  }

  private isAlive(): boolean {
    const { shim } = this.record;
    return shim !== undefined && isGroupMarked(shim.group, shim.mark);
  }

  private isLive(): boolean {
    return this.outcome === undefined && !this.isFinishing && this.isAlive();
  }

  private exitCode(): number | undefined {
    const text = readIfPresent(this.base + SUFFIXES.exit) || readIfPresent(this.base + SUFFIXES.started);
    return text?.endsWith("\n") ? Number(text) : undefined;
  }

  /** The shim has gone. The run counts as ended, and so frees its GPUs, only once all else has too. */
  private finish(finishedAtMs = this.context.clock.nowMs()): void {
    this.isFinishing = true;
    const { container, signal, fault } = this.record;
    const reported = this.exitCode();
    const outcomeOf = (code: number | undefined, reason = fault?.reason): Outcome => {
      const exitCode = code ?? (signal && SIGNAL_CODES[signal]);
      if (exitCode === undefined) return lostOutcome(finishedAtMs);
      return {
        exitCode,
        reason: reason ?? (exitCode === 0 ? "Completed" : "Error"),
        message: fault?.message,
        finishedAtMs,
      };
    };
    const conclude = (outcome: Outcome): void => {
      this.note({ outcome });
      this.ending.abort();
      this.context.onChange();
    };
    // A shim that has come to its own end has swept up.
    if (container === undefined && reported !== undefined && signal !== "SIGKILL" && this.isChild)
      return conclude(outcomeOf(reported));
    let outcome: Outcome | undefined;
    void this.persist(async () => {
      if (container === undefined) {
        while (killTree(this.root) && !this.context.signal.aborted) await pause(RETRY_MS);
        outcome = outcomeOf(reported);
      } else {
        const engine = new Engine(container.engine);
        const state = await engine.inspect(container.name);
        outcome ??=
          state?.hasBegun === false && reported
            ? startError(readIfPresent(this.logPath)?.trim().slice(-1024) ?? "", finishedAtMs)
            : outcomeOf(state ? state.exitCode : reported, state?.wasOomKilled ? "OOMKilled" : undefined);
        await engine.remove(container.name);
      }
      if (!this.context.signal.aborted) conclude(outcome);
    });
  }

  private async persist(work: () => Promise<void>): Promise<void> {
    for (let failures = 1; !this.context.signal.aborted; failures++) {
      try {
        return await work();
      } catch (error) {
        if (failures === 5) this.context.reportError(`stopping ${this.base}, which will be tried again`, error);
        await pause(Math.min(RETRY_MS * 2 ** failures, 10_000), undefined, { ref: false });
      }
    }
  }

  private attempt(doing: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.context.reportError(`${doing} of ${this.base}`, error);
    }
  }

  private save(change: Partial<RunRecord>): void {
    this.record = { ...this.record, ...change };
    writeRecord(this.base + RECORD_SUFFIX, this.record);
  }
}
