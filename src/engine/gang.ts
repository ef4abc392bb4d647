import type { Labels } from "../api/selector.ts";
import { covers } from "../model/amounts.ts";
import type { Shape } from "../model/shape.ts";
import type { Locality } from "../model/topology/locality.ts";
import { isSameStanding, type Workload } from "../model/workload.ts";
import { allotmentsIn } from "./devices/allotments.ts";
import type { Inventory } from "./inventory.ts";
import type { Ask, Crew, Ledger, PodEntry, Role, Slot } from "./ledger.ts";
import { addTo } from "./maps.ts";
import { largestFirst, type Need } from "./need.ts";
import { keyOfSets } from "./queue/entry.ts";
import type { Scheduler } from "./queue/scheduler.ts";
import { type Eviction, Tenant } from "./queue/tenant.ts";
import { NOTHING } from "./quota/account.ts";
import type { TopologyPlacer } from "./topology/topology-placer.ts";

export interface Parts {
  readonly inventory: Inventory;
  readonly placer: TopologyPlacer;
  readonly scheduler: Scheduler;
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

/** Where an admitted workload is charged, and since when. Relabelling it does not move the charge. */
export interface Charge {
  readonly queue: string;
  /** Its leaf in each QuotaSubtree's tree that there was then. */
  readonly leaves?: Labels | undefined;
  readonly startedMs?: number | undefined;
}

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
  /** Of this attempt. The pods of an earlier one keep theirs. */
  tenant: Tenant;
  /** Absent while only its pods are known. */
  workload: Workload | undefined;
  request: Ask | undefined;
  refusal: string | undefined;
  isAdmitted = false;
  isRepair = false;
  /** Counts the times that it has been given slots. */
  grants = 0;
  /** Its place among equals, from when it was first seen or last came back. */
  private sequence: number | undefined;
  private billed: Charge | undefined;
  private readonly roles = new Map<string, Role>();
  private readonly parts: Parts;

  constructor(id: string, sequence: number, parts: Parts) {
    this.sequence = sequence;
    this.id = id;
    this.tenant = new Tenant(id, sequence);
    this.parts = parts;
  }

  get charge(): Charge | undefined {
    return this.billed && { ...this.billed, startedMs: this.tenant.startedMs };
  }

  get eviction(): Eviction | undefined {
    return this.tenant.eviction;
  }

  get locality(): Locality | undefined {
    return this.workload?.locality;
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
        addTo(nodes, host.name, 1);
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
    this.bill(this.billed);
    for (const role of this.roles.values()) [role.wanted, role.templates] = [0, []];
    for (const set of workload.podSets) {
      if (set.count <= 0) continue;
      const role = this.roles.get(set.shape.key) ?? this.addRole(set.shape);
      role.wanted += set.count;
      role.templates.push(set);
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
    // A victim keeps its place.
    if (this.tenant.eviction === undefined && this.workload !== undefined) this.sequence = undefined;
    if (this.workload !== undefined) {
      const goneByMs = [...this.loose].reduce((last, { model }) => Math.max(last, model.goneByMs ?? Infinity), 0);
      if (goneByMs < Infinity) this.parts.scheduler.tenancy.expectGone(this.tenant, goneByMs);
      this.tenant = new Tenant(this.id, this.tenant.sequence);
    }
    this.workload = this.billed = undefined;
    this.isRepair = false;
  }

  /** Takes back recorded slots, as far as they are still wanted and still fit. */
  restore(nodesFor: (shape: Shape) => Iterable<Recorded>, charge: Charge | undefined): void {
    const { inventory, ledger, placer } = this.parts;
    this.bill(charge ?? this.chargeNow());
    this.isAdmitted = true;
    this.claimLoose();
    const held = new Map(this.holdings().map(({ shape, nodes }) => [shape.key, nodes]));
    for (const [key, role] of this.roles) {
      for (const [name, recorded, devices] of nodesFor(role.need.shape)) {
        const host = inventory.find(name);
        let count = Math.min(recorded - (held.get(key)?.get(name) ?? 0), lackOf(role));
        const shares =
          host && count > 0 ? placer.placeOn(host, { need: role.need, count }, devices && new Set(devices)) : [];
        for (const share of shares)
          for (let i = 0; i < share.pods; i++, count--) ledger.open(share, this.tenant, role, false);
        if (count > 0) this.isRepair = true;
      }
    }
  }

  admit(): void {
    this.isAdmitted = true;
    this.isRepair = false;
    this.grants++;
    this.billed ??= this.chargeNow();
  }

  /** Brings slots, pods and the request into line with each other. */
  settle(): void {
    const { workload } = this;
    // A victim that is held back while its old pods leave must not inherit the room that they free.
    if (this.isAdmitted || workload?.obstacle === undefined) this.claimLoose();
    this.dropSurplus();
    const isShort = [...this.roles.values()].some((role) => lackOf(role) > 0);
    // Work that asks for nothing makes no request, but must still be let into its queue.
    const asksNothing = workload !== undefined && !isShort && !this.isAdmitted && this.firmPods === 0;
    this.refusal = asksNothing ? this.parts.scheduler.forest.obstacleTo(workload, NOTHING) : undefined;
    const isBlocked = workload === undefined || (workload.obstacle ?? this.refusal) !== undefined;
    if (!isShort && !isBlocked && !this.isAdmitted) this.admit();
    if (!isShort) this.isRepair = false;
    // Until a pod is bound, a gang that cannot be whole holds nothing.
    if (!this.isAdmitted || ((isShort || isBlocked) && this.firmPods === 0)) this.release();
    else this.seatPods(isShort);
    this.ask(isBlocked ? undefined : workload);
  }

  private chargeNow(): Charge | undefined {
    const { workload } = this;
    return (
      workload && {
        queue: workload.queue,
        leaves: workload.treeLabels && this.parts.scheduler.forest.leavesOf(workload),
      }
    );
  }

  private bill(charge: Charge | undefined): void {
    const { workload, tenant } = this;
    this.billed = charge && { queue: charge.queue, leaves: charge.leaves };
    if (workload && charge && (charge.queue !== workload.queue || workload.treeLabels)) {
      const treeLabels = workload.treeLabels && { ...workload.treeLabels, ...charge.leaves };
      this.workload = { ...workload, queue: charge.queue, treeLabels };
    }
    this.parts.scheduler.tenancy.describe(tenant, this.workload, charge?.startedMs);
  }

  private addRole(shape: Shape): Role {
    const need = this.parts.inventory.resources.needOf(shape);
    const role: Role = { crew: this, need, wanted: 0, templates: [], slots: new Set(), empty: new Set(), standIns: 0 };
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
        this.parts.ledger.transfer(slot, this.tenant);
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
    const { ledger, placer } = this.parts;
    const openRoles = (): Role[] => [...this.roles.values()].filter(({ empty }) => empty.size > 0);
    for (const pod of [this.extras, this.unseated].flatMap((pods) => (this.emptySlots > 0 ? [...pods] : []))) {
      const { key } = pod.need.shape;
      const own = this.roles.get(key);
      const roles = own !== undefined && own.empty.size > 0 ? [own] : openRoles();
      const slot = roles
        .map(({ empty }) => placer.occupancy.slotFor(pod, empty))
        .find((empty) => empty?.need.shape.key === key);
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
    const { ledger, placer, scheduler } = this.parts;
    const { host, role } = slot;
    const { need } = pod;
    ledger.close(slot);
    const set = { need, count: 1, role, pod };
    const shares = scheduler.replace(this.tenant, slot.charge, set, () => {
      const here = placer.placeOn(host, set);
      return here.length > 0 ? here : placer.place([set]);
    });
    const share = shares?.[0];
    if (share !== undefined) ledger.seat(pod, ledger.open(share, this.tenant, role));
    else ledger.queue(pod, this.workload, role);
  }

  private ask(standing: Workload | undefined): void {
    const { request: old, isRepair, tenant, sequence = 0 } = this;
    const lacking = standing ? [...this.roles.values()].filter((role) => lackOf(role) > 0) : [];
    const sets = lacking.map((role) => ({ role, need: role.need, count: lackOf(role) }));
    const key = keyOfSets(sets) + this.parts.placer.keyOf(sets);
    const isSame =
      old?.key === key &&
      old.isRepair === isRepair &&
      old.sequence === sequence &&
      old.sets.every(({ role }, i) => role === lacking[i]) &&
      old.tenant === tenant &&
      isSameStanding(old.standing, standing ?? old.standing);
    if (isSame) return;
    this.request =
      standing && sets.length > 0 ? { key, sets, standing, tenant, sequence, isRepair, asker: this } : undefined;
    // Adding first keeps what is known about this request's equals.
    if (this.request !== undefined) this.parts.scheduler.add(this.request);
    if (old !== undefined) this.parts.scheduler.delete(old, this.request);
  }
}

/** The smallest role that is large enough, or else the largest. */
function closest(roles: readonly Role[], { shape }: Need): Role | undefined {
  const bySize = roles.toSorted((a, b) => largestFirst(a.need, b.need));
  return bySize.findLast(({ need }) => covers(need.shape.requests, shape.requests)) ?? bySize[0];
}
