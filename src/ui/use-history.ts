/** GPUs in use over time, from the samples that the scheduler keeps in its reports. */
import type { QueueReport } from "../api/berth/queue-report.ts";
import { HISTORY_MS, type Sample, samplesIn } from "../dispatch/queue/report-notes.ts";
import { LONGEST_GAP_MS } from "../dispatch/queue/usage.ts";
import { HOUR_MS } from "../model/quota.ts";
import type { History } from "./contract.ts";

const STEPS = 120;
const SHORTEST_SPAN_MS = 60_000;
const RIPPLE = 0.01;

const sumOf = (values: readonly number[]): number => values.reduce((a, b) => a + b);

/** What is held has gone on being used since the report. */
function samplesUntil(report: QueueReport, nowMs: number): Sample[] {
  const { gpus, gpuHours } = report.usage;
  const atMs = Date.parse(report.time);
  const sinceMs = Math.min(Math.max(nowMs - atMs, 0), LONGEST_GAP_MS);
  const earlier = samplesIn(report).filter(([timeMs]) => timeMs < atMs);
  return [...earlier, [atMs, Number(gpuHours)], [atMs + sinceMs, Number(gpuHours) + (gpus * sinceMs) / HOUR_MS]];
}

function hoursAt(samples: readonly Sample[], atMs: number): number {
  const next = samples.findIndex(([timeMs]) => timeMs > atMs);
  const [before, after] = next < 0 ? [samples.at(-1)] : [samples[next - 1], samples[next]];
  if (!before || !after) return (before ?? after)?.[1] ?? 0;
  return before[1] + ((after[1] - before[1]) * (atMs - before[0])) / (after[0] - before[0]);
}

/** Without a span, all that is known. */
export function historyOf(reports: readonly QueueReport[], nowMs: number, spanMs?: number): History {
  const known = reports.map((report) => ({ report, samples: samplesUntil(report, nowMs) }));
  const earliestMs = known.reduce((least, { samples }) => Math.min(least, samples[0]?.[0] ?? least), nowMs);
  const stepMs = Math.min(Math.max(spanMs || nowMs - earliestMs, SHORTEST_SPAN_MS), HISTORY_MS) / STEPS;
  const fromMs = nowMs - STEPS * stepMs;
  const meansOf = (samples: readonly Sample[]): number[] => {
    const hours = Array.from({ length: STEPS + 1 }, (_, i) => hoursAt(samples, fromMs + i * stepMs));
    return hours.slice(1).map((end, i) => ((end - (hours[i] ?? end)) * HOUR_MS) / stepMs);
  };
  const totals = known.map(({ report, samples }) => ({ report, means: meansOf(samples) }));
  const series = totals.flatMap(({ report: { metadata }, means }) => {
    // A report counts the queues below it too.
    const children = totals.filter(({ report }) => report.parent === metadata.name);
    const own = means.map((mean, i) => children.reduce((left, child) => left - (child.means[i] ?? 0), mean));
    // They are sampled at other times than it is, which leaves ripples that cancel out.
    if (sumOf(own) <= RIPPLE * sumOf(means)) return [];
    return { queue: metadata.name ?? "", gpus: own.map((mean) => Math.max(0, Number(mean.toFixed(1)))) };
  });
  return { fromMs, toMs: nowMs, series: series.sort((a, b) => (a.queue < b.queue ? -1 : 1)) };
}
