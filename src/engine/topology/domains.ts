/** Which nodes a gang that must or would stay together is tried on, and in what order. */
import type { Locality } from "../../model/topology/locality.ts";
import type { Host } from "../inventory.ts";
import { addTo } from "../maps.ts";
import { domainOf } from "./atlas.ts";
import type { Spot } from "./bounds.ts";
import type { OwnedSet } from "./party.ts";
import type { Hand } from "./search.ts";

/** The values of some labels, such as `rack=r1`; undefined if the node lacks one. */
export function placeOf(host: Host, labels: readonly string[]): string | undefined {
  let place = "";
  for (const label of labels) {
    const value = domainOf(host, label);
    if (value === undefined) return undefined;
    place += `${place && ","}${label}=${value}`;
  }
  return place;
}

/** The same, for a gang that holds the node `anchor` already; undefined if the place is not the anchor's. */
export function placeBeside(anchor: Host | undefined, host: Host, labels: readonly string[]): string | undefined {
  const place = placeOf(host, labels);
  return place === ((anchor && placeOf(anchor, labels)) ?? place) ? place : undefined;
}

/** The nodes that share the values of some labels. */
export interface Domain<S extends OwnedSet> {
  readonly place: string;
  readonly hands: { readonly player: Hand<S>["player"]; readonly spots: Spot[]; room: number }[];
  rank: number;
}

export function domainsOf<S extends OwnedSet>(hands: readonly Hand<S>[], labels: readonly string[]): Domain<S>[] {
  const domains = new Map<string, Domain<S>>();
  for (const [turn, { spots }] of hands.entries()) {
    for (const spot of spots) {
      const place = placeOf(spot.host, labels);
      if (place === undefined) continue;
      let domain = domains.get(place);
      if (domain === undefined)
        domains.set(
          place,
          (domain = { place, rank: Infinity, hands: hands.map(({ player }) => ({ player, spots: [], room: 0 })) }),
        );
      const hand = domain.hands[turn];
      hand?.spots.push(spot);
      if (hand) hand.room += spot.room;
      domain.rank = Math.min(domain.rank, spot.rank);
    }
  }
  return [...domains.values()];
}

const roomIn = <S extends OwnedSet>({ hands }: Domain<S>): number => hands.reduce((sum, { room }) => sum + room, 0);

/** The tightest first, so that roomy domains stay whole for larger gangs. */
function fitting<S extends OwnedSet>(
  hands: readonly Hand<S>[],
  labels: readonly string[],
  anchor: Host | undefined,
): Domain<S>[] {
  const own = anchor && placeOf(anchor, labels);
  return domainsOf(hands, labels)
    .filter(
      (domain) =>
        (own ?? domain.place) === domain.place && domain.hands.every(({ player, room }) => room >= player.left),
    )
    .sort((a, b) => a.rank - b.rank || roomIn(a) - roomIn(b));
}

/** For a gang that fits no one domain: its own first, and then the roomiest, so that it spans few. */
function gathered<S extends OwnedSet>(hands: readonly Hand<S>[], label: string, anchor: Host | undefined): Hand<S>[] {
  const rooms = new Map<string | undefined, number>();
  for (const { spots } of hands) for (const { host, room } of spots) addTo(rooms, domainOf(host, label), room);
  if (anchor) rooms.set(domainOf(anchor, label), Number.MAX_SAFE_INTEGER);
  rooms.delete(undefined);
  const order = new Map([...rooms].sort(([, a], [, b]) => b - a).map(([domain], position) => [domain, position]));
  return hands.map(({ player, spots }) => ({
    player,
    spots: spots
      .map((spot, position) => ({
        ...spot,
        cost: (order.get(domainOf(spot.host, label)) ?? order.size) * spots.length + position,
      }))
      .sort((a, b) => a.rank - b.rank || a.cost - b.cost),
  }));
}

/** `anchor` is a node that the gang holds already. A choice that `isWish` is followed by others that take in its nodes. */
export function* choicesFor<S extends OwnedSet>(
  hands: readonly Hand<S>[],
  locality: Locality | undefined,
  anchor: Host | undefined,
): Generator<{ readonly hands: readonly Hand<S>[]; readonly isWish: boolean }> {
  if (locality === undefined) return yield { hands, isWish: false };
  const { required, preferred } = locality;
  const allowed = fitting(hands, required, anchor);
  const places = new Set(allowed.map(({ place }) => place));
  for (const label of preferred) {
    for (const domain of fitting(hands, [...required, label], anchor)) {
      const host = domain.hands[0]?.spots[0]?.host;
      if (host && places.has(placeOf(host, required) ?? "")) yield { hands: domain.hands, isWish: true };
    }
  }
  const [narrowest] = preferred;
  for (const domain of allowed)
    yield { hands: narrowest === undefined ? domain.hands : gathered(domain.hands, narrowest, anchor), isWish: false };
}
