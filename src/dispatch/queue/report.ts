/** Between the engine's books and what is stored of them. */
import { createHash } from "node:crypto";
import type { Quantities, Queue, QueueStatus } from "../../api/berth/queue.ts";
import type { QueueReport, ReportedPlace, ReportedUsage } from "../../api/berth/queue-report.ts";
import type { QuotaSubtree, QuotaSubtreeStatus } from "../../api/berth/quota-subtree.ts";
import { withCondition, withoutCondition } from "../../api/conditions.ts";
import { canonicalQuantity, formatQuantity, quantityOf } from "../../api/quantity.ts";
import { formatMicroTime, formatTime } from "../../api/time.ts";
import type { Place } from "../../engine/engine.ts";
import { addAmounts, NOTHING } from "../../engine/quota/account.ts";
import type { Statement, Usage } from "../../engine/quota/books.ts";
import type { Reading } from "../../engine/quota/meter.ts";
import { type Amounts, isBytes } from "../../model/amounts.ts";
import { HOUR_MS } from "../../model/quota.ts";

const MOST_PLACES = 1000;
const MOST_USERS = 2000;
const INVALID = "Invalid";

export function ticketOf(workloadId: string): string {
  return createHash("sha256").update(workloadId).digest("base64url").slice(0, 12);
}

const hoursOf = (spanMs: number): number => Number((spanMs / HOUR_MS).toFixed(6));
const usageOf = ({ gpuMs, recentMs }: Reading, gpus: number): ReportedUsage => ({
  gpus,
  gpuHours: hoursOf(gpuMs),
  recentHours: hoursOf(recentMs),
});

function placeOf({ id, position, startMs, isReserved, reservedNodes, behind }: Place): ReportedPlace {
  return {
    ticket: ticketOf(id),
    position,
    start: startMs === undefined ? undefined : formatTime(startMs),
    reserved: isReserved || undefined,
    nodes: reservedNodes.length > 0 ? reservedNodes : undefined,
    behind: behind.length > 0 ? behind.map((other) => ({ ticket: ticketOf(other.id), queue: other.queue })) : undefined,
  };
}

export function reportOf(statement: Statement, places: readonly Place[], nowMs: number): QueueReport {
  const { model, admitted, waiting, gpus, usage, userGpus } = statement;
  const users = [...usage.users].map(([name, reading]) => ({ name, ...usageOf(reading, userGpus.get(name) ?? 0) }));
  return {
    metadata: { name: model.name },
    time: formatMicroTime(nowMs),
    parent: model.parent,
    admitted,
    waiting,
    usage: usageOf(usage.total, gpus),
    budgetGpuHours: model.budget && hoursOf(model.budget.gpuMs),
    periodGpuHours: model.budget && hoursOf(usage.total.periodGpuMs),
    periodStart: model.budget && formatTime(usage.total.periodStartMs),
    users: users.sort((a, b) => b.gpuHours - a.gpuHours).slice(0, MOST_USERS),
    places: places.slice(0, MOST_PLACES).map(placeOf),
  };
}

/** Equal for two reports if the later follows from the earlier by the passing of time alone. */
export function gistOf(statement: Statement, places: readonly Place[], nowMs: number): string {
  const { model, admitted, waiting, gpus, usage, userGpus } = statement;
  const steady = Math.round((usage.total.gpuMs - gpus * nowMs) / 1000);
  const own = places
    .slice(0, MOST_PLACES)
    .map(({ id, position, startMs, isReserved, reservedNodes }) => [id, position, startMs, isReserved, reservedNodes]);
  const period = model.budget && [model.budget.gpuMs, usage.total.periodStartMs];
  return JSON.stringify([model.parent, admitted, waiting, gpus, steady, period, [...userGpus.values()], own]);
}

export function storedUsageOf({ time, usage, users = [], periodGpuHours = 0, periodStart }: QueueReport): Usage {
  const readingOf = ({ gpuHours, recentHours }: ReportedUsage): Reading => ({
    atMs: Date.parse(time),
    gpuMs: Math.round(Number(gpuHours) * HOUR_MS),
    recentMs: Number(recentHours) * HOUR_MS,
    periodGpuMs: Math.round(Number(periodGpuHours) * HOUR_MS),
    periodStartMs: Date.parse(periodStart ?? "") || 0,
  });
  return { total: readingOf(usage), users: new Map(users.map((user) => [user.name, readingOf(user)])) };
}

function quantitiesOf(amounts: Amounts): Quantities {
  const quantity = (name: string, amount: number): string =>
    name === "cpu"
      ? canonicalQuantity(`${amount}m`)
      : formatQuantity(quantityOf(amount, isBytes(name) ? "BinarySI" : "DecimalSI"));
  // Every class can also be asked for under this long name, which would only repeat it.
  const shown = [...amounts].filter(
    ([name, amount]) => amount > 0 && !name.startsWith("deviceclass.resource.kubernetes.io/"),
  );
  return Object.fromEntries(shown.map(([name, amount]) => [name, quantity(name, amount)]));
}

export function queueStatusOf({ status }: Queue, statement: Statement, nowMs: number): QueueStatus {
  const { model, held, admitted, waiting, usage, fault } = statement;
  const borrowed = [...(model.guarantee ?? NOTHING)].map(([name, own]) => [name, (held.get(name) ?? 0) - own] as const);
  const problem = {
    type: INVALID,
    status: "True",
    reason: "BadParent",
    message: fault ?? "",
    lastTransitionTime: formatTime(nowMs),
  };
  const known = status?.conditions?.find(({ type, message }) => type === INVALID && message === fault);
  const conditions = fault
    ? withCondition(status?.conditions, known ?? problem, nowMs)
    : withoutCondition(status?.conditions, INVALID);
  return {
    used: quantitiesOf(held),
    borrowed: quantitiesOf(new Map(borrowed)),
    admitted,
    waiting,
    ...(model.budget && {
      gpuHours: hoursOf(usage.total.periodGpuMs),
      periodStart: formatTime(usage.total.periodStartMs),
    }),
    ...(conditions?.length && { conditions }),
  };
}

export function subtreeStatusOf(
  { metadata, spec }: QuotaSubtree,
  statementOf: (node: string) => Statement | undefined,
): QuotaSubtreeStatus {
  const total = new Map<string, number>();
  const children = (spec?.children ?? []).map(({ name = "", namespace = metadata.namespace }) => {
    const { held = NOTHING, path = [name], model } = statementOf(name) ?? {};
    const limited = new Map([...held].filter(([resource]) => model?.guarantee?.has(resource)));
    addAmounts(total, limited, 1);
    return { name, namespace, path: `/${path.join("/")}`, allocated: { requests: quantitiesOf(limited) } };
  });
  const { name, namespace } = metadata;
  return { totalAllocation: { name, namespace, allocated: { requests: quantitiesOf(total) } }, children };
}
