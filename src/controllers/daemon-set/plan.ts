import { countOf } from "../../api/collections.ts";
import type { Stored } from "../../api/object.ts";
import { isActive, isPodFinished } from "../../api/pod-phase.ts";
import type { DaemonSet, DaemonSetStatus } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { amountOf } from "../../api/validation/int-or-percent.ts";
import { isReady } from "../shared/pod-state.ts";
import type { Fit } from "./pod.ts";

/** One node, as one DaemonSet sees it. */
export interface Post {
  readonly nodeName: string;
  readonly fit: Fit;
  /** Those that have a node first, then the oldest. */
  readonly pods: readonly Stored<Pod>[];
}

export interface Judge {
  readonly isUpdated: (pod: Pod) => boolean;
  readonly isAvailable: (pod: Pod) => boolean;
}

export interface Plan {
  /** The names of the nodes that get a pod. */
  readonly create: string[];
  readonly remove: Stored<Pod>[];
}

function budgetOf({ spec: { updateStrategy } }: DaemonSet, desired: number): { surge: number; unavailable: number } {
  if (updateStrategy?.type === "OnDelete") return { surge: 0, unavailable: 0 };
  const surge = amountOf(updateStrategy?.rollingUpdate?.maxSurge, desired, Math.ceil);
  const unavailable = amountOf(updateStrategy?.rollingUpdate?.maxUnavailable, desired, Math.ceil);
  return { surge, unavailable: surge > 0 ? 0 : Math.max(unavailable, 1) };
}

/** One pod on each node that should have one, and as much of a rolling update as its limits allow. */
export function planFor(set: DaemonSet, posts: readonly Post[], { isUpdated, isAvailable }: Judge): Plan {
  const budget = budgetOf(
    set,
    countOf(posts, ({ fit }) => fit === "run"),
  );
  const isSurging = budget.surge > 0;
  const isRolling = isSurging || budget.unavailable > 0;
  const plan: Plan = { create: [], remove: [] };
  /** Available but outdated, and replaced only within the budget. */
  const candidates: { readonly nodeName: string; readonly pod: Stored<Pod> }[] = [];
  let inFlight = 0;
  for (const { nodeName, fit, pods } of posts) {
    const active = pods.filter(isActive);
    const kept =
      fit === "leave" ? [] : isSurging ? [active.find(isUpdated), active.find((pod) => !isUpdated(pod))] : [active[0]];
    plan.remove.push(...active.filter((pod) => !kept.includes(pod)));
    if (fit === "leave") continue;
    const fresh = kept.find((pod) => pod && isUpdated(pod));
    const stale = kept.find((pod) => pod && !isUpdated(pod));
    if (fit === "run" && pods.length === 0) plan.create.push(nodeName);
    if (!isRolling) continue;
    if (fresh && stale) {
      if (isAvailable(fresh) || !isReady(stale)) plan.remove.push(stale);
      else inFlight++;
    } else if (stale && isSurging && fit === "stay") continue;
    else if (stale && isAvailable(stale)) {
      // An ended pod of the new revision holds its node's turn until it has been cleared away.
      if (isSurging && pods.some(isPodFinished)) inFlight++;
      else candidates.push({ nodeName, pod: stale });
    } else if (isSurging) {
      if (stale && !pods.some(isPodFinished)) plan.create.push(nodeName);
    } else {
      if (stale) plan.remove.push(stale);
      if (fit === "run" && !(fresh && isAvailable(fresh))) inFlight++;
    }
  }
  const chosen = candidates.slice(0, Math.max(budget.surge + budget.unavailable - inFlight, 0));
  for (const { nodeName, pod } of chosen) {
    if (isSurging) plan.create.push(nodeName);
    else plan.remove.push(pod);
  }
  return plan;
}

export function statusOf(set: DaemonSet, posts: readonly Post[], { isUpdated, isAvailable }: Judge): DaemonSetStatus {
  const desired = posts.filter(({ fit }) => fit === "run");
  const scheduled = desired.flatMap(({ pods }) => pods[0] ?? []);
  const available = countOf(scheduled, isAvailable);
  return {
    ...set.status,
    observedGeneration: set.metadata.generation,
    desiredNumberScheduled: desired.length,
    currentNumberScheduled: scheduled.length,
    numberMisscheduled: countOf(posts, ({ fit, pods }) => fit !== "run" && pods.length > 0),
    numberReady: countOf(scheduled, isReady),
    updatedNumberScheduled: countOf(scheduled, isUpdated) || undefined,
    numberAvailable: available || undefined,
    numberUnavailable: desired.length - available || undefined,
  };
}
