import { countOf } from "../../api/collections.ts";
import type { Stored } from "../../api/object.ts";
import { isActive, isPodFinished } from "../../api/pod-phase.ts";
import type { StatefulSet, StatefulSetStatus } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { REVISION_LABEL } from "../shared/history.ts";
import { BURST } from "../shared/pod-control.ts";
import { availableAtMs, isReady } from "../shared/pod-state.ts";
import { isDeleting } from "../shared/writes.ts";
import { rangeOf } from "./identity.ts";

export interface Situation {
  readonly set: StatefulSet;
  readonly byOrdinal: ReadonlyMap<number, Stored<Pod>>;
  /** The names of the revision that is being left and of the one that is wanted. They are equal between rollouts. */
  readonly currentRevision: string;
  readonly updateRevision: string;
  readonly nowMs: number;
}

export interface Plan {
  /** Ordinals. */
  readonly create: number[];
  readonly remove: Stored<Pod>[];
}

const revisionOf = (pod: Pod): string | undefined => pod.metadata.labels?.[REVISION_LABEL];
const isServing = (pod: Pod): boolean => pod.status?.phase === "Running" && isReady(pod);
const isAvailable = ({ set, nowMs }: Situation, pod: Pod): boolean =>
  isServing(pod) && availableAtMs(pod, set.spec.minReadySeconds) <= nowMs;

/** Ordinals below this keep the current revision. */
export function firstUpdated(set: StatefulSet): number {
  return rangeOf(set).start + (set.spec.updateStrategy?.rollingUpdate?.partition ?? 0);
}

/** Fills the range from the bottom, then clears what is outside it from the top, then updates from the top. */
export function planFor(situation: Situation): Plan {
  const { set, byOrdinal, updateRevision } = situation;
  const { start, end } = rangeOf(set);
  const isOrdered = set.spec.podManagementPolicy !== "Parallel";
  const isHealthy = (pod: Pod | undefined): boolean =>
    pod !== undefined && isActive(pod) && isAvailable(situation, pod);
  const plan: Plan = { create: [], remove: [] };
  for (let ordinal = start; ordinal < end; ordinal++) {
    const pod = byOrdinal.get(ordinal);
    if (pod === undefined) plan.create.push(ordinal);
    else if (isPodFinished(pod) && !isDeleting(pod)) plan.remove.push(pod);
    if ((isOrdered && !isHealthy(pod)) || plan.create.length === BURST) return plan;
  }

  const condemned = [...byOrdinal]
    .filter(([ordinal]) => ordinal < start || ordinal >= end)
    .sort(([a], [b]) => b - a)
    .map(([, pod]) => pod);
  const [highest] = condemned;
  if (isOrdered && highest !== undefined) {
    // An unhealthy pod goes only if all below it are healthy, so that no more than one is down.
    const mayGo = isHealthy(highest) || condemned.slice(1).every(isHealthy);
    return { create: [], remove: mayGo && !isDeleting(highest) ? [highest] : [] };
  }
  plan.remove.push(...condemned.filter((pod) => !isDeleting(pod)).slice(0, BURST));

  if (set.spec.updateStrategy?.type === "OnDelete") return plan;
  for (let ordinal = end - 1; ordinal >= firstUpdated(set); ordinal--) {
    const pod = byOrdinal.get(ordinal);
    const isOutdated = pod !== undefined && revisionOf(pod) !== updateRevision;
    if (isOutdated && isActive(pod)) plan.remove.push(pod);
    if (isOutdated || !isHealthy(pod)) break;
  }
  return plan;
}

export function statusOf(situation: Situation): StatefulSetStatus {
  const { set, byOrdinal, updateRevision } = situation;
  const { replicas = 1, updateStrategy } = set.spec;
  const pods = [...byOrdinal.values()];
  const countAt = (revision: string): number =>
    countOf(pods, (pod) => !isDeleting(pod) && revisionOf(pod) === revision);
  const ready = countOf(pods, isServing);
  const isRolledOut = updateStrategy?.type !== "OnDelete" && countAt(updateRevision) >= replicas && ready >= replicas;
  const currentRevision = isRolledOut ? updateRevision : situation.currentRevision;
  return {
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    readyReplicas: ready || undefined,
    availableReplicas: countOf(pods, (pod) => isAvailable(situation, pod)),
    currentReplicas: countAt(currentRevision) || undefined,
    updatedReplicas: countAt(updateRevision) || undefined,
    currentRevision,
    updateRevision,
    collisionCount: set.status?.collisionCount ?? 0,
    conditions: set.status?.conditions,
  };
}
