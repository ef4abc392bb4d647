/** Finds the best node for a player's next pod. It stops at the first that no other could beat. */
import type { FeasibleSet, Tier } from "../feasible.ts";
import type { Host } from "../inventory.ts";
import type { Alike } from "../placer.ts";
import type { Player } from "./board.ts";

/** So many nodes are quicker to ask one by one than to find among all. */
const FEW_HOSTS = 128;

export interface Terrain {
  readonly feasible: FeasibleSet;
  /** Nodes with room, of which some may be outside the tier. */
  cheapestFirst(tier: Tier): Iterable<Alike>;
  /** Infinite if the pod does not fit. It is never below the cost of the node's like. */
  costOn(host: Host): number;
}

/** The nodes that its wishes draw it to, where they are few, and the least regret that any other node can have. */
function luresOf({ wishes }: Player): { readonly lures: Host[]; readonly floor: number } {
  const lures: Host[] = [];
  let floor = 0;
  for (const { tally, costPerPod, costOutside } of wishes) {
    const near = costPerPod < 0 ? tally.hostsNear(FEW_HOSTS) : undefined;
    if (near !== undefined) lures.push(...near);
    else if (costPerPod < 0) floor += tally.most * costPerPod;
    else floor += Math.min(tally.least * costPerPod, tally.scope.hasOutsiders ? costOutside : Infinity);
  }
  return { lures, floor };
}

export function scout(player: Player, terrain: Terrain): { readonly best: Host | undefined; readonly weighed: number } {
  const { feasible } = terrain;
  let best: Host | undefined;
  // Finding where to begin costs about as much as this many.
  let weighed = FEW_HOSTS;
  let [lowestRank, lowestCost] = [Infinity, Infinity];
  const weigh = (host: Host, tier: Tier | undefined, leastCost: number): void => {
    if (tier === undefined) return;
    weighed++;
    const rank = tier.rank + player.regretAt(host);
    if (rank > lowestRank || (rank === lowestRank && leastCost >= lowestCost) || player.objectionTo(host)) return;
    const cost = terrain.costOn(host);
    if (cost < (rank < lowestRank ? Infinity : lowestCost)) [best, lowestRank, lowestCost] = [host, rank, cost];
  };
  for (const { tally } of player.isFirstOfItsKind ? [] : player.near) {
    const only = tally.hostsNear(FEW_HOSTS);
    for (const host of only ?? []) weigh(host, feasible.tierOf(host), -Infinity);
    if (only !== undefined) return { best, weighed };
  }
  const { lures, floor } = luresOf(player);
  for (const host of lures) weigh(host, feasible.tierOf(host), -Infinity);
  for (const tier of feasible.tiers) {
    const leastRank = tier.rank + floor;
    if (lowestRank < leastRank) break;
    walk: for (const { hosts, cost } of terrain.cheapestFirst(tier)) {
      for (const host of hosts) {
        if (lowestRank <= leastRank && lowestCost <= cost) break walk;
        if (feasible.tierOf(host) === tier) weigh(host, tier, cost);
      }
    }
  }
  return { best, weighed };
}
