import type { Share } from "../arrange.ts";
import { Forest } from "../quota/forest.ts";
import { NO_DEMAND } from "../quota/tariff.ts";
import type { Entry, Request } from "./entry.ts";
import { Projection } from "./projection.ts";
import { Scheduler } from "./scheduler.ts";
import type { Room } from "./tenant.ts";

/** A forecast stops after this much work, which is a fraction of a second. */
const MOST_STEPS = 60_000;
const STEPS_PER_DECISION = 8;
const MOST_REQUESTS = 2000;

/** A scheduler with the same books and queue, over the same nodes. It evicts nobody. */
function copyOf(
  source: Scheduler,
  waiting: readonly Entry[],
): { copy: Scheduler; tenancy: Projection; originals: Map<Request, Request> } {
  const { site, tariff, policy, forest, preemptor } = source;
  const tenancy = new Projection(new Forest(), tariff, source.tenancy);
  const copy = new Scheduler(site, tenancy, { ...policy, preemptsForQuota: false, preemptsForRoom: false });
  copy.configure(forest.models);
  copy.setTime(source.tenancy.nowMs);
  tenancy.begin();
  const copies = new Map<Request, Request>();
  for (const entry of waiting) {
    const { request } = entry;
    const twin = {
      ...request,
      tenant: tenancy.twinOf(request.tenant),
      isRepair: request.isRepair || preemptor.claims.has(entry),
    };
    copies.set(request, twin);
    if (request === source.order.overdue) copy.order.overdue = twin;
    copy.add(twin);
  }
  copy.front.load(source.front.save(), (request) => copies.get(request));
  return { copy, tenancy, originals: new Map([...copies].map(([original, twin]) => [twin, original])) };
}

/**
 * When each request would start if nothing else arrived and everything ran for as long as expected. It plays the
 * scheduler itself forward, and leaves the nodes as they were. `waiting` is in queue order.
 */
export function forecast(source: Scheduler, waiting: readonly Entry[]): Map<Request, number> {
  const { site } = source;
  const starts = new Map<Request, number>();
  source.catchUp();
  if (waiting.length === 0 || Math.min(source.tenancy.firstToEnd?.endMs ?? Infinity, source.releaseAtMs) === Infinity)
    return starts;
  site.lookAhead(() => {
    const { copy, tenancy, originals } = copyOf(source, waiting.slice(0, MOST_REQUESTS));
    const lifted: Room[] = [];
    const placed: Share[] = [];
    const lastStep = site.steps + MOST_STEPS;
    try {
      while (copy.entries.size > 0 && (site.steps += STEPS_PER_DECISION) < lastStep) {
        const step = copy.step();
        if (step === "again") continue;
        if (step !== "idle") {
          const { request, shares } = step;
          starts.set(originals.get(request) ?? request, tenancy.nowMs);
          for (const share of shares) {
            const { host, set, kit, pods } = share;
            placed.push(share);
            for (let i = 0; i < pods; i++)
              tenancy.add({ host, need: set.need, kit, tenant: request.tenant, charge: NO_DEMAND, position: 0 });
          }
          copy.delete(request);
          continue;
        }
        const nextMs = Math.min(tenancy.firstToEnd?.endMs ?? Infinity, copy.releaseAtMs);
        if (nextMs === Infinity) break;
        copy.setTime(Math.min(nextMs, copy.wakeAtMs));
        for (let first = tenancy.firstToEnd; first && first.endMs <= tenancy.nowMs; first = tenancy.firstToEnd)
          for (const room of first.rooms.toReversed()) {
            site.lift(tenancy.originalOf(room), 1);
            lifted.push(tenancy.originalOf(room));
            tenancy.remove(room);
          }
      }
    } finally {
      for (const room of lifted.reverse()) site.lift(room, -1);
      site.unplace(placed.reverse());
    }
  });
  // The copy has read some changes and not their undoing. Together they come to nothing.
  site.inventory.takeChanges();
  return starts;
}
