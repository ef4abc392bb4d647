import type { Host } from "../inventory.ts";
import { remembering } from "../maps.ts";
import { type Account, addAmounts } from "../quota/account.ts";
import type { Forest } from "../quota/forest.ts";
import type { Tariff } from "../quota/tariff.ts";
import { byEnd, Tenancy } from "./tenancy.ts";
import type { Room, Tenant } from "./tenant.ts";

/** One of the source's timelines, without those that have been copied. It is read once, and only as far as is asked. */
class Remainder {
  private readonly read: Tenant[] = [];
  private start = 0;
  private readonly unread: Iterator<Tenant>;
  private readonly copied: ReadonlyMap<Tenant, Tenant>;

  constructor(timeline: Iterable<Tenant>, copied: ReadonlyMap<Tenant, Tenant>) {
    this.unread = timeline[Symbol.iterator]();
    this.copied = copied;
  }

  *tenants(): Generator<Tenant, undefined> {
    for (let at = this.start, tenant = this.at(at); tenant !== undefined; tenant = this.at(++at)) {
      if (!this.copied.has(tenant)) yield tenant;
      else if (at === this.start) this.start++;
    }
  }

  *mergedWith(copies: Iterable<Tenant>): Generator<Tenant> {
    const rest = this.tenants();
    let next = rest.next().value;
    for (const copy of copies) {
      for (; next !== undefined && byEnd(next, copy) < 0; next = rest.next().value) yield next;
      yield copy;
    }
    if (next !== undefined) yield next;
    yield* rest;
  }

  private at(position: number): Tenant | undefined {
    const next = position === this.read.length ? this.unread.next() : undefined;
    if (next && !next.done) this.read.push(next.value);
    return this.read[position];
  }
}

/** A tenancy that begins as another is, and can be played forward. It copies a tenant only when that is about to change. */
export class Projection extends Tenancy {
  private readonly twins = new Map<Tenant, Tenant>();
  private readonly originals = new Map<Room, Room>();
  private readonly touched = new Set<Host>();
  private readonly source: Tenancy;

  constructor(forest: Forest, tariff: Tariff, source: Tenancy) {
    super(forest, tariff);
    this.source = source;
  }

  /** Once its forest has the shape of the source's. */
  begin(): void {
    const { source } = this;
    for (const { model, meter, share, held } of source.forest.accounts()) {
      const account = this.forest.open(model.tree, model.name);
      addAmounts(account.held, held, 1);
      account.meter.change(meter.gpus, meter.cost, this.nowMs);
      account.meter.resume(meter.read(this.nowMs));
      account.share = share;
    }
    for (const tenant of source.leaving) this.twinOf(tenant);
    for (const [claimId, rooms] of source.sharers) {
      const copies = rooms.flatMap(({ tenant, position }) => this.twinOf(tenant).rooms[position] ?? []);
      // In their order, since the first pays.
      this.sharers.set(claimId, copies);
    }
  }

  twinOf(tenant: Tenant): Tenant {
    let twin = this.twins.get(tenant);
    if (twin !== undefined) return twin;
    this.twins.set(tenant, (twin = tenant.twin()));
    const { version } = this;
    for (const room of tenant.rooms) {
      const copy = { ...room, tenant: twin };
      this.originals.set(copy, room);
      // The accounts hold its charge already.
      this.list(copy);
    }
    this.setEnd(twin, tenant.endMs);
    this.version = version;
    return twin;
  }

  /** The room as the nodes and the rules know it. */
  originalOf(room: Room): Room {
    return this.originals.get(room) ?? room;
  }

  override get firstToEnd(): Tenant | undefined {
    const next = this.remainderOf(undefined).tenants().next().value;
    const own = super.firstToEnd;
    return next !== undefined && (own === undefined || byEnd(next, own) < 0) ? this.twinOf(next) : own;
  }

  override timelineOf(account?: Account): Iterable<Tenant> {
    return this.remainderOf(account).mergedWith(super.timelineOf(account));
  }

  override roomsOn(host: Host): ReadonlySet<Room> {
    const [theirs, own] = [this.source.roomsOn(host), super.roomsOn(host)];
    if (!this.touched.has(host)) return theirs;
    return new Set([...[...theirs].filter(({ tenant }) => !this.twins.has(tenant)), ...own]);
  }

  protected override list(room: Room): void {
    this.touched.add(room.host);
    super.list(room);
  }

  private readonly remainderOf = remembering((account: Account | undefined) => {
    const original = account && this.source.forest.find(account.model.tree, account.model.name);
    return new Remainder(account && !original ? [] : this.source.timelineOf(original), this.twins);
  });
}
