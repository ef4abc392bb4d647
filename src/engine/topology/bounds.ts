/** Counts that are never below the number of a player's pods that can still be placed. For one rule, they are exact. */
import type { Host } from "../inventory.ts";
import { addTo } from "../maps.ts";
import { domainOf } from "./atlas.ts";
import type { Check, Player, SpreadCheck } from "./board.ts";
import type { Tally } from "./counts.ts";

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

function roomByDomain(spots: readonly Spot[], { scope: { topologyKey } }: Tally): Map<string | undefined, number> {
  const rooms = new Map<string | undefined, number>();
  for (const { host, room } of spots) addTo(rooms, domainOf(host, topologyKey), room);
  return rooms;
}

function spreadBound(spots: readonly Spot[], { tally, maxSkew, minDomains }: SpreadCheck, isFed: boolean): number {
  const rooms = roomByDomain(spots, tally);
  const domains = tally.scope.hostsByDomain;
  let least = domains.size < minDomains ? 0 : Infinity;
  for (const domain of domains.keys())
    least = Math.min(least, (tally.byDomain.get(domain) ?? 0) + (isFed ? (rooms.get(domain) ?? 0) : 0));
  return sum(
    [...rooms].map(([domain, room]) => {
      const slack = domain === undefined ? -1 : least + maxSkew - (tally.byDomain.get(domain) ?? 0);
      return slack < 0 ? 0 : isFed ? Math.min(room, slack) : room;
    }),
  );
}

/** What others have yet to add to a count may open nodes that are closed now, so only the rest can be relied on. */
function settled<C extends Check>(checks: readonly C[], player: Player, everyone: readonly Player[]): C[] {
  return checks.filter(
    ({ tally }) => !everyone.some((other) => other !== player && other.left > 0 && other.feeds.has(tally)),
  );
}

/** The rule that keeps the player off a node, whatever else this placement does. */
function lastingObjectionOf(player: Player, everyone: readonly Player[]): (host: Host) => Check | undefined {
  const near = player.isFirstOfItsKind ? [] : settled(player.near, player, everyone);
  return (host) => player.apart.find(({ tally }) => tally.at(host)) ?? near.find(({ tally }) => !tally.at(host));
}

/** The same, but for a pod that is placed alone it takes in every rule. */
export function sureObjectionOf(player: Player, everyone: readonly Player[]): (host: Host) => Check | undefined {
  const isAlone = everyone.length === 1 && player.left === 1;
  return isAlone ? (host) => player.objectionTo(host) : lastingObjectionOf(player, everyone);
}

/** It seeks pods of which there are none, so no node need be looked at. */
export function seeksInVain(player: Player, everyone: readonly Player[]): boolean {
  return !player.isFirstOfItsKind && settled(player.near, player, everyone).some(({ tally }) => tally.total === 0);
}

export function boundOf(player: Player, everyone: readonly Player[], spots: readonly Spot[]): Bound {
  const objectionTo = lastingObjectionOf(player, everyone);
  let blocker: Check | undefined;
  const open = spots.filter(({ host }) => {
    const check = objectionTo(host);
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
  for (const check of player.isFirstOfItsKind ? settled(player.near, player, everyone) : []) {
    const rooms = [...roomByDomain(open, check.tally)];
    lower(
      rooms.reduce((most, [domain, room]) => (domain === undefined ? most : Math.max(most, room)), 0),
      check,
    );
  }
  for (const check of settled(player.spreads, player, everyone))
    lower(spreadBound(open, check, player.feeds.has(check.tally)), check);
  return bound;
}
