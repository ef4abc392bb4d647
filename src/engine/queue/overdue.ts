import type { Entry } from "./entry.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Tenant } from "./tenant.ts";

/** Of all that runs, in the long run, the most that may have started this way. */
const LARGEST_PART = 0.25;

/** As a multiple of a gang's. One pod of several GPUs finds a gap more easily, and smaller work always does. */
function patienceOf({ request: { sets, isExtra }, demand }: Entry): number {
  if (isExtra) return Infinity;
  if (sets.length > 1 || (sets[0]?.count ?? 0) > 1) return 1;
  return demand.gpus > 1 ? 6 : Infinity;
}

/**
 * Small work of a busy queue slips into gaps, but its wide work starts only from the front, which fair share may never
 * give it. So one wide workload at a time that is long overdue goes before the other queues' turns.
 */
export class Overdue {
  /** What those that went ahead are charged while they run. */
  private readonly running = new Map<Tenant, number>();
  /** How far they have used more than their part, in cost × ms. */
  private debt = 0;
  private reviewedMs = 0;
  private readonly scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  noteStart({ request, demand }: Entry): void {
    if (request === this.scheduler.order.overdue) this.running.set(request.tenant, demand.cost);
  }

  /** Call it just before the wait list is sorted again. */
  review(): void {
    const { order, list, tenancy, policy } = this.scheduler;
    const mayGoAhead = this.settleDebt();
    let best: Entry | undefined;
    for (const { head } of mayGoAhead ? list.lanes : []) {
      if (head === undefined || head.dueMs + policy.gangPatienceMs * patienceOf(head) > tenancy.nowMs) continue;
      const line = list.lineOf(head);
      if (line === undefined || list.isHopeless(line) || list.restrictorOf(head) !== undefined) continue;
      if (
        best === undefined ||
        (order.compareRanks(head, best) || patienceOf(head) - patienceOf(best) || head.dueMs - best.dueMs) < 0
      )
        best = head;
    }
    order.overdue = best?.request;
  }

  private settleDebt(): boolean {
    const { forest, tenancy } = this.scheduler;
    let excess = 0;
    for (const [tenant, cost] of this.running) {
      if (tenant.rooms.length > 0) excess += cost;
      else this.running.delete(tenant);
    }
    if (excess + this.debt > 0)
      for (const { isQueue, path, meter } of forest.accounts())
        if (isQueue && path.length === 1) excess -= LARGEST_PART * meter.cost;
    this.debt = Math.max(this.debt + excess * (tenancy.nowMs - this.reviewedMs), 0);
    this.reviewedMs = tenancy.nowMs;
    return this.debt === 0;
  }
}
