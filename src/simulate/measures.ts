/** The figures by which a replay is judged. */
import { DEFAULT_QUEUE } from "../api/berth/names.ts";
import { groupBy } from "../api/collections.ts";
import type { Outcome } from "./replay.ts";
import type { SimulatedFleet } from "./shapes.ts";
import { type Skipped, Skips, type TraceJob } from "./trace.ts";

export type Unit = "gpus" | "cpus";

export interface Waits {
  readonly jobs: number;
  readonly meanWaitSeconds: number;
  readonly medianWaitSeconds: number;
  readonly p95WaitSeconds: number;
  readonly maxWaitSeconds: number;
  readonly meanBoundedSlowdown: number;
}

export interface Measures extends Waits {
  /** What sizes and utilization count. */
  readonly unit: Unit;
  readonly utilizationPercent: number;
  readonly makespanSeconds: number;
  readonly preemptions: number;
  readonly neverStarted: readonly Skipped[];
  readonly bySize: readonly (Waits & { readonly size: string })[];
  readonly byQueue: readonly (Waits & { readonly queue: string })[];
}

/** Shorter jobs count as this long, or their slowdown would swamp the mean. */
const SLOWDOWN_BOUND_MS = 10_000;

export const rounded = (value: number): number => Number(value.toFixed(2));
export const meanOf = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / (values.length || 1);

/** All the time before the run that it finished. */
export const waitMsOf = ({ submitMs, startMs = submitMs }: Outcome): number => startMs - submitMs;

export const runsOf = ({ lostRuns, startMs, endMs }: Outcome): Outcome["lostRuns"] =>
  startMs === undefined ? lostRuns : [...lostRuns, [startMs, endMs]];

function slowdownOf({ submitMs, startMs = submitMs, endMs }: Outcome): number {
  return Math.max(1, (endMs - submitMs) / Math.max(endMs - startMs, SLOWDOWN_BOUND_MS));
}

function waitsOf(outcomes: readonly Outcome[]): Waits {
  const seconds = outcomes.map((outcome) => waitMsOf(outcome) / 1000);
  const sorted = Float64Array.from(seconds).sort();
  const at = (fraction: number): number => rounded(sorted[Math.ceil(fraction * sorted.length) - 1] ?? 0);
  return {
    jobs: outcomes.length,
    meanWaitSeconds: rounded(meanOf(seconds)),
    medianWaitSeconds: at(0.5),
    p95WaitSeconds: at(0.95),
    maxWaitSeconds: at(1),
    meanBoundedSlowdown: rounded(meanOf(outcomes.map(slowdownOf))),
  };
}

function waitsBy<K extends string | number>(outcomes: readonly Outcome[], keyOf: (job: TraceJob) => K): [K, Waits][] {
  const groups = groupBy(outcomes, ({ job }) => keyOf(job));
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, group]) => [key, waitsOf(group)]);
}

/** Sizes are grouped up to each power of two. */
const sizeClassOf = (size: number): number => (size < 1 ? Math.ceil(size) / 2 : 2 ** Math.ceil(Math.log2(size)));
const sizeLabelOf = (most: number): string => (most === 0.5 ? "<1" : most <= 2 ? `${most}` : `${most / 2 + 1}-${most}`);

export function measure(outcomes: readonly Outcome[], fleet: SimulatedFleet): Measures {
  const unit = outcomes.some(({ job }) => job.gpus > 0) ? "gpus" : "cpus";
  const done = outcomes.filter(({ startMs }) => startMs !== undefined);
  const stuck = new Skips();
  for (const { job, reason } of outcomes) if (reason !== undefined) stuck.add(reason, `job ${job.id}`);
  let [busyMs, makespanMs, preemptions] = [0, 0, 0];
  for (const outcome of outcomes) {
    for (const [startMs, endMs] of runsOf(outcome)) busyMs += outcome.job[unit] * (endMs - startMs);
    makespanMs = Math.max(makespanMs, outcome.endMs);
    preemptions += outcome.lostRuns.length;
  }
  return {
    ...waitsOf(done),
    unit,
    utilizationPercent: rounded((100 * busyMs) / (fleet[unit] * makespanMs || 1)),
    makespanSeconds: makespanMs / 1000,
    preemptions,
    neverStarted: stuck.all,
    bySize: waitsBy(done, (job) => sizeClassOf(job[unit])).map(([most, own]) => ({ size: sizeLabelOf(most), ...own })),
    byQueue: waitsBy(done, ({ queue = DEFAULT_QUEUE }) => queue).map(([queue, own]) => ({ queue, ...own })),
  };
}
