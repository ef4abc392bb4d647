import { ignoreNotFound } from "../api/errors.ts";
import { WorkQueue } from "../client/work-queue.ts";
import type { Context, Subject } from "./tracker.ts";

const TICK_MS = 1000;
/** Each tick looks at this many waiting workloads again, in turn. */
const CHECKS_PER_TICK = 500;
/** A reason in which only the figures have changed is rewritten this seldom, and this many per tick. */
const FIGURES_INTERVAL_MS = 5000;
const BUSY_FIGURES_INTERVAL_MS = 30_000;
const FIGURES_PER_TICK = 20;
const WIDTH = 64;
/**
 * While work keeps starting, much of a flood of arrivals starts before anyone reads that it lacks room. So these first
 * reasons are written at a pace, after a burst, and none is put off beyond the limit.
 */
const FIRST_REASON_MS = 200;
const FIRST_REASONS_BURST_MS = 32 * FIRST_REASON_MS;
const PUT_OFF_LIMIT_MS = 20_000;

/** On a busy cluster these turn into each other all the time. */
const COMES_AND_GOES = /^(Insufficient|it fits)/;

export const gistOf = (reason: string | undefined): string | undefined => reason?.replace(/\d[\d.]*([KMGTPE]i)?/g, "#");

/** Writes why things wait: after the bindings, and never so often that a busy queue floods the server. */
export class Reporter {
  /** Each with the time of its last write. */
  private readonly waiting = new Map<Subject, number>();
  /** Changed since they were last looked at. */
  private readonly changed = new Set<Subject>();
  /** Still to be looked at in this round. */
  private readonly round = new Set<Subject>();
  private readonly queued = new Map<string, Subject>();
  /** Without a reason yet, each since when. */
  private readonly putOff = new Map<Subject, number>();
  private pacedUntilMs = 0;
  private lastLeftMs = -Infinity;
  private roundVersion = -1;
  private cancelTick: (() => void) | undefined;
  private readonly writes: WorkQueue;
  private readonly context: Context;

  /** `isStale` tells that the engine has yet to hear the subject's latest state. */
  constructor(context: Context, isStale: (subject: Subject) => boolean) {
    this.context = context;
    context.runtime.signal.addEventListener("abort", () => this.cancelTick?.());
    this.writes = new WorkQueue(context.runtime, {
      name: "the reason of",
      width: WIDTH,
      reconcile: async (id) => {
        const subject = this.queued.get(id);
        const reason = subject && !isStale(subject) ? subject.reason() : undefined;
        if (subject && reason !== undefined && reason !== subject.shownReason())
          await subject.showReason(reason).catch(ignoreNotFound);
      },
    });
  }

  note(subject: Subject): void {
    if (!this.waiting.has(subject)) this.waiting.set(subject, -Infinity);
    this.changed.add(subject);
  }

  /** The rules have changed, so any reason may have. */
  noteAll(): void {
    for (const subject of this.waiting.keys()) this.changed.add(subject);
  }

  forget(subject: Subject): void {
    if (!this.waiting.delete(subject)) return;
    this.changed.delete(subject);
    this.putOff.delete(subject);
    this.lastLeftMs = this.context.runtime.clock.nowMs();
    this.round.delete(subject);
    this.queued.delete(subject.id);
  }

  /** While other writes are under way, new reasons wait for them, or for the next tick. */
  flush(isQuiet: boolean): void {
    if (isQuiet) this.checkChanged();
    const { engine, runtime } = this.context;
    const hasWork =
      this.changed.size + this.round.size + this.putOff.size > 0 ||
      (this.waiting.size > 0 && engine.version !== this.roundVersion);
    if (hasWork && !runtime.signal.aborted)
      this.cancelTick ??= runtime.clock.wakeAt(runtime.clock.nowMs() + TICK_MS, () => this.tick());
  }

  private checkChanged(): void {
    for (const subject of this.changed) this.check(subject, false, this.waiting.size > FIGURES_PER_TICK);
    this.changed.clear();
  }

  private tick(): void {
    const { version } = this.context.engine;
    this.cancelTick = undefined;
    for (const [subject, sinceMs] of this.putOff) {
      if (!this.takeTurn(sinceMs)) break;
      this.putOff.delete(subject);
      this.queue(subject);
    }
    this.checkChanged();
    if (version !== this.roundVersion && this.round.size <= CHECKS_PER_TICK) {
      for (const subject of this.waiting.keys()) this.round.add(subject);
      this.roundVersion = version;
    }
    let checks = Math.min(this.round.size, CHECKS_PER_TICK);
    let writes = 0;
    for (const subject of this.round) {
      if (checks-- === 0) break;
      this.round.delete(subject);
      if (this.check(subject, writes < FIGURES_PER_TICK, this.waiting.size > FIGURES_PER_TICK)) writes++;
    }
    this.flush(false);
  }

  /** Returns whether it queued a write. */
  private check(subject: Subject, mayUpdateFigures: boolean, isBusy: boolean): boolean {
    const reason = subject.reason();
    const shown = subject.shownReason();
    if (reason === undefined || reason === shown) return false;
    const nowMs = this.context.runtime.clock.nowMs();
    if (shown === undefined && isBusy && COMES_AND_GOES.test(reason) && this.waiting.get(subject) === -Infinity) {
      if (this.putOff.has(subject)) return false;
      if (!this.takeTurn(nowMs)) {
        this.putOff.set(subject, nowMs);
        return false;
      }
    }
    const intervalMs = isBusy && this.isMoving ? BUSY_FIGURES_INTERVAL_MS : FIGURES_INTERVAL_MS;
    const areFiguresDue = mayUpdateFigures && nowMs >= (this.waiting.get(subject) ?? 0) + intervalMs;
    const isTurnover = isBusy && COMES_AND_GOES.test(reason) && COMES_AND_GOES.test(shown ?? "");
    if (!areFiguresDue && (isTurnover || gistOf(reason) === gistOf(shown))) {
      this.round.add(subject);
      return false;
    }
    this.queue(subject);
    return true;
  }

  private get isMoving(): boolean {
    return this.context.runtime.clock.nowMs() < this.lastLeftMs + 2 * TICK_MS;
  }

  /** Whether a first reason may be written now. */
  private takeTurn(sinceMs: number): boolean {
    const nowMs = this.context.runtime.clock.nowMs();
    if (!this.isMoving || nowMs >= sinceMs + PUT_OFF_LIMIT_MS) return true;
    if (this.pacedUntilMs >= nowMs + FIRST_REASONS_BURST_MS) return false;
    this.pacedUntilMs = Math.max(this.pacedUntilMs, nowMs) + FIRST_REASON_MS;
    return true;
  }

  private queue(subject: Subject): void {
    this.waiting.set(subject, this.context.runtime.clock.nowMs());
    this.queued.set(subject.id, subject);
    this.writes.add(subject.id);
  }
}
