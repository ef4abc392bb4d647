import TinyQueue from "tinyqueue";
import { arrange, type Share } from "./arrange.ts";
import { type FeasibleSet, type FeasibleSets, isAllowed, type Tier } from "./feasible.ts";
import type { Host, Inventory, NodeState } from "./inventory.ts";
import type { Appetite } from "./mix.ts";
import { largestFirst, type Need, type NeedSet, podsFitting } from "./need.ts";
import { costOf } from "./score.ts";

/** Why a placement failed. The numbers are looked up when the reason is asked for, so that they are current. */
export type Refusal = "no room" | "impossible" | "undecided" | "searching";

/** Nodes in one state, and what one pod costs on any of them. */
export interface Alike {
  readonly hosts: readonly Host[];
  readonly cost: number;
}

const cheaperFirst = (a: Alike, b: Alike): number =>
  a.cost - b.cost || (a.hosts[0]?.number ?? 0) - (b.hosts[0]?.number ?? 0);

/** Chooses nodes. It places every pod or none. */
export class Placer {
  protected readonly inventory: Inventory;
  protected readonly feasible: FeasibleSets;

  constructor(inventory: Inventory, feasible: FeasibleSets) {
    this.inventory = inventory;
    this.feasible = feasible;
  }

  /** On success the room is charged to the nodes. */
  place<S extends NeedSet>(sets: readonly S[]): Share<S>[] | Refusal {
    // One pod is cheaper to try than to count.
    const isOnePod = sets.length === 1 && sets[0]?.count === 1;
    if (!isOnePod && sets.some(({ need, count }) => this.roomFor(need, count) < count)) return "no room";
    if (sets.length === 1) return this.placeInOrder(sets) ?? "no room";
    const bySize = sets.toSorted((a, b) => largestFirst(a.need, b.need));
    return this.placeInOrder(bySize) ?? this.placeByScarcity(bySize);
  }

  /** Places as many of the set's pods on the node as fit, and charges them. */
  placeOn<S extends NeedSet>(host: Host, set: S): Share<S>[] {
    const pods = this.fitsOn(host, set.need) ? Math.min(set.count, podsFitting(host.state.free, set.need)) : 0;
    if (pods > 0) this.inventory.charge(host, set.need, pods);
    return pods > 0 ? [{ set, host, pods }] : [];
  }

  /** Devices with names are not looked at. */
  fitsOn({ model, state }: Host, need: Need): boolean {
    return podsFitting(state.free, need) > 0 && isAllowed(model, need.shape.constraints);
  }

  /** How many pods of this need fit now, counting no further than `enough`. */
  roomFor(need: Need, enough = Infinity): number {
    let room = 0;
    for (const host of this.hostsWithRoom(need)) if ((room += podsFitting(host.state.free, need)) >= enough) break;
    return room;
  }

  /** `isWorthAsking` only saves time: nodes that it rules out may still come. */
  *hostsWithRoom(need: Need, isWorthAsking?: (state: NodeState) => boolean): Generator<Host> {
    const feasible = this.feasible.of(need.shape.constraints);
    for (const tier of feasible.tiers) {
      if (this.isSmall(tier)) {
        for (const host of tier.hosts) if (podsFitting(host.state.free, need) > 0) yield host;
        continue;
      }
      for (const state of this.inventory.states) {
        if (isWorthAsking?.(state) === false || podsFitting(state.free, need) === 0) continue;
        for (const host of state.hosts) if (feasible.isIn(host, tier)) yield host;
      }
    }
  }

  /** Those of the tier that have room, and perhaps others. The nodes must not change meanwhile. */
  protected *cheapestFirst(
    tier: Tier,
    need: Need,
    appetite: Appetite = need,
    isWorthAsking?: (state: NodeState) => boolean,
  ): Generator<Alike> {
    const offers: Alike[] = [];
    const offer = (state: NodeState, hosts: readonly Host[]): void => {
      if (isWorthAsking?.(state) !== false && podsFitting(state.free, need) > 0)
        offers.push({ hosts, cost: this.costOf(state, appetite) });
    };
    if (this.isSmall(tier)) for (const host of tier.hosts) offer(host.state, [host]);
    else for (const state of this.inventory.states) offer(state, state.hosts);
    const queue = new TinyQueue(offers, cheaperFirst);
    for (let next = queue.pop(); next !== undefined; next = queue.pop()) yield next;
  }

  private sortedHostsWithRoom(need: Need): Host[] {
    const { constraints } = need.shape;
    const ranked = Array.from(this.hostsWithRoom(need), (host) => ({
      host,
      rank: host.model ? constraints.rankOf(host.model) : 0,
    }));
    return ranked.sort((a, b) => a.rank - b.rank || a.host.number - b.host.number).map(({ host }) => host);
  }

  private placeByScarcity<S extends NeedSet>(sets: readonly S[]): Share<S>[] | Refusal {
    const spare = (set: S): number => this.roomFor(set.need) / set.count;
    const ordered = sets.map((set) => ({ set, spare: spare(set) })).sort((a, b) => a.spare - b.spare);
    const greedy = this.placeInOrder(ordered.map(({ set }) => set));
    if (greedy !== undefined) return greedy;
    const shares = arrange(ordered.map(({ set }) => ({ set, hosts: this.sortedHostsWithRoom(set.need) })));
    if (typeof shares !== "string")
      for (const { host, set, pods } of shares) this.inventory.charge(host, set.need, pods);
    return shares;
  }

  private placeInOrder<S extends NeedSet>(sets: readonly S[]): Share<S>[] | undefined {
    const shares: Share<S>[] = [];
    for (const set of sets) {
      for (let wanted = set.count; wanted > 0;) {
        const host = this.bestHost(set.need);
        if (host === undefined) {
          for (const share of shares) this.inventory.charge(share.host, share.set.need, -share.pods);
          return undefined;
        }
        const pods = this.fill(host, set.need, wanted);
        shares.push({ set, host, pods });
        wanted -= pods;
      }
    }
    return shares;
  }

  /** The best node stays the best for as long as each pod costs no more than the first. */
  private fill(host: Host, need: Need, wanted: number): number {
    const firstCost = this.costOf(host.state, need);
    const most = Math.min(wanted, podsFitting(host.state.free, need));
    let pods = 0;
    do this.inventory.charge(host, need, 1);
    while (++pods < most && this.costOf(host.state, need) <= firstCost);
    return pods;
  }

  private bestHost(need: Need): Host | undefined {
    const feasible = this.feasible.of(need.shape.constraints);
    for (const tier of feasible.tiers) {
      const host = this.isSmall(tier) ? this.bestOfHosts(tier, need) : this.bestOfStates(feasible, tier, need);
      if (host !== undefined) return host;
    }
    return undefined;
  }

  private bestOfStates(feasible: FeasibleSet, tier: Tier, need: Need): Host | undefined {
    const isInTier = (host: Host): boolean => feasible.isIn(host, tier);
    let best: Host | undefined;
    let lowest = Infinity;
    for (const state of this.inventory.states) {
      if (state.freeGpus < need.gpus || podsFitting(state.free, need) === 0) continue;
      const cost = this.costOf(state, need);
      const host = cost <= lowest ? state.hosts.find(isInTier) : undefined;
      if (host === undefined || (cost === lowest && host.number > (best?.number ?? 0))) continue;
      best = host;
      lowest = cost;
    }
    return best;
  }

  /** Walking its nodes is quicker than walking the fleet's states. */
  protected isSmall(tier: Tier): boolean {
    return tier.hosts.size < Math.max(this.inventory.states.length / 2, 32);
  }

  protected costOf(state: NodeState, appetite: Appetite): number {
    return costOf(state, appetite, this.inventory.mix.outlook);
  }

  private bestOfHosts({ hosts }: Tier, need: Need): Host | undefined {
    let best: Host | undefined;
    let lowest = Infinity;
    for (const host of hosts) {
      const cost = podsFitting(host.state.free, need) > 0 ? this.costOf(host.state, need) : Infinity;
      if (cost >= lowest) continue;
      best = host;
      lowest = cost;
    }
    return best;
  }
}
