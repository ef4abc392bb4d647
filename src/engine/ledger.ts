import type { PodModel } from "../model/pod.ts";
import type { Standing } from "../model/workload.ts";
import type { Share } from "./arrange.ts";
import type { Kit } from "./devices/allotments.ts";
import type { Devices } from "./devices/devices.ts";
import type { Host, Inventory } from "./inventory.ts";
import type { Need, NeedSet } from "./need.ts";
import type { Request, WaitList } from "./wait-list.ts";

/** Room for one pod on one node. All that is charged to a node is slots. */
export interface Slot {
  readonly host: Host;
  readonly need: Need;
  role: Role | undefined;
  pod: PodEntry | undefined;
  /** Its devices, where they have names. */
  kit: Kit | undefined;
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

/** Every slot, and the links between slots, pods and roles. Each change is noted for the engine to follow up. */
export class Ledger {
  readonly touchedCrews = new Set<Crew>();
  touchedPods = new Set<string>();
  /** Nodes whose slots may no longer be good. */
  readonly suspects: Set<Host>;
  private readonly slotsByHost = new Map<Host, Set<Slot>>();
  private readonly inventory: Inventory;
  private readonly waitList: WaitList<Ask>;
  private readonly devices: Devices;

  constructor(inventory: Inventory, waitList: WaitList<Ask>, devices: Devices) {
    this.devices = devices;
    this.suspects = devices.suspects;
    this.inventory = inventory;
    this.waitList = waitList;
  }

  slotsOn(host: Host): Slot[] {
    return [...(this.slotsByHost.get(host) ?? [])];
  }

  /** For a bound pod: charges the node, whether or not there is room. */
  take(host: Host, need: Need): Slot {
    this.inventory.charge(host, need, 1);
    const slot = this.open({ host, set: { need, count: 1 }, pods: 1 });
    this.devices.adopt(slot);
    return slot;
  }

  /** One slot of a share, whose room is already charged. */
  open({ host, set: { need }, kit }: Share, role?: Role): Slot {
    const slot: Slot = { host, need, role, pod: undefined, kit };
    if (kit !== undefined) this.devices.attach(slot);
    this.slotsByHost.set(host, (this.slotsByHost.get(host) ?? new Set<Slot>()).add(slot));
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
    const slots = this.slotsByHost.get(host);
    if (slots?.delete(slot) && slots.size === 0) this.slotsByHost.delete(host);
    if (host.model === undefined) this.suspects.add(host);
    if (pod === undefined) return;
    pod.slot = undefined;
    this.wait(pod);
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
    pod.request = { key: need.shape.key, sets, standing, sequence, isRepair: false, asker: pod };
    this.waitList.add(pod.request);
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
    if (request !== undefined) this.waitList.delete(request);
    if (standsFor !== undefined) standsFor.standIns--;
    pod.request = pod.standsFor = undefined;
    if (crew === undefined) return;
    crew.unseated.delete(pod);
    crew.extras.delete(pod);
    crew.loose.delete(pod);
    this.touchedCrews.add(crew);
  }
}
