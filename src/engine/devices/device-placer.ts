import type { Share } from "../arrange.ts";
import { type FeasibleSet, type FeasibleSets, isAllowed, type Tier } from "../feasible.ts";
import type { Host, Inventory, NodeState } from "../inventory.ts";
import { type Appetite, WHOLE } from "../mix.ts";
import { largestFirst, type Need, type NeedSet, podsFitting } from "../need.ts";
import { type Alike, Placer, type Refusal } from "../placer.ts";
import { keyOfSets } from "../queue/entry.ts";
import type { Judge, Plan } from "./allocator.ts";
import type { Devices } from "./devices.ts";
import { GangSearch, type Placed } from "./gang-search.ts";
import { offerFor } from "./pose.ts";
import { Search } from "./problem.ts";

/** A better alternative outweighs sparing a whole device, which outweighs how full the node is. */
const COST_PER_RANK = 1e9;
const COST_PER_BROKEN_DEVICE = 1e5;
const REMEMBERED_GANGS = 256;

export const deviceCostOf = ({ rank, broken }: Pick<ReturnType<Judge>, "rank" | "broken">): number =>
  rank * COST_PER_RANK + broken * COST_PER_BROKEN_DEVICE;

interface Choice {
  readonly host: Host;
  readonly plan: Plan;
  readonly cost: number;
}

/** Where this is false, the allocator need not be asked. */
const mayHold = ({ openDevices, gaps }: NodeState, devices: number, share: number): boolean =>
  openDevices >= devices && (share === 0 || openDevices > gaps.length || (gaps[gaps.length - 1] ?? 0) >= share);

/** Places pods whose devices have names, and leaves the rest to the plain placer. */
export class DevicePlacer extends Placer {
  private readonly gangs = new Map<string, { readonly search: Search<Placed[] | undefined>; readonly epoch: number }>();
  private hasMetUndecided = false;
  protected readonly devices: Devices;

  constructor(inventory: Inventory, feasible: FeasibleSets, devices: Devices) {
    super(inventory, feasible);
    this.devices = devices;
  }

  override place<S extends NeedSet>(sets: readonly S[]): Share<S>[] | Refusal {
    if (!sets.some(({ need }) => this.devices.concerns(need))) return super.place(sets);
    const counted = sets.every(({ need }) => need.shape.claims.length === 0) ? this.placeByCounts(sets) : undefined;
    if (counted !== undefined) return counted;
    if (this.awaitsSurvey(sets)) return "searching";
    if (sets.some(({ need }) => this.selectorErrorOf(need) !== undefined)) return "no room";
    const isOnePod = sets.length === 1 && sets[0]?.count === 1;
    const isShort = ({ need, count }: S): boolean =>
      this.roomFor(need, count) < count || this.deviceRoomFor(need, count) < count;
    if (!isOnePod && sets.some(isShort)) return "no room";
    this.hasMetUndecided = false;
    const shares = this.placeGreedily(sets.toSorted((a, b) => largestFirst(a.need, b.need)));
    if (shares !== undefined) return shares;
    if (isOnePod) return this.hasMetUndecided ? "searching" : "no room";
    return this.placeBySearch(sets);
  }

  override placeOn<S extends NeedSet>(host: Host, set: S, preferred?: ReadonlySet<string>): Share<S>[] {
    const { need } = set;
    if (!this.devices.concerns(need)) return super.placeOn(host, set);
    const { allocator } = this.devices;
    if (!isAllowed(host.model, need.shape.constraints)) return [];
    const most = Math.min(set.count, podsFitting(host.state.free, need), allocator.judgeOf(need)(host).mostPods);
    for (let pods = most; pods > 0; pods--) {
      const seats = Array.from({ length: pods }, () => ({ need, host }));
      const plans = (preferred && allocator.plansFor(seats, preferred)) ?? allocator.plansFor(seats);
      if (plans) return plans.map((plan) => ({ set, host, pods: 1, kit: this.devices.take(host, need, plan) }));
    }
    return [];
  }

  protected awaitsSurvey(sets: readonly NeedSet[]): boolean {
    return sets.some(({ need }) => !this.devices.allocator.isSurveyed(need));
  }

  /** The open claims, once it is known where their devices are. Until then nothing can be concluded from them. */
  private surveyedClaimsOf(need: Need): Need["shape"]["claims"] {
    const { allocator } = this.devices;
    return allocator.isSurveyed(need) ? allocator.openClaimsOf(need) : [];
  }

  /** By node: no more pods than this fit. Nodes with no room are left out. */
  *roomsFor(need: Need): Generator<readonly [Host, number]> {
    if (this.lacksFarDevices(need)) return;
    const judge = this.devices.allocator.judgeOf(need);
    const least = this.leastLocalDevices(need);
    const share = this.leastShare(need);
    const isWorthAsking = (state: NodeState): boolean => mayHold(state, least, share);
    for (const host of this.hostsWithRoom(need, isWorthAsking)) {
      const pods = isWorthAsking(host.state) ? this.roomOn(host, need, judge) : 0;
      if (pods > 0) yield [host, pods];
    }
  }

  roomOn(host: Host, need: Need, judge = this.devices.allocator.judgeOf(need)): number {
    const pods = podsFitting(host.state.free, need);
    return pods > 0 && isAllowed(host.model, need.shape.constraints) ? Math.min(pods, judge(host).mostPods) : 0;
  }

  /** At least as many as fit, counting no further than `enough`. */
  deviceRoomFor(need: Need, enough = Infinity): number {
    let room = 0;
    for (const [, pods] of this.roomsFor(need)) if ((room += pods) >= enough) break;
    return room;
  }

  /** Whether the claim's allocation keeps such a pod off a node that has room for it. */
  isKeptOffBy(need: Need, claimId: string): boolean {
    const { allotments, allocator } = this.devices;
    const allotment = allotments.of(claimId);
    if (allotment === undefined) return false;
    for (const { model } of this.hostsWithRoom(need)) if (!allocator.admits(allotment, model)) return true;
    return false;
  }

  /** In resource.k8s.io/v1, a selector that fails on any node that the pod may use stops the whole attempt. */
  selectorErrorOf(need: Need): string | undefined {
    const { allocator, stock } = this.devices;
    for (const { name, claim } of this.surveyedClaimsOf(need)) {
      const alternatives = claim.errorScope === "pod" ? claim.requests.flatMap((request) => request.alternatives) : [];
      if (!alternatives.some((alternative) => stock.surveyOf(alternative).hasErrors)) continue;
      const judge = allocator.judgeOf(need);
      for (const host of this.feasible.of(need.shape.constraints).tiers.flatMap(({ hosts }) => [...hosts])) {
        const { mostPods, errors } = judge(host);
        const error = mostPods > 0 ? undefined : errors.find(({ alternative }) => alternatives.includes(alternative));
        if (error) return `claim "${name}", request "${error.alternative.name}": ${error.message}`;
      }
    }
    return undefined;
  }

  /** A request that only network-attached devices can meet fails everywhere at once when they run out. */
  private lacksFarDevices(need: Need): boolean {
    const { stock } = this.devices;
    return this.surveyedClaimsOf(need).some(({ claim }) =>
      claim.requests.some(({ alternatives }) =>
        alternatives.every((alternative) => {
          const { hasLocal, far } = stock.surveyOf(alternative);
          const least = alternative.count === "all" ? 1 : alternative.count;
          return !hasLocal && offerFor(alternative, { units: far, fault: undefined }).candidates.length < least;
        }),
      ),
    );
  }

  /** As the score sees it: the devices of its claims stand in for GPUs. */
  appetiteOf(need: Need): Appetite {
    if (need.shape.claims.length === 0) return need;
    const share = this.leastShare(need);
    return { ...need, share, gpus: share > 0 ? need.gpus : Math.max(need.gpus, this.leastLocalDevices(need)) };
  }

  /** In thousandths, if all that it claims is a share of one of a node's own devices; else 0. */
  private leastShare(need: Need): number {
    const { stock } = this.devices;
    const requests = this.surveyedClaimsOf(need).flatMap(({ claim }) => claim.requests);
    const shares = (requests.length === 1 ? (requests[0]?.alternatives ?? []) : []).map((alternative) => {
      const { far, leastShare } = stock.surveyOf(alternative);
      return alternative.isAdmin || alternative.count !== 1 || far.length > 0 ? 0 : leastShare;
    });
    return Math.min(...shares, WHOLE) % WHOLE;
  }

  /** A node with fewer open devices than this need not be asked. */
  private leastLocalDevices(need: Need): number {
    const { stock } = this.devices;
    let least = 0;
    for (const { alternatives } of this.surveyedClaimsOf(need).flatMap(({ claim }) => claim.requests)) {
      const counts = alternatives.map((alternative) => {
        if (alternative.isAdmin || stock.surveyOf(alternative).far.length > 0) return 0;
        return alternative.count === "all" ? 1 : alternative.count;
      });
      least = Math.max(least, Math.min(...counts));
    }
    return least;
  }

  /**
   * Pods without claims go where they would if devices had no names, and are then given some.
   * Undefined if the counts promised too much, as they can where devices overlap.
   */
  private placeByCounts<S extends NeedSet>(sets: readonly S[]): Share<S>[] | Refusal | undefined {
    const unnamed = super.place(sets);
    if (typeof unnamed === "string") return unnamed;
    for (const { host, set, pods } of unnamed) this.inventory.charge(host, set.need, -pods);
    const shares: Share<S>[] = [];
    for (const { host, set, pods } of unnamed) {
      const judge = this.devices.allocator.judgeOf(set.need);
      for (let i = 0; i < pods; i++) {
        const { plan } = judge(host);
        if (plan === undefined) return this.undo(shares);
        shares.push({ set, host, pods: 1, kit: this.devices.take(host, set.need, plan) });
      }
    }
    return shares;
  }

  private placeGreedily<S extends NeedSet>(sets: readonly S[]): Share<S>[] | undefined {
    const shares: Share<S>[] = [];
    for (const set of sets) {
      for (let i = 0; i < set.count; i++) {
        const best = this.bestChoice(set.need);
        if (best === undefined) return this.undo(shares);
        shares.push({ set, host: best.host, pods: 1, kit: this.devices.take(best.host, set.need, best.plan) });
      }
    }
    return shares;
  }

  private undo(shares: readonly Share[]): undefined {
    for (const { host, set, kit } of shares) if (kit) this.devices.untake(host, set.need, kit);
  }

  private bestChoice(need: Need): Choice | undefined {
    if (this.lacksFarDevices(need)) return undefined;
    const feasible = this.feasible.of(need.shape.constraints);
    const judge = this.devices.allocator.judgeOf(need);
    const least = this.leastLocalDevices(need);
    const appetite = this.appetiteOf(need);
    // The learnt score knows what breaking into a whole device is worth.
    const weighsBreaking = appetite.share === 0 || this.inventory.mix.outlook === undefined;
    for (const tier of feasible.tiers) {
      let best: Choice | undefined;
      for (const group of this.cheapestFirst(tier, need, appetite, (state) => mayHold(state, least, appetite.share))) {
        if (best !== undefined && best.cost <= group.cost) break;
        best = this.bestIn(group, feasible, tier, judge, best, weighsBreaking);
      }
      if (best !== undefined) return best;
    }
    return undefined;
  }

  private bestIn(
    group: Alike,
    feasible: FeasibleSet,
    tier: Tier,
    judge: Judge,
    rival: Choice | undefined,
    weighsBreaking: boolean,
  ): Choice | undefined {
    let best = rival;
    for (const host of group.hosts) {
      if (!feasible.isIn(host, tier)) continue;
      const verdict = judge(host);
      const { plan, rank, undecided } = verdict;
      const broken = weighsBreaking ? verdict.broken : 0;
      this.hasMetUndecided ||= undecided !== undefined;
      if (plan === undefined) continue;
      const cost = group.cost + deviceCostOf({ rank, broken });
      if (best === undefined || cost < best.cost) best = { host, plan, cost };
      // Nodes in the state of one whose devices are all unused have nothing better to offer.
      if (rank === 0 && (broken === 0 || this.devices.allocator.shelfOf(host).units.every(({ usage }) => !usage)))
        break;
    }
    return best;
  }

  /** The search reads the nodes as they are whenever it runs, so its answer is checked against how they are now. */
  private placeBySearch<S extends NeedSet>(sets: readonly S[]): Share<S>[] | Refusal {
    const { devices, gangs } = this;
    const key = keyOfSets(sets);
    let attempt = gangs.get(key);
    const isNew = attempt === undefined;
    if (attempt === undefined) {
      const candidates = sets.map((set) => ({ set, hosts: [...this.roomsFor(set.need)].map(([host]) => host) }));
      attempt = {
        search: new Search((meter) => new GangSearch(devices, candidates, meter).run()),
        epoch: devices.epoch,
      };
      if (gangs.size >= REMEMBERED_GANGS) gangs.delete(gangs.keys().next().value ?? "");
      gangs.set(key, attempt);
    }
    devices.allocator.searches.pursue(attempt.search);
    const { outcome } = attempt.search;
    if (outcome === undefined) return "searching";
    gangs.delete(key);
    const shares = outcome.value && this.adopt(sets, outcome.value);
    if (shares !== undefined) return shares;
    const isFinal = isNew || (outcome.value === undefined && attempt.epoch === devices.epoch);
    return isFinal ? "impossible" : this.placeBySearch(sets);
  }

  private adopt<S extends NeedSet>(sets: readonly S[], placed: readonly Placed[]): Share<S>[] | undefined {
    const { devices } = this;
    const shares: Share<S>[] = [];
    for (const { set: index, host, need, plan } of placed) {
      const set = sets[index];
      const lacksPicks = need.shape.claims.some(({ id }, i) => !plan[i] && !devices.allotments.of(id));
      if (set === undefined || lacksPicks || !this.fitsOn(host, need)) return this.undo(shares);
      const kit = devices.take(host, need, plan);
      shares.push({ set, host, pods: 1, kit });
      if (!devices.isSound({ host, need, kit })) return this.undo(shares);
    }
    return shares;
  }
}
