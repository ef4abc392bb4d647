import type { AccountModel } from "../../model/quota.ts";
import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import type { NeedSet } from "../need.ts";
import type { Refusal } from "../placer.ts";
import { Preemptor } from "../preemption/preemptor.ts";
import type { Disruptions } from "../preemption/bench.ts";
import type { Account } from "../quota/account.ts";
import { type Forest, runMsOf } from "../quota/forest.ts";
import { periodStartOf } from "../quota/meter.ts";
import type { Demand, Tariff } from "../quota/tariff.ts";
import { Appraiser } from "./appraiser.ts";
import { type Booking, withhold, wouldProlong } from "./booking.ts";
import type { Entry, Request } from "./entry.ts";
import { Front } from "./front.ts";
import { Gauges } from "./gauges.ts";
import { Order } from "./order.ts";
import { Overdue } from "./overdue.ts";
import type { Policy } from "./policy.ts";
import type { Reservation } from "./reservation.ts";
import type { Site } from "./site.ts";
import type { Tenancy } from "./tenancy.ts";
import type { Tenant } from "./tenant.ts";
import { WaitList } from "./wait-list.ts";

/** How often every queue's share is worked out anew. A queue's own starts and ends count at once. */
const SHARE_EPOCH_MS = 300_000;
const SLOPE_EPOCH_MS = 1000;

export interface Grant {
  readonly request: Request;
  /** Charged to the nodes. The caller adds their rooms to the tenancy, and deletes the request. */
  readonly shares: readonly Share[];
}

/** `again` means that something was refused or settled, and there may be more to do. */
export type Step = Grant | "again" | "idle";

/** Decides who starts: in queue order, within quota, and without delaying the reservation. */
export class Scheduler {
  readonly forest: Forest;
  readonly order: Order;
  readonly tenancy: Tenancy;
  readonly list: WaitList;
  readonly front: Front;
  readonly preemptor: Preemptor;
  readonly appraiser = new Appraiser(this);
  /** In the queue, or waiting for their victims to leave. */
  readonly entries = new Map<Request, Entry>();
  /** Those that the forest rules out as it is, and why. */
  readonly obstacles = new Map<Request, string>();
  readonly site: Site;
  readonly tariff: Tariff;
  readonly policy: Policy;
  private readonly overdue: Overdue = new Overdue(this);
  private sloped = 0;
  /** When the first spent budget starts anew. */
  private renewalMs = Infinity;

  constructor(site: Site, tenancy: Tenancy, policy: Policy, disruptions?: Disruptions) {
    this.site = site;
    this.forest = tenancy.forest;
    this.tariff = tenancy.tariff;
    this.policy = policy;
    this.order = new Order(policy);
    this.tenancy = tenancy;
    this.list = new WaitList(this.order, new Gauges(site));
    this.front = new Front(this);
    this.preemptor = new Preemptor(this, disruptions);
  }

  /** When something may be decided although nothing has happened. */
  get wakeAtMs(): number {
    const { list, tenancy, preemptor } = this;
    const mayReorder = this.sloped > 0 || (this.policy.isFairShare && list.hasSeveralQueues);
    const epochMs =
      mayReorder && this.front.isWaitingForAnyone ? this.epochAt(tenancy.nowMs) + this.epochLengthMs : Infinity;
    return Math.min(epochMs, this.releaseAtMs, tenancy.nextDeadlineMs, preemptor.wakeAtMs);
  }

  /** When something that holds work back runs out by itself. */
  get releaseAtMs(): number {
    return Math.min(this.renewalMs, this.front.wakeAtMs);
  }

  setTime(nowMs: number): void {
    const { tenancy, order, list, forest } = this;
    if (nowMs <= tenancy.nowMs) return;
    const hasSharesAged = Math.floor(nowMs / SHARE_EPOCH_MS) > Math.floor(tenancy.nowMs / SHARE_EPOCH_MS);
    this.followCharges();
    tenancy.nowMs = nowMs;
    const epochMs = this.epochAt(nowMs);
    if (hasSharesAged && this.policy.isFairShare)
      for (const account of forest.accounts()) account.share = account.shareAt(nowMs - (nowMs % SHARE_EPOCH_MS));
    if (this.sloped > 0 ? epochMs > order.atMs : hasSharesAged && list.hasSeveralQueues) {
      order.atMs = epochMs;
      const { overdue } = order;
      if (hasSharesAged && list.hasSeveralQueues) this.overdue.review();
      list.sortAgain(this.sloped > 0 || (overdue !== undefined && overdue !== order.overdue));
      this.front.relieveAll();
      this.site.steps += list.lanes.size;
    }
    if (nowMs < this.renewalMs) return;
    this.renewalMs = Infinity;
    for (const account of forest.accounts()) if (account.model.budget) list.relieve(account);
  }

  /** Edits apply to what waits at once, and evict nobody. */
  configure(models: readonly AccountModel[]): void {
    const requests = [...this.entries.keys(), ...this.obstacles.keys()];
    const places = this.front.save();
    const claims = this.preemptor.save();
    for (const request of requests) this.delete(request);
    this.tenancy.recharge([...this.tenancy.tenants], () => this.forest.configure(models));
    for (const account of this.forest.accounts()) this.tenancy.charged.add(account);
    this.followCharges();
    for (const request of requests) this.add(request);
    this.front.load(places);
    this.preemptor.load(claims);
    this.tenancy.version++;
  }

  add(request: Request): void {
    const { standing, sets } = request;
    const demand = this.tariff.demandOf(sets);
    // What admitted work has lost or adds is not held to rules that have changed since.
    const obstacle = request.tenant.rooms.length > 0 ? undefined : this.forest.obstacleTo(standing, demand.amounts);
    if (obstacle !== undefined) return void this.obstacles.set(request, obstacle);
    const billing = this.forest.billingOf(standing);
    const runMs = request.isLonePod && request.tenant.isPermanent ? Infinity : runMsOf(standing, billing);
    const entry = { request, demand, billing, runMs, dueMs: this.order.dueMsOf(standing.arrivalMs, runMs) };
    if (standing.prioritySlope && this.sloped++ === 0) this.order.atMs = this.epochAt(this.tenancy.nowMs);
    this.entries.set(request, entry);
    this.list.add(entry);
    this.preemptor.consider(entry);
  }

  /** With a `successor`, that takes over its place at the front and the room that it has freed. */
  delete(request: Request, successor?: Request): void {
    const entry = this.entries.get(request);
    if (entry === undefined) return void this.obstacles.delete(request);
    const heir = successor?.key === request.key ? this.entries.get(successor) : undefined;
    if (request.standing.prioritySlope) this.sloped--;
    this.front.forget(entry, heir);
    this.preemptor.forget(entry, heir);
    this.appraiser.forget(entry);
    this.list.delete(entry);
    if (request === this.order.overdue) this.order.overdue = undefined;
    this.entries.delete(request);
  }

  /** Nodes or devices have come, gone or changed. */
  noteFleetChange(): void {
    this.front.discardReservation();
    this.list.reviveHopeless();
    this.appraiser.review(true);
  }

  /** Takes in the time and the changes since the last step. */
  catchUp(): void {
    this.tenancy.review();
    this.followCharges();
    this.appraiser.review();
    this.list.notice();
    this.front.review();
  }

  step(): Step {
    const { list, front, preemptor } = this;
    const { nowMs } = this.tenancy;
    this.catchUp();
    const claimed = preemptor.collect();
    if (claimed !== undefined) return claimed;
    const first = list.first(nowMs);
    if (first === undefined) return this.backfill();
    if (!this.passesQuota(first)) return "again";
    const lead = front.leadOver(first);
    if (lead !== first && !this.passesQuota(lead)) return "again";
    const line = list.lineOf(lead);
    if (line !== undefined && list.isWorthTrying(line)) return this.attempt(lead, undefined);
    return front.promote(lead) ? this.backfill() : "again";
  }

  grant({ request }: Entry, shares: readonly Share[]): Grant {
    if (request.tenant.rooms.length === 0) request.tenant.renew();
    return { request, shares };
  }

  /** The account that has no quota for these amounts now, if any. */
  accountShortOf({ billing, demand }: Pick<Entry, "billing" | "demand">): Account | undefined {
    return billing.limited.find((account) => account.shortageOf(demand.amounts, this.preemptor.promisedIn(account)));
  }

  /** No ending of other work would leave it enough quota. */
  isBeyondLimits({ billing, demand }: Entry): boolean {
    return billing.limited.some((account) => account.faultOfSize(demand.amounts) !== undefined);
  }

  accountOutOfBudget({ billing, demand, request }: Entry): Account | undefined {
    if (demand.gpus === 0 || request.tenant.rooms.length > 0) return undefined;
    return billing.queue.path.find((account) => account.isBudgetSpent(this.tenancy.nowMs));
  }

  /** On success the room is charged to the nodes. */
  place(entry: Entry, bookings: readonly Booking[], among?: readonly Host[]): readonly Share[] | Refusal | "too dear" {
    const undo = bookings.length > 0 ? withhold(this.site, this.tenancy, bookings, entry.request.sets) : undefined;
    const shares = this.appraiser.placeAffordably(entry, among);
    undo?.();
    return shares;
  }

  /** Places a real pod in place of the slot that it did not match. What it takes beyond that slot must fit the quota. */
  replace(
    { standing }: Tenant,
    former: Demand,
    set: NeedSet,
    place: (set: NeedSet) => readonly Share[] | Refusal,
  ): readonly Share[] | undefined {
    const shares = place(set);
    if (typeof shares === "string") return undefined;
    const { amounts } = this.tariff.totalOf(shares, (id) => this.tenancy.isPaidFor(id));
    const grown = new Map([...amounts].filter(([name, amount]) => amount > (former.amounts.get(name) ?? 0)));
    const demand = { ...former, amounts: grown };
    if (!standing || !this.accountShortOf({ billing: this.forest.billingOf(standing), demand })) return shares;
    this.site.unplace(shares);
    return undefined;
  }

  private get epochLengthMs(): number {
    return this.sloped > 0 ? SLOPE_EPOCH_MS : SHARE_EPOCH_MS;
  }

  private epochAt(nowMs: number): number {
    return nowMs - (nowMs % this.epochLengthMs);
  }

  private followCharges(): void {
    const { charged, nowMs } = this.tenancy;
    if (charged.size === 0) return;
    if (this.policy.isFairShare) this.list.setShares(charged, (account) => account.shareAt(nowMs));
    for (const account of charged) this.list.relieve(account);
    charged.clear();
  }

  private backfill(): Step {
    const { list, front } = this;
    const { nowMs } = this.tenancy;
    const entry = front.isHolding ? undefined : list.firstStartable(nowMs);
    if (entry === undefined) return front.vet() ? this.preemptor.step() : "again";
    // Whether it gets to wait for quota must not depend on whether its like has been tried before.
    if (entry.billing.limited.length > 0 && !list.mayFitNow(entry)) return "again";
    const before = front.holder;
    const reservation = entry.request.isExtra ? undefined : front.reservation();
    if (front.holder !== before || !this.passesQuota(entry)) return "again";
    return this.attempt(entry, reservation && entry.runMs > reservation.safeUntilMs - nowMs ? reservation : undefined);
  }

  private attempt(entry: Entry, reservation: Reservation | undefined): Step {
    const bookings = this.preemptor.bookings();
    const isBarred = reservation && wouldProlong(this.site, this.tenancy, reservation, entry.request.sets);
    const shares = isBarred ? "no room" : this.place(entry, reservation ? [...bookings, reservation] : bookings);
    if (shares === "too dear") return "again";
    if (typeof shares !== "string") {
      this.front.noteStart(entry);
      this.overdue.noteStart(entry);
      return this.grant(entry, shares);
    }
    if (reservation === undefined || shares === "searching") this.list.refuse(entry, shares);
    else {
      this.list.holdBack(entry, reservation.safeUntilMs);
      this.holdBackFollowers(reservation);
    }
    return "again";
  }

  /** Setting the reserved room aside costs more than a refusal, so those next in turn are tried in one go. */
  private holdBackFollowers(reservation: Reservation): void {
    const { site, tenancy, list } = this;
    const { safeUntilMs } = reservation;
    // Work under a limit or a budget must come by in a step of its own, since it may get to wait for that instead.
    const nextPasser = (): Entry | undefined => {
      const entry = list.firstStartable(tenancy.nowMs);
      if (entry === undefined || entry.billing.limited.length > 0 || this.accountOutOfBudget(entry)) return undefined;
      const mustYield = !entry.request.isExtra && entry.runMs > safeUntilMs - tenancy.nowMs;
      return mustYield && list.isWatched(entry) ? entry : undefined;
    };
    let entry = nextPasser();
    if (entry === undefined) return;
    const undo = withhold(site, tenancy, [...this.preemptor.bookings(), reservation]);
    for (; entry && site.refusalOf(entry.request.sets) === "no room"; entry = nextPasser())
      list.holdBack(entry, safeUntilMs);
    undo();
  }

  /** If it does not, it and its equals are set aside until the account changes. */
  private passesQuota(entry: Entry): boolean {
    const { list, front } = this;
    const { nowMs } = this.tenancy;
    const spent = this.accountOutOfBudget(entry);
    const budget = spent?.model.budget;
    if (budget) this.renewalMs = Math.min(this.renewalMs, periodStartOf(budget, nowMs) + budget.periodMs);
    const account = spent ?? this.accountShortOf(entry);
    if (account !== undefined) {
      front.noteShortage(entry, spent || this.isBeyondLimits(entry) ? undefined : account);
      list.restrict(entry, account, -Infinity);
      return false;
    }
    for (const limited of entry.billing.limited) {
      const untilMs = front.quotaDeadlineOf(entry, limited);
      if (entry.runMs <= untilMs - nowMs) continue;
      list.restrict(entry, limited, untilMs);
      return false;
    }
    return true;
  }
}
