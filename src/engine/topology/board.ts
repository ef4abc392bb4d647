/** The rules of one placement, over counts that take in its own pods as they are placed. */
import { EACH_NODE, type Spread, type Term } from "../../model/topology/rules.ts";
import { describeSelection } from "../../model/topology/selection.ts";
import type { Host } from "../inventory.ts";
import { Tally } from "./counts.ts";
import type { Group } from "./groups.ts";
import type { Occupancy } from "./occupancy.ts";
import type { OwnedSet, Party } from "./party.ts";

/** As much as the strongest wish that a pod can state. */
const WEIGHT_OF_SPREAD = 100;
const OUTSIDE_EVERY_DOMAIN = 1000;

export interface Check {
  readonly tally: Tally;
  readonly group: Group;
  /** Names the rule, in words that follow "ruled out by". */
  readonly cause: () => string;
}

export type SpreadCheck = Check & Pick<Spread, "maxSkew" | "minDomains">;

export class Player<S extends OwnedSet = OwnedSet> {
  readonly party: Party<S>;
  /** Its pods still to be placed. */
  left: number;
  readonly apart: Check[] = [];
  readonly near: Check[] = [];
  readonly spreads: SpreadCheck[] = [];
  readonly wishes: { readonly tally: Tally; readonly costPerPod: number; readonly costOutside: number }[] = [];
  /** Those that its pods count in. */
  readonly feeds = new Set<Tally>();

  constructor(party: Party<S>) {
    this.party = party;
    this.left = party.count;
  }

  /** The first of a series of pods that seek each other may go anywhere. */
  get isFirstOfItsKind(): boolean {
    return this.near.every(({ tally }) => tally.total === 0 && this.feeds.has(tally));
  }

  /** The first rule that keeps its next pod off the node. */
  objectionTo(host: Host): Check | undefined {
    for (const check of this.apart) if (check.tally.at(host)) return check;
    for (const check of this.near) {
      const pods = check.tally.at(host);
      if (pods === undefined || (pods === 0 && !this.isFirstOfItsKind)) return check;
    }
    for (const check of this.spreads) {
      const { tally, maxSkew, minDomains } = check;
      const least = tally.scope.hostsByDomain.size < minDomains ? 0 : tally.least;
      if ((tally.at(host) ?? Infinity) + Number(this.feeds.has(tally)) - least > maxSkew) return check;
    }
    return undefined;
  }

  /** The lower, the better its wishes are met. */
  regretAt(host: Host): number {
    let regret = 0;
    for (const { tally, costPerPod, costOutside } of this.wishes) {
      const pods = tally.at(host);
      regret += pods === undefined ? costOutside : pods * costPerPod;
    }
    return regret;
  }

  put(host: Host, pods: 1 | -1): void {
    this.left -= pods;
    for (const tally of this.feeds) tally.add(host, pods);
  }
}

const describe = ({ selection, topologyKey }: Term): string => `(${describeSelection(selection)} by ${topologyKey})`;

function describeExclusive({ selection, topologyKey }: Term): string {
  return `${selection.exclusive?.name} being in use${topologyKey === EACH_NODE ? " there" : ""}`;
}

/** With `isLastingOnly`, wishes and spreads are left out: they speak only of the moment when a pod is placed. */
export function playersOf<S extends OwnedSet>(
  parties: readonly Party<S>[],
  { groups, atlas }: Occupancy,
  isLastingOnly = false,
): Player<S>[] {
  const players = parties.map((party) => new Player(party));
  const counting = ({ selection, topologyKey }: Term, scope = atlas.of(topologyKey)): Omit<Check, "cause"> => {
    const group = groups.of(selection);
    const tally = group.counts.in(scope);
    for (const { party, feeds } of players) if (party.groups.includes(group)) feeds.add(tally);
    return { group, tally };
  };
  for (const player of players) {
    const {
      near = [],
      apart = [],
      exclusives = [],
      spreads = [],
      wishes = [],
    } = player.party.set.need.shape.topology ?? {};
    for (const term of exclusives) player.apart.push({ ...counting(term), cause: () => describeExclusive(term) });
    for (const term of near) player.near.push({ ...counting(term), cause: () => `its pod affinity ${describe(term)}` });
    for (const term of apart) {
      const check = { ...counting(term), cause: () => `its pod anti-affinity ${describe(term)}` };
      player.apart.push(check);
      const others = players.filter((other) => other !== player && other.party.groups.includes(check.group));
      if (others.length === 0) continue;
      const tally = new Tally(check.tally.scope);
      player.feeds.add(tally);
      for (const other of others) other.apart.push({ ...check, tally });
    }
    for (const group of player.party.groups) {
      for (const [topologyKey, counts] of group.repellers) {
        const cause = (): string =>
          `another pod's anti-affinity ${describe({ selection: group.selection, topologyKey })}`;
        player.apart.push({ group, tally: counts.in(atlas.of(topologyKey)), cause });
      }
    }
    if (isLastingOnly) continue;
    for (const wish of wishes) player.wishes.push({ ...counting(wish), costPerPod: -wish.weight, costOutside: 0 });
    for (const spread of spreads) {
      const { maxSkew, minDomains } = spread;
      const { tally, group } = counting(spread, atlas.ofSpread(spread, spreads));
      const cause = (): string => `its topology spread ${describe(spread)} with maxSkew ${maxSkew}`;
      if (spread.isRequired) player.spreads.push({ tally, group, cause, maxSkew, minDomains });
      else
        player.wishes.push({
          tally,
          costPerPod: WEIGHT_OF_SPREAD,
          costOutside: WEIGHT_OF_SPREAD * OUTSIDE_EVERY_DOMAIN,
        });
    }
  }
  return players;
}
