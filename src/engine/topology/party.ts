/** Splits a request into the pods that all rules see alike. */
import type { Locality } from "../../model/topology/locality.ts";
import type { TopologyRules } from "../../model/topology/rules.ts";
import type { Identity } from "../../model/topology/selection.ts";
import type { Host } from "../inventory.ts";
import { type Crew, isSlot, type PodEntry, type Role } from "../ledger.ts";
import { addTo } from "../maps.ts";
import type { NeedSet } from "../need.ts";
import type { Group } from "./groups.ts";
import type { Occupancy } from "./occupancy.ts";

/** A set, and whom it is for. */
export interface OwnedSet extends NeedSet {
  readonly role?: Role | undefined;
  readonly pod?: PodEntry | undefined;
}

export interface Party<S extends OwnedSet = OwnedSet> {
  readonly set: S;
  /** One of its pods'. */
  readonly identity: Identity | undefined;
  readonly groups: readonly Group[];
  count: number;
}

export const crewOf = ({ role, pod }: OwnedSet): Crew | undefined => role?.crew ?? pod?.crew;

export function localityOf([first]: readonly OwnedSet[]): Locality | undefined {
  return first && (crewOf(first)?.locality ?? first.pod?.model.locality);
}

/** A node that the gang holds already, by choice one where a pod is bound. */
export function anchorOf(crew: Crew | undefined, except?: Host): Host | undefined {
  let promised: Host | undefined;
  for (const room of crew?.tenant.rooms ?? []) {
    const [host, pod] = [room.host, isSlot(room) ? room.pod : undefined];
    if (host.model === undefined || pod?.model.isLeaving) continue;
    if (pod?.isFirm) return host;
    if (host !== except) promised ??= host;
    if (promised !== undefined && crew?.firmPods === 0) break;
  }
  return promised;
}

/** The groups that the sets' own rules name. */
export function groupsNamedBy(sets: readonly OwnedSet[], { groups }: Occupancy): Set<Group> {
  const termsOf = (rules: TopologyRules): TopologyRules["near"] =>
    [rules.near, rules.apart, rules.exclusives, rules.spreads, rules.wishes].flat();
  const terms = sets.flatMap(({ need: { shape } }) => (shape.topology ? termsOf(shape.topology) : []));
  return new Set(terms.map(({ selection }) => groups.of(selection)));
}

/** Pods that exist speak for themselves, and the templates for those still to come. */
function partiesOfSet<S extends OwnedSet>(set: S, { groups: all }: Occupancy): Party<S>[] {
  const { need, role, pod } = set;
  const parties = new Map<string, Party<S>>();
  const partyOf = (identity: Identity | undefined): Party<S> => {
    const groups = all.selecting(identity, need);
    const key = groups.map(({ number }) => number).join();
    const party = parties.get(key) ?? { set, identity, groups, count: 0 };
    parties.set(key, party);
    return party;
  };
  let left = set.count;
  const enlist = (party: Party<S>, pods: number): void => {
    const taken = Math.max(Math.min(pods, left), 0);
    party.count += taken;
    left -= taken;
  };
  for (const { model, need: own } of pod ? [pod] : (role?.crew.unseated ?? []))
    if (own.shape.key === need.shape.key) enlist(partyOf(model.identity), 1);
  if (left > 0 && role !== undefined && role.templates.length > 1) {
    const missing = new Map<Party<S>, number>();
    for (const { identity, count } of role.templates) addTo(missing, partyOf(identity), count);
    for (const { identity } of role.slots) addTo(missing, partyOf(identity), -1);
    for (const [party, pods] of missing) enlist(party, pods - party.count);
  }
  if (left > 0) enlist(partyOf(role?.templates[0]?.identity), left);
  return [...parties.values()].filter(({ count }) => count > 0);
}

/** Undefined if no rule has a say in where the sets go, unless `isConfined` says that the caller has one. */
export function partiesOf<S extends OwnedSet>(
  sets: readonly S[],
  occupancy: Occupancy,
  isConfined = false,
): Party<S>[] | undefined {
  const hasRules = isConfined || sets.some(({ need }) => need.shape.topology) || localityOf(sets) !== undefined;
  if (!hasRules && !occupancy.hasRepellers) return undefined;
  // They must exist before it can be told who is in them.
  groupsNamedBy(sets, occupancy);
  const parties = sets.flatMap((set) => partiesOfSet(set, occupancy));
  return hasRules || parties.some(({ groups }) => groups.some(({ repelledBy }) => repelledBy > 0))
    ? parties
    : undefined;
}
