import type { Budget } from "../../model/quota.ts";

/** Past usage counts half as much after this long. */
const HALF_LIFE_MS = 7 * 24 * 3_600_000;
const MEAN_LIFE_MS = HALF_LIFE_MS / Math.LN2;

/** All that a meter needs to go on after a restart. */
export interface Reading {
  readonly atMs: number;
  readonly gpuMs: number;
  /** Cost × time, with the past decayed. */
  readonly recentMs: number;
  /** Since `periodStartMs`. */
  readonly periodGpuMs: number;
  readonly periodStartMs: number;
}

const UNUSED: Reading = { atMs: 0, gpuMs: 0, recentMs: 0, periodGpuMs: 0, periodStartMs: 0 };

export function periodStartOf(budget: Budget | undefined, nowMs: number): number {
  if (budget === undefined) return 0;
  return nowMs - (Math.max(nowMs - budget.originMs, 0) % budget.periodMs);
}

/** Integrates what is held over time. */
export class Meter {
  gpus = 0;
  /** What fair share counts: GPUs, and CPUs at a small fraction of one. */
  cost = 0;
  budget: Budget | undefined;
  private last = UNUSED;

  read(nowMs: number): Reading {
    const { last, gpus, cost } = this;
    if (nowMs <= last.atMs) return last;
    const spanMs = nowMs - last.atMs;
    const faded = -Math.expm1(-spanMs / MEAN_LIFE_MS);
    const periodStartMs = periodStartOf(this.budget, nowMs);
    const carried = periodStartMs === last.periodStartMs ? last.periodGpuMs : 0;
    return {
      atMs: nowMs,
      gpuMs: last.gpuMs + gpus * spanMs,
      recentMs: last.recentMs * (1 - faded) + cost * MEAN_LIFE_MS * faded,
      periodGpuMs: carried + gpus * (nowMs - Math.max(periodStartMs, last.atMs)),
      periodStartMs,
    };
  }

  change(gpus: number, cost: number, nowMs: number): void {
    this.last = this.read(nowMs);
    this.gpus += gpus;
    this.cost += cost;
  }

  /** What is held now counts as held since the reading. */
  resume(reading: Reading): void {
    this.last = reading;
  }
}
