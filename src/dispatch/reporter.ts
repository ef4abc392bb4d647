import { ignoreNotFound } from "../api/errors.ts";
import { WorkQueue } from "../client/work-queue.ts";
import type { Context, Subject } from "./tracker.ts";

const TICK_MS = 1000;
/** Each tick looks at this many waiting workloads again, in turn. */
const CHECKS_PER_TICK = 500;
/** A reason in which only the figures have changed is rewritten this seldom, and this many per tick. */
const FIGURES_INTERVAL_MS = 5000;
const FIGURES_PER_TICK = 20;
const WIDTH = 64;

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
    this.round.delete(subject);
    this.queued.delete(subject.id);
  }

  /** While other writes are under way, new reasons wait for them, or for the next tick. */
  flush(isQuiet: boolean): void {
    if (isQuiet) this.checkChanged();
    const { engine, runtime } = this.context;
    const hasWork =
      this.changed.size + this.round.size > 0 || (this.waiting.size > 0 && engine.version !== this.roundVersion);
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
    const areFiguresDue = mayUpdateFigures && nowMs >= (this.waiting.get(subject) ?? 0) + FIGURES_INTERVAL_MS;
    const isTurnover = isBusy && COMES_AND_GOES.test(reason) && COMES_AND_GOES.test(shown ?? "");
    if (!areFiguresDue && (isTurnover || gistOf(reason) === gistOf(shown))) {
      this.round.add(subject);
      return false;
    }
    this.waiting.set(subject, nowMs);
    this.queued.set(subject.id, subject);
    this.writes.add(subject.id);
    return true;
  }
}
