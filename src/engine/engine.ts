import type { Labels } from "../api/selector.ts";
import type { NodeModel } from "../model/node.ts";
import type { PodModel } from "../model/pod.ts";
import type { AccountModel } from "../model/quota.ts";
import type { Shape } from "../model/shape.ts";
import type { Workload } from "../model/workload.ts";
import type { Kit } from "./devices/allotments.ts";
import { type DeviceInput, Devices } from "./devices/devices.ts";
import { FeasibleSets } from "./feasible.ts";
import type { Charge, Holding, Parts, Recorded } from "./gang.ts";
import { type Host, Inventory } from "./inventory.ts";
import { isSlot, Ledger } from "./ledger.ts";
import type { Need } from "./need.ts";
import type { Allowance } from "./preemption/bench.ts";
import { Explainer } from "./queue/explainer.ts";
import { POLICIES, type Policy } from "./queue/policy.ts";
import { Scheduler } from "./queue/scheduler.ts";
import { Site } from "./queue/site.ts";
import { type Place, survey } from "./queue/survey.ts";
import { Tenancy } from "./queue/tenancy.ts";
import type { Eviction } from "./queue/tenant.ts";
import { Books } from "./quota/books.ts";
import { Forest } from "./quota/forest.ts";
import { Tariff } from "./quota/tariff.ts";
import { scatteredGpusIn } from "./score.ts";
import { Roster } from "./roster.ts";
import { type Decisions, Round } from "./round.ts";
import { Atlas } from "./topology/atlas.ts";
import { Occupancy } from "./topology/occupancy.ts";
import { TopologyPlacer } from "./topology/topology-placer.ts";

export type { Allowance, Charge, Decisions, Eviction, Holding, Kit, Place, Recorded };

export interface EngineOptions {
  readonly policy?: Policy;
  /** The disruption budgets that cover a bound pod. Call `reconsider` when the answer changes. */
  readonly allowancesOf?: (podId: string) => readonly Allowance[];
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
  private readonly occupancy: Occupancy = new Occupancy(new Atlas(this.inventory, this.feasible), () =>
    this.ledger.slots(),
  );
  private readonly placer = new TopologyPlacer(this.inventory, this.feasible, this.deviceParts, this.occupancy);
  private readonly tariff = new Tariff();
  private readonly scheduler: Scheduler;
  private readonly ledger: Ledger;
  private readonly parts: Parts;
  private readonly explainer: Explainer;
  /** What each queue holds and has used. */
  readonly books: Books;
  private readonly roster: Roster;

  constructor({ policy = POLICIES.default, allowancesOf = () => [] }: EngineOptions = {}) {
    const { inventory, placer, deviceParts } = this;
    const site = new Site(inventory, this.feasible, placer, deviceParts);
    this.scheduler = new Scheduler(site, new Tenancy(new Forest(), this.tariff), policy, ({ rooms }) =>
      rooms.filter(isSlot).flatMap(({ pod }) => (pod?.isFirm && !pod.model.isLeaving ? allowancesOf(pod.id) : [])),
    );
    this.ledger = new Ledger(inventory, this.scheduler, deviceParts);
    this.parts = { inventory, placer, scheduler: this.scheduler, ledger: this.ledger };
    this.roster = new Roster(this.parts);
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
    for (const { id, refusal } of this.roster.gangs.values()) if (refusal !== undefined) this.roster.touchGang(id);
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
    this.roster.setWorkload(id, workload);
  }

  /** Frees its empty slots. Its bound pods keep theirs until they are removed, and its other pods wait. */
  removeWorkload(id: string): void {
    if (this.roster.gangs.has(id)) this.roster.touchGang(id).dissolve();
  }

  /** Admits a workload on the strength of a record. Call it after its pods are set, and before `decide`. */
  restore(id: string, nodesFor: (shape: Shape) => Iterable<Recorded>, charge?: Charge): void {
    this.syncDevices();
    this.roster.touchGang(id).restore(nodesFor, charge);
  }

  /** Does for so many nodes what the first decision after a restart would do for all. Says whether any are left. */
  reviewNodes(most: number): boolean {
    this.syncDevices();
    return new Round(this.parts, this.roster).reviewSettledHosts(most);
  }

  /** Puts what a workload lacks before all new work. */
  expedite(id: string): void {
    this.roster.touchGang(id).isRepair = true;
  }

  /** A pod with no workload is a workload of one. */
  setPod(id: string, model: PodModel, workloadId?: string): void {
    this.roster.setPod(id, model, workloadId);
  }

  /** For a pod that has finished or gone. */
  removePod(id: string): void {
    this.roster.removePod(id);
  }

  /** The node that the pod is bound to, or is to be. */
  nodeOf(podId: string): string | undefined {
    return this.roster.pods.get(podId)?.slot?.host.name;
  }

  /** Set if the pod, or the workload that it is part of, has to stop. */
  evictionOf(podId: string): Eviction | undefined {
    const pod = this.roster.pods.get(podId);
    return (pod?.slot?.tenant ?? pod?.crew?.tenant)?.eviction;
  }

  /** The devices that the pod has, or is to have. */
  kitOf(podId: string): Readonly<Kit> | undefined {
    return this.roster.pods.get(podId)?.slot?.kit;
  }

  /** Allowed nodes with room for one more such pod, devices aside. */
  nodesWithRoomFor(podId: string, most: number): string[] {
    const need = this.roster.pods.get(podId)?.need;
    const names: string[] = [];
    for (const { name } of need ? this.placer.hostsWithRoom(need) : []) if (names.push(name) >= most) break;
    return names;
  }

  /** Whether the claim's allocation keeps the pod off a node that has room for it. */
  isKeptOffBy(podId: string, claimId: string): boolean {
    const need = this.roster.pods.get(podId)?.need;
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
    const pod = this.roster.pods.get(podId);
    if (pod?.slot !== undefined) this.ledger.setFirm(pod, true);
  }

  /** Says that the binding has surely not been made. */
  abandonBinding(podId: string): void {
    const pod = this.roster.pods.get(podId);
    if (pod !== undefined && pod.model.node === undefined) this.ledger.setFirm(pod, false);
  }

  viewOf(workloadId: string): WorkloadView | undefined {
    const gang = this.roster.gangs.get(workloadId);
    return gang?.workload && gang;
  }

  holdingsOf(workloadId: string): Holding[] {
    return this.roster.gangs.get(workloadId)?.holdings() ?? [];
  }

  /** Why it lacks slots; undefined if it lacks none, or has not been tried yet. */
  explainWorkload(id: string): string | undefined {
    const gang = this.roster.gangs.get(id);
    return gang?.workload?.obstacle ?? gang?.refusal ?? this.explainer.explain(gang?.request);
  }

  /** Why it has no node; undefined if it has one, or has not been tried yet. */
  explainPod(id: string): string | undefined {
    const pod = this.roster.pods.get(id);
    if (pod === undefined || pod.slot !== undefined) return undefined;
    return pod.model.obstacle ?? this.explainer.explain(pod.request) ?? (pod.crew && this.explainWorkload(pod.crew.id));
  }

  /** Admits, in queue order, everything that may start, and chooses whom to evict for what may not. */
  decide(mostAttempts = Infinity): Decisions {
    this.syncDevices();
    for (const { need, count } of this.roster.arrivals.splice(0))
      this.inventory.mix.observe(this.placer.appetiteOf(need), count);
    const decisions = new Round(this.parts, this.roster).play(mostAttempts);
    this.explainer.isSettled = decisions.isComplete;
    return decisions;
  }

  private syncDevices(): void {
    const { deviceParts, scheduler } = this;
    const { epoch } = deviceParts;
    deviceParts.allocator.searches.beginRound();
    deviceParts.sync();
    if (deviceParts.epoch !== epoch) scheduler.noteFleetChange();
    if (this.tariff.setBackings(deviceParts.counts.backings)) scheduler.configure(scheduler.forest.models);
  }

  private describeHost(host: Host, model: NodeModel | undefined): void {
    if (!this.inventory.describe(host, model)) return;
    this.feasible.update(host);
    this.deviceParts.noteNode(host);
    this.occupancy.noteNode(() => this.ledger.slotsOn(host));
    this.scheduler.noteFleetChange();
    this.ledger.suspects.add(host);
  }
}
