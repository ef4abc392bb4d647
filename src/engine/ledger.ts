import type { PodModel } from "../model/pod.ts";
import type { Standing } from "../model/workload.ts";
import type { Share } from "./arrange.ts";
import type { Devices } from "./devices/devices.ts";
import type { Host, Inventory } from "./inventory.ts";
import type { Need, NeedSet } from "./need.ts";
import type { Request } from "./queue/entry.ts";
import type { Scheduler } from "./queue/scheduler.ts";
import type { Room, Tenant } from "./queue/tenant.ts";
import { NO_DEMAND } from "./quota/tariff.ts";

/** Room for one pod on one node. All that is charged to a node is slots. */
export interface Slot extends Room {
  role: Role | undefined;
  pod: PodEntry | undefined;
}

/** The slots that a gang holds for one of its pod sets. */
export interface Role {
  readonly crew: Crew;
  readonly need: Need;
  wanted: number;
  readonly slots: Set<Slot>;
  readonly empty: Set<Slot>;
  /** Pods that outgrew their slot, gave it up and wait for a larger one. */
  standIns: number;
}

/** A gang's pods, by what they still need of it. */
export interface Crew {
  readonly id: string;
  readonly tenant: Tenant;
  /** Free to be placed, with neither slot nor request. */
  readonly unseated: Set<PodEntry>;
  /** Waiting in the queue, each by itself. */
  readonly extras: Set<PodEntry>;
  /** In a slot that counts for no role. */
  readonly loose: Set<PodEntry>;
  readonly members: Set<PodEntry>;
  firmPods: number;
}

export interface PodEntry {
  readonly id: string;
  readonly sequence: number;
  readonly need: Need;
  readonly crew: Crew | undefined;
  /** Who holds its room while it has no crew. */
  readonly tenant: Tenant;
  model: PodModel;
  slot: Slot | undefined;
  request: Ask | undefined;
  standsFor: Role | undefined;
  /** It is bound, or a binding is on its way, so its slot cannot be taken back. */
  isFirm: boolean;
}

/** A request of one pod, or of a gang for the slots that it lacks. */
export interface Ask extends Request {
  readonly sets: readonly (NeedSet & { readonly role?: Role | undefined })[];
  readonly asker: PodEntry | Crew;
}

export const isSlot = (room: Room): room is Slot => "role" in room;
export const isAsk = (request: Request): request is Ask => "asker" in request;

/** Every slot, and the links between slots, pods and roles. Each change is noted for the engine to follow up. */
export class Ledger {
  readonly touchedCrews = new Set<Crew>();
  touchedPods = new Set<string>();
  /** Nodes whose slots may no longer be good. */
  readonly suspects: Set<Host>;
  private readonly inventory: Inventory;
  private readonly scheduler: Scheduler;
  private readonly devices: Devices;

  constructor(inventory: Inventory, scheduler: Scheduler, devices: Devices) {
    this.devices = devices;
    this.suspects = devices.suspects;
    this.inventory = inventory;
    this.scheduler = scheduler;
  }

  slotsOn(host: Host): Slot[] {
    return [...this.scheduler.tenancy.roomsOn(host)].filter(isSlot);
  }

  /** For a bound pod: charges the node, whether or not there is room. */
  take(host: Host, need: Need, tenant: Tenant): Slot {
    this.inventory.charge(host, need, 1);
    const slot = this.open({ host, set: { need, count: 1 }, pods: 1 }, tenant);
    this.devices.adopt(slot);
    return slot;
  }

  /** One slot of a share, whose room is already charged. */
  open({ host, set: { need }, kit }: Share, tenant: Tenant, role?: Role): Slot {
    const slot: Slot = { host, need, role, pod: undefined, kit, tenant, charge: NO_DEMAND, position: 0 };
    if (kit !== undefined) this.devices.attach(slot);
    this.scheduler.tenancy.add(slot);
    role?.slots.add(slot);
    role?.empty.add(slot);
    return slot;
  }

  /** Gives the room back. A pod in the slot has to wait again. */
  close(slot: Slot): void {
    const { host, need, role, pod } = slot;
    slot.pod = undefined;
    role?.slots.delete(slot);
    role?.empty.delete(slot);
    if (role !== undefined) this.touchedCrews.add(role.crew);
    this.inventory.charge(host, need, -1);
    this.devices.release(slot);
    this.scheduler.tenancy.remove(slot);
    if (slot.tenant.isPermanent) this.scheduler.noteFleetChange();
    if (host.model === undefined) this.suspects.add(host);
    if (pod === undefined) return;
    pod.slot = undefined;
    this.wait(pod);
  }

  transfer(slot: Slot, tenant: Tenant): void {
    if (slot.tenant === tenant) return;
    this.scheduler.tenancy.remove(slot);
    slot.tenant = tenant;
    this.scheduler.tenancy.add(slot);
  }

  seat(pod: PodEntry, slot: Slot): void {
    this.withdraw(pod);
    pod.slot = slot;
    slot.pod = pod;
    if (slot.role !== undefined) slot.role.empty.delete(slot);
    else pod.crew?.loose.add(pod);
  }

  /** Its slot stays with the gang if it counts for a role. */
  unseat(pod: PodEntry): void {
    const { slot } = pod;
    this.withdraw(pod);
    this.setFirm(pod, false);
    if (slot === undefined) return;
    pod.slot = slot.pod = undefined;
    if (slot.role === undefined) return this.close(slot);
    slot.role.empty.add(slot);
    this.suspects.add(slot.host);
  }

  /** A lone pod joins the queue; a gang's pod waits for its gang. */
  wait(pod: PodEntry): void {
    this.withdraw(pod);
    if (pod.model.obstacle !== undefined) return;
    if (pod.crew === undefined) this.queue(pod);
    else pod.crew.unseated.add(pod);
  }

  /** The pod asks for a slot of its own. */
  queue(pod: PodEntry, standing: Standing = pod.model, standsFor?: Role): void {
    this.withdraw(pod);
    const { need, sequence } = pod;
    const sets = [{ need, count: 1, role: standsFor }];
    const { tenant } = pod.crew ?? pod;
    const isExtra = pod.crew !== undefined;
    const { key } = need.shape;
    pod.request = { key, sets, standing, tenant, sequence, isRepair: false, isExtra, isLonePod: !isExtra, asker: pod };
    this.scheduler.add(pod.request);
    pod.crew?.extras.add(pod);
    pod.standsFor = standsFor;
    if (standsFor !== undefined) standsFor.standIns++;
  }

  setFirm(pod: PodEntry, isFirm: boolean): void {
    if (pod.crew !== undefined) pod.crew.firmPods += Number(isFirm) - Number(pod.isFirm);
    pod.isFirm = isFirm;
  }

  private withdraw(pod: PodEntry): void {
    const { crew, request, standsFor } = pod;
    this.touchedPods.add(pod.id);
    if (request !== undefined) this.scheduler.delete(request);
    if (standsFor !== undefined) standsFor.standIns--;
    pod.request = pod.standsFor = undefined;
    if (crew === undefined) return;
    crew.unseated.delete(pod);
    crew.extras.delete(pod);
    crew.loose.delete(pod);
    this.touchedCrews.add(crew);
  }
}
