import { compareStanding, type Standing } from "../model/workload.ts";
import type { DevicePlacer } from "./devices/device-placer.ts";
import type { Devices } from "./devices/devices.ts";
import { ClaimGauge } from "./devices/gauge.ts";
import { isAllowed } from "./feasible.ts";
import { Heap } from "./heap.ts";
import type { Inventory } from "./inventory.ts";
import { hasGrown, type Need, type NeedSet, podsFitting } from "./need.ts";
import type { Refusal } from "./placer.ts";

/** A wish for room, granted whole or not at all. */
export interface Request {
  /** Equal for requests with equal sets, as `keyOfSets` makes it. */
  readonly key: string;
  readonly sets: readonly NeedSet[];
  readonly standing: Standing;
  /** Breaks ties in order of first sight. */
  readonly sequence: number;
  /** It makes good what an admitted gang has lost, and goes before all new work. */
  readonly isRepair: boolean;
}

export function keyOfSets(sets: readonly NeedSet[]): string {
  return sets.map(({ need, count }) => `${count}*${need.shape.key}`).join("\n");
}

function compareRequests(a: Request, b: Request): number {
  return Number(b.isRepair) - Number(a.isRepair) || compareStanding(a.standing, b.standing) || a.sequence - b.sequence;
}

/** Requests for the same thing. If the first does not fit, none does. */
interface Line<R extends Request> {
  readonly requests: Heap<R>;
  head: R;
  /** Set once it has been refused. */
  refusal: Refusal | undefined;
  isWoken: boolean;
  watches: readonly { readonly gauge: Gauge<R>; readonly count: number }[];
}

/** How many pods of one shape fit in the whole fleet, kept exact for as long as a refused line needs that shape. */
interface Gauge<R extends Request> {
  readonly need: Need;
  readonly lines: Set<Line<R>>;
  room: number;
}

const MOST_SCANS = 16;

const mayFit = <R extends Request>({ watches }: Line<R>): boolean =>
  watches.every(({ gauge, count }) => gauge.room >= count);

/** Hands out requests in queue order, passing over those that nothing has changed for since they were refused. */
export class WaitList<R extends Request> {
  private readonly lines = new Map<string, Line<R>>();
  private readonly worthTrying = new Heap<Line<R>>((a, b) => compareRequests(a.head, b.head));
  /** Refused lines that may fit again. Most will not once the first has been served, so they are not sorted yet. */
  private woken: Line<R>[] = [];
  private scansOfWoken = 0;
  private readonly gauges = new Map<string, Gauge<R>>();
  private readonly claimGauges = new Map<string, ClaimGauge<Line<R>>>();
  /** Refused only because a search for their devices has not ended. */
  private readonly searching = new Set<Line<R>>();
  private readonly inventory: Inventory;
  private readonly placer: DevicePlacer;
  private readonly devices: Devices;

  constructor(inventory: Inventory, placer: DevicePlacer, devices: Devices) {
    this.devices = devices;
    this.inventory = inventory;
    this.placer = placer;
  }

  add(request: R): void {
    let line = this.lines.get(request.key);
    if (line === undefined) {
      line = { requests: new Heap<R>(compareRequests), head: request, refusal: undefined, isWoken: false, watches: [] };
      this.lines.set(request.key, line);
      this.worthTrying.put(line);
    }
    line.requests.put(request);
    this.reorder(line);
  }

  delete(request: R): void {
    const line = this.lines.get(request.key);
    line?.requests.delete(request);
    if (line !== undefined) this.reorder(line);
  }

  /** The first request that may fit. It stays listed until it is deleted or refused. */
  next(): R | undefined {
    this.readGauges();
    this.promoteWoken();
    for (let line = this.worthTrying.first; line !== undefined; line = this.worthTrying.first) {
      if (mayFit(line)) return line.head;
      this.worthTrying.delete(line);
    }
    return undefined;
  }

  /** Sets the request and its equals aside until room grows on a node that they could use. */
  refuse(request: R, refusal: Refusal): void {
    const line = this.lines.get(request.key);
    if (line === undefined) return;
    // The attempt's own changes cancel out, and a new gauge must not count them.
    this.readGauges();
    this.worthTrying.delete(line);
    if (line.refusal === undefined)
      line.watches = request.sets.map(({ need, count }) => ({ gauge: this.watch(need, line), count }));
    for (const { gauge } of line.watches) if (gauge instanceof ClaimGauge) gauge.countIfUnknown();
    line.refusal = refusal;
    line.isWoken = false;
    this.searching[refusal === "searching" ? "add" : "delete"](line);
  }

  get isSearching(): boolean {
    return this.searching.size > 0;
  }

  retrySearching(): void {
    for (const line of this.searching) {
      if (mayFit(line)) this.worthTrying.put(line);
      else line.refusal = "no room";
    }
    this.searching.clear();
  }

  refusalOf(request: R): Refusal | undefined {
    return this.lines.get(request.key)?.refusal;
  }

  private reorder(line: Line<R>): void {
    const head = line.requests.first;
    if (head !== undefined) {
      line.head = head;
      if (this.worthTrying.has(line)) this.worthTrying.put(line);
      return;
    }
    line.isWoken = false;
    this.lines.delete(line.head.key);
    this.worthTrying.delete(line);
    this.searching.delete(line);
    for (const { gauge } of line.watches) {
      const gauges = gauge instanceof ClaimGauge ? this.claimGauges : this.gauges;
      if (gauge.lines.delete(line) && gauge.lines.size === 0) gauges.delete(gauge.need.shape.key);
    }
  }

  private watch(need: Need, line: Line<R>): Gauge<R> {
    if (need.shape.claims.length > 0) {
      const gauge = this.claimGauges.get(need.shape.key) ?? new ClaimGauge<Line<R>>(need, this.placer);
      this.claimGauges.set(need.shape.key, gauge);
      gauge.lines.add(line);
      return gauge;
    }
    let gauge = this.gauges.get(need.shape.key);
    if (gauge === undefined)
      this.gauges.set(need.shape.key, (gauge = { need, lines: new Set(), room: this.placer.roomFor(need) }));
    gauge.lines.add(line);
    return gauge;
  }

  private readGauges(): void {
    const changes = this.inventory.takeChanges();
    const news = this.devices.takeNews();
    if (this.gauges.size + this.claimGauges.size === 0) return;
    const grown = new Set<Gauge<R>>();
    for (const gauge of this.claimGauges.values()) if (gauge.follow(changes, news)) grown.add(gauge);
    for (const [{ model, state }, before] of changes) {
      if (model === before.model && state.key === before.state.key) continue;
      const isRoomier = model !== before.model || hasGrown(before.state.free, state.free);
      for (const gauge of this.gauges.values()) {
        const { need } = gauge;
        const had = podsFitting(before.state.free, need);
        const has = podsFitting(state.free, need);
        if (had === has && model === before.model && (has === 0 || !isRoomier)) continue;
        if (had > 0 && isAllowed(before.model, need.shape.constraints)) gauge.room -= had;
        if (has === 0 || !isAllowed(model, need.shape.constraints)) continue;
        gauge.room += has;
        // Even if no count rose, two shapes that competed for this node may now share it.
        if (isRoomier) grown.add(gauge);
      }
    }
    for (const { lines } of grown) {
      for (const line of lines) {
        if (line.isWoken || !mayFit(line)) continue;
        line.isWoken = true;
        this.woken.push(line);
      }
    }
  }

  /** Moves the first woken line that may still fit to the heap; or all, if there turns out to be room for many. */
  private promoteWoken(): void {
    if (this.woken.length === 0) return;
    this.woken = this.woken.filter((line) => (line.isWoken &&= mayFit(line)));
    let first = this.woken[0];
    for (const line of this.woken) if (first && compareRequests(line.head, first.head) < 0) first = line;
    this.scansOfWoken = first === undefined ? 0 : this.scansOfWoken + 1;
    for (const line of this.scansOfWoken > MOST_SCANS ? this.woken : first ? [first] : []) {
      line.isWoken = false;
      this.worthTrying.put(line);
    }
  }
}
