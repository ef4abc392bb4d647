import type { Account } from "../quota/account.ts";
import type { Entry, Request } from "./entry.ts";
import { quotaDeadline } from "./quota-guard.ts";
import { type Reservation, reserve } from "./reservation.ts";
import type { Scheduler } from "./scheduler.ts";

/**
 * A reservation stays good when others start or end, though a better one may have become possible. One that was cheap
 * to find is always found again; a dear one only once enough changes have gone by to pay for it.
 */
const CHEAP_STEPS = 400;
const STEPS_PER_CHANGE = 20;

interface Plan {
  readonly reservation: Reservation | undefined;
  /** Of the tenancy, when it was made. */
  readonly version: number;
  readonly steps: number;
}

/** What a front is rebuilt from, in the same scheduler or in a copy of it. */
export interface Places {
  readonly holder: Request | undefined;
  readonly sinceMs: number;
  readonly waiters: readonly (readonly [queue: string, Request])[];
}

/** Who is being waited for: the holder of the reservation on the nodes, and in each queue the first that lacks quota. */
export class Front {
  holder: Entry | undefined;
  private sinceMs = 0;
  private releasesBefore = 0;
  private plan: Plan | undefined;
  private readonly waiters = new Map<Account, Entry>();
  private readonly scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  /** Nothing at all may pass the holder yet. */
  get isHolding(): boolean {
    const { tenancy, policy } = this.scheduler;
    return this.holder !== undefined && tenancy.nowMs < this.sinceMs + policy.holdingMs;
  }

  /** `reservation` has no need to look at the nodes. */
  get isPlanned(): boolean {
    return this.plan !== undefined;
  }

  get wakeAtMs(): number {
    return this.isHolding ? this.sinceMs + this.scheduler.policy.holdingMs : Infinity;
  }

  get isWaitingForAnyone(): boolean {
    return this.holder !== undefined || this.waiters.size > 0;
  }

  /** The order has changed, so who must yield to whom may have. */
  relieveAll(): void {
    for (const account of this.waiters.keys()) this.scheduler.list.relieve(account);
    this.relieve(this.holder);
  }

  waiterIn(account: Account): Entry | undefined {
    return this.waiters.get(account);
  }

  /** Who is served next: the first in the queue, unless it may not take the holder's place. */
  leadOver(first: Entry): Entry {
    const { holder } = this;
    const { order, list } = this.scheduler;
    if (holder === undefined || order.outranks(first, holder)) return first;
    const equal = list.lineOf(holder)?.head;
    const isOpen = equal !== undefined && list.restrictorOf(equal) === undefined;
    return isOpen && order.compare(equal, holder) < 0 ? equal : holder;
  }

  /** The lead does not fit. Returns false if it never will, so that another must lead. */
  promote(lead: Entry): boolean {
    const { policy, tenancy } = this.scheduler;
    if (lead === this.holder || !policy.reserves) return true;
    if (lead.request.key !== this.holder?.request.key && this.isHopeless(lead)) return false;
    if (lead.request.key !== this.holder?.request.key) this.releasesBefore = tenancy.releases;
    this.setHolder(lead);
    this.sinceMs = tenancy.nowMs;
    return true;
  }

  /** The holder's, found only when something could pass it. The holder is dropped if waiting would not help it. */
  reservation(): Reservation | undefined {
    const reservation = this.findReservation();
    // As under any scheduler, a waiting pod holds nothing. It can starve only once room starts changing hands.
    const isCalm = this.holder?.request.isLonePod && this.scheduler.tenancy.releases === this.releasesBefore;
    return isCalm && reservation?.startMs === Infinity ? undefined : reservation;
  }

  /** Counts cannot tell whether devices or rules will ever let the holder fit. Returns false if it is dropped. */
  vet(): boolean {
    const { holder } = this;
    const { list, site } = this.scheduler;
    if (holder === undefined || list.lineOf(holder)?.isVetted !== false) return true;
    const { sets } = holder.request;
    if (sets.some(({ need }) => need.shape.claims.length > 0) || site.placer.hasRulesFor(sets)) this.findReservation();
    return this.holder === holder;
  }

  private findReservation(): Reservation | undefined {
    const { holder } = this;
    const { site, tenancy, list } = this.scheduler;
    if (holder === undefined || this.plan !== undefined) return this.plan?.reservation;
    const stepsBefore = site.steps;
    const outcome = site.lookAhead(() => reserve(site, tenancy, holder.request));
    const reservation = "refusal" in outcome ? undefined : outcome;
    this.plan = { reservation, version: tenancy.version, steps: site.steps - stepsBefore };
    const line = list.lineOf(holder);
    if (line !== undefined) line.isVetted = true;
    if (!("refusal" in outcome) || outcome.refusal === "searching" || line === undefined) return reservation;
    line.lastingRule = outcome.rule;
    list.giveUpOn(line);
    this.setHolder(undefined);
    return undefined;
  }

  /** Drops a reservation that is out of date, and lets what it held back be tried again. */
  review(): void {
    const { plan } = this;
    const { tenancy } = this.scheduler;
    const changes = tenancy.version - (plan?.version ?? 0);
    const isWorthRedoing = changes > 0 && (plan?.steps ?? 0) <= Math.max(CHEAP_STEPS, changes * STEPS_PER_CHANGE);
    const hasPassed = (plan?.reservation?.startMs ?? Infinity) < tenancy.nowMs;
    if (isWorthRedoing || hasPassed) this.discardReservation();
  }

  discardReservation(): void {
    if (this.plan === undefined) return;
    this.plan = undefined;
    this.scheduler.list.releaseHeld();
    this.relieve(this.holder);
  }

  noteStart(entry: Entry): void {
    const { holder } = this;
    if (holder === undefined) return;
    if (entry.request.isExtra || this.scheduler.order.outranks(entry, holder)) this.discardReservation();
  }

  /** `account` is absent if it is not a limit that stops the entry. */
  noteShortage(entry: Entry, account: Account | undefined): void {
    const { order, policy, list } = this.scheduler;
    if (entry === this.holder) this.setHolder(undefined);
    if (!account?.isQueue || !policy.reserves) return;
    const waiter = this.waiters.get(account);
    if (waiter === entry || (waiter !== undefined && !order.outranks(entry, waiter))) return;
    // Its own pods' quota never comes back while it waits.
    if (entry.request.tenant.rooms.length > 0 || this.scheduler.site.isTooSmallFor(entry.request.sets)) return;
    this.waiters.set(account, entry);
    if (waiter !== undefined) list.relieve(account);
  }

  /** By when the entry must have ended, so as not to take quota that somebody before it is waiting for. */
  quotaDeadlineOf(entry: Entry, account: Account): number {
    const { holder } = this;
    const { tenancy } = this.scheduler;
    const waiter = this.waiters.get(account);
    let untilMs = Infinity;
    if (waiter !== holder && this.mustYield(entry, waiter))
      untilMs = quotaDeadline(tenancy, account, waiter, entry, () => tenancy.nowMs);
    if (!account.isQueue || !holder?.billing.limited.includes(account) || !this.mustYield(entry, holder))
      return untilMs;
    const earliestMs = (): number => this.reservation()?.safeUntilMs ?? tenancy.nowMs;
    return Math.min(untilMs, quotaDeadline(tenancy, account, holder, entry, earliestMs));
  }

  forget(entry: Entry, heir: Entry | undefined): void {
    if (entry === this.holder) this.setHolder(heir);
    for (const account of entry.billing.limited) {
      if (this.waiters.get(account) !== entry) continue;
      if (heir?.billing === entry.billing) this.waiters.set(account, heir);
      else this.waiters.delete(account);
      this.scheduler.list.relieve(account);
    }
  }

  save(): Places {
    const waiters = [...this.waiters].map(([{ model }, { request }]) => [model.name, request] as const);
    return { holder: this.holder?.request, sinceMs: this.sinceMs, waiters };
  }

  load({ holder, sinceMs, waiters }: Places, counterpart = (request: Request): Request | undefined => request): void {
    const entryOf = (request: Request | undefined): Entry | undefined => {
      const own = request && counterpart(request);
      return own && this.scheduler.entries.get(own);
    };
    this.setHolder(entryOf(holder));
    this.sinceMs = sinceMs;
    for (const [queue, request] of waiters) {
      const entry = entryOf(request);
      const account = entry?.billing.limited.find(({ isQueue, model }) => isQueue && model.name === queue);
      if (entry !== undefined && account !== undefined) this.waiters.set(account, entry);
    }
  }

  /** Those who are waited for never wait for each other, so no ring of them can form. */
  private mustYield(entry: Entry, other: Entry | undefined): other is Entry {
    const { order, list } = this.scheduler;
    const { key, isExtra } = entry.request;
    if (other === undefined || isExtra || key === other.request.key) return false;
    // A refusal sets the whole lane aside, so it must hold for the first in the lane too.
    for (const each of new Set([entry, list.laneOf(entry)?.head ?? entry])) {
      if (each === this.holder || order.outranks(each, other)) return false;
      if (each.billing.limited.some((account) => this.waiters.get(account) === each)) return false;
    }
    const line = list.lineOf(other);
    return line !== undefined && !list.isHopeless(line) && this.scheduler.accountOutOfBudget(other) === undefined;
  }

  private isHopeless(entry: Entry): boolean {
    const { site, list } = this.scheduler;
    const line = list.lineOf(entry);
    if (line === undefined || !site.isTooSmallFor(entry.request.sets)) return false;
    list.giveUpOn(line);
    return true;
  }

  private setHolder(entry: Entry | undefined): void {
    const { holder: old } = this;
    const isBare = (holder: Entry | undefined): boolean => holder?.request.tenant.rooms.length === 0;
    this.holder = entry;
    if (entry?.request.key !== old?.request.key || !isBare(entry) || !isBare(old)) this.discardReservation();
    this.relieve(old);
    this.relieve(entry);
  }

  private relieve(entry: Entry | undefined): void {
    for (const account of entry?.billing.limited ?? []) this.scheduler.list.relieve(account);
  }
}
