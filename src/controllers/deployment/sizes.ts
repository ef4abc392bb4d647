import { sumOf } from "../../api/collections.ts";
import type { Stored } from "../../api/object.ts";
import type { Deployment, ReplicaSet } from "../../api/types/apps-v1.ts";
import { amountOf } from "../../api/validation/int-or-percent.ts";
import { DESIRED_REPLICAS, MAX_REPLICAS, numberIn, type Revisions } from "./revisions.ts";

/** The ReplicaSets to resize in one step, and to what. */
export type Sizes = Map<Stored<ReplicaSet>, number>;

export interface Bounds {
  readonly replicas: number;
  /** Of pods that are not terminating. */
  readonly mostPods: number;
  readonly fewestAvailable: number;
}

export const isRolling = (deployment: Deployment): boolean => deployment.spec.strategy?.type !== "Recreate";
export const sizeOf = (set: ReplicaSet): number => set.spec.replicas ?? 1;
/** A set that has just shrunk still reports the pods that it is about to lose. */
const availableIn = (set: ReplicaSet): number => Math.min(set.status?.availableReplicas ?? 0, sizeOf(set));
const footprintOf = (set: ReplicaSet): number => Math.max(set.status?.replicas ?? 0, sizeOf(set));

export function boundsOf(deployment: Deployment): Bounds {
  const { replicas = 1, strategy } = deployment.spec;
  if (!isRolling(deployment)) return { replicas, mostPods: replicas, fewestAvailable: replicas };
  const surge = amountOf(strategy?.rollingUpdate?.maxSurge, replicas, Math.ceil);
  // If both round to nothing, the rollout could never move.
  const unavailable = amountOf(strategy?.rollingUpdate?.maxUnavailable, replicas, Math.floor) || Number(surge === 0);
  return { replicas, mostPods: replicas + surge, fewestAvailable: Math.max(replicas - unavailable, 0) };
}

/** The size that the latest ReplicaSet may have now. */
export function latestSize({ replicas, mostPods }: Bounds, { latest, older }: Revisions): number {
  return Math.min(replicas, Math.max(latest ? sizeOf(latest) : 0, mostPods - sumOf(older, footprintOf)));
}

/** Grows the latest set into the room that there is, or else shrinks the older ones as far as availability allows. */
export function rollingStep(bounds: Bounds, latest: Stored<ReplicaSet>, revisions: Revisions): Sizes {
  const size = latestSize(bounds, revisions);
  if (size !== sizeOf(latest)) return new Map([[latest, size]]);
  const sizes: Sizes = new Map();
  // New pods that are not available yet may never be, so they buy nothing.
  let spare = sumOf(revisions.older, sizeOf) + availableIn(latest) - bounds.fewestAvailable;
  const shrinkTo = (floorOf: (set: ReplicaSet) => number): void => {
    for (const set of revisions.older) {
      const current = sizes.get(set) ?? sizeOf(set);
      const cut = Math.min(current - floorOf(set), spare);
      if (cut <= 0) continue;
      sizes.set(set, current - cut);
      spare -= cut;
    }
  };
  // Unavailable pods go first. Whatever is spare after that is spare among the available ones.
  shrinkTo(availableIn);
  shrinkTo(() => 0);
  return sizes;
}

/** Whether `spec.replicas` has changed since the sets that have pods were sized. */
export function hasBeenScaled({ replicas }: Bounds, { all }: Revisions): boolean {
  return all.some((set) => sizeOf(set) > 0 && (numberIn(set, DESIRED_REPLICAS) ?? replicas) !== replicas);
}

/** Follows `spec.replicas` without advancing a rollout: each set that has pods keeps its share. */
export function scalingStep(deployment: Deployment, { latest, older, all }: Revisions): Sizes {
  const { replicas, mostPods } = boundsOf(deployment);
  const active = all.filter((set) => sizeOf(set) > 0);
  if (active.length <= 1) {
    const only = active[0] ?? latest ?? older.at(-1);
    return new Map(only && [[only, replicas]]);
  }
  if (latest !== undefined && sizeOf(latest) === replicas && availableIn(latest) === replicas)
    return new Map(active.map((set) => [set, set === latest ? replicas : 0]));
  if (!isRolling(deployment)) return new Map();

  const total = replicas === 0 ? 0 : mostPods;
  const before = sumOf(active, sizeOf);
  let left = total - before;
  // The largest come first. Among equals, growth favours the newer and shrinking takes from the older.
  const ordered = (left > 0 ? active.toReversed() : active).toSorted((a, b) => sizeOf(b) - sizeOf(a));
  const sizes: Sizes = new Map();
  for (const set of ordered) {
    const share = Math.round((sizeOf(set) * total) / (numberIn(set, MAX_REPLICAS) || before)) - sizeOf(set);
    const change = left === 0 ? 0 : left > 0 ? Math.min(share, left) : Math.max(share, left);
    sizes.set(set, sizeOf(set) + change);
    left -= change;
  }
  for (const [set, size] of sizes) {
    const change = Math.max(left, -size);
    sizes.set(set, size + change);
    left -= change;
  }
  return sizes;
}
