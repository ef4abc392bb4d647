/** Tries every way to give a gang's pods nodes and devices together. It charges nothing. */
import { addTo } from "../../api/collections.ts";
import type { Alternative, ClaimModel } from "../../model/devices/claim.ts";
import type { Candidates } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import { charged, type Need, type NeedSet, podsFitting, type Vector } from "../need.ts";
import type { Plan, Seat } from "./allocator.ts";
import type { Devices } from "./devices.ts";
import { type Demand, Posed } from "./pose.ts";
import { type Meter, signatureOf, type Steps } from "./problem.ts";
import { isPlausibleInBulk } from "./solve.ts";

export interface Placed extends Seat {
  /** Which of the sets the pod belongs to. */
  readonly set: number;
  readonly plan: Plan;
}

type SetSeat = Omit<Placed, "plan">;

interface Room {
  readonly host: Host;
  /** Exactly how many pods of one set fit, were they alone. */
  readonly pods: number;
}

const STEPS_PER_DEVICE = 4;
/** Each level is a nested generator. */
const DEEPEST = 1000;

const alternativesOf = ({ requests }: ClaimModel): Alternative[] => requests.flatMap((r) => r.alternatives);

export class GangSearch {
  private readonly rooms: Room[][] = [];
  private readonly seats: SetSeat[] = [];
  private readonly free = new Map<Host, Vector>();
  private readonly kinds = new Map<Host, string>();
  /** Pods on different nodes may want the same device or claim. */
  private readonly isEntangled: boolean;
  private readonly devices: Devices;
  private readonly sets: readonly Candidates<NeedSet>[];
  private readonly meter: Meter;

  constructor(devices: Devices, sets: readonly Candidates<NeedSet>[], meter: Meter) {
    this.devices = devices;
    this.sets = sets;
    this.meter = meter;
    const open = sets.flatMap(({ set }) => devices.allocator.openClaimsOf(set.need));
    this.isEntangled =
      open.some(({ claim, id }) => id !== undefined || this.mayBeFar(claim)) || devices.counts.includeFarDevices();
  }

  /** Undefined if there is no way. */
  *run(): Steps<Placed[] | undefined> {
    if ((this.isEntangled || this.sets.length > 1) && !this.isPlausible()) return undefined;
    for (const { set, hosts } of this.sets) {
      const rooms = yield* this.roomsFor(set, hosts);
      if (rooms.reduce((sum, { pods }) => sum + pods, 0) < set.count) return undefined;
      this.rooms.push(rooms);
    }
    if (!(yield* this.startSet(0, 0))) return undefined;
    const groups = new Map<Host | undefined, SetSeat[]>();
    for (const seat of this.seats) {
      const group = this.isEntangled ? undefined : seat.host;
      addTo(groups, group, seat);
    }
    const placed: Placed[] = [];
    for (const seats of groups.values()) {
      const plans = yield* this.plansFor(seats);
      if (plans === undefined) return undefined;
      for (const [i, seat] of seats.entries()) placed.push({ ...seat, plan: plans[i] ?? [] });
    }
    return placed;
  }

  private mayBeFar(claim: ClaimModel): boolean {
    return alternativesOf(claim).some((alternative) => this.devices.stock.surveyOf(alternative).far.length > 0);
  }

  private *plansFor(seats: readonly Seat[]): Steps<Plan[] | undefined> {
    const { meter } = this;
    const { allocator } = this.devices;
    const question = allocator.ask(seats);
    const search = allocator.searches.start(question.posed.problem);
    meter.stepsLeft -= STEPS_PER_DEVICE * (question.posed.units.length + 8) * seats.length;
    for (;;) {
      if (meter.stepsLeft <= 0) yield;
      if (search.outcome !== undefined) return search.outcome.value && question.plansOf(search.outcome.value);
      meter.stepsLeft -= search.run(meter.stepsLeft);
    }
  }

  private *roomsFor({ need, count }: NeedSet, hosts: readonly Host[]): Steps<Room[]> {
    const { allocator } = this.devices;
    const judge = allocator.judgeOf(need);
    const isConfined = allocator
      .openClaimsOf(need)
      .some(({ claim, id }) => id !== undefined && claim.requests.length > 0 && !this.mayBeFar(claim));
    const rooms: Room[] = [];
    for (const host of hosts) {
      const verdict = judge(host);
      let fitting = verdict.plan ? 1 : 0;
      let most = Math.min(verdict.mostPods, podsFitting(host.state.free, need), count);
      for (let pods = most; fitting < most; pods = Math.ceil((fitting + most) / 2)) {
        if (yield* this.plansFor(Array.from({ length: pods }, () => ({ need, host })))) fitting = pods;
        else most = verdict.mostPods = pods - 1;
      }
      // Pods that share a node's own device must all be on that node.
      if (fitting > 0 && (!isConfined || fitting === count)) rooms.push({ host, pods: fitting });
    }
    return rooms.sort((a, b) => b.pods - a.pods);
  }

  /** Sums what the whole gang needs against all the devices that any of its pods could reach. */
  private isPlausible(): boolean {
    const { allocator } = this.devices;
    const demands = new Map<unknown, Demand & { readonly copies: number }>();
    for (const { set, hosts } of this.sets) {
      const units = [...new Set(hosts.flatMap((host) => allocator.shelfOf(host).units))];
      for (const { claim, id } of allocator.openClaimsOf(set.need)) {
        const isCountable = alternativesOf(claim).every(({ count }) => count !== "all");
        const hasErrors = alternativesOf(claim).some((option) => this.devices.stock.surveyOf(option).hasErrors);
        if (isCountable && !hasErrors)
          demands.set(id ?? {}, { claim, shelf: { units, fault: undefined }, copies: id ? 1 : set.count });
      }
    }
    const all = [...demands.values()];
    return isPlausibleInBulk(
      new Posed(all).problem,
      all.map(({ copies }) => copies),
    );
  }

  private freeOn(host: Host): Vector {
    return this.free.get(host) ?? host.state.free;
  }

  private roomLeft({ host, pods }: Room, need: Need): number {
    return Math.min(pods, podsFitting(this.freeOn(host), need));
  }

  private *startSet(index: number, depth: number): Steps<boolean> {
    const set = this.sets[index]?.set;
    if (set === undefined) return true;
    const rooms = this.sets.slice(index).map((later, i) => {
      this.meter.stepsLeft -= this.rooms[index + i]?.length ?? 0;
      const room = this.rooms[index + i]?.reduce((sum, each) => sum + this.roomLeft(each, later.set.need), 0) ?? 0;
      return room < later.set.count ? 0 : room;
    });
    return !rooms.includes(0) && (yield* this.spread(index, 0, set.count, rooms[0] ?? 0, depth));
  }

  /** `room` is what the nodes from `from` on can take of this set, at most. */
  private *spread(index: number, from: number, wanted: number, room: number, depth: number): Steps<boolean> {
    if (wanted === 0) return yield* this.startSet(index + 1, depth);
    const need = this.sets[index]?.set.need;
    const rooms = this.rooms[index] ?? [];
    const kindsTried = new Set<string>();
    for (let at = from, roomAfter = room; need && roomAfter >= wanted && at < rooms.length; at++) {
      const { host, pods: most = 0 } = rooms[at] ?? {};
      const fitting = host ? this.roomLeft({ host, pods: most }, need) : 0;
      roomAfter -= fitting;
      if (--this.meter.stepsLeft < 0) yield;
      if (host === undefined || fitting === 0) continue;
      const before = this.free.get(host);
      if (before === undefined && kindsTried.size === kindsTried.add(this.kindOf(host)).size) continue;
      const start = this.seats.length;
      for (let pods = Math.min(fitting, wanted); pods > 0 && pods + roomAfter >= wanted; pods--) {
        for (let i = 0; i < pods; i++) this.seats.push({ set: index, need, host });
        this.free.set(host, charged(before ?? host.state.free, need, pods));
        const rivals = this.isEntangled ? this.seats : this.seats.filter((seat) => seat.host === host);
        const fits = (before === undefined && !this.isEntangled) || (yield* this.plansFor(rivals));
        if (fits && (yield* this.descend(this.spread(index, at + 1, wanted - pods, roomAfter, depth + 1), depth)))
          return true;
        this.seats.length = start;
      }
      if (before === undefined) this.free.delete(host);
      else this.free.set(host, before);
    }
    return false;
  }

  /** Too deep a search stays undecided, rather than overflow the stack. */
  private *descend(steps: Steps<boolean>, depth: number): Steps<boolean> {
    while (depth > DEEPEST) {
      this.meter.stepsLeft = 0;
      yield;
    }
    return yield* steps;
  }

  /** Equal for unused nodes that could swap all their pods. */
  private kindOf(host: Host): string {
    let kind = this.kinds.get(host);
    if (kind !== undefined) return kind;
    const { posed } = this.devices.allocator.ask(this.sets.map(({ set }) => ({ need: set.need, host })));
    const far = posed.units.map(({ localTo, model }) => (localTo === undefined ? model.id : ""));
    const rooms = this.rooms.map((all) => all.find((room) => room.host === host)?.pods);
    this.meter.stepsLeft -= STEPS_PER_DEVICE * (posed.units.length + 8) * this.sets.length;
    kind = `${host.state.key} ${rooms.join()} ${far.join()} ${signatureOf(posed.problem)}`;
    this.kinds.set(host, kind);
    return kind;
  }
}
