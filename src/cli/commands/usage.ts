import type { ReportedUsage } from "../../api/berth/queue-report.ts";
import { readReports } from "../../dispatch/queue/places.ts";
import { usageSummaryOf } from "../../dispatch/queue/usage.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { formatTable, printableJson } from "../terminal.ts";

interface UsageOptions extends ClientOptions {
  readonly output: "table" | "json";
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
    const summaries = reports.map((report) => usageSummaryOf(report, Date.now()));
    if (options.output === "json") return console.log(printableJson(summaries));
    if (summaries.length === 0) return console.log("Nothing has run yet.");
    const rows = summaries.flatMap(({ queue, budget, users, ...total }) => [
      [queue, "(all)", ...cellsOf(total), budget ? `${budget.spentGpuHours.toFixed(2)} of ${budget.gpuHours}` : ""],
      ...users.map((own) => [queue, own.user || "(unknown)", ...cellsOf(own)]),
    ]);
    console.log(formatTable([["QUEUE", "USER", "GPUS", "GPU-HOURS", "RECENT", "BUDGET"], ...rows]).join("\n"));
  });
}
