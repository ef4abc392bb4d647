import { Heap } from "../heap.ts";
import { Multimap } from "../maps.ts";
import type { Need } from "../need.ts";
import type { Refusal } from "../placer.ts";
import type { Account } from "../quota/account.ts";
import type { Entry } from "./entry.ts";
import type { Gauges } from "./gauges.ts";
import { Group, headOf, Line, mayFit, type Member, shortestOf } from "./line.ts";
import type { Order } from "./order.ts";

/** Finds requests in queue order, passing over those for which nothing has changed since they were refused. */
export class WaitList {
  /** The innermost groups. */
  readonly lanes = new Set<Group>();
  private readonly places = new Map<Entry, { readonly line: Line; readonly lane: Group }>();
  private readonly lines = new Map<string, Line>();
  /** Those that could fit some day. */
  private readonly contenders: Heap<Member>;
  private readonly hopeless = new Set<Line>();
  /** Not refused since room last grew. */
  private readonly awake = new Set<Line>();
  private readonly held = new Set<Line>();
  /** Refused only because a search for their devices has not ended. */
  private readonly searching = new Set<Line>();
  private readonly groupsByQueue = new Multimap<Account, Group>();
  private readonly restricted = new Multimap<Account, Group>();
  private readonly gauges: Gauges<Line>;
  private readonly order: Order;

  constructor(order: Order, gauges: Gauges<Line>) {
    this.order = order;
    this.gauges = gauges;
    this.contenders = new Heap(this.compare);
  }

  get hasSeveralQueues(): boolean {
    return this.groupsByQueue.size > 1;
  }

  get isSearching(): boolean {
    return this.searching.size > 0;
  }

  /** The needs with claims among those that have been refused. */
  get refusedClaimants(): Need[] {
    return this.gauges.claimants;
  }

  lineOf(entry: Entry): Line | undefined {
    return this.places.get(entry)?.line;
  }

  laneOf(entry: Entry): Group | undefined {
    return this.places.get(entry)?.lane;
  }

  isHopeless(line: Line): boolean {
    return this.hopeless.has(line);
  }

  /** Holding it back then does not look at the nodes. */
  isWatched(entry: Entry): boolean {
    return Boolean(this.lineOf(entry)?.watches.length);
  }

  isWorthTrying(line: Line): boolean {
    return this.awake.has(line) && mayFit(line);
  }

  /** The account whose quota holds the entry back, as far as that has been found out. */
  restrictorOf(entry: Entry): Account | undefined {
    let group = this.laneOf(entry);
    while (group !== undefined && group.restrictedBy === undefined) group = group.parent;
    return group?.restrictedBy;
  }

  add(entry: Entry): void {
    const { request, billing } = entry;
    const key = request.isExtra ? `+${request.key}` : request.key;
    let line = this.lines.get(key);
    if (line === undefined) {
      this.lines.set(key, (line = new Line(key, undefined, this.compare)));
      this.awake.add(line);
    }
    let lane: Group = line;
    for (const queue of billing.queue.path) this.groupsByQueue.file(queue, (lane = this.childOf(lane, queue)));
    lane = this.childOf(lane, request.standing.neverPreempts ? `!${billing.key}` : billing.key);
    this.lanes.add(lane);
    this.places.set(entry, { line, lane });
    lane.members.put(entry);
    lane.shortestMs = Math.min(lane.shortestMs, entry.runMs);
    this.raise(lane);
    // What held back the others may not hold for one that goes before them.
    for (let group: Group | undefined = lane; group?.head === entry; group = group.parent) this.release(group);
  }

  delete(entry: Entry): void {
    const place = this.places.get(entry);
    if (place === undefined) return;
    this.places.delete(entry);
    place.lane.members.delete(entry);
    this.raise(place.lane);
    let group: Group | undefined = place.lane;
    for (; group && group.head === undefined && group.children.size === 0; group = group.parent) this.discard(group);
  }

  /** The first request that quota may let start, whether or not the nodes have room. */
  first(nowMs: number): Entry | undefined {
    return this.bestIn(this.contenders, 0, Infinity, nowMs, undefined);
  }

  /** The first request that may be able to start now. */
  firstStartable(nowMs: number): Entry | undefined {
    let best: Entry | undefined;
    for (const line of this.awake) {
      if (mayFit(line)) best = this.bestOf(line, line.heldUntilMs - nowMs, nowMs, best);
      else this.awake.delete(line);
    }
    return best;
  }

  mayFitNow(entry: Entry): boolean {
    const line = this.watch(entry);
    return line !== undefined && mayFit(line);
  }

  /** Wakes the lines that room has grown for. */
  notice(): void {
    for (const { lines } of this.gauges.read()) for (const line of lines) if (mayFit(line)) this.wake(line, false);
  }

  /** Sets the line aside until room grows on a node that it could use. */
  refuse(entry: Entry, refusal: Refusal): void {
    const line = this.watch(entry);
    if (line === undefined) return;
    line.refusal = refusal;
    this.awake.delete(line);
    this.searching[refusal === "searching" ? "add" : "delete"](line);
  }

  retrySearching(): void {
    for (const line of this.searching) {
      if (mayFit(line)) this.wake(line);
      else line.refusal = "no room";
    }
    this.searching.clear();
  }

  /** Until room grows or the reservation changes, only what will have ended by then is tried. */
  holdBack(entry: Entry, untilMs: number): void {
    const line = this.isWatched(entry) ? this.lineOf(entry) : this.watch(entry);
    if (line === undefined) return;
    line.heldUntilMs = untilMs;
    this.held.add(line);
  }

  releaseHeld(): void {
    for (const line of this.held) line.heldUntilMs = Infinity;
    this.held.clear();
  }

  /** By the key of its requests. */
  hasLine(key: string): boolean {
    return this.lines.has(key) || this.lines.has(`+${key}`);
  }

  /** Something other than room has changed in its favour. */
  wakeLine(key: string): void {
    for (const line of [this.lines.get(key), this.lines.get(`+${key}`)]) if (line !== undefined) this.wake(line);
  }

  wakeAll(): void {
    for (const line of this.lines.values()) this.wake(line);
  }

  /** It would not fit if all that can end had ended, so nobody is to wait for it. */
  giveUpOn(line: Line): void {
    this.hopeless.add(line);
    this.contenders.delete(line);
  }

  reviveHopeless(): void {
    for (const line of this.hopeless) this.revive(line);
  }

  /** Holds for the entry's equals under that account, until `relieve`. */
  restrict(entry: Entry, account: Account, untilMs: number): void {
    let group = this.laneOf(entry);
    while (account.isQueue && group !== undefined && group.key !== account) group = group.parent;
    if (group === undefined) return;
    this.release(group);
    group.untilMs = untilMs;
    group.restrictedBy = account;
    this.restricted.file(account, group);
    this.raise(group);
  }

  relieve(account: Account): void {
    for (const group of this.restricted.get(account) ?? []) this.release(group);
  }

  setShares(queues: Iterable<Account>, shareOf: (queue: Account) => number): void {
    let hasMoved = false;
    for (const queue of queues) {
      queue.share = shareOf(queue);
      if (!this.hasSeveralQueues) continue;
      for (const group of this.groupsByQueue.get(queue) ?? []) this.raise(group);
      hasMoved = true;
    }
    // Many lines have moved at once, which one at a time cannot put right.
    if (hasMoved) this.contenders.rebuild();
  }

  /** For when the order has changed throughout. Shares alone never change it within a lane, where the entries are. */
  sortAgain(isWithinLanes: boolean): void {
    const sort = (group: Group): void => {
      if (!isWithinLanes && group.children.size === 0) return;
      for (const child of group.children.values()) sort(child);
      group.members.rebuild();
      group.head = group.members.first && headOf(group.members.first);
    };
    for (const line of this.lines.values()) sort(line);
    this.contenders.rebuild();
  }

  /** Only groups with a head are in a heap. */
  private readonly compare = (a: Member, b: Member): number => {
    const first = headOf(a);
    const second = headOf(b);
    return first && second ? this.order.compare(first, second) : 0;
  };

  private childOf(parent: Group, key: Account | string): Group {
    let child = parent.children.get(key);
    if (child === undefined) parent.children.set(key, (child = new Group(key, parent, this.compare)));
    return child;
  }

  private discard(group: Group): void {
    const { key, parent } = group;
    this.release(group);
    this.lanes.delete(group);
    parent?.children.delete(key);
    if (typeof key !== "string") this.groupsByQueue.file(key, group, false);
    else if (group instanceof Line) {
      this.lines.delete(key);
      for (const set of [this.awake, this.held, this.hopeless, this.searching]) set.delete(group);
      this.gauges.unwatch(group.watches, group);
    }
  }

  /** Carries a change in a group's members up to its line. */
  private raise(start: Group): void {
    for (let group: Group | undefined = start; group !== undefined; group = group.parent) {
      const { members, parent } = group;
      const above = parent?.members ?? this.contenders;
      const isAside = group.untilMs === -Infinity || (group instanceof Line && this.hopeless.has(group));
      if (members.first === undefined || isAside) above.delete(group);
      group.head = members.first && headOf(members.first);
      if (group.head === undefined || isAside) continue;
      above.put(group);
      if (parent !== undefined) parent.shortestMs = Math.min(parent.shortestMs, group.shortestMs);
    }
  }

  private release(group: Group): void {
    if (group.restrictedBy === undefined) return;
    this.restricted.file(group.restrictedBy, group, false);
    group.restrictedBy = undefined;
    group.untilMs = Infinity;
    this.raise(group);
  }

  /** Room that has come free was counted on already when the line was found hopeless. */
  private wake(line: Line, mayRevive = true): void {
    this.awake.add(line);
    this.held.delete(line);
    line.heldUntilMs = Infinity;
    if (mayRevive) this.revive(line);
  }

  private revive(line: Line): void {
    if (!this.hopeless.delete(line)) return;
    line.lastingRule = undefined;
    this.raise(line);
  }

  private watch(entry: Entry): Line | undefined {
    const line = this.lineOf(entry);
    // The attempt's own changes cancel out, and a new gauge must not count them.
    this.notice();
    if (line !== undefined) line.watches = this.gauges.watch(entry.request.sets, line);
    return line;
  }

  /** The first entry below the member that is short enough and goes before `rival`; or else `rival`. */
  private bestOf(member: Member, windowMs: number, nowMs: number, rival: Entry | undefined): Entry | undefined {
    const leftMs = member instanceof Group ? Math.min(windowMs, member.untilMs - nowMs) : windowMs;
    if (shortestOf(member) > leftMs) return rival;
    if (!(member instanceof Group)) return member;
    const best = this.bestIn(member.members, 0, leftMs, nowMs, rival);
    if (best === undefined) member.shortestMs = member.members.least(shortestOf);
    return best;
  }

  /** Walks a heap from one position down, as far as its members go before the best so far. */
  private bestIn(heap: Heap<Member>, at: number, windowMs: number, nowMs: number, rival?: Entry): Entry | undefined {
    const member = heap.at(at);
    if (member === undefined || (rival !== undefined && this.compare(member, rival) >= 0)) return rival;
    const best = this.bestIn(heap, 2 * at + 1, windowMs, nowMs, this.bestOf(member, windowMs, nowMs, rival));
    return this.bestIn(heap, 2 * at + 2, windowMs, nowMs, best);
  }
}
