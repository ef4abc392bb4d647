import { queueFaultsOf } from "../api/berth/queue-faults.ts";
import type { Quantities, Queue } from "../api/berth/queue.ts";
import { getOwn } from "../api/json.ts";
import { wholeValue } from "../api/quantity.ts";
import { usageSummaryOf } from "../dispatch/queue/usage.ts";
import { isGpu } from "../model/amounts.ts";
import { namesGpus } from "../model/devices/listed-claims.ts";
import type { QuotaLine, QuotaView } from "./contract.ts";
import type { Scene } from "./scene.ts";
import { subtreeLinesOf } from "./subtree-lines.ts";
import { historyOf } from "./use-history.ts";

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
  const faults = [
    ...(status?.conditions?.map(({ message }) => message) ?? []),
    ...queueFaultsOf({ metadata: {}, spec }).map(({ field, message }) => `${field}: ${message}`),
  ];
  const notes = [...faults, ...names.filter((name) => name !== gpu).map(describe)];
  return {
    guarantee: countIn(spec?.guarantee),
    limit: countIn(spec?.limit),
    notes,
    ...(gpu && { used: countIn(status?.used) ?? 0 }),
  };
}

function treeOf({ contents, summary, nowMs }: Scene): QuotaLine[] {
  const queues = new Map(Array.from(contents.queues, (queue) => [queue.metadata.name, queue]));
  const reports = new Map(Array.from(contents.reports, (report) => [report.metadata.name, report]));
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

export const quotaViewOf = (scene: Scene, query: URLSearchParams): QuotaView => ({
  lines: [...treeOf(scene), ...subtreeLinesOf([...scene.contents.subtrees])],
  history: historyOf([...scene.contents.reports], scene.nowMs, Number(query.get("spanMs"))),
});
