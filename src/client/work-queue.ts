import { isConflict } from "../api/errors.ts";
import { backoffMs } from "./backoff.ts";
import type { Runtime } from "./runtime.ts";

/** Nothing when done, or the time at which to look again. */
export type Next = { readonly wakeAtMs: number } | undefined | void;

/** Thrown for a failure that the user has been told of, as by an Event: it is retried, but not reported as a fault. */
export class AlreadyReported extends Error {
  override readonly name = "AlreadyReported";
}

/** Or a quarter of the width, if that is more: a backlog must not hold the thread. */
const STARTS_PER_TURN = 32;

export interface WorkQueueOptions {
  /** Names the work in error reports, such as `job`. */
  readonly name: string;
  /** Work starts once these have resolved; pass the informers' `synced`. */
  readonly after?: readonly Promise<unknown>[];
  /** Commits are grouped, so many writes in flight cost little more than one. */
  readonly width?: number;
  /** Works from current state and is safe to run twice. If it throws, it is retried with backoff. */
  readonly reconcile: (key: string) => Promise<Next>;
}

/** Merges repeated requests for a key and gives each key at most one worker at a time. */
export class WorkQueue {
  /** In arrival order. No key here is in `running`. */
  private readonly ready = new Set<string>();
  private readonly running = new Set<string>();
  /** Keys in `running` that were added again meanwhile. */
  private readonly dirty = new Set<string>();
  private readonly timers = new Map<string, { readonly atMs: number; readonly cancel: () => void }>();
  private readonly failures = new Map<string, number>();
  private readonly runtime: Omit<Runtime, "informers">;
  private readonly options: WorkQueueOptions;
  /** Keeps its place between drains: restarting would rescan the set's deleted entries. */
  private readonly cursor = this.ready.values();
  private isDrainDue = true;

  constructor(runtime: Omit<Runtime, "informers">, options: WorkQueueOptions) {
    this.runtime = runtime;
    this.options = options;
    runtime.signal.addEventListener("abort", () => this.timers.forEach((timer) => timer.cancel()));
    void runtime.activity.during(Promise.all(options.after ?? []).then(() => this.drain()));
  }

  add(key: string): void {
    if (this.running.has(key)) this.dirty.add(key);
    else this.ready.add(key);
    this.drainSoon();
  }

  /** Of several times asked for one key, the earliest stands. */
  addAt(key: string, atMs: number): void {
    const timer = this.timers.get(key);
    if (this.runtime.signal.aborted || (timer !== undefined && timer.atMs <= atMs)) return;
    timer?.cancel();
    const cancel = this.runtime.clock.wakeAt(atMs, () => {
      this.timers.delete(key);
      this.add(key);
    });
    this.timers.set(key, { atMs, cancel });
  }

  /** Drops the timer and the failure count of a key whose object has gone. */
  forget(key: string): void {
    this.timers.get(key)?.cancel();
    this.timers.delete(key);
    this.failures.delete(key);
  }

  /** Waits for the turn to end, so that a burst of events costs one pass and I/O is never starved. */
  private drainSoon(): void {
    if (this.isDrainDue || this.ready.size === 0) return;
    this.isDrainDue = true;
    this.runtime.activity.begin();
    setImmediate(() => {
      this.drain();
      this.runtime.activity.end();
    });
  }

  private drain(): void {
    this.isDrainDue = false;
    const width = this.options.width ?? 128;
    const hasRoom = (): boolean => this.ready.size > 0 && this.running.size < width && !this.runtime.signal.aborted;
    for (let started = 0; hasRoom(); started++) {
      if (started >= Math.max(STARTS_PER_TURN, width / 4)) return this.drainSoon();
      const key = this.cursor.next().value as string;
      this.ready.delete(key);
      void this.work(key);
    }
  }

  private async work(key: string): Promise<void> {
    const { activity, clock, signal, reportError } = this.runtime;
    activity.begin();
    this.running.add(key);
    try {
      const next = await this.options.reconcile(key);
      this.failures.delete(key);
      if (next) this.addAt(key, next.wakeAtMs);
    } catch (error) {
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      // A conflict only means that the mirror was behind.
      const isExpected = isConflict(error) || error instanceof AlreadyReported;
      if (!isExpected && !signal.aborted) reportError(`reconciling ${this.options.name} ${key}`, error);
      this.addAt(key, clock.nowMs() + backoffMs(failures, this.runtime.longestRetryMs));
    }
    this.running.delete(key);
    if (this.dirty.delete(key)) this.ready.add(key);
    this.drainSoon();
    activity.end();
  }
}
