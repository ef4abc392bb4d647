import type { Amounts } from "../../model/amounts.ts";
import type { Share } from "../arrange.ts";
import { type Booking, withhold } from "../queue/booking.ts";
import type { Entry } from "../queue/entry.ts";
import { isGuaranteed } from "../queue/order.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { Eviction, Tenant } from "../queue/tenant.ts";
import { Trial } from "../queue/trial.ts";
import type { Account } from "../quota/account.ts";
import { type Allowance, VictimBench } from "./bench.ts";
import { Rights } from "./rights.ts";
import type { Shields } from "./shields.ts";
import { type Candidate, chooseVictims } from "./victims.ts";

/** The disruption budgets that cover a tenant's running pods: one item for each pod and budget. */
export type Disruptions = (tenant: Tenant) => readonly Allowance[];

export interface Strike {
  readonly shares: readonly Share[];
  readonly evictions: ReadonlyMap<Tenant, Eviction>;
  /** With those who were leaving already. */
  readonly victims: readonly Tenant[];
}

/** Of equal losses, fewer and smaller victims are the lesser. */
const RESTART_MS = 1000;
const SMALLEST_SIZE = 2 ** -20;

function remembering<K, V>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = compute(key)));
    return value;
  };
}

function evictionBy({ request: { standing }, billing }: Entry, kind: Eviction["kind"]): Eviction {
  const { title = "another workload", priority } = standing;
  if (kind === "Priority") return { kind, message: `preempted by ${title}, which has priority ${priority}` };
  const owner = billing.accounts.findLast(({ guarantee }) => guarantee.size > 0) ?? billing.queue;
  return { kind, message: `preempted by ${title}, to reclaim what ${owner.title} is guaranteed` };
}

/** One search for the victims of one waiting workload. It changes nothing. */
export class VictimSearch {
  /** When a candidate that had to be spared no longer has to be. */
  retryMs = Infinity;
  private readonly outlookOf: (account: Account) => Amounts;
  private readonly rights: Rights;
  private readonly entry: Entry;
  private readonly scheduler: Scheduler;
  private readonly shields: Shields;
  private readonly disruptions: Disruptions | undefined;

  /** Without `disruptions`, as in a forecast, it finds only what needs no victims. */
  constructor(scheduler: Scheduler, entry: Entry, shields: Shields, disruptions: Disruptions | undefined) {
    this.scheduler = scheduler;
    this.entry = entry;
    this.shields = shields;
    this.disruptions = disruptions && remembering(disruptions);
    this.outlookOf = remembering((account) => scheduler.preemptor.outlookOf(account));
    const { billing, demand } = entry;
    const short = billing.limited.filter((account) => account.shortageOf(demand.amounts, this.outlookOf(account)));
    this.rights = new Rights(entry, short, scheduler.policy, this.outlookOf);
  }

  run(): Strike | undefined {
    const { entry } = this;
    const { site, tenancy } = this.scheduler;
    const isOwed = this.isOwedBeforeHolder();
    const { candidates, bookings } = this.candidates(isOwed);
    if ((candidates.length === 0 && !isOwed) || site.isTooSmallFor(entry.request.sets)) return undefined;
    const leaving = [...tenancy.leaving].filter((tenant) => tenancy.isLeaving(tenant));
    const choice = site.lookAhead(() => this.choose(candidates, leaving, bookings));
    if (choice === undefined) return undefined;
    const hosts = new Set(choice.shares.map(({ host }) => host));
    const isInTheWay = ({ rooms, billing }: Tenant): boolean =>
      rooms.some(({ host }) => hosts.has(host)) || entry.billing.limited.some((a) => billing?.accounts.includes(a));
    const victims = [...leaving.filter(isInTheWay), ...choice.evictions.keys()];
    return victims.length > 0 || isOwed ? { ...choice, victims } : undefined;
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
  private candidates(isOwed: boolean): { candidates: Candidate[]; bookings: Booking[] } {
    const { entry } = this;
    const { site, tenancy, front, order } = this.scheduler;
    const candidates: Candidate[] = [];
    let reclaims = isOwed;
    for (const tenant of this.disruptions ? tenancy.tenants : []) {
      site.steps++;
      const { startedMs = 0, billing, rooms, goneByMs } = tenant;
      const ground = goneByMs === undefined && tenant !== entry.request.tenant && this.rights.groundAgainst(tenant);
      if (!ground) continue;
      const safeMs = Math.max(
        startedMs + (billing?.minRunMs ?? 0),
        this.shields.safeUntilMs(tenant, entry.request.tenant),
      );
      if (tenancy.nowMs < safeMs) {
        this.retryMs = Math.min(this.retryMs, safeMs);
        continue;
      }
      const size = rooms.reduce((sum, { charge }) => sum + charge.cost, SMALLEST_SIZE);
      candidates.push({ tenant, size, loss: size * (Math.max(tenancy.nowMs - startedMs, 0) + RESTART_MS) });
      reclaims ||= ground === "Reclaim";
    }
    const { holder } = front;
    const mustYield =
      candidates.length > 0 && !reclaims && holder && holder !== entry && !order.outranks(entry, holder);
    const reservation = mustYield ? front.reservation() : undefined;
    if (reservation === undefined) return { candidates, bookings: [] };
    const reserved = new Set(reservation.shares.map(({ host }) => host));
    const elsewhere = candidates.filter(({ tenant }) => !tenant.rooms.some(({ host }) => reserved.has(host)));
    return { candidates: elsewhere, bookings: [{ shares: reservation.shares, isGoneBy: undefined }] };
  }

  /** Judges the cluster as it will be once those who are leaving have gone and earlier preemptors have started. */
  private choose(
    candidates: readonly Candidate[],
    leaving: readonly Tenant[],
    bookings: readonly Booking[],
  ): Omit<Strike, "victims"> | undefined {
    const { entry, rights, outlookOf, disruptions: allowancesOf = () => [] } = this;
    const { site, tenancy, preemptor, appraiser } = this.scheduler;
    const leavingRooms = leaving.flatMap(({ rooms }) => rooms);
    for (const room of leavingRooms) site.lift(room, 1);
    const claimed = preemptor.bookings().map(({ shares }) => ({ shares, isGoneBy: () => false }));
    const undo = withhold(site, tenancy, [...claimed, ...bookings]);
    const trial = new Trial(site, entry.request.sets);
    try {
      const bench = new VictimBench({ entry, rights, outlookOf, trial, appraiser, allowancesOf }, leaving);
      const isConstrained = ({ tenant }: Candidate): boolean =>
        allowancesOf(tenant).length > 0 ||
        (tenant.billing?.accounts.some(({ guarantee }) => guarantee.size > 0) ?? false);
      const victims = chooseVictims(bench, candidates, () => candidates.some(isConstrained));
      if (victims === undefined) return undefined;
      const evictions = new Map<Tenant, Eviction>();
      // The smallest first, so that a queue is still above its guarantee when its last victim is taken.
      for (const { tenant } of victims.toSorted((a, b) => a.size - b.size)) {
        const kind = bench.groundAgainst(tenant);
        if (kind !== undefined && bench.take({ tenant })) evictions.set(tenant, evictionBy(entry, kind));
      }
      return bench.fits() ? { shares: bench.shares, evictions } : undefined;
    } finally {
      trial.end();
      undo();
      for (const room of leavingRooms) site.lift(room, -1);
    }
  }
}
