import type { Quantities, Queue } from "../api/berth/queue.ts";
import { getOwn } from "../api/json.ts";
import { wholeValue } from "../api/quantity.ts";
import { usageSummaryOf } from "../dispatch/queue/usage.ts";
import { isGpu } from "../model/amounts.ts";
import { namesGpus } from "../model/devices/listed-claims.ts";
import { hasEnded } from "../model/queue-rows.ts";
import { HOUR_MS } from "../model/quota.ts";
import type { History, QuotaLine, QuotaView } from "./contract.ts";
import { runOf, type Scene } from "./scene.ts";
import { subtreeLinesOf } from "./subtree-lines.ts";

const STEPS = 120;
const SHORTEST_SPAN_MS = 60_000;
const LONGEST_SPAN_MS = 24 * HOUR_MS;

/** The first kind of GPU that a queue names gets its bar. All else that it names is told in words. */
function termsOf({
  spec,
  status,
}: Partial<Queue>): Pick<QuotaLine, "guarantee" | "limit" | "notes"> & { used?: number } {
  const names = [...new Set([...Object.keys(spec?.guarantee ?? {}), ...Object.keys(spec?.limit ?? {})])];
  const gpu = names.find(isGpu) ?? names.find(namesGpus);
  const countIn = (amounts: Quantities | undefined): number | undefined => {
    const amount = gpu && getOwn(amounts, gpu);
    return amount === undefined ? undefined : wholeValue(String(amount));
  };
  const describe = (name: string): string => {
    const terms = Object.entries({ guarantee: spec?.guarantee, limit: spec?.limit, borrowed: status?.borrowed });
    const stated = terms.flatMap(([term, amounts]) =>
      getOwn(amounts, name) === undefined ? [] : `${term} ${getOwn(amounts, name)}`,
    );
    return `${name}: ${[`${getOwn(status?.used, name) ?? 0} used`, ...stated].join(", ")}`;
  };
  const faults = status?.conditions?.map(({ message }) => message) ?? [];
  const notes = [...faults, ...names.filter((name) => name !== gpu).map(describe)];
  return {
    guarantee: countIn(spec?.guarantee),
    limit: countIn(spec?.limit),
    notes,
    ...(gpu && { used: countIn(status?.used) ?? 0 }),
  };
}

function treeOf({ contents, summary, nowMs }: Scene): QuotaLine[] {
  const queues = new Map(contents.queues.map((queue) => [queue.metadata.name, queue]));
  const reports = new Map(contents.reports.map((report) => [report.metadata.name, report]));
  const names = summary.queues.filter((name) => queues.has(name) || reports.has(name));
  const parentOf = (name: string): string | undefined => queues.get(name)?.spec?.parent;
  const lines = new Map<string, QuotaLine>();
  const visit = (name: string, depth: number): void => {
    if (lines.has(name)) return;
    const report = reports.get(name);
    const { gpus = 0, gpuHours = 0, budget } = report ? usageSummaryOf(report, nowMs) : {};
    const counts = { running: Number(report?.admitted ?? 0), waiting: Number(report?.waiting ?? 0) };
    lines.set(name, {
      name,
      depth,
      ...counts,
      used: gpus,
      gpuHours,
      budget: budget ?? undefined,
      ...termsOf(queues.get(name) ?? {}),
    });
    for (const child of names) if (parentOf(child) === name) visit(child, depth + 1);
  };
  // Those whose parent is missing, or in a cycle, come last.
  for (const name of [...names.filter((each) => !parentOf(each)), ...names]) visit(name, 0);
  return [...lines.values()];
}

/** Read from the jobs that still exist, so that nothing is sampled while no page is open. */
function historyOf({ items, nowMs }: Scene): History {
  const runs = [...items.values()].flatMap(({ row, members }) => {
    if (row.gpus === 0 || row.state === "Waiting") return [];
    const { startMs, endMs } = runOf(members);
    return startMs ? { row, startMs, endMs: hasEnded(row) ? (endMs ?? startMs) : nowMs } : [];
  });
  const earliestMs = runs.reduce((least, { startMs }) => Math.min(least, startMs), nowMs - SHORTEST_SPAN_MS);
  const fromMs = Math.max(earliestMs, nowMs - LONGEST_SPAN_MS);
  const stepMs = (nowMs - fromMs) / STEPS;
  const byQueue = new Map<string, number[]>();
  for (const { row, startMs, endMs } of runs) {
    const [first, last] = [Math.max(0, (startMs - fromMs) / stepMs), Math.min(STEPS, (endMs - fromMs) / stepMs)];
    const gpus = byQueue.get(row.queue) ?? Array.from({ length: STEPS }, () => 0);
    byQueue.set(row.queue, gpus);
    for (let i = Math.floor(first); i < last; i++)
      gpus[i] = (gpus[i] ?? 0) + row.gpus * (Math.min(last, i + 1) - Math.max(first, i));
  }
  const series = [...byQueue].map(([queue, gpus]) => ({ queue, gpus: gpus.map((mean) => Number(mean.toFixed(2))) }));
  return { fromMs, toMs: nowMs, series: series.sort((a, b) => (a.queue < b.queue ? -1 : 1)) };
}

export const quotaViewOf = (scene: Scene): QuotaView => ({
  lines: [...treeOf(scene), ...subtreeLinesOf(scene.contents.subtrees)],
  history: historyOf(scene),
});
