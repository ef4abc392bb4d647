import type { QueueReport, ReportedUsage } from "../../api/berth/queue-report.ts";
import { HOUR_MS } from "../../model/quota.ts";

export interface UsageSummary extends ReportedUsage {
  readonly queue: string;
  readonly parent: string | null;
  readonly budget: {
    readonly gpuHours: number;
    readonly spentGpuHours: number;
    readonly periodStart?: string | undefined;
  } | null;
  readonly users: readonly (ReportedUsage & { readonly user: string })[];
}

/** A report is stored again after this long, so an older one tells that no scheduler is running. */
export const LONGEST_GAP_MS = 660_000;

/** Steady use is not written down as it goes, so what is held has gone on being used since the report. */
export function usageSummaryOf(
  { metadata, time, parent, usage: total, users = [], budgetGpuHours, periodGpuHours, periodStart }: QueueReport,
  nowMs: number,
): UsageSummary {
  const sinceHours = Math.min(Math.max(nowMs - Date.parse(time), 0), LONGEST_GAP_MS) / HOUR_MS;
  const current = (hours: number, gpus: number): number => Number((hours + gpus * sinceHours).toFixed(4));
  const figuresOf = ({ gpus, gpuHours, recentHours }: ReportedUsage): ReportedUsage => ({
    gpus,
    gpuHours: current(gpuHours, gpus),
    recentHours: current(recentHours, gpus),
  });
  const spentGpuHours = current(periodGpuHours ?? 0, total.gpus);
  return {
    queue: metadata.name ?? "",
    parent: parent ?? null,
    ...figuresOf(total),
    budget: budgetGpuHours === undefined ? null : { gpuHours: budgetGpuHours, spentGpuHours, periodStart },
    users: users.map((user) => ({ user: user.name, ...figuresOf(user) })),
  };
}
