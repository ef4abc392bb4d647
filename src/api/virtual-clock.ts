import type { Clock } from "./clock.ts";
import { partitionPoint } from "./search.ts";

interface Timer {
  readonly atMs: number;
  wake: (() => void) | undefined;
}

/** Time that moves only when told to. */
export class VirtualClock implements Clock {
  private currentMs: number;
  /** Latest first, so that the next one due is popped. */
  private readonly timers: Timer[] = [];

  constructor(startMs: number) {
    this.currentMs = startMs;
  }

  nowMs(): number {
    return this.currentMs;
  }

  wakeAt(atMs: number, wake: () => void): () => void {
    const { timers } = this;
    const timer: Timer = { atMs, wake };
    timers.splice(
      partitionPoint(0, timers.length, (i) => (timers[i] as Timer).atMs > atMs),
      0,
      timer,
    );
    return () => (timer.wake = undefined);
  }

  /** Moves on by the span, stopping at each timer on the way until `settle` says that its effects are over. */
  async advance(spanMs: number, settle: () => Promise<void>): Promise<void> {
    const endMs = this.currentMs + spanMs;
    await settle();
    for (let next = this.timers.at(-1); next && next.atMs <= endMs; next = this.timers.at(-1)) {
      if (next.wake === undefined) {
        this.timers.pop();
        continue;
      }
      this.currentMs = Math.max(this.currentMs, next.atMs);
      const due = this.timers.splice(
        partitionPoint(0, this.timers.length, (i) => (this.timers[i] as Timer).atMs > this.currentMs),
      );
      for (const timer of due.reverse()) timer.wake?.();
      await settle();
    }
    this.currentMs = endMs;
  }
}
