import type { Identity } from "../model/topology/selection.ts";
import type { Kit } from "./devices/allotments.ts";
import type { Host } from "./inventory.ts";
import { charged, type NeedSet, podsFitting, type Vector } from "./need.ts";

/** Pods of one set on one node. */
export interface Share<S extends NeedSet = NeedSet> {
  readonly set: S;
  readonly host: Host;
  readonly pods: number;
  /** The devices of its one pod, where they have names. */
  readonly kit?: Kit | undefined;
  /** Whom its one pod was placed as, where a rule cares. */
  readonly identity?: Identity | undefined;
}

export interface Candidates<S extends NeedSet> {
  readonly set: S;
  readonly hosts: readonly Host[];
}

/** A few milliseconds. */
const STEP_BUDGET = 50_000;
const DEEPEST = 2000;

/**
 * Tries every way to share the nodes between sets of different shapes. It charges nothing.
 * A spent budget is "undecided", which is not the same as "impossible".
 */
export function arrange<S extends NeedSet>(sets: readonly Candidates<S>[]): Share<S>[] | "impossible" | "undecided" {
  const free = new Map<Host, Vector>();
  const shares: Share<S>[] = [];
  let stepsLeft = STEP_BUDGET;
  const freeOn = (host: Host): Vector => free.get(host) ?? host.state.free;

  const roomFor = ({ set, hosts }: Candidates<S>): number => {
    stepsLeft -= hosts.length;
    return hosts.reduce((room, host) => room + podsFitting(freeOn(host), set.need), 0);
  };

  const startSet = (index: number): boolean => {
    const current = sets[index];
    if (current === undefined) return true;
    if (sets.slice(index + 1).some((later) => roomFor(later) < later.set.count)) return false;
    return spread(index, current, 0, current.set.count, roomFor(current));
  };

  /** `room` is what the nodes from `from` on can take of this set. */
  const spread = (index: number, current: Candidates<S>, from: number, wanted: number, room: number): boolean => {
    if (wanted === 0) return startSet(index + 1);
    if (shares.length > DEEPEST) stepsLeft = 0;
    const { set, hosts } = current;
    let roomAfter = room;
    for (let at = from; roomAfter >= wanted && stepsLeft > 0; at++) {
      const host = hosts[at];
      if (host === undefined) break;
      const before = freeOn(host);
      const fitting = podsFitting(before, set.need);
      roomAfter -= fitting;
      stepsLeft--;
      for (let pods = Math.min(fitting, wanted); pods > 0 && pods + roomAfter >= wanted && stepsLeft-- > 0; pods--) {
        free.set(host, charged(before, set.need, pods));
        shares.push({ set, host, pods });
        if (spread(index, current, at + 1, wanted - pods, roomAfter)) return true;
        shares.pop();
      }
      free.set(host, before);
    }
    return false;
  };

  if (startSet(0)) return shares;
  return stepsLeft > 0 ? "impossible" : "undecided";
}
