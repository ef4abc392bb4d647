import type { Constraints } from "../../model/constraints.ts";
import type { Allocation, Alternative, Backing, ClaimModel, Pick } from "../../model/devices/claim.ts";
import type { DeviceModel, SliceModel, TaintRule } from "../../model/devices/device.ts";
import type { PodModel } from "../../model/pod.ts";
import { isAllowed } from "../feasible.ts";
import type { Host, Inventory } from "../inventory.ts";
import type { Need } from "../need.ts";
import { Allocator, type Plan } from "./allocator.ts";
import { type Allotment, Allotments, allotmentsIn, type Kit } from "./allotments.ts";
import { type Clash, clashOf } from "./clash.ts";
import { Counts } from "./counts.ts";
import { isStillRight } from "./promises.ts";
import { screenOf } from "./screen.ts";
import { Stock } from "./stock.ts";

/** What this module sees of a slot. */
export interface DeviceSlot {
  readonly host: Host;
  readonly need: Need;
  readonly pod: { readonly id: string; readonly model: PodModel } | undefined;
  kit: Kit | undefined;
}

/** Where devices may have come free. */
export interface News {
  readonly hosts: ReadonlySet<Host>;
  readonly claims: ReadonlySet<string>;
  readonly isEverywhere: boolean;
}

/** What a pod asks for. `alternatives` is absent if that is not known. */
export interface Appetite {
  readonly constraints: Constraints;
  readonly alternatives: readonly Alternative[] | undefined;
}

/** The part that the engine's caller uses. */
export interface DeviceInput {
  setSlice(name: string, slice: SliceModel | undefined): void;
  setTaintRules(rules: readonly TaintRule[]): void;
  /** By the name of the extended resource. */
  setBackings(backings: ReadonlyMap<string, Backing>): void;
  /** What the claim's status says, whoever wrote it. */
  setClaim(claimId: string, allocation: Allocation | undefined): void;
  /** Before a write: it stays held until `setClaim` says otherwise. False while an earlier write may still land. */
  beginAllocation(claimId: string, allotment: Allotment): boolean;
  /** Whether a slot counts on the claim's devices. */
  isClaimInUse(claimId: string): boolean;
  /** Call it after `decide`. `counts` chooses among the other claims that are allocated. */
  clashOf(claimId: string, counts?: (claimId: string) => boolean): Clash | undefined;
  /** Whether another scheduler could give the pod one of these devices, or one that draws on their counters. */
  mayTake(pod: Appetite, picks: readonly Pick[]): boolean;
  /** From now on, of devices that are equally good the last is chosen. kube-scheduler takes the first. */
  takeLastFirst(): void;
  deviceNamed(id: string): DeviceModel | undefined;
  /** Ties so many bound pods to their devices, which the next decision would do for all. Says whether any are left. */
  coverNewcomers(most: number): boolean;
}

/** Ties devices to the engine's slots, and keeps the nodes' counts in step with them. */
export class Devices implements DeviceInput {
  readonly stock = new Stock((node, isNews) => this.noteChange(node, isNews));
  readonly allotments = new Allotments(this.stock);
  readonly counts: Counts;
  readonly allocator: Allocator;
  /** Slots whose devices have changed hands, for the engine to follow up. */
  readonly touchedSlots = new Set<DeviceSlot>();
  /** Nodes whose slots may no longer be good. */
  readonly suspects = new Set<Host>();
  /** Grows whenever something that did not fit may fit. */
  epoch = 0;
  private newsHosts = new Set<Host>();
  private isNewsEverywhere = false;
  private readonly miscounted = new Set<Host>();
  private isAllMiscounted = false;
  private isFarInDoubt = false;
  private countsFarDevices = false;
  /** Of bound pods, and still to be tied to the devices that those have. */
  private readonly newcomers = new Set<DeviceSlot>();
  /** Newcomers that wait until those that say which devices they have are done. */
  private readonly unnamedNewcomers = new Set<DeviceSlot>();
  private readonly unmet = new Map<Host, Set<DeviceSlot>>();
  private readonly slotsByAllotment = new Map<Allotment, Set<DeviceSlot>>();
  /** In a trial: the allotments whose devices are free, and how many slots of each have been lifted. */
  private readonly freed = new Set<Allotment>();
  private readonly lent = new Map<Allotment, number>();
  /** Their last pod has gone, and their claim has yet to give them up. */
  private readonly deserted = new Set<Allotment>();
  private readonly inventory: Inventory;

  constructor(inventory: Inventory) {
    this.inventory = inventory;
    this.counts = new Counts(inventory, this.stock);
    this.allocator = new Allocator(this.stock, this.allotments, this.counts);
  }

  get version(): number {
    return this.inventory.version;
  }

  setSlice(name: string, slice: SliceModel | undefined): void {
    this.stock.setSlice(name, slice);
  }

  setTaintRules(rules: readonly TaintRule[]): void {
    this.stock.setTaintRules(rules);
  }

  setBackings(backings: ReadonlyMap<string, Backing>): void {
    this.counts.setBackings(backings);
  }

  setClaim(claimId: string, allocation: Allocation | undefined): void {
    for (const allotment of this.allotments.observe(claimId, allocation)) {
      this.epoch++;
      this.inventory.version++;
      this.deserted.delete(allotment);
      const units = allotment.isStored ? allotment.picks.map(({ deviceId }) => this.stock.unitNamed(deviceId)) : [];
      this.isFarInDoubt ||= units.some((unit) => unit && unit.localTo === undefined);
      for (const slot of this.slotsByAllotment.get(allotment) ?? []) {
        this.touchedSlots.add(slot);
        this.suspects.add(slot.host);
      }
    }
  }

  beginAllocation(claimId: string, allotment: Allotment): boolean {
    return this.allotments.store(allotment, claimId);
  }

  isClaimInUse(claimId: string): boolean {
    const allotment = this.allotments.of(claimId);
    return allotment !== undefined && this.slotsByAllotment.has(allotment);
  }

  clashOf(claimId: string, counts: (claimId: string) => boolean = () => true): Clash | undefined {
    return clashOf(claimId, counts, this.allotments, this.stock);
  }

  mayTake({ constraints, alternatives }: Appetite, picks: readonly Pick[]): boolean {
    return picks.some(({ deviceId, isAdmin }) => {
      const unit = isAdmin ? undefined : this.stock.unitNamed(deviceId);
      if (unit === undefined) return false;
      if (unit.localTo !== undefined && !isAllowed(this.inventory.find(unit.localTo)?.model, constraints)) return false;
      if (alternatives === undefined || unit.counters.length > 0) return true;
      return alternatives.some((alternative) => screenOf(alternative)(unit.model.traits).consumed !== undefined);
    });
  }

  takeLastFirst(): void {
    this.stock.takeLastFirst();
  }

  deviceNamed(id: string): DeviceModel | undefined {
    return this.stock.unitNamed(id)?.model;
  }

  /** Whether placing it takes more than its vector. */
  concerns(need: Need): boolean {
    return need.shape.claims.length > 0 || this.counts.backedPartsOf(need).length > 0;
  }

  noteNode(host: Host): void {
    this.stock.forgetNode(host.name);
    this.noteChange(host.name, true);
  }

  /** A pod has appeared on a node, with devices that others chose or that a restart has forgotten. */
  adopt(slot: DeviceSlot): void {
    if (slot.need.shape.claims.length > 0 || this.counts.mayBack(slot.need)) this.newcomers.add(slot);
  }

  /** Puts all that it has been told into effect. */
  sync(): void {
    const { stock, counts } = this;
    this.isFarInDoubt = stock.restock() || this.isFarInDoubt;
    if (counts.reviewBackings()) {
      for (const { name } of this.inventory.hosts()) this.noteChange(name, true);
      this.isFarInDoubt = true;
    }
    if (this.isFarInDoubt) this.doubtFarDevices();
    this.recount();
    if (this.newcomers.size + this.unnamedNewcomers.size > 0) this.coverNewcomers(Infinity);
  }

  coverNewcomers(most: number): boolean {
    const { newcomers, unnamedNewcomers } = this;
    for (const slots of [newcomers, unnamedNewcomers])
      for (const slot of slots) {
        if (most-- === 0) return true;
        slots.delete(slot);
        if (slots === newcomers && !slot.pod?.model.devices?.named) unnamedNewcomers.add(slot);
        else this.cover(slot);
      }
    return false;
  }

  takeNews(): News {
    const { allotments, newsHosts: hosts, isNewsEverywhere: isEverywhere } = this;
    const claims = allotments.changedClaims;
    if (hosts.size > 0) this.newsHosts = new Set();
    if (claims.size > 0) allotments.changedClaims = new Set();
    this.isNewsEverywhere = false;
    return { hosts, claims, isEverywhere };
  }

  /** Charges a pod's room and its devices. */
  take(host: Host, need: Need, plan: Plan): Kit {
    const { allotments } = this;
    const claims = need.shape.claims.map(({ id }, i) => {
      const allotment = allotments.of(id) ?? allotments.plan(plan[i] ?? [], host.name, id);
      allotment.isShared ||= id !== undefined;
      return allotments.hold(allotment);
    });
    const counted = plan[claims.length];
    const kit = { claims, counted: counted && allotments.hold(allotments.plan(counted, host.name)) };
    this.inventory.charge(host, need, 1);
    this.recount();
    return kit;
  }

  /** Undoes a `take` that was only a try. */
  untake(host: Host, need: Need, kit: Kit): void {
    this.inventory.charge(host, need, -1);
    for (const allotment of allotmentsIn(kit)) this.allotments.drop(allotment, false);
    this.recount();
  }

  /** For a trial: frees the devices that no other slot uses, or with `times` -1 takes them again. */
  lend(host: Host, kit: Kit, times: 1 | -1): void {
    for (const allotment of allotmentsIn(kit)) {
      const after = (this.lent.get(allotment) ?? 0) + times;
      // A claim gives its devices up once its pods have gone.
      const slots = allotment.holders - Number(allotment.isStored);
      if (after > 0) this.lent.set(allotment, after);
      else this.lent.delete(allotment);
      if (allotment.isVoid) continue;
      if (times > 0 && after >= slots && !this.freed.has(allotment)) {
        this.freed.add(allotment);
        this.stock.charge(allotment.picks, -1, false);
      } else if (times < 0 && this.freed.delete(allotment)) this.stock.charge(allotment.picks, 1, false);
    }
    this.miscounted.add(host);
    this.recount();
  }

  /** For a trial: frees the devices that claims are about to give up, until the returned function is called. */
  lendDeserted(): () => void {
    const allotments = [...this.deserted].filter(
      (allotment) => this.isDeserted(allotment) && !this.freed.has(allotment),
    );
    const charge = (change: 1 | -1): void => {
      for (const allotment of allotments) {
        this.stock.charge(allotment.picks, change, false);
        this.freed[change < 0 ? "add" : "delete"](allotment);
      }
      this.recount();
    };
    charge(-1);
    return () => charge(1);
  }

  /** Keeps these devices, and all of a node's own, from being picked until the returned function is called. */
  withhold(picks: readonly Pick[], host: Host | undefined): () => void {
    const own = host?.model ? this.stock.shelfOf(host.model).units.filter(({ localTo }) => localTo !== undefined) : [];
    const kept = [...picks, ...own.map(({ model }) => ({ request: "", deviceId: model.id }))];
    const charge = (change: 1 | -1): void => {
      this.stock.charge(kept, change, false);
      this.recount();
    };
    charge(1);
    return () => charge(-1);
  }

  /** The slot has been opened, with a kit that is already charged. */
  attach(slot: DeviceSlot): void {
    for (const allotment of allotmentsIn(slot.kit))
      this.slotsByAllotment.set(allotment, (this.slotsByAllotment.get(allotment) ?? new Set()).add(slot));
  }

  /** The slot has been closed, and its room given back. */
  release(slot: DeviceSlot): void {
    this.epoch++;
    this.unnamedNewcomers.delete(slot);
    if (slot.kit === undefined && this.newcomers.size + this.unmet.size === 0 && this.stock.isEmpty) return;
    this.newcomers.delete(slot);
    this.setUnmet(slot, false);
    for (const allotment of allotmentsIn(slot.kit)) this.detach(slot, allotment);
    slot.kit = undefined;
    if (this.concerns(slot.need)) this.miscounted.add(slot.host);
    this.recount();
  }

  /** Ties a slot to the allocations of its bound pod's claims, and names the devices that its counts stand for. */
  cover(slot: DeviceSlot): void {
    const { host, need } = slot;
    const known = slot.pod?.model.node === undefined ? undefined : slot.pod.model.devices;
    const isCovered = known === undefined && slot.kit?.counted !== undefined;
    if (isCovered || !this.concerns(need)) return this.setUnmet(slot, false);
    const kit = (slot.kit ??= { claims: need.shape.claims.map(() => undefined), counted: undefined });
    const swap = (old: Allotment | undefined, fresh: Allotment | undefined): Allotment | undefined => {
      if (fresh === undefined || fresh === old) return old;
      this.allotments.hold(fresh);
      if (old !== undefined) this.detach(slot, old);
      return fresh;
    };
    for (const [i, { id }] of need.shape.claims.entries()) {
      const allotment = (kit.claims[i] = swap(kit.claims[i], this.allotments.of(known?.claimIds[i])));
      if (allotment && id !== undefined) allotment.isShared = true;
    }
    kit.counted = swap(kit.counted, this.allotments.of(known?.countedClaimId));
    const claim = kit.counted ? undefined : this.counts.claimFor(host, need);
    const picks = claim && known?.countedClaimId === undefined ? this.pickFor(claim, host, known?.named) : undefined;
    kit.counted = swap(kit.counted, picks && this.allotments.plan(picks, host.name));
    this.setUnmet(slot, claim !== undefined && kit.counted === undefined);
    this.attach(slot);
    this.recount();
  }

  /** Whether devices that are only promised can still be given. */
  isSound({ host, need, kit }: Omit<DeviceSlot, "pod">): boolean {
    if (kit === undefined) return need.shape.claims.length === 0;
    const isGood = (allotment: Allotment | undefined, claim: ClaimModel | undefined): boolean => {
      if (allotment === undefined || claim === undefined) return allotment === claim;
      if (allotment.isVoid || !this.allocator.admits(allotment, host.model)) return false;
      if (allotment.isStored || host.model === undefined) return true;
      // Pods on several nodes may share it, and then it has only what they all reach.
      return isStillRight(allotment.picks, claim, host.model, this.stock, allotment.isShared);
    };
    return (
      need.shape.claims.every(({ claim }, i) => isGood(kit.claims[i], claim)) &&
      isGood(kit.counted, this.counts.claimFor(host, need))
    );
  }

  /** A device that several nodes reach has changed, or has been taken by somebody else. */
  private doubtFarDevices(): void {
    const countedFar = this.countsFarDevices;
    this.isFarInDoubt = false;
    this.countsFarDevices = this.counts.includeFarDevices();
    if (countedFar || this.countsFarDevices) for (const { name } of this.inventory.hosts()) this.noteChange(name, true);
    for (const slots of this.slotsByAllotment.values()) for (const { host } of slots) this.suspects.add(host);
  }

  private pickFor(claim: ClaimModel, host: Host, named: readonly string[] | undefined): readonly Pick[] | undefined {
    const { allocator } = this;
    // A taint keeps new work away; it does not take devices from work that has them.
    const tolerant = claim.requests.map(({ name, alternatives }) => ({
      name,
      alternatives: alternatives.map((alternative) => ({ ...alternative, tolerations: [{ operator: "Exists" }] })),
    }));
    const picks = named && allocator.picksFor({ ...claim, requests: tolerant }, host, new Set(named));
    return picks?.map((pick) => ({ ...pick, tolerations: undefined })) ?? allocator.picksFor(claim, host);
  }

  private detach(slot: DeviceSlot, allotment: Allotment): void {
    const slots = this.slotsByAllotment.get(allotment);
    if (slots?.delete(slot) && slots.size === 0) this.slotsByAllotment.delete(allotment);
    this.allotments.drop(allotment, true);
    if (this.isDeserted(allotment)) this.deserted.add(allotment);
  }

  private isDeserted({ isStored, isVoid, holders }: Allotment): boolean {
    return isStored && !isVoid && holders === 1;
  }

  private setUnmet(slot: DeviceSlot, isUnmet: boolean): void {
    const slots = this.unmet.get(slot.host) ?? new Set();
    if (slots.has(slot) === isUnmet) return;
    if (isUnmet) this.unmet.set(slot.host, slots.add(slot));
    else if (slots.delete(slot) && slots.size === 0) this.unmet.delete(slot.host);
    this.miscounted.add(slot.host);
  }

  private noteChange(node: string | undefined, isNews: boolean): void {
    const host = node === undefined ? undefined : this.inventory.find(node);
    if (node !== undefined && host === undefined) return;
    this.allocator.forgetVerdicts(host);
    this.inventory.version++;
    if (host !== undefined) this.miscounted.add(host);
    else this.isAllMiscounted ||= this.countsFarDevices;
    if (!isNews) return;
    this.epoch++;
    if (host === undefined) this.isNewsEverywhere = true;
    else if (this.newsHosts.add(host)) this.suspects.add(host);
  }

  private recount(): void {
    const hosts = this.isAllMiscounted ? this.inventory.hosts() : this.miscounted;
    for (const host of hosts)
      this.counts.recount(
        host,
        [...(this.unmet.get(host) ?? [])].map(({ need }) => need),
      );
    this.miscounted.clear();
    this.isAllMiscounted = false;
  }
}
