import type { Entry } from "./entry.ts";
import { forecast } from "./forecast.ts";
import type { Scheduler } from "./scheduler.ts";

interface Waiter {
  readonly id: string;
  readonly queue: string;
}

const waiterOf = ({ request }: Entry): Waiter => ({ id: request.tenant.id, queue: request.standing.queue });

/** Where one waiting workload or lone pod stands. */
export interface Place extends Waiter {
  /** From 1, over all queues. */
  readonly position: number;
  /** Absent if it depends on work of unknown length, or lies beyond what was played through. */
  readonly startMs: number | undefined;
  /** It holds the reservation. */
  readonly isReserved: boolean;
  /** The nodes on which room is kept for it. */
  readonly reservedNodes: readonly string[];
  /** Those that room or quota is being kept for, and the one just before it. */
  readonly behind: readonly Waiter[];
}

/** Work that can never fit has no place. */
export function survey(scheduler: Scheduler): Place[] {
  const { entries, list, order, front, preemptor, site } = scheduler;
  const { holder } = front;
  const verdicts = new Map<string, boolean>();
  const canFit = (entry: Entry): boolean => {
    const { key, sets } = entry.request;
    const line = list.lineOf(entry);
    if (!verdicts.has(key)) verdicts.set(key, !(line && list.isHopeless(line)) && !site.isTooSmallFor(sets));
    return verdicts.get(key) ?? true;
  };
  const tierOf = (entry: Entry): number => {
    if (preemptor.claims.has(entry)) return 0;
    return holder === undefined || order.outranks(entry, holder) ? 1 : entry === holder ? 2 : 3;
  };
  const waiting = [...entries.values()]
    .filter(canFit)
    .map((entry) => ({ entry, tier: tierOf(entry) }))
    .sort((a, b) => a.tier - b.tier || order.compare(a.entry, b.entry))
    .map(({ entry }) => entry);
  const starts = forecast(scheduler, waiting);
  const own = waiting.filter(({ request }) => !request.isExtra);
  return own.map((entry, index) => {
    const { request, billing } = entry;
    const keptFor = [
      ...billing.limited.map((account) => front.waiterIn(account)),
      tierOf(entry) === 3 ? holder : undefined,
    ];
    const behind = [...new Set([...keptFor, own[index - 1]])].filter((other) => other !== undefined && other !== entry);
    return {
      id: request.tenant.id,
      queue: request.standing.queue,
      position: index + 1,
      startMs: starts.get(request),
      isReserved: entry === holder,
      reservedNodes: entry === holder ? [...new Set(front.reservation()?.shares.map(({ host }) => host.name))] : [],
      behind: behind.flatMap((other) => (other ? waiterOf(other) : [])),
    };
  });
}
