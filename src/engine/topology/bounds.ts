/** Counts that are never below the number of a player's pods that can still be placed. For one rule, they are exact. */
import type { Host } from "../inventory.ts";
import type { Check, Player, SpreadCheck } from "./board.ts";
import { addTo } from "./groups.ts";
import { domainOf, type Tally } from "./tally.ts";

/** A node with room for some of a player's pods, as it was before the placement began. */
export interface Spot {
  readonly host: Host;
  readonly room: number;
  readonly rank: number;
  readonly cost: number;
}

export interface Bound {
  readonly pods: number;
  /** The rule that sets it, if room alone does not. */
  readonly check?: Check | undefined;
}

const sum = (counts: Iterable<number>): number => [...counts].reduce((total, count) => total + count, 0);

function roomByDomain(spots: readonly Spot[], { topologyKey }: Tally): Map<string | undefined, number> {
  const rooms = new Map<string | undefined, number>();
  for (const { host, room } of spots) addTo(rooms, domainOf(host, topologyKey), room);
  return rooms;
}

function spreadBound(spots: readonly Spot[], { tally, maxSkew, minDomains }: SpreadCheck, isFed: boolean): number {
  const rooms = roomByDomain(spots, tally);
  let least = tally.byDomain.size < minDomains ? 0 : Infinity;
  for (const [domain, pods] of tally.byDomain) least = Math.min(least, pods + (isFed ? (rooms.get(domain) ?? 0) : 0));
  return sum(
    [...rooms].map(([domain, room]) => {
      const slack = domain === undefined ? -1 : least + maxSkew - (tally.byDomain.get(domain) ?? 0);
      return slack < 0 ? 0 : isFed ? Math.min(room, slack) : room;
    }),
  );
}

export function boundOf(player: Player, everyone: readonly Player[], spots: readonly Spot[]): Bound {
  // What others have yet to add to a count may open nodes that are closed now.
  const isOwn = ({ tally }: Check): boolean =>
    !everyone.some((other) => other !== player && other.left > 0 && other.feeds.has(tally));
  const near = player.near.filter(isOwn);
  const isFirst = player.isFirstOfItsKind;
  let blocker: Check | undefined;
  const open = spots.filter(({ host }) => {
    const check =
      player.apart.find(({ tally }) => tally.at(host)) ??
      (isFirst ? undefined : near.find(({ tally }) => !tally.at(host)));
    blocker ??= check;
    return check === undefined;
  });
  let bound: Bound = { pods: sum(open.map(({ room }) => room)), check: blocker };
  const lower = (pods: number, check: Check): void => {
    if (pods < bound.pods) bound = { pods, check };
  };
  for (const check of player.apart) {
    if (!player.feeds.has(check.tally)) continue;
    lower(sum([...roomByDomain(open, check.tally)].map(([domain, room]) => (domain === undefined ? room : 1))), check);
  }
  for (const check of isFirst ? near : []) {
    const rooms = [...roomByDomain(open, check.tally)];
    lower(
      rooms.reduce((most, [domain, room]) => (domain === undefined ? most : Math.max(most, room)), 0),
      check,
    );
  }
  for (const check of player.spreads.filter(isOwn))
    lower(spreadBound(open, check, player.feeds.has(check.tally)), check);
  return bound;
}
