import { COST_LIMIT_EXCEEDED } from "./errors.ts";

/** Evaluation is synchronous and never nests, so one counter serves all and no operation needs it passed in. */
const meter = { remaining: 0, limit: 0, earlier: 0 };

export function startMeter(limit: number): void {
  meter.earlier = spentInAll();
  meter.remaining = meter.limit = limit;
}

/** The cost of every evaluation so far, for a caller that must pace itself by work that it does not see. */
export function spentInAll(): number {
  return meter.earlier + meter.limit - Math.max(meter.remaining, 0);
}

export function unspent(): number {
  return meter.remaining;
}

/** Call it before the work, so that nothing too large is ever built. */
export function spend(cost: number): void {
  if ((meter.remaining -= cost) < 0) throw COST_LIMIT_EXCEEDED;
}

/** Kubernetes' price for one pass over a string. */
export function scanCost(size: number): number {
  return Math.ceil(size * 0.1);
}

/** A product in which nothing times an unbounded size is nothing. */
export function times(a: number, b: number): number {
  return a === 0 || b === 0 ? 0 : a * b;
}
