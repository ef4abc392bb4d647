import type { Share } from "../arrange.ts";
import { remembering } from "../maps.ts";
import { type Booking, withhold } from "../queue/booking.ts";
import type { Entry } from "../queue/entry.ts";
import { isGuaranteed } from "../queue/order.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { Eviction, Tenant } from "../queue/tenant.ts";
import { Trial } from "../queue/trial.ts";
import type { Aftermath } from "./aftermath.ts";
import { type Disruptions, VictimBench } from "./bench.ts";
import { Prey } from "./prey.ts";
import { Rights } from "./rights.ts";
import type { Shields } from "./shields.ts";
import { type Shortage, Shortlist } from "./shortlist.ts";
import { type Candidate, chooseVictims } from "./victims.ts";

export interface Strike {
  readonly shares: readonly Share[];
  readonly evictions: ReadonlyMap<Tenant, Eviction>;
  /** With those who were leaving already. */
  readonly victims: readonly Tenant[];
}

/** Looking at a tenant is this much cheaper than lifting it off its node. */
const LOOKS_PER_STEP = 8;

function evictionBy({ request: { standing }, billing }: Entry, kind: Eviction["kind"]): Eviction {
  const { title = "another workload", priority } = standing;
  if (kind === "Priority") return { kind, message: `preempted by ${title}, which has priority ${priority}` };
  const owner = billing.accounts.findLast(({ guarantee }) => guarantee.size > 0) ?? billing.queue;
  return { kind, message: `preempted by ${title}, to reclaim what ${owner.title} is guaranteed` };
}

/** One search for the victims of one waiting workload. It changes nothing. */
export class VictimSearch {
  readonly prey: Prey;
  private readonly rights: Rights;
  private readonly shortages: readonly Shortage[];
  private readonly entry: Entry;
  private readonly scheduler: Scheduler;
  private readonly aftermath: Aftermath;
  private readonly allowancesOf: Disruptions;

  constructor(scheduler: Scheduler, entry: Entry, aftermath: Aftermath, shields: Shields, disruptions?: Disruptions) {
    const { billing, demand, request } = entry;
    const { outlookOf } = aftermath;
    const short = billing.limited.filter((account) => account.shortageOf(demand.amounts, outlookOf(account)));
    const rights = new Rights(entry, short, scheduler.policy, outlookOf);
    const allowancesOf = remembering(disruptions ?? (() => []));
    this.scheduler = scheduler;
    this.entry = entry;
    this.aftermath = aftermath;
    this.rights = rights;
    this.allowancesOf = allowancesOf;
    this.shortages = short.map((account) => [account, outlookOf(account)]);
    this.prey = new Prey({ tenant: request.tenant, rights, allowancesOf }, scheduler.tenancy, shields);
  }

  run(): Strike | undefined {
    const { entry, prey, aftermath } = this;
    const { site, tenancy } = this.scheduler;
    const isOwed = this.isOwedBeforeHolder();
    const isWorthTrying = (isOwed || prey.has()) && !site.isTooSmallFor(entry.request.sets);
    const bookings = isWorthTrying && !isOwed ? this.yieldToHolder() : [];
    const choice = isWorthTrying ? site.pretend(() => this.choose(bookings)) : undefined;
    site.steps += prey.looks / LOOKS_PER_STEP;
    if (choice === undefined) return undefined;
    const { limited } = entry.billing;
    const neighbours = choice.shares.flatMap(({ host }) => Array.from(tenancy.roomsOn(host), ({ tenant }) => tenant));
    const victims = new Set([
      ...neighbours.filter((tenant) => aftermath.leaving.has(tenant)),
      ...choice.evictions.keys(),
    ]);
    for (const tenant of limited.length > 0 ? aftermath.leaving : [])
      if (limited.some((account) => tenant.billing?.accounts.includes(account))) victims.add(tenant);
    return victims.size > 0 || isOwed ? { ...choice, victims: [...victims] } : undefined;
  }

  /** It could reclaim the reserved room as soon as the holder had it, so it need not wait for that. */
  private isOwedBeforeHolder(): boolean {
    const { front } = this.scheduler;
    const { holder } = front;
    const { billing, demand } = this.entry;
    if (holder === undefined || front.isHolding || isGuaranteed(holder)) return false;
    const owner = billing.queue.path.find((a) => a.guarantee.size > 0 && !holder.billing.queue.path.includes(a));
    if (!owner?.model.reclaims || !owner.guarantees(demand.amounts, demand.amounts)) return false;
    const waiters = billing.limited.map((account) => front.waiterIn(account));
    return waiters.every((waiter) => waiter === this.entry || !waiter?.billing.queue.path.includes(owner));
  }

  /** Work that may not take the reservation's place must not preempt its way into the reserved room either. */
  private yieldToHolder(): Booking[] {
    const { entry, prey } = this;
    const { front, order } = this.scheduler;
    const { holder } = front;
    if (holder === undefined || holder === entry || order.outranks(entry, holder)) return [];
    if (prey.has((cohort) => prey.groundAgainst(cohort) === "Reclaim")) return [];
    if (!front.isPlanned) this.aftermath.leave();
    const reservation = front.reservation();
    if (reservation === undefined) return [];
    const reserved = new Set(reservation.shares.map(({ host }) => host));
    prey.isSpared = ({ rooms }) => rooms.some(({ host }) => reserved.has(host));
    return [{ shares: reservation.shares, isGoneBy: undefined }];
  }

  private choose(bookings: readonly Booking[]): Omit<Strike, "victims"> | undefined {
    const { scheduler, entry, rights, aftermath, allowancesOf } = this;
    const { site, tenancy, appraiser } = scheduler;
    aftermath.enter();
    const undo = withhold(site, tenancy, bookings);
    const trial = new Trial(site, entry.request.sets);
    try {
      const { outlookOf, disrupted } = aftermath;
      const bench = new VictimBench({ entry, rights, outlookOf, trial, appraiser, allowancesOf }, disrupted);
      const victims = bench.fits() ? [] : this.victimsOn(bench);
      if (victims === undefined) return undefined;
      const evictions = new Map<Tenant, Eviction>();
      // The smallest first, so that a queue is still above its guarantee when its last victim is taken.
      for (const { tenant } of victims.toSorted((a, b) => a.size - b.size)) {
        const kind = bench.groundAgainst(tenant);
        if (kind !== undefined && bench.take({ tenant })) evictions.set(tenant, evictionBy(entry, kind));
      }
      const shares = bench.place();
      return shares && { shares, evictions };
    } finally {
      trial.end();
      undo();
    }
  }

  private victimsOn(bench: VictimBench): Candidate[] | undefined {
    const isConstrained = ({ tenant }: Candidate): boolean =>
      this.allowancesOf(tenant).length > 0 ||
      (tenant.billing?.accounts.some(({ guarantee }) => guarantee.size > 0) ?? false);
    const shortlist = new Shortlist(this.scheduler, this.entry, this.prey, this.shortages);
    for (const candidates of shortlist.widening()) {
      const victims = chooseVictims(bench, candidates, () => candidates.some(isConstrained), shortlist.isSampling);
      if (victims !== undefined) return victims;
    }
    return undefined;
  }
}
