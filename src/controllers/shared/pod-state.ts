import { compareText } from "../../api/compare.ts";
import { conditionOf, hasCondition } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { DELETION_COST_ANNOTATION } from "../../api/well-known.ts";
import { isDeleting } from "./writes.ts";

export function isTerminating(pod: Pod): boolean {
  return !isPodFinished(pod) && isDeleting(pod);
}

export function isReady(pod: Pod): boolean {
  return hasCondition(pod, "Ready");
}

/** When the pod will have been ready for long enough: never, if it is not ready. */
export function availableAtMs(pod: Pod, minReadySeconds = 0): number {
  const ready = conditionOf(pod, "Ready");
  if (ready?.status !== "True") return Infinity;
  if (minReadySeconds === 0) return -Infinity;
  return ready.lastTransitionTime ? Date.parse(ready.lastTransitionTime) + minReadySeconds * 1000 : Infinity;
}

/** Creation times are whole seconds, so the name settles ties. */
export function oldestFirst({ metadata: a }: Stored, { metadata: b }: Stored): number {
  return compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.name, b.name);
}

const PHASE_ORDER = ["Pending", "Unknown", "Running"];

export interface Worth {
  readonly isAvailable?: (pod: Pod) => boolean;
  /** How many of its kind share the pod's node. */
  readonly crowding?: (pod: Pod) => number;
}

/** Sorts pods so that those whose loss costs least come first. */
export function cheapestFirst(pods: readonly Stored<Pod>[], { isAvailable, crowding }: Worth = {}): Stored<Pod>[] {
  const ranked = pods.map((pod) => ({
    pod,
    ranks: [
      Number(isAvailable?.(pod) ?? false),
      Number(Boolean(pod.spec.nodeName)),
      PHASE_ORDER.indexOf(pod.status?.phase ?? "Pending"),
      Number(isReady(pod)),
      Number(pod.metadata.annotations?.[DELETION_COST_ANNOTATION] ?? 0),
      -(crowding?.(pod) ?? 0),
      isReady(pod) ? -availableAtMs(pod, 1) : 0,
      -Math.max(0, ...(pod.status?.containerStatuses ?? []).map((container) => container.restartCount ?? 0)),
    ],
  }));
  ranked.sort((a, b) => {
    for (let i = 0; i < a.ranks.length; i++) {
      const difference = (a.ranks[i] ?? 0) - (b.ranks[i] ?? 0);
      if (difference) return difference;
    }
    return oldestFirst(b.pod, a.pod);
  });
  return ranked.map(({ pod }) => pod);
}
