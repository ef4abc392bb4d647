import { formatDurationMs } from "../../api/duration.ts";
import { isSameStanding, type Standing } from "../../model/workload.ts";
import { Heap } from "../heap.ts";
import { type Host, unlist } from "../inventory.ts";
import { addTo, Multimap } from "../maps.ts";
import { type Account, addAmounts } from "../quota/account.ts";
import { type Billing, type Forest, runMsOf } from "../quota/forest.ts";
import { Meter } from "../quota/meter.ts";
import type { Tariff } from "../quota/tariff.ts";
import { Cohorts } from "./cohorts.ts";
import type { Eviction, Room, Tenant } from "./tenant.ts";

/** Work that outlives its estimate is expected to need as long again as it is late, and at least this. */
const SHORTEST_OVERRUN_MS = 10_000;
/** Work that is this late in leaving is no longer waited for. */
export const STUCK_AFTER_MS = 300_000;
const NO_ROOMS: ReadonlySet<Room> = new Set();

export const byEnd = (a: Tenant, b: Tenant): number => a.endMs - b.endMs || a.sequence - b.sequence;
const deadlineOf = ({ startedMs = 0, billing }: Tenant): number => startedMs + (billing?.maxRunMs ?? Infinity);

/** Who holds what, where it is charged, and until when. */
export class Tenancy {
  nowMs = 0;
  /** Grows with every change. */
  version = 0;
  /** Counts the rooms that have been given back. */
  releases = 0;
  readonly tenants = new Set<Tenant>();
  readonly cohorts = new Cohorts();
  readonly leaving = new Set<Tenant>();
  /** For the scheduler to follow up: accounts whose charge has changed. */
  readonly charged = new Set<Account>();
  evicted: Tenant[] = [];
  private readonly timeline = new Heap<Tenant>(byEnd);
  private readonly timelines = new Map<Account, Heap<Tenant>>();
  private readonly deadlines = new Heap<Tenant>((a, b) => deadlineOf(a) - deadlineOf(b));
  private readonly roomsByHost = new Multimap<Host, Room>();
  private readonly tenantsByPriority = new Map<number, number>();
  /** The rooms that use each claim that pods share. The first pays for it. */
  readonly sharers = new Map<string, Room[]>();
  readonly forest: Forest;
  readonly tariff: Tariff;

  constructor(forest: Forest, tariff: Tariff) {
    this.tariff = tariff;
    this.forest = forest;
  }

  get lowestPriority(): number {
    let lowest = Infinity;
    for (const priority of this.tenantsByPriority.keys()) lowest = Math.min(lowest, priority);
    return lowest;
  }

  /** When a queue's maximum run time next ends something. */
  get nextDeadlineMs(): number {
    return this.deadlines.first ? deadlineOf(this.deadlines.first) : Infinity;
  }

  roomsOn(host: Host): ReadonlySet<Room> {
    return this.roomsByHost.get(host) ?? NO_ROOMS;
  }

  get firstToEnd(): Tenant | undefined {
    return this.timeline.first;
  }

  /** Those whose end is known, soonest first: all of them, or those charged to an account with a limit. */
  timelineOf(account?: Account): Iterable<Tenant> {
    return (account ? this.timelines.get(account) : this.timeline)?.inOrder() ?? [];
  }

  isLeaving({ goneByMs, rooms }: Tenant): boolean {
    return rooms.length > 0 && goneByMs !== undefined && this.nowMs < goneByMs + STUCK_AFTER_MS;
  }

  /** The room must be charged to its node already. */
  add(room: Room): void {
    this.list(room);
    for (const { id } of room.need.shape.claims)
      if (id !== undefined) this.sharers.set(id, [...(this.sharers.get(id) ?? []), room]);
    this.charge(room, 1);
  }

  isPaidFor(claimId: string): boolean {
    return this.sharers.has(claimId);
  }

  sharersOf(claimId: string): readonly Room[] {
    return this.sharers.get(claimId) ?? [];
  }

  /** Its devices have become known, or it now pays for a shared claim. */
  reprice(room: Room): void {
    this.charge(room, -1);
    this.charge(room, 1);
  }

  remove(room: Room): void {
    const { host, tenant } = room;
    this.releases++;
    this.charge(room, -1);
    for (const { id } of room.need.shape.claims) if (id !== undefined) this.unshare(id, room);
    this.roomsByHost.file(host, room, false);
    unlist(tenant.rooms, room);
    if (tenant.rooms.length === 0) this.leave(tenant);
  }

  /** Moves its charge if need be. */
  describe(tenant: Tenant, standing: Standing | undefined, startedMs = tenant.startedMs): void {
    if (startedMs === tenant.startedMs && isSameStanding(tenant.standing, standing)) return;
    this.recharge(tenant.rooms.length > 0 ? [tenant] : [], () => {
      tenant.standing = standing;
      tenant.startedMs = startedMs;
    });
  }

  /** Takes the tenants off the books, makes a change, and charges them as they then stand, whatever the limits. */
  recharge(tenants: readonly Tenant[], change: () => void): void {
    for (const tenant of tenants) {
      for (const room of tenant.rooms) this.charge(room, -1);
      this.leave(tenant);
    }
    change();
    for (const tenant of tenants) {
      this.enter(tenant);
      for (const room of tenant.rooms) this.charge(room, 1);
    }
  }

  expectGone(tenant: Tenant, byMs: number): void {
    if (tenant.rooms.length === 0) return;
    tenant.goneByMs = Math.max(tenant.goneByMs ?? byMs, byMs);
    this.leaving.add(tenant);
    this.cohorts.drop(tenant);
    this.setEnd(tenant, Math.max(tenant.goneByMs, this.nowMs));
  }

  evict(tenant: Tenant, eviction: Eviction): void {
    tenant.eviction = eviction;
    this.evicted.push(tenant);
    this.expectGone(tenant, this.nowMs);
  }

  /** Stops what has run for its queue's maximum, and allows more time for what is late. */
  review(): void {
    const { nowMs, deadlines, timeline } = this;
    for (let tenant = deadlines.first; tenant && deadlineOf(tenant) <= nowMs; tenant = deadlines.first) {
      deadlines.delete(tenant);
      const { queue, maxRunMs = 0 } = tenant.billing ?? {};
      const message = `it ran for ${formatDurationMs(maxRunMs)}, the most that ${queue?.title} allows`;
      if (tenant.goneByMs === undefined) this.evict(tenant, { kind: "TimeLimit", message });
    }
    for (let tenant = timeline.first; tenant && tenant.endMs < nowMs; tenant = timeline.first) {
      const { startedMs = 0, standing, billing, goneByMs } = tenant;
      const lateMs = nowMs - (goneByMs ?? this.expectedEndOf(tenant));
      const limitMs = startedMs + Math.min(standing?.limitMs ?? Infinity, billing?.maxRunMs ?? Infinity);
      this.setEnd(
        tenant,
        Math.min(nowMs + Math.max(lateMs, SHORTEST_OVERRUN_MS), limitMs < nowMs ? Infinity : limitMs),
      );
    }
  }

  setEnd(tenant: Tenant, endMs: number): void {
    if (endMs === tenant.endMs) return;
    tenant.endMs = endMs;
    this.version++;
    const own = (tenant.billing?.limited ?? []).map((account) => {
      const timeline = this.timelines.get(account) ?? new Heap<Tenant>(byEnd);
      this.timelines.set(account, timeline);
      return timeline;
    });
    for (const timeline of [this.timeline, ...own]) timeline[endMs < Infinity ? "put" : "delete"](tenant);
  }

  protected list(room: Room): void {
    const { host, tenant } = room;
    if (tenant.rooms.length === 0) this.enter(tenant);
    room.position = tenant.rooms.push(room) - 1;
    this.roomsByHost.file(host, room);
  }

  private expectedEndOf({ standing, billing, startedMs = 0, isPermanent }: Tenant): number {
    return standing && !isPermanent ? startedMs + runMsOf(standing, billing) : Infinity;
  }

  private enter(tenant: Tenant): void {
    const { standing } = tenant;
    tenant.startedMs ??= this.nowMs;
    tenant.billing = standing && this.forest.billingOf(standing);
    if (standing?.isEndless !== undefined)
      tenant.isPermanent = standing.isEndless && runMsOf(standing, tenant.billing) === Infinity;
    if (tenant.goneByMs !== undefined) this.leaving.add(tenant);
    this.setEnd(tenant, tenant.goneByMs ?? this.expectedEndOf(tenant));
    if (standing === undefined || tenant.billing === undefined) return;
    this.tenants.add(tenant);
    this.count(standing, tenant.billing, 1);
    if (tenant.billing.maxRunMs < Infinity && !tenant.isPermanent) this.deadlines.put(tenant);
  }

  private leave(tenant: Tenant): void {
    const { standing, billing } = tenant;
    this.setEnd(tenant, Infinity);
    this.leaving.delete(tenant);
    if (standing === undefined || billing === undefined) return;
    this.deadlines.delete(tenant);
    this.tenants.delete(tenant);
    this.cohorts.drop(tenant);
    this.count(standing, billing, -1);
    tenant.billing = undefined;
  }

  private count({ priority }: Standing, { accounts }: Billing, change: number): void {
    addTo(this.tenantsByPriority, priority, change);
    for (const account of accounts) account.admitted += change;
  }

  private unshare(claimId: string, room: Room): void {
    const others = (this.sharers.get(claimId) ?? []).filter((other) => other !== room);
    if (others[0] === undefined) return void this.sharers.delete(claimId);
    this.sharers.set(claimId, others);
    this.reprice(others[0]);
  }

  private charge(room: Room, sign: 1 | -1): void {
    const { billing, standing } = room.tenant;
    room.tenant.sum = undefined;
    this.version++;
    if (sign > 0) room.charge = this.tariff.priceOf(room.need, room.kit, (id) => this.sharers.get(id)?.[0] === room);
    if (billing === undefined) return;
    this.cohorts.note(room.tenant);
    const { amounts } = room.charge;
    const [gpus, cost] = [sign * room.charge.gpus, sign * room.charge.cost];
    for (const account of billing.accounts) {
      addAmounts(account.held, amounts, sign);
      account.meter.change(gpus, cost, this.nowMs);
      this.charged.add(account);
    }
    if (gpus === 0) return;
    const { users } = billing.queue;
    const user = standing?.user ?? "";
    const meter = users.get(user) ?? new Meter();
    users.set(user, meter);
    meter.change(gpus, cost, this.nowMs);
  }
}
