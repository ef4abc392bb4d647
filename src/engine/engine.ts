import type { NodeModel } from "../model/node.ts";
import type { PodModel } from "../model/pod.ts";
import type { Shape } from "../model/shape.ts";
import { compareStanding, type Workload } from "../model/workload.ts";
import type { Kit } from "./devices/allotments.ts";
import { DevicePlacer } from "./devices/device-placer.ts";
import { type DeviceInput, Devices } from "./devices/devices.ts";
import { explainDevices } from "./devices/reasons.ts";
import { FeasibleSets, isAllowed } from "./feasible.ts";
import { Gang, type Holding, type Parts, type Recorded } from "./gang.ts";
import { type Host, Inventory } from "./inventory.ts";
import { type Ask, Ledger, type PodEntry } from "./ledger.ts";
import { explain } from "./reasons.ts";
import { WaitList } from "./wait-list.ts";

export type { Holding, Kit, Recorded };

/** Whose situation has changed. The engine is then asked what it now is. */
export interface Decisions {
  /** Workloads that were given slots, in the order decided. */
  readonly admitted: readonly string[];
  readonly workloads: ReadonlySet<string>;
  readonly pods: ReadonlySet<string>;
  /** False if the limit on attempts was reached, and `decide` should be called again. */
  readonly isComplete: boolean;
}

export interface WorkloadView {
  readonly isAdmitted: boolean;
  /** It has lost slots, and is first in line to get them back. */
  readonly isRepair: boolean;
  /** Grows each time that it is given slots. */
  readonly grants: number;
  readonly emptySlots: number;
  readonly lackingSlots: number;
  /** Bound, or with a binding on its way. */
  readonly firmPods: number;
}

/**
 * Decides what runs where. It is told of nodes, workloads and pods as they change, does no I/O, and gives the same
 * answers to the same calls. Room is held from the decision until the pod or workload is removed.
 */
export class Engine {
  private readonly inventory = new Inventory();
  private readonly feasible = new FeasibleSets(this.inventory);
  private readonly deviceParts = new Devices(this.inventory);
  readonly devices: DeviceInput = this.deviceParts;
  private readonly placer = new DevicePlacer(this.inventory, this.feasible, this.deviceParts);
  private readonly waitList = new WaitList<Ask>(this.inventory, this.placer, this.deviceParts);
  private readonly ledger = new Ledger(this.inventory, this.waitList, this.deviceParts);
  private readonly parts: Parts = {
    inventory: this.inventory,
    placer: this.placer,
    waitList: this.waitList,
    ledger: this.ledger,
  };
  private readonly gangs = new Map<string, Gang>();
  private readonly pods = new Map<string, PodEntry>();
  /** Equal requests share their reason, until a node changes. */
  private readonly reasons = new Map<string, string | undefined>();
  private reasonsVersion = 0;
  private sequence = 0;

  /** Changes whenever a reason may have. */
  get version(): number {
    return this.inventory.version;
  }

  /** Something waits for a search for devices, which goes on only in `search`. */
  get isSearching(): boolean {
    return this.waitList.isSearching;
  }

  /** Spends a few milliseconds on the searches that are undecided. Call `decide` afterwards. */
  search(): void {
    if (!this.deviceParts.allocator.searches.resume()) return;
    this.inventory.version++;
    this.waitList.retrySearching();
  }

  setNode(model: NodeModel): void {
    this.describeHost(this.inventory.hostNamed(model.name), model);
  }

  removeNode(name: string): void {
    const host = this.inventory.find(name);
    if (host !== undefined) this.describeHost(host, undefined);
  }

  /** Queues a workload, or changes it. Slots that it no longer wants are freed; further ones need a fresh admission. */
  setWorkload(id: string, workload: Workload): void {
    this.touchGang(id).describe(workload, this.sequence++);
  }

  /** Frees its empty slots. Its bound pods keep theirs until they are removed, and its other pods wait. */
  removeWorkload(id: string): void {
    if (this.gangs.has(id)) this.touchGang(id).dissolve();
  }

  /** Admits a workload on the strength of a record. Call it after its pods are set, and before `decide`. */
  restore(id: string, nodesFor: (shape: Shape) => Iterable<Recorded>): void {
    this.syncDevices();
    this.touchGang(id).restore(nodesFor);
  }

  /** Puts what a workload lacks before all new work. */
  expedite(id: string): void {
    this.touchGang(id).isRepair = true;
  }

  /** A pod with no workload is a workload of one. */
  setPod(id: string, model: PodModel, workloadId?: string): void {
    const old = this.pods.get(id);
    if (old !== undefined && old.crew?.id === workloadId && this.updatePod(old, model)) return;
    // A binding that is on its way may land, whatever has happened to the pod's workload.
    const node = model.node ?? (old?.isFirm ? old.slot?.host.name : undefined);
    this.removePod(id);
    const pod: PodEntry = {
      id,
      sequence: old?.sequence ?? this.sequence++,
      need: this.inventory.resources.needOf(model.shape),
      crew: workloadId === undefined ? undefined : this.touchGang(workloadId),
      model,
      slot: undefined,
      request: undefined,
      standsFor: undefined,
      isFirm: false,
    };
    this.pods.set(id, pod);
    pod.crew?.members.add(pod);
    if (node === undefined) return this.ledger.wait(pod);
    const host = this.inventory.hostNamed(node);
    this.ledger.seat(pod, this.ledger.take(host, pod.need));
    this.ledger.setFirm(pod, true);
    this.ledger.suspects.add(host);
  }

  /** For a pod that has finished or gone. */
  removePod(id: string): void {
    const pod = this.pods.get(id);
    if (pod === undefined) return;
    this.ledger.unseat(pod);
    pod.crew?.members.delete(pod);
    this.pods.delete(id);
  }

  /** The node that the pod is bound to, or is to be. */
  nodeOf(podId: string): string | undefined {
    return this.pods.get(podId)?.slot?.host.name;
  }

  /** The devices that the pod has, or is to have. */
  kitOf(podId: string): Readonly<Kit> | undefined {
    return this.pods.get(podId)?.slot?.kit;
  }

  /** Allowed nodes with room for one more such pod, devices aside. */
  nodesWithRoomFor(podId: string, most: number): string[] {
    const need = this.pods.get(podId)?.need;
    const names: string[] = [];
    for (const { name } of need ? this.placer.hostsWithRoom(need) : []) if (names.push(name) >= most) break;
    return names;
  }

  /** Whether the claim's allocation keeps the pod off a node that has room for it. */
  isKeptOffBy(podId: string, claimId: string): boolean {
    const { allotments, allocator } = this.deviceParts;
    const [need, allotment] = [this.pods.get(podId)?.need, allotments.of(claimId)];
    if (need === undefined || allotment === undefined) return false;
    for (const { model } of this.placer.hostsWithRoom(need)) if (!allocator.admits(allotment, model)) return true;
    return false;
  }

  /** Says that the pod's binding is being sent. Until then its slot is taken back if the node stops suiting it. */
  beginBinding(podId: string): void {
    const pod = this.pods.get(podId);
    if (pod?.slot !== undefined) this.ledger.setFirm(pod, true);
  }

  /** Says that the binding has surely not been made. */
  abandonBinding(podId: string): void {
    const pod = this.pods.get(podId);
    if (pod !== undefined && pod.model.node === undefined) this.ledger.setFirm(pod, false);
  }

  viewOf(workloadId: string): WorkloadView | undefined {
    const gang = this.gangs.get(workloadId);
    return gang?.workload && gang;
  }

  holdingsOf(workloadId: string): Holding[] {
    return this.gangs.get(workloadId)?.holdings() ?? [];
  }

  /** Why it lacks slots; undefined if it lacks none, or has not been tried yet. */
  explainWorkload(id: string): string | undefined {
    const gang = this.gangs.get(id);
    return gang?.workload?.obstacle ?? this.explainRequest(gang?.request);
  }

  /** Why it has no node; undefined if it has one, or has not been tried yet. */
  explainPod(id: string): string | undefined {
    const pod = this.pods.get(id);
    if (pod === undefined || pod.slot !== undefined) return undefined;
    return pod.model.obstacle ?? this.explainRequest(pod.request) ?? (pod.crew && this.explainWorkload(pod.crew.id));
  }

  /** Admits, in queue order, everything that fits. */
  decide(mostAttempts = Infinity): Decisions {
    const admitted: string[] = [];
    const workloads = new Set<string>();
    let request: Ask | undefined;
    this.syncDevices();
    for (let attempts = 0; ; attempts++) {
      this.settle(admitted, workloads);
      request = this.waitList.next();
      if (request === undefined || attempts >= mostAttempts) break;
      this.attempt(request, admitted);
    }
    const pods = this.ledger.touchedPods;
    for (const { pod } of this.deviceParts.touchedSlots) if (pod !== undefined) pods.add(pod.id);
    this.deviceParts.touchedSlots.clear();
    this.ledger.touchedPods = new Set();
    return { admitted, workloads, pods, isComplete: request === undefined };
  }

  private syncDevices(): void {
    this.deviceParts.allocator.searches.beginRound();
    this.deviceParts.sync();
  }

  private attempt(request: Ask, admitted: string[]): void {
    const shares = this.placer.place(request.sets);
    if (typeof shares === "string") return this.waitList.refuse(request, shares);
    const { asker } = request;
    for (const share of shares) {
      for (let i = 0; i < share.pods; i++) {
        const slot = this.ledger.open(share, share.set.role);
        if ("model" in asker) this.ledger.seat(asker, slot);
      }
    }
    if ("model" in asker) return;
    this.touchGang(asker.id).admit();
    admitted.push(asker.id);
  }

  private settle(admitted: string[], workloads: Set<string>): void {
    const { touchedCrews, suspects } = this.ledger;
    while (touchedCrews.size + suspects.size > 0) {
      for (const crew of touchedCrews) {
        const gang = this.gangs.get(crew.id);
        const grants = gang?.grants;
        gang?.settle();
        touchedCrews.delete(crew);
        workloads.add(crew.id);
        if (gang?.grants !== grants) admitted.push(crew.id);
        if (gang?.workload === undefined && gang?.members.size === 0) this.gangs.delete(crew.id);
      }
      for (const host of suspects) {
        this.revokeBadSlots(host);
        suspects.delete(host);
      }
    }
  }

  /** Room that is only promised goes back if the node is now ruled out, or somebody else has taken it. Latest first. */
  private revokeBadSlots(host: Host): void {
    const slots = this.ledger.slotsOn(host);
    for (const slot of slots) this.deviceParts.cover(slot);
    for (const slot of slots.reverse()) {
      if (slot.pod?.isFirm) continue;
      const isOverdrawn = slot.need.parts.some(({ resource }) => (host.state.free[resource] ?? 0) < 0);
      if (!isOverdrawn && isAllowed(host.model, slot.need.shape.constraints) && this.deviceParts.isSound(slot))
        continue;
      if (slot.role !== undefined) this.expedite(slot.role.crew.id);
      this.ledger.close(slot);
    }
    if (host.model === undefined && this.ledger.slotsOn(host).length === 0) this.inventory.forget(host);
  }

  /** Returns false if the change is too great for the pod to keep its slot or its place. */
  private updatePod(pod: PodEntry, model: PodModel): boolean {
    const { model: old, slot } = pod;
    if (old.shape.key !== model.shape.key) return false;
    if (model.node !== undefined) {
      if (model.node !== slot?.host.name) return false;
      this.ledger.setFirm(pod, true);
    } else if (old.obstacle !== model.obstacle || compareStanding(old, model) !== 0) return false;
    pod.model = model;
    return true;
  }

  private describeHost(host: Host, model: NodeModel | undefined): void {
    if (!this.inventory.describe(host, model)) return;
    this.feasible.update(host);
    this.deviceParts.noteNode(host);
    this.ledger.suspects.add(host);
  }

  private touchGang(id: string): Gang {
    let gang = this.gangs.get(id);
    if (gang === undefined) this.gangs.set(id, (gang = new Gang(id, this.sequence++, this.parts)));
    this.ledger.touchedCrews.add(gang);
    return gang;
  }

  private explainRequest(request: Ask | undefined): string | undefined {
    const refusal = request && this.waitList.refusalOf(request);
    if (request === undefined || refusal === undefined) return undefined;
    if (this.reasonsVersion !== this.version) this.reasons.clear();
    this.reasonsVersion = this.version;
    const { key, sets } = request;
    const ofDevices = (): string | undefined => explainDevices(sets, refusal, this.placer, this.deviceParts);
    if (!this.reasons.has(key)) this.reasons.set(key, explain(sets, refusal, this.placer, this.feasible, ofDevices));
    return this.reasons.get(key);
  }
}
