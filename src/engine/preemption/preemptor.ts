import type { Amounts } from "../../model/amounts.ts";
import type { Share } from "../arrange.ts";
import { type Booking, withhold } from "../queue/booking.ts";
import type { Entry, Request } from "../queue/entry.ts";
import type { Grant, Scheduler, Step } from "../queue/scheduler.ts";
import { STUCK_AFTER_MS } from "../queue/tenancy.ts";
import type { Eviction, Tenant } from "../queue/tenant.ts";
import { Trial } from "../queue/trial.ts";
import { type Account, addAmounts, NOTHING } from "../quota/account.ts";
import { type Allowance, VictimBench } from "./bench.ts";
import { amountsHeldBy, Rights } from "./rights.ts";
import { type Candidate, chooseVictims } from "./victims.ts";

/** The disruption budgets that cover a tenant's running pods: one item for each pod and budget. */
export type Disruptions = (tenant: Tenant) => readonly Allowance[];

/** Room that a preemptor has freed, and that is kept for it while its victims leave. */
export interface Claim {
  readonly shares: readonly Share[];
  readonly victims: readonly Tenant[];
  /** Set once they have gone. Their devices may take a moment longer. */
  untilMs: number | undefined;
  triedAt: number;
}

const MOST_CLAIMS = 64;
const CLAIM_LINGER_MS = 60_000;
/** The search for victims gets this much work each second, so that a long queue of the hopeless cannot stall the rest. */
const STEPS_PER_SECOND = 200_000;
/** Of equal losses, fewer and smaller victims are the lesser. */
const RESTART_MS = 1000;

/** Finds waiting work that may evict others, evicts them, and hands it their room once they have gone. */
export class Preemptor {
  readonly claims = new Map<Entry, Claim>();
  /** Still to be tried in this round; the next is last. */
  private round: Entry[] = [];
  private readonly arrivals = new Set<Entry>();
  private roundVersion = -1;
  /** When a minimum run time that stood in the way is over. */
  private retryMs = Infinity;
  private stepsLeft = STEPS_PER_SECOND;
  private refillMs = 0;
  private readonly scheduler: Scheduler;
  private readonly disruptions: Disruptions;

  constructor(scheduler: Scheduler, disruptions: Disruptions = () => []) {
    this.scheduler = scheduler;
    this.disruptions = disruptions;
  }

  get wakeAtMs(): number {
    const hasWork = this.round.length + this.arrivals.size > 0 || this.roundVersion !== this.version;
    let wakeAtMs = Math.min(this.retryMs, this.stepsLeft <= 0 && hasWork && this.isOn ? this.refillMs : Infinity);
    for (const claim of this.claims.values()) wakeAtMs = Math.min(wakeAtMs, claim.untilMs ?? this.stuckAtMs(claim));
    return wakeAtMs;
  }

  consider(entry: Entry): void {
    if (this.isOn) this.arrivals.add(entry);
  }

  /** Something that the engine does not see, such as a disruption budget, has changed. */
  reconsider(): void {
    this.roundVersion = -1;
  }

  forget(entry: Entry, heir: Entry | undefined): void {
    const claim = this.claims.get(entry);
    this.arrivals.delete(entry);
    if (claim === undefined) return;
    this.release(entry);
    if (heir !== undefined) this.keep(heir, claim);
  }

  save(): (readonly [Request, Claim])[] {
    return [...this.claims].map(([{ request }, claim]) => [request, claim]);
  }

  load(saved: readonly (readonly [Request, Claim])[]): void {
    for (const [request, claim] of saved) {
      const entry = this.scheduler.entries.get(request);
      if (entry !== undefined) this.keep(entry, claim);
    }
  }

  /** The room that everybody else must leave alone. */
  bookings(except?: Entry): Booking[] {
    if (this.claims.size === 0) return [];
    const shares = [...this.claims].flatMap(([entry, claim]) => (entry === except ? [] : claim.shares));
    return [{ shares, isGoneBy: (tenant) => this.scheduler.tenancy.isLeaving(tenant) }];
  }

  /** The quota that everybody else must leave alone. */
  promisedIn(account: Account): Amounts {
    if (this.claims.size === 0) return NOTHING;
    return new Map([...this.outlookOf(account)].filter(([, amount]) => amount > 0));
  }

  /** Starts a preemptor whose victims have gone. */
  collect(): Grant | undefined {
    const { scheduler } = this;
    const { tenancy, site, list } = scheduler;
    for (const [entry, claim] of this.claims) {
      if (claim.untilMs === undefined && claim.victims.some((victim) => tenancy.isLeaving(victim))) continue;
      const isStuck =
        claim.untilMs === undefined &&
        claim.victims.some(({ rooms, goneByMs }) => rooms.length > 0 && goneByMs !== undefined);
      claim.untilMs ??= tenancy.nowMs + (isStuck ? 0 : CLAIM_LINGER_MS);
      const hasQuota = !entry.billing.limited.some((account) => account.shortageOf(entry.demand.amounts));
      if (hasQuota && claim.triedAt !== this.version) {
        const shares = scheduler.place(entry, this.bookings(entry));
        if (typeof shares !== "string" && scheduler.isAffordable(entry, shares)) {
          scheduler.front.discardReservation();
          return scheduler.grant(entry, shares);
        }
        claim.triedAt = this.version;
      }
      const mayYetFit = this.claims.size > 1 || entry.request.sets.some(({ need }) => site.devices.concerns(need));
      if (mayYetFit && tenancy.nowMs < claim.untilMs) continue;
      this.release(entry);
      this.reconsider();
      list.add(entry);
    }
    return undefined;
  }

  /** For when nothing can start as things are. */
  step(): Step {
    const { tenancy, site } = this.scheduler;
    if (tenancy.nowMs >= this.retryMs) [this.retryMs, this.roundVersion] = [Infinity, -1];
    if (!this.isOn) return "idle";
    if (tenancy.nowMs >= this.refillMs) [this.stepsLeft, this.refillMs] = [STEPS_PER_SECOND, tenancy.nowMs + 1000];
    while (this.claims.size < MOST_CLAIMS) {
      const entry = this.next();
      if (entry === undefined) break;
      const stepsBefore = site.steps;
      const hasClaimed = this.attempt(entry);
      this.stepsLeft -= site.steps - stepsBefore + 1;
      if (hasClaimed) return "again";
    }
    return "idle";
  }

  private get isOn(): boolean {
    const { policy, forest } = this.scheduler;
    return policy.preemptsForQuota || policy.preemptsForRoom || forest.hasReclaim;
  }

  private get version(): number {
    return this.scheduler.site.inventory.version + this.scheduler.tenancy.version;
  }

  private stuckAtMs({ victims }: Claim): number {
    const lastMs = victims.reduce(
      (last, { goneByMs = 0, rooms }) => Math.max(last, rooms.length > 0 ? goneByMs : 0),
      0,
    );
    return lastMs + STUCK_AFTER_MS;
  }

  /** Only the first of each lane is tried: the others ask the same, with no better right. */
  private next(): Entry | undefined {
    const { list, order } = this.scheduler;
    if (this.stepsLeft <= 0) return undefined;
    const isNewRound = this.round.length === 0 && this.roundVersion !== this.version;
    if (isNewRound || this.arrivals.size > 0) {
      const heads = isNewRound ? Array.from(list.lanes, ({ head }) => head) : [...this.arrivals];
      const lowest = this.scheduler.tenancy.lowestPriority;
      const hopeful = heads.filter((entry) => entry !== undefined).filter((entry) => this.mayPreempt(entry, lowest));
      this.round = this.round.concat(hopeful.sort((a, b) => order.compare(b, a)));
      this.stepsLeft -= heads.length * 4;
      this.arrivals.clear();
      if (isNewRound) this.roundVersion = this.version;
    }
    for (let entry = this.round.pop(); entry !== undefined; entry = this.round.pop())
      if (list.laneOf(entry)?.head === entry) return entry;
    return this.roundVersion === this.version ? undefined : this.next();
  }

  private mayPreempt({ request, billing, demand: { amounts } }: Entry, lowestPriority: number): boolean {
    const { preemptsForQuota, preemptsForRoom } = this.scheduler.policy;
    if (request.standing.neverPreempts) return false;
    if ((preemptsForQuota || preemptsForRoom) && request.standing.priority > lowestPriority) return true;
    return billing.accounts.some((account) => account.model.reclaims && account.guarantees(amounts, amounts));
  }

  /** What the account will hold beyond today's, once those who are leaving have gone and the preemptors have come. */
  private outlookOf(account: Account): Amounts {
    const { tenancy } = this.scheduler;
    const outlook = new Map<string, number>();
    for (const { billing, demand } of this.claims.keys())
      if (billing.accounts.includes(account)) addAmounts(outlook, demand.amounts, 1);
    for (const tenant of tenancy.leaving)
      if (tenancy.isLeaving(tenant) && tenant.billing?.accounts.includes(account))
        addAmounts(outlook, amountsHeldBy(tenant), -1);
    return outlook;
  }

  private attempt(entry: Entry): boolean {
    const { scheduler } = this;
    const { site, tenancy, list, policy } = scheduler;
    const line = list.lineOf(entry);
    if (line === undefined || scheduler.accountOutOfBudget(entry)) return false;
    const outlooks = new Map<Account, Amounts>();
    const outlookOf = (account: Account): Amounts =>
      outlooks.get(account) ?? outlooks.set(account, this.outlookOf(account)).get(account) ?? NOTHING;
    const short = entry.billing.limited.filter((account) =>
      account.shortageOf(entry.demand.amounts, outlookOf(account)),
    );
    const rights = new Rights(entry, short, policy, outlookOf);
    const { candidates, bookings } = this.candidatesOf(entry, rights);
    if (candidates.length === 0 || site.isTooSmallFor(entry.request.sets)) return false;
    const leaving = [...tenancy.leaving].filter((tenant) => tenancy.isLeaving(tenant));
    const choice = site.pretend(() => this.choose({ entry, rights, outlookOf }, candidates, leaving, bookings));
    if (choice === undefined) return false;
    const { shares, evictions } = choice;
    const hosts = new Set(shares.map(({ host }) => host));
    const isInTheWay = ({ rooms, billing }: Tenant): boolean =>
      rooms.some(({ host }) => hosts.has(host)) || entry.billing.limited.some((a) => billing?.accounts.includes(a));
    const victims = [...leaving.filter(isInTheWay), ...evictions.keys()];
    if (victims.length === 0) return false;
    for (const [tenant, eviction] of evictions) tenancy.evict(tenant, eviction);
    const lane = list.laneOf(entry);
    this.keep(entry, { shares, victims, untilMs: undefined, triedAt: -1 });
    if (lane?.head !== undefined) this.arrivals.add(lane.head);
    return true;
  }

  /** Work that may not take the reservation's place must not preempt its way into the reserved room either. */
  private candidatesOf(entry: Entry, rights: Rights): { candidates: Candidate[]; bookings: Booking[] } {
    const { site, tenancy, front, order } = this.scheduler;
    const candidates: Candidate[] = [];
    site.steps += tenancy.tenants.size;
    let reclaims = false;
    for (const tenant of tenancy.tenants) {
      const { startedMs = 0, billing, rooms, goneByMs } = tenant;
      const ground = goneByMs === undefined && tenant !== entry.request.tenant && rights.groundAgainst(tenant);
      if (!ground) continue;
      const safeUntilMs = startedMs + (billing?.minRunMs ?? 0);
      if (tenancy.nowMs < safeUntilMs) this.retryMs = Math.min(this.retryMs, safeUntilMs);
      if (tenancy.nowMs < safeUntilMs) continue;
      const size = rooms.reduce((sum, { charge }) => sum + charge.cost, 2 ** -20);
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
    terms: { readonly entry: Entry; readonly rights: Rights; readonly outlookOf: (account: Account) => Amounts },
    candidates: readonly Candidate[],
    leaving: readonly Tenant[],
    bookings: readonly Booking[],
  ): { readonly shares: readonly Share[]; readonly evictions: Map<Tenant, Eviction> } | undefined {
    const { site, tenancy } = this.scheduler;
    const { request } = terms.entry;
    const leavingRooms = leaving.flatMap(({ rooms }) => rooms);
    for (const room of leavingRooms) site.lift(room, 1);
    const claimed = this.bookings().map(({ shares }) => ({ shares, isGoneBy: () => false }));
    const undo = withhold(site, tenancy, [...claimed, ...bookings]);
    const trial = new Trial(site, request.sets);
    try {
      const known = new Map<Tenant, readonly Allowance[]>();
      const allowancesOf = (tenant: Tenant): readonly Allowance[] =>
        known.get(tenant) ?? known.set(tenant, this.disruptions(tenant)).get(tenant) ?? [];
      const bench = new VictimBench({ ...terms, trial, allowancesOf }, leaving);
      const isConstrained = ({ tenant }: Candidate): boolean =>
        allowancesOf(tenant).length > 0 ||
        (tenant.billing?.accounts.some(({ guarantee }) => guarantee.size > 0) ?? false);
      const victims = chooseVictims(bench, candidates, () => candidates.some(isConstrained));
      if (victims === undefined) return undefined;
      const evictions = new Map<Tenant, Eviction>();
      // The smallest first, so that a queue is still above its guarantee when its last victim is taken.
      for (const { tenant } of victims.toSorted((a, b) => a.size - b.size)) {
        const kind = bench.groundAgainst(tenant);
        if (kind !== undefined && bench.take({ tenant })) evictions.set(tenant, evictionBy(terms.entry, kind));
      }
      return bench.fits() ? { shares: bench.shares, evictions } : undefined;
    } finally {
      trial.end();
      undo();
      for (const room of leavingRooms) site.lift(room, -1);
    }
  }

  private keep(entry: Entry, claim: Claim): void {
    const { list, front } = this.scheduler;
    front.forget(entry, undefined);
    front.discardReservation();
    list.delete(entry);
    this.claims.set(entry, claim);
  }

  private release(entry: Entry): void {
    const { list } = this.scheduler;
    this.claims.delete(entry);
    for (const account of entry.billing.limited) list.relieve(account);
    list.wakeAll();
  }
}

function evictionBy({ request: { standing }, billing }: Entry, kind: Eviction["kind"]): Eviction {
  const { title = "another workload", priority } = standing;
  if (kind === "Priority") return { kind, message: `preempted by ${title}, which has priority ${priority}` };
  const owner = billing.leaves.find(({ guarantee }) => guarantee.size > 0) ?? billing.queue;
  return { kind, message: `preempted by ${title}, to return what it had borrowed from ${owner.title}` };
}
