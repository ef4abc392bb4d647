import type { QueueReport, ReportedUsage } from "../../api/berth/queue-report.ts";
import { HOUR_MS } from "../../model/quota.ts";
import { readReports } from "../../dispatch/queue/places.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { formatTable, printableJson } from "../terminal.ts";

interface UsageOptions extends ClientOptions {
  readonly output: "table" | "json";
}

interface Summary extends ReportedUsage {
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
const LONGEST_GAP_MS = 660_000;

/** Steady use is not written down as it goes, so what is held has gone on being used since the report. */
function summaryOf({
  metadata,
  time,
  parent,
  usage: total,
  users = [],
  budgetGpuHours,
  periodGpuHours,
  periodStart,
}: QueueReport): Summary {
  const sinceHours = Math.min(Math.max(Date.now() - Date.parse(time), 0), LONGEST_GAP_MS) / HOUR_MS;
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

const cellsOf = ({ gpus, gpuHours, recentHours }: ReportedUsage): string[] => [
  `${gpus}`,
  gpuHours.toFixed(2),
  recentHours.toFixed(2),
];

export function usage(options: UsageOptions): Promise<void> {
  return withSession(options, async ({ cluster }) => {
    const reports = await readReports(cluster);
    if (typeof reports === "string") throw new Error(reports);
    const summaries = reports.map(summaryOf);
    if (options.output === "json") return console.log(printableJson(summaries));
    if (summaries.length === 0) return console.log("Nothing has run yet.");
    const rows = summaries.flatMap(({ queue, budget, users, ...total }) => [
      [queue, "(all)", ...cellsOf(total), budget ? `${budget.spentGpuHours.toFixed(2)} of ${budget.gpuHours}` : ""],
      ...users.map((own) => [queue, own.user || "(unknown)", ...cellsOf(own)]),
    ]);
    console.log(formatTable([["QUEUE", "USER", "GPUS", "GPU-HOURS", "RECENT", "BUDGET"], ...rows]).join("\n"));
  });
}
