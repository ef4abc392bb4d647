import { jsonEqual } from "../api/json.ts";
import type { Labels } from "../api/selector.ts";
import type { NodeModel } from "../model/node.ts";
import type { PodModel } from "../model/pod.ts";
import type { AccountModel } from "../model/quota.ts";
import type { Shape } from "../model/shape.ts";
import { isSameStanding, type Workload } from "../model/workload.ts";
import type { Kit } from "./devices/allotments.ts";
import { type DeviceInput, Devices } from "./devices/devices.ts";
import { FeasibleSets, isAllowed } from "./feasible.ts";
import { type Charge, Gang, type Holding, type Parts, type Recorded } from "./gang.ts";
import { type Host, Inventory } from "./inventory.ts";
import { isAsk, isSlot, Ledger, type PodEntry } from "./ledger.ts";
import type { Need, NeedSet } from "./need.ts";
import type { Allowance } from "./preemption/bench.ts";
import { Explainer } from "./queue/explainer.ts";
import { POLICIES, type Policy } from "./queue/policy.ts";
import { type Grant, Scheduler } from "./queue/scheduler.ts";
import { Site } from "./queue/site.ts";
import { type Place, survey } from "./queue/survey.ts";
import { type Eviction, Tenant } from "./queue/tenant.ts";
import { Books } from "./quota/books.ts";
import { Tariff } from "./quota/tariff.ts";
import { scatteredGpusIn } from "./score.ts";
import { isSameIdentity, Occupancy } from "./topology/occupancy.ts";
import { TopologyPlacer } from "./topology/topology-placer.ts";

export type { Allowance, Charge, Eviction, Holding, Kit, Place, Recorded };

export interface EngineOptions {
  readonly policy?: Policy;
  /** The disruption budgets that cover a bound pod. Call `reconsider` when the answer changes. */
  readonly allowancesOf?: (podId: string) => readonly Allowance[];
}

/** Whose situation has changed. The engine is then asked what it now is. */
export interface Decisions {
  /** Workloads that were given slots, in the order decided. */
  readonly admitted: readonly string[];
  readonly workloads: ReadonlySet<string>;
  readonly pods: ReadonlySet<string>;
  /** Workloads and lone pods that must now stop. Each keeps its room until it is removed. */
  readonly evicted: readonly string[];
  /** When to call `decide` again even if nothing happens. */
  readonly wakeAtMs: number;
  /** False if the limit on attempts was reached, and `decide` should be called again. */
  readonly isComplete: boolean;
}

export interface WorkloadView {
  readonly workload: Workload | undefined;
  readonly isAdmitted: boolean;
  /** It has lost slots, and is first in line to get them back. */
  readonly isRepair: boolean;
  /** Grows each time that it is given slots. */
  readonly grants: number;
  readonly emptySlots: number;
  readonly lackingSlots: number;
  /** Bound, or with a binding on its way. */
  readonly firmPods: number;
  readonly charge: Charge | undefined;
  /** Set from the decision to stop it until it is removed. */
  readonly eviction: Eviction | undefined;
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
  private readonly occupancy: Occupancy = new Occupancy(() => this.ledger.slots());
  private readonly placer = new TopologyPlacer(this.inventory, this.feasible, this.deviceParts, this.occupancy);
  private readonly tariff = new Tariff();
  private readonly scheduler: Scheduler;
  private readonly ledger: Ledger;
  private readonly parts: Parts;
  private readonly explainer: Explainer;
  /** What each queue holds and has used. */
  readonly books: Books;
  private readonly gangs = new Map<string, Gang>();
  private readonly pods = new Map<string, PodEntry>();
  /** Not yet told to the mix, since what their claims come to is known only once devices are in step. */
  private readonly arrivals: NeedSet[] = [];
  private sequence = 0;

  constructor({ policy = POLICIES.default, allowancesOf = () => [] }: EngineOptions = {}) {
    const { inventory, placer, deviceParts } = this;
    const site = new Site(inventory, this.feasible, placer, deviceParts);
    this.scheduler = new Scheduler(site, this.tariff, policy, ({ rooms }) =>
      rooms.filter(isSlot).flatMap(({ pod }) => (pod?.isFirm && !pod.model.isLeaving ? allowancesOf(pod.id) : [])),
    );
    this.ledger = new Ledger(inventory, this.scheduler, deviceParts);
    this.parts = { inventory, placer, scheduler: this.scheduler, ledger: this.ledger };
    this.explainer = new Explainer(this.scheduler);
    this.books = new Books(this.scheduler);
  }

  /** Changes whenever a reason may have. */
  get version(): number {
    return this.inventory.version + this.scheduler.tenancy.version;
  }

  /** Idle GPUs on nodes where some are in use. */
  get scatteredGpus(): number {
    return scatteredGpusIn(this.inventory.states);
  }

  /** What follows happens at this time. It never goes back. */
  setTime(nowMs: number): void {
    this.scheduler.setTime(nowMs);
  }

  /** Replaces the whole quota forest. Running work is charged anew, even beyond the limits, and is never evicted for it. */
  setAccounts(models: readonly AccountModel[]): void {
    this.scheduler.configure(models);
    for (const { id, refusal } of this.gangs.values()) if (refusal !== undefined) this.touchGang(id);
  }

  /** Has preemption look again at work that found no victims. */
  reconsider(): void {
    this.scheduler.preemptor.reconsider();
  }

  /** All that waits for room or quota, in queue order, with the expected starts. It decides nothing. */
  survey(): Place[] {
    return survey(this.scheduler);
  }

  /** Something waits for a search for devices, which goes on only in `search`. */
  get isSearching(): boolean {
    return this.scheduler.list.isSearching;
  }

  /** Spends a few milliseconds on the searches that are undecided. Call `decide` afterwards. */
  search(): void {
    if (!this.deviceParts.allocator.searches.resume()) return;
    this.inventory.version++;
    this.scheduler.list.retrySearching();
    this.scheduler.noteFleetChange();
  }

  setNode(model: NodeModel): void {
    this.describeHost(this.inventory.hostNamed(model.name), model);
  }

  removeNode(name: string): void {
    const host = this.inventory.find(name);
    if (host !== undefined) this.describeHost(host, undefined);
  }

  /** For the rules that select namespaces by their labels. Without labels, it has gone. */
  setNamespace(name: string, labels: Labels | undefined): void {
    this.occupancy.setNamespace(name, labels);
  }

  /** Queues a workload, or changes it. Slots that it no longer wants are freed; further ones need a fresh admission. */
  setWorkload(id: string, workload: Workload): void {
    const gang = this.touchGang(id);
    if (gang.workload === undefined)
      for (const { shape, count } of workload.podSets)
        this.arrivals.push({ need: this.inventory.resources.needOf(shape), count });
    gang.describe(workload, this.sequence++);
  }

  /** Frees its empty slots. Its bound pods keep theirs until they are removed, and its other pods wait. */
  removeWorkload(id: string): void {
    if (this.gangs.has(id)) this.touchGang(id).dissolve();
  }

  /** Admits a workload on the strength of a record. Call it after its pods are set, and before `decide`. */
  restore(id: string, nodesFor: (shape: Shape) => Iterable<Recorded>, charge?: Charge): void {
    this.syncDevices();
    this.touchGang(id).restore(nodesFor, charge);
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
    const holder = node === undefined ? undefined : old?.slot?.tenant;
    this.removePod(id);
    const sequence = old?.sequence ?? this.sequence++;
    const crew = workloadId === undefined ? undefined : this.touchGang(workloadId);
    const pod: PodEntry = {
      id,
      sequence,
      // A pod that outlives its workload stays charged where it was.
      tenant: crew?.tenant ?? holder ?? this.tenantFor(id, sequence, model),
      need: this.inventory.resources.needOf(model.shape),
      crew,
      model,
      slot: undefined,
      request: undefined,
      standsFor: undefined,
      isFirm: false,
    };
    this.pods.set(id, pod);
    if (old === undefined && crew === undefined) this.arrivals.push({ need: pod.need, count: 1 });
    pod.crew?.members.add(pod);
    if (node === undefined) return this.ledger.wait(pod);
    const host = this.inventory.hostNamed(node);
    this.ledger.seat(pod, this.ledger.take(host, pod));
    this.ledger.setFirm(pod, true);
    this.ledger.suspects.add(host);
    this.noticeLeaving(pod);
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

  /** Set if the pod, or the workload that it is part of, has to stop. */
  evictionOf(podId: string): Eviction | undefined {
    const pod = this.pods.get(podId);
    return (pod?.slot?.tenant ?? pod?.crew?.tenant)?.eviction;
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
    const need = this.pods.get(podId)?.need;
    return need !== undefined && this.placer.isKeptOffBy(need, claimId);
  }

  /** Of these claims, the ones that no slot counts on and that do so to waiting work. */
  claimsInTheWay(concerns: (claimId: string) => boolean): string[] {
    const isInTheWay = (need: Need, id: string): boolean =>
      concerns(id) && !this.devices.isClaimInUse(id) && this.placer.isKeptOffBy(need, id);
    return this.scheduler.list.refusedClaimants.flatMap((need) =>
      need.shape.claims.flatMap(({ id }) => (id !== undefined && isInTheWay(need, id) ? id : [])),
    );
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
    return gang?.workload?.obstacle ?? gang?.refusal ?? this.explainer.explain(gang?.request);
  }

  /** Why it has no node; undefined if it has one, or has not been tried yet. */
  explainPod(id: string): string | undefined {
    const pod = this.pods.get(id);
    if (pod === undefined || pod.slot !== undefined) return undefined;
    return pod.model.obstacle ?? this.explainer.explain(pod.request) ?? (pod.crew && this.explainWorkload(pod.crew.id));
  }

  /** Admits, in queue order, everything that may start, and chooses whom to evict for what may not. */
  decide(mostAttempts = Infinity): Decisions {
    const { scheduler, ledger } = this;
    const admitted: string[] = [];
    const evicted: string[] = [];
    const workloads = new Set<string>();
    let isComplete = false;
    this.syncDevices();
    for (const { need, count } of this.arrivals.splice(0))
      this.inventory.mix.observe(this.placer.appetiteOf(need), count);
    this.settle(admitted, workloads);
    for (let attempts = 0; !isComplete && attempts < mostAttempts; attempts++) {
      const step = scheduler.step();
      if (typeof step !== "string") this.admit(step, admitted);
      const victims = scheduler.tenancy.evicted.splice(0);
      for (const tenant of victims) if (this.evict(tenant)) evicted.push(tenant.id);
      const hasRuleNews = this.placer.misfiled.size > 0;
      this.settle(admitted, workloads);
      isComplete = step === "idle" && victims.length === 0 && !hasRuleNews;
    }
    this.explainer.isSettled = isComplete;
    const pods = ledger.touchedPods;
    for (const { pod } of this.deviceParts.touchedSlots) if (pod !== undefined) pods.add(pod.id);
    this.deviceParts.touchedSlots.clear();
    ledger.touchedPods = new Set();
    return { admitted, evicted, workloads, pods, isComplete, wakeAtMs: scheduler.wakeAtMs };
  }

  private syncDevices(): void {
    const { deviceParts, scheduler } = this;
    const { epoch } = deviceParts;
    deviceParts.allocator.searches.beginRound();
    deviceParts.sync();
    if (deviceParts.epoch !== epoch) scheduler.noteFleetChange();
    if (this.tariff.setBackings(deviceParts.counts.backings)) scheduler.configure(scheduler.forest.models);
  }

  private admit({ request, shares }: Grant, admitted: string[]): void {
    if (!isAsk(request)) return;
    const { asker, sets, tenant } = request;
    for (const share of shares) {
      const role = sets.find((set) => set === share.set)?.role;
      for (let i = 0; i < share.pods; i++) {
        const slot = this.ledger.open(share, tenant, role);
        if ("model" in asker) this.ledger.seat(asker, slot);
      }
    }
    if ("model" in asker) return;
    this.touchGang(asker.id).admit();
    admitted.push(asker.id);
  }

  /** Returns false for a lone pod that had only been promised its room, and simply waits again. */
  private evict(tenant: Tenant): boolean {
    const slots = tenant.rooms.filter(isSlot);
    const gang = this.gangs.get(tenant.id);
    if (gang !== undefined) this.touchGang(gang.id);
    for (const pod of gang?.members ?? []) this.ledger.touchedPods.add(pod.id);
    for (const slot of slots) {
      if (slot.pod === undefined) continue;
      this.ledger.touchedPods.add(slot.pod.id);
      if (slot.pod.crew === undefined && !slot.pod.isFirm) this.ledger.close(slot);
    }
    return tenant.rooms.length > 0;
  }

  private tenantFor(podId: string, sequence: number, model: PodModel): Tenant {
    const tenant = new Tenant(podId, sequence);
    tenant.standing = model.isForeign ? undefined : model;
    tenant.isPermanent = model.isPermanent ?? false;
    if (model.node !== undefined && model.startedAt !== undefined) tenant.startedMs = Date.parse(model.startedAt);
    return tenant;
  }

  /** One pod's going says nothing of a workload that goes on. */
  private noticeLeaving({ slot, crew, model }: PodEntry): void {
    if (slot !== undefined && model.goneByMs !== undefined && slot.tenant !== crew?.tenant)
      this.scheduler.tenancy.expectGone(slot.tenant, model.goneByMs);
  }

  private settle(admitted: string[], workloads: Set<string>): void {
    const { touchedCrews, suspects } = this.ledger;
    for (this.followRules(); touchedCrews.size + suspects.size > 0; this.followRules()) {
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

  /** Acts on what pods' comings and goings mean for others' rules. */
  private followRules(): void {
    const { occupancy, ledger, scheduler } = this;
    const { misfiled } = this.placer;
    if (occupancy.isQuiet && misfiled.size === 0) return;
    occupancy.review(ledger.suspects, (key) => scheduler.list.hasLine(key));
    for (const asker of misfiled) {
      if (!("model" in asker)) ledger.touchedCrews.add(asker);
      else if (asker.request) ledger.queue(asker, asker.request.standing, asker.standsFor);
    }
    misfiled.clear();
    for (const key of occupancy.woken) scheduler.list.wakeLine(key);
    if (occupancy.woken.size > 0) this.inventory.version++;
    occupancy.woken.clear();
  }

  /** Room that is only promised goes back if the node is now ruled out, or somebody else has taken it. Latest first. */
  private revokeBadSlots(host: Host): void {
    const slots = this.ledger.slotsOn(host);
    for (const slot of slots) {
      this.deviceParts.cover(slot);
      if (slot.need.shape.claims.length > 0) this.scheduler.tenancy.reprice(slot);
    }
    for (const slot of slots.reverse()) {
      if (slot.pod?.isFirm) continue;
      const isOverdrawn = slot.need.parts.some(({ resource }) => (host.state.free[resource] ?? 0) < 0);
      const isUsable = !isOverdrawn && isAllowed(host.model, slot.need.shape.constraints);
      if (isUsable && this.deviceParts.isSound(slot) && this.placer.isSound(slot)) continue;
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
    } else if (old.obstacle !== model.obstacle || !isSameStanding(old, model)) return false;
    else if (slot === undefined && !this.occupancy.groups.isEmpty && !isSameIdentity(old.identity, model.identity))
      return false;
    else if (!jsonEqual(old.locality, model.locality)) return false;
    pod.model = model;
    if (slot !== undefined) this.occupancy.relabel(slot, model.identity);
    this.noticeLeaving(pod);
    return true;
  }

  private describeHost(host: Host, model: NodeModel | undefined): void {
    if (!this.inventory.describe(host, model)) return;
    this.feasible.update(host);
    this.deviceParts.noteNode(host);
    this.occupancy.noteNode(() => this.ledger.slotsOn(host));
    this.scheduler.noteFleetChange();
    this.ledger.suspects.add(host);
  }

  private touchGang(id: string): Gang {
    let gang = this.gangs.get(id);
    if (gang === undefined) this.gangs.set(id, (gang = new Gang(id, this.sequence++, this.parts)));
    this.ledger.touchedCrews.add(gang);
    return gang;
  }
}
