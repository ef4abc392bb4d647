import { covers } from "../model/amounts.ts";
import type { Shape } from "../model/shape.ts";
import { compareStanding, mergePodSets, type Workload } from "../model/workload.ts";
import { allotmentsIn } from "./devices/allotments.ts";
import type { DevicePlacer } from "./devices/device-placer.ts";
import type { Inventory } from "./inventory.ts";
import type { Ask, Crew, Ledger, PodEntry, Role, Slot } from "./ledger.ts";
import { largestFirst, type Need } from "./need.ts";
import { keyOfSets, type WaitList } from "./wait-list.ts";

export interface Parts {
  readonly inventory: Inventory;
  readonly placer: DevicePlacer;
  readonly waitList: WaitList<Ask>;
  readonly ledger: Ledger;
}

/** Where a workload's slots for one pod set are: how many on each node. */
export interface Holding {
  readonly shape: Shape;
  readonly nodes: ReadonlyMap<string, number>;
  /** By node: the devices that its slots hold. */
  readonly devices: ReadonlyMap<string, readonly string[]>;
}

/** What a record says that one pod set holds on one node. */
export type Recorded = readonly [node: string, slots: number, devices?: readonly string[]];

const firstOf = <T>(set: ReadonlySet<T>): T | undefined => set.values().next().value;
const lackOf = (role: Role): number => role.wanted - role.slots.size - role.standIns;
const hasVacancy = (role: Role): boolean => role.empty.size > 0 || lackOf(role) > 0;

/** One workload's slots and pods. It holds all the slots that it was granted, or only those of pods that are bound. */
export class Gang implements Crew {
  readonly id: string;
  readonly unseated = new Set<PodEntry>();
  readonly extras = new Set<PodEntry>();
  readonly loose = new Set<PodEntry>();
  readonly members = new Set<PodEntry>();
  firmPods = 0;
  /** Absent while only its pods are known. */
  workload: Workload | undefined;
  request: Ask | undefined;
  isAdmitted = false;
  isRepair = false;
  /** Counts the times that it has been given slots. */
  grants = 0;
  /** Its place among equals, from when it was first seen or last came back. */
  private sequence: number | undefined;
  private readonly roles = new Map<string, Role>();
  private readonly parts: Parts;

  constructor(id: string, sequence: number, parts: Parts) {
    this.sequence = sequence;
    this.id = id;
    this.parts = parts;
  }

  get emptySlots(): number {
    let empty = 0;
    for (const role of this.roles.values()) empty += role.empty.size;
    return empty;
  }

  /** Slots that it wants and does not hold. */
  get lackingSlots(): number {
    let lacking = 0;
    for (const role of this.roles.values()) lacking += Math.max(role.wanted - role.slots.size, 0);
    return lacking;
  }

  holdings(): Holding[] {
    return [...this.roles.values()].map(({ need, slots }) => {
      const nodes = new Map<string, number>();
      const devices = new Map<string, string[]>();
      for (const { host, kit } of slots) {
        nodes.set(host.name, (nodes.get(host.name) ?? 0) + 1);
        if (kit === undefined) continue;
        const ids = allotmentsIn(kit).flatMap(({ picks }) => picks.map(({ deviceId }) => deviceId));
        devices.set(host.name, [...new Set([...(devices.get(host.name) ?? []), ...ids])]);
      }
      return { shape: need.shape, nodes, devices };
    });
  }

  describe(workload: Workload, sequence: number): void {
    this.sequence ??= sequence;
    this.workload = workload;
    for (const role of this.roles.values()) role.wanted = 0;
    for (const { shape, count } of mergePodSets(workload.podSets)) {
      const role = this.roles.get(shape.key) ?? this.addRole(shape);
      role.wanted = count;
    }
  }

  /** Gives up all but its bound pods' room, which counts for no later attempt until that claims it. */
  dissolve(): void {
    this.release();
    for (const { slots } of this.roles.values()) {
      for (const slot of slots) {
        slot.role = undefined;
        if (slot.pod !== undefined) this.loose.add(slot.pod);
      }
    }
    this.roles.clear();
    this.workload = this.sequence = undefined;
    this.isRepair = false;
  }

  /** Takes back recorded slots, as far as they are still wanted and still fit. */
  restore(nodesFor: (shape: Shape) => Iterable<Recorded>): void {
    const { inventory, ledger, placer } = this.parts;
    this.isAdmitted = true;
    this.claimLoose();
    const held = new Map(this.holdings().map(({ shape, nodes }) => [shape.key, nodes]));
    for (const [key, role] of this.roles) {
      for (const [name, recorded, devices] of nodesFor(role.need.shape)) {
        const host = inventory.find(name);
        let count = Math.min(recorded - (held.get(key)?.get(name) ?? 0), lackOf(role));
        const shares =
          host && count > 0 ? placer.placeOn(host, { need: role.need, count }, devices && new Set(devices)) : [];
        for (const share of shares) for (let i = 0; i < share.pods; i++, count--) ledger.open(share, role);
        if (count > 0) this.isRepair = true;
      }
    }
  }

  admit(): void {
    this.isAdmitted = true;
    this.isRepair = false;
    this.grants++;
  }

  /** Brings slots, pods and the request into line with each other. */
  settle(): void {
    const { workload } = this;
    this.claimLoose();
    this.dropSurplus();
    const isShort = [...this.roles.values()].some((role) => lackOf(role) > 0);
    const isBlocked = workload === undefined || workload.obstacle !== undefined;
    if (!isShort && !isBlocked && !this.isAdmitted) this.admit();
    if (!isShort) this.isRepair = false;
    // Until a pod is bound, a gang that cannot be whole holds nothing.
    if (!this.isAdmitted || ((isShort || isBlocked) && this.firmPods === 0)) this.release();
    else this.seatPods(isShort);
    this.ask(isBlocked ? undefined : workload);
  }

  private addRole(shape: Shape): Role {
    const need = this.parts.inventory.resources.needOf(shape);
    const role: Role = { crew: this, need, wanted: 0, slots: new Set(), empty: new Set(), standIns: 0 };
    this.roles.set(shape.key, role);
    return role;
  }

  private release(): void {
    const { ledger } = this.parts;
    this.isAdmitted = false;
    for (const { slots } of this.roles.values()) for (const slot of slots) if (!slot.pod?.isFirm) ledger.close(slot);
    for (const { slot, isFirm } of this.loose) if (slot !== undefined && !isFirm) ledger.close(slot);
    for (const pod of this.extras) ledger.wait(pod);
  }

  /** A pod that has room by other means (bound by another scheduler, or before a restart) needs no second slot. */
  private claimLoose(): void {
    for (const isExact of [true, false]) {
      for (const pod of this.loose) {
        const vacant = [...this.roles.values()].filter(hasVacancy);
        if (vacant.length === 0) return;
        const role = isExact
          ? vacant.find(({ need }) => need.shape.key === pod.need.shape.key)
          : closest(vacant, pod.need);
        const { slot } = pod;
        if (role === undefined || slot === undefined || pod.model.isLeaving) continue;
        const onSameNode = this.parts.ledger.slotsOn(slot.host).find((other) => role.empty.has(other));
        const replaced = onSameNode ?? (lackOf(role) > 0 ? undefined : firstOf(role.empty));
        if (replaced !== undefined) this.parts.ledger.close(replaced);
        slot.role = role;
        role.slots.add(slot);
        this.loose.delete(pod);
      }
    }
  }

  private dropSurplus(): void {
    for (const [key, role] of this.roles) {
      for (const slot of role.empty) {
        if (lackOf(role) >= 0) break;
        this.parts.ledger.close(slot);
      }
      if (role.wanted + role.slots.size + role.standIns === 0) this.roles.delete(key);
    }
  }

  private seatPods(isShort: boolean): void {
    const { ledger } = this.parts;
    const openRoles = (): Role[] => [...this.roles.values()].filter(({ empty }) => empty.size > 0);
    for (const pod of [this.extras, this.unseated].flatMap((pods) => (this.emptySlots > 0 ? [...pods] : []))) {
      const { key } = pod.need.shape;
      const own = this.roles.get(key);
      const roles = own !== undefined && own.empty.size > 0 ? [own] : openRoles();
      const slot = roles.map(({ empty }) => firstOf(empty)).find((empty) => empty?.need.shape.key === key);
      if (slot !== undefined) ledger.seat(pod, slot);
    }
    for (const pod of this.unseated) {
      const role = this.roles.get(pod.need.shape.key);
      // Its own slot is still to be granted.
      if (role !== undefined && role.empty.size === 0 && lackOf(role) > 0) continue;
      const nearest = role !== undefined && role.empty.size > 0 ? role : closest(openRoles(), pod.need);
      const slot = nearest && firstOf(nearest.empty);
      if (slot !== undefined) this.refit(pod, slot);
      else if (!isShort) ledger.queue(pod, this.workload);
    }
  }

  /** The real pod differs from what was reserved for it, so it is placed by its own requests: on that node if it can be. */
  private refit(pod: PodEntry, slot: Slot): void {
    const { ledger, placer } = this.parts;
    const { host, role } = slot;
    const { need } = pod;
    ledger.close(slot);
    const here = placer.placeOn(host, { need, count: 1 });
    const shares = here.length > 0 ? here : placer.place([{ need, count: 1 }]);
    const share = typeof shares === "string" ? undefined : shares[0];
    if (share !== undefined) ledger.seat(pod, ledger.open(share, role));
    else ledger.queue(pod, this.workload, role);
  }

  private ask(standing: Workload | undefined): void {
    const { request: old, isRepair, sequence = 0 } = this;
    const lacking = standing ? [...this.roles.values()].filter((role) => lackOf(role) > 0) : [];
    const sets = lacking.map((role) => ({ role, need: role.need, count: lackOf(role) }));
    const key = keyOfSets(sets);
    const isSame =
      old?.key === key &&
      old.isRepair === isRepair &&
      old.sequence === sequence &&
      old.sets.every(({ role }, i) => role === lacking[i]) &&
      compareStanding(old.standing, standing ?? old.standing) === 0;
    if (isSame) return;
    this.request = standing && sets.length > 0 ? { key, sets, standing, sequence, isRepair, asker: this } : undefined;
    // Adding first keeps what is known about this request's equals.
    if (this.request !== undefined) this.parts.waitList.add(this.request);
    if (old !== undefined) this.parts.waitList.delete(old);
  }
}

/** The smallest role that is large enough, or else the largest. */
function closest(roles: readonly Role[], { shape }: Need): Role | undefined {
  const bySize = roles.toSorted((a, b) => largestFirst(a.need, b.need));
  return bySize.findLast(({ need }) => covers(need.shape.requests, shape.requests)) ?? bySize[0];
}
