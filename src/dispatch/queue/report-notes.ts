/** What a report's annotations tell its readers. Unlike fields, they need no new definition on the cluster. */
import { JOB_KINDS_ANNOTATION, USE_HISTORY_ANNOTATION } from "../../api/berth/names.ts";
import type { QueueReport } from "../../api/berth/queue-report.ts";
import { assertJobKinds, withStockKinds } from "../../model/job-kinds/configuration.ts";
import { type JobKind, STOCK_JOB_KINDS } from "../../model/job-kinds/table.ts";

/** GPU-hours so far. Being a running total, any two samples give the exact mean use between them. */
export type Sample = readonly [timeMs: number, gpuHours: number];

export const HISTORY_MS = 86_400_000;
/** Samples are thinned until they are about this part of their age apart, which leaves a few hundred for a day. */
const GAP_PER_AGE = 1 / 24;
const LEAST_GAP_MS = 4000;

export function samplesIn(report: QueueReport | undefined): Sample[] {
  const text = report?.metadata.annotations?.[USE_HISTORY_ANNOTATION] ?? "";
  return Array.from(text.matchAll(/(\d+)=(\d+(?:\.\d+)?)/g), ([, timeMs, gpuHours]) => [
    Number(timeMs),
    Number(gpuHours),
  ]);
}

/** The two ends of a long gap always stay, so a burst is not smeared over the calm before it. */
function thinned(samples: readonly Sample[], nowMs: number): Sample[] {
  const kept: Sample[] = [];
  samples.forEach((sample, i) => {
    const [earlierMs = -Infinity] = kept.at(-1) ?? [];
    const [laterMs = Infinity] = samples[i + 1] ?? [];
    const gapMs = Math.max(LEAST_GAP_MS, (nowMs - laterMs) * GAP_PER_AGE);
    if (laterMs > nowMs - HISTORY_MS && laterMs - earlierMs > gapMs) kept.push(sample);
  });
  return kept;
}

/** For `report`, which is to replace `stored`. */
export function notesFor(
  report: QueueReport,
  stored: QueueReport | undefined,
  jobKinds: readonly JobKind[],
): Record<string, string> {
  const nowMs = Date.parse(report.time);
  const earlier = samplesIn(stored).filter(([timeMs]) => timeMs < nowMs);
  const samples = thinned([...earlier, [nowMs, report.usage.gpuHours]], nowMs);
  const added = jobKinds.filter((kind) => !STOCK_JOB_KINDS.includes(kind));
  const { [JOB_KINDS_ANNOTATION]: _, ...others } = stored?.metadata.annotations ?? {};
  return {
    ...others,
    [USE_HISTORY_ANNOTATION]: samples.map((sample) => sample.join("=")).join(),
    ...(added.length > 0 && { [JOB_KINDS_ANNOTATION]: JSON.stringify(added) }),
  };
}

/** The kinds that the scheduler queues, by the newest report. */
export function jobKindsIn(reports: Iterable<QueueReport>): readonly JobKind[] {
  const [newest] = [...reports].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  try {
    const rows: unknown = JSON.parse(newest?.metadata.annotations?.[JOB_KINDS_ANNOTATION] ?? "[]");
    assertJobKinds(rows);
    return withStockKinds(rows);
  } catch {
    // A later Berth may write rows that this one cannot read, and the rest of the queue is still worth showing.
    return STOCK_JOB_KINDS;
  }
}
