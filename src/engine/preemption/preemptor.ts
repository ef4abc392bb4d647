import type { Amounts } from "../../model/amounts.ts";
import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import type { Booking } from "../queue/booking.ts";
import type { Entry, Request } from "../queue/entry.ts";
import { isGuaranteed, type Order } from "../queue/order.ts";
import type { Grant, Scheduler, Step } from "../queue/scheduler.ts";
import { STUCK_AFTER_MS } from "../queue/tenancy.ts";
import type { Tenant } from "../queue/tenant.ts";
import { type Account, addAmounts, NOTHING } from "../quota/account.ts";
import { Aftermath } from "./aftermath.ts";
import type { Disruptions } from "./bench.ts";
import { VictimSearch } from "./victim-search.ts";
import { Shields } from "./shields.ts";

/** Room that a preemptor has freed, and that is kept for it while its victims leave. */
export interface Claim {
  readonly shares: readonly Share[];
  readonly victims: readonly Tenant[];
  /** Of the latest workload that was known when it was made. */
  readonly latestSequence: number;
  /** Set once they have gone. Their devices may take a moment longer. */
  untilMs: number | undefined;
  triedAt: number;
}

const MOST_CLAIMS = 1024;
const CLAIM_LINGER_MS = 60_000;
/** Searches that find no victims get this much work each second, so that a long queue of the hopeless cannot stall the rest. */
const STEPS_PER_SECOND = 50_000;
/** Searches follow one another for about this much work, and then the rest of the queue has a turn. */
const STEPS_PER_SPELL = 5000;
const STEPS_PER_LEAVER = 4;
const CLAIMS_PER_STEP = 16;

/** Finds waiting work that may evict others, evicts them, and hands it their room once they have gone. */
export class Preemptor {
  readonly claims = new Map<Entry, Claim>();
  /** Still to be tried in this round; the next is last. */
  private round: Entry[] = [];
  private readonly arrivals = new Set<Entry>();
  private readonly shields = new Shields();
  private isSlow = false;
  private roundVersion = -1;
  /** When a minimum run time that stood in the way is over. */
  private retryMs = Infinity;
  private stepsLeft = STEPS_PER_SECOND;
  private refillMs = 0;
  private readonly scheduler: Scheduler;
  /** Without them, as in a forecast, it evicts nobody. */
  private readonly disruptions: Disruptions | undefined;

  constructor(scheduler: Scheduler, disruptions: Disruptions | undefined) {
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
    this.shields.latestSequence = Math.max(this.shields.latestSequence, entry.request.tenant.sequence);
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
  bookings(except?: Entry, among?: ReadonlySet<Host>): Booking[] {
    if (this.claims.size === 0) return [];
    const shares: Share[] = [];
    this.scheduler.site.steps += this.claims.size / CLAIMS_PER_STEP;
    for (const [entry, claim] of this.claims)
      for (const share of entry === except ? [] : claim.shares)
        if (share.kit !== undefined || among?.has(share.host) !== false) shares.push(share);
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
        const shares = this.place(entry, claim);
        if (typeof shares !== "string") {
          scheduler.front.discardReservation();
          const grant = scheduler.grant(entry, shares);
          this.shield(entry, claim);
          return grant;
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
    const { tenancy } = this.scheduler;
    if (tenancy.nowMs >= this.retryMs) [this.retryMs, this.roundVersion] = [Infinity, -1];
    if (!this.isOn) return "idle";
    if (tenancy.nowMs >= this.refillMs) {
      const seconds = 1 + (tenancy.nowMs - this.refillMs) / 1000;
      this.stepsLeft = Math.min(this.stepsLeft + seconds * STEPS_PER_SECOND, STEPS_PER_SECOND);
      this.refillMs = tenancy.nowMs + 1000;
    }
    if (this.disruptions !== undefined) tenancy.cohorts.refresh();
    const entry = this.next();
    return entry === undefined ? "idle" : this.spell(entry);
  }

  /** Tries one after another, for as long as nothing else is due first. */
  private spell(first: Entry): Step {
    const { scheduler } = this;
    const { site, front, list, tenancy } = scheduler;
    const aftermath = new Aftermath(scheduler, this.disruptions);
    const lastStep = site.steps + STEPS_PER_SPELL + STEPS_PER_LEAVER * aftermath.leaving.size;
    let hasStruck = false;
    try {
      for (let entry: Entry | undefined = first; entry !== undefined; entry = this.next()) {
        // Whoever is first in the queue now must get its reservation before another takes victims.
        const isOutOfTurn = hasStruck && front.holder === undefined && list.first(tenancy.nowMs) !== entry;
        if (isOutOfTurn || site.steps > lastStep) {
          this.round.push(entry);
          break;
        }
        const stepsBefore = site.steps;
        if (this.attempt(entry, aftermath)) hasStruck = true;
        else this.stepsLeft -= 1 + site.steps - stepsBefore;
      }
    } finally {
      aftermath.leave();
    }
    return "again";
  }

  /** On the nodes that were cleared for it if it can be, which spares setting aside all the other claims. */
  private place(entry: Entry, { shares }: Claim): ReturnType<Scheduler["place"]> {
    const hosts = new Set(shares.map(({ host }) => host));
    const outcome = this.scheduler.place(entry, this.bookings(entry, hosts), [...hosts]);
    return typeof outcome === "string" ? this.scheduler.place(entry, this.bookings(entry)) : outcome;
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

  /**
   * Only the first of each lane is tried: the others ask the same, with no better right. Any change starts the round
   * anew, unless it has run out of steps before: then it goes on, so that all get a turn, and newcomers cut in.
   */
  private next(): Entry | undefined {
    const { list, order, tenancy } = this.scheduler;
    if (this.claims.size >= MOST_CLAIMS) return undefined;
    if (this.stepsLeft <= 0) return void (this.isSlow = true);
    this.isSlow &&= this.round.length > 0;
    const isNewRound = !this.isSlow && this.roundVersion !== this.version;
    if (isNewRound || this.arrivals.size > 0) {
      const heads = isNewRound ? Array.from(list.lanes, ({ head }) => head) : [...this.arrivals];
      const { lowestPriority } = tenancy;
      const hopeful = heads
        .filter((head) => head !== undefined)
        .filter((head) => this.mayPreempt(head, lowestPriority));
      this.round = (isNewRound ? [] : this.round).concat(strongestLast(hopeful, order));
      this.stepsLeft -= heads.length;
      this.scheduler.site.steps += heads.length / 4;
      this.arrivals.clear();
      if (isNewRound) this.roundVersion = this.version;
    }
    for (let entry = this.round.pop(); entry !== undefined; entry = this.round.pop())
      if (list.laneOf(entry)?.head === entry) return entry;
    return this.roundVersion === this.version ? undefined : this.next();
  }

  private mayPreempt({ request, billing, demand: { amounts } }: Entry, lowestPriority: number): boolean {
    const { preemptsForQuota, preemptsForRoom } = this.scheduler.policy;
    if (request.standing.neverPreempts || this.scheduler.tenancy.leaving.has(request.tenant)) return false;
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
      if (tenancy.isLeaving(tenant) && tenant.billing?.accounts.includes(account)) addAmounts(outlook, tenant.held, -1);
    return outlook;
  }

  private attempt(entry: Entry, aftermath: Aftermath): boolean {
    const { scheduler, shields } = this;
    if (scheduler.accountOutOfBudget(entry)) return false;
    const search = new VictimSearch(scheduler, entry, aftermath, shields, this.disruptions);
    const strike = search.run();
    this.retryMs = Math.min(this.retryMs, search.prey.retryMs);
    if (strike === undefined) return false;
    const { shares, victims, evictions } = strike;
    for (const [tenant, eviction] of evictions) {
      scheduler.tenancy.evict(tenant, eviction);
      shields.noteVictim(tenant);
    }
    aftermath.noteStrike(entry, shares, [...evictions.keys()]);
    const lane = scheduler.list.laneOf(entry);
    this.keep(entry, { shares, victims, latestSequence: shields.latestSequence, untilMs: undefined, triedAt: -1 });
    if (lane?.head !== undefined) this.arrivals.add(lane.head);
    return true;
  }

  private keep(entry: Entry, claim: Claim): void {
    const { list, front } = this.scheduler;
    front.forget(entry, undefined);
    front.discardReservation();
    list.delete(entry);
    this.claims.set(entry, claim);
    this.shield(entry, claim);
  }

  private shield({ request: { tenant } }: Entry, { victims, latestSequence }: Claim): void {
    if (victims.length > 0) this.shields.raise(tenant, latestSequence, this.scheduler.tenancy.nowMs);
  }

  private release(entry: Entry): void {
    const { list } = this.scheduler;
    this.claims.delete(entry);
    for (const account of entry.billing.limited) list.relieve(account);
    list.wakeAll();
  }
}

/** One who could evict another must have the first try, or that other's victims would have gone in vain. */
function strongestLast(entries: readonly Entry[], order: Order): Entry[] {
  return entries
    .map((entry) => ({ entry, isOwed: Number(isGuaranteed(entry)), priority: entry.request.standing.priority }))
    .sort((a, b) => a.isOwed - b.isOwed || a.priority - b.priority || order.compare(b.entry, a.entry))
    .map(({ entry }) => entry);
}
