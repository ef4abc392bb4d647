import type { PodModel } from "../model/pod.ts";
import type { Locality } from "../model/topology/locality.ts";
import type { Identity } from "../model/topology/selection.ts";
import type { PodSet, Standing } from "../model/workload.ts";
import type { Share } from "./arrange.ts";
import type { Devices } from "./devices/devices.ts";
import type { Host, Inventory } from "./inventory.ts";
import type { Need } from "./need.ts";
import type { Request } from "./queue/entry.ts";
import type { Scheduler } from "./queue/scheduler.ts";
import type { Room, Tenant } from "./queue/tenant.ts";
import { NO_DEMAND } from "./quota/tariff.ts";
import type { OwnedSet } from "./topology/party.ts";
import type { TopologyPlacer } from "./topology/topology-placer.ts";

/** Room for one pod on one node. All that is charged to a node is slots. */
export interface Slot extends Room {
  role: Role | undefined;
  pod: PodEntry | undefined;
  /** Its pod's, or else that of the pod that it is kept for. */
  identity: Identity | undefined;
}

/** The slots that a gang holds for one of its pod sets. */
export interface Role {
  readonly crew: Crew;
  readonly need: Need;
  wanted: number;
  /** The sets of this shape, which may differ in their labels. */
  templates: PodSet[];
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
  readonly locality: Locality | undefined;
  readonly request: Ask | undefined;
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
  readonly sets: readonly OwnedSet[];
  readonly asker: PodEntry | Crew;
}

export const isSlot = (room: Room): room is Slot => "role" in room;
export const isAsk = (request: Request): request is Ask => "asker" in request;

/** Where no rule has told a role's slots apart, they are handed to its templates in turn. */
function nextIdentityIn(role: Role | undefined): Identity | undefined {
  let before = role?.slots.size ?? 0;
  return role?.templates.find(({ count }) => (before -= count) < 0)?.identity;
}

/** Every slot, and the links between slots, pods and roles. Each change is noted for the engine to follow up. */
export class Ledger {
  readonly touchedCrews = new Set<Crew>();
  touchedPods = new Set<string>();
  /** Nodes whose slots may no longer be good. */
  readonly suspects: Set<Host>;
  private readonly inventory: Inventory;
  private readonly scheduler: Scheduler;
  private readonly devices: Devices;
  private readonly placer: TopologyPlacer;

  constructor(inventory: Inventory, scheduler: Scheduler, devices: Devices) {
    this.devices = devices;
    this.suspects = devices.suspects;
    this.inventory = inventory;
    this.scheduler = scheduler;
    this.placer = scheduler.site.placer;
  }

  slotsOn(host: Host): Slot[] {
    return [...this.scheduler.tenancy.roomsOn(host)].filter(isSlot);
  }

  *slots(): Generator<Slot> {
    for (const host of this.inventory.hosts()) yield* this.slotsOn(host);
  }

  /** For a bound pod: charges the node, whether or not there is room. */
  take(host: Host, { need, tenant, model: { identity } }: PodEntry): Slot {
    this.inventory.charge(host, need, 1);
    const slot = this.open({ host, set: { need, count: 1 }, pods: 1, identity }, tenant, undefined, false);
    this.devices.adopt(slot);
    return slot;
  }

  /** One slot of a share, whose room is already charged. */
  open(
    { host, set: { need, pod }, kit, identity: placedAs }: Share<OwnedSet>,
    tenant: Tenant,
    role?: Role,
    isPlanned = true,
  ): Slot {
    const identity = placedAs ?? pod?.model.identity ?? nextIdentityIn(role);
    const slot: Slot = { host, need, role, pod: undefined, identity, kit, tenant, charge: NO_DEMAND, position: 0 };
    if (kit !== undefined) this.devices.attach(slot);
    this.scheduler.tenancy.add(slot);
    this.placer.occupancy.add(slot, isPlanned);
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
    this.placer.occupancy.remove(slot);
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
    this.placer.occupancy.relabel(slot, pod.model.identity);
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
    if (slot.role.templates.length === 1) this.placer.occupancy.relabel(slot, slot.role.templates[0]?.identity);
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
    const sets = [{ need, count: 1, role: standsFor, pod }];
    const { tenant } = pod.crew ?? pod;
    const isExtra = pod.crew !== undefined;
    const key = need.shape.key + this.placer.keyOf(sets);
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
    // Of a pod that is bound there is nothing to tell, unless it has joined work that must stop.
    const isSettled =
      pod.model.node !== undefined && !(pod.slot?.tenant.eviction ?? crew?.tenant.eviction ?? pod.tenant.eviction);
    if (!isSettled) this.touchedPods.add(pod.id);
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
