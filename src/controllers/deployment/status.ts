import { sumOf } from "../../api/collections.ts";
import { conditionOf, withCondition, withoutCondition } from "../../api/conditions.ts";
import { formatTime } from "../../api/time.ts";
import type { Deployment, DeploymentCondition, DeploymentStatus } from "../../api/types/apps-v1.ts";
import type { Revisions } from "./revisions.ts";
import { boundsOf, sizeOf } from "./sizes.ts";

const PROGRESSING = "Progressing";
/** The old API's way of saying that there is no deadline. */
const NO_DEADLINE = 2 ** 31 - 1;

/** Something that this pass did, which the Progressing condition should say. */
export type Progress = Omit<DeploymentCondition, "type">;

export function isComplete({ spec: { replicas = 1 } }: Deployment, status: DeploymentStatus): boolean {
  return [status.replicas, status.updatedReplicas, status.availableReplicas].every((count = 0) => count === replicas);
}

/** When a rollout that makes no more progress will have failed. */
export function progressDeadlineMs({ spec, status }: Deployment): number {
  const { progressDeadlineSeconds = NO_DEADLINE, paused } = spec;
  const progress = conditionOf({ status }, PROGRESSING);
  const isOver = progress?.reason === "NewReplicaSetAvailable" || progress?.reason === "ProgressDeadlineExceeded";
  if (paused || isOver || progressDeadlineSeconds === NO_DEADLINE || !progress?.lastUpdateTime) return Infinity;
  // The stamp is rounded down to the second.
  return Date.parse(progress.lastUpdateTime) + (progressDeadlineSeconds + 1) * 1000;
}

export function statusOf(
  deployment: Deployment,
  revisions: Revisions,
  news: Progress | undefined,
  nowMs: number,
): DeploymentStatus {
  const { latest, all } = revisions;
  const available = sumOf(all, (set) => set.status?.availableReplicas);
  const counts: DeploymentStatus = {
    observedGeneration: deployment.metadata.generation,
    replicas: sumOf(all, (set) => set.status?.replicas) || undefined,
    updatedReplicas: latest?.status?.replicas || undefined,
    readyReplicas: sumOf(all, (set) => set.status?.readyReplicas) || undefined,
    availableReplicas: available || undefined,
    unavailableReplicas: Math.max(sumOf(all, sizeOf) - available, 0) || undefined,
    collisionCount: deployment.status?.collisionCount,
  };
  let conditions = deployment.status?.conditions;
  const set = (type: string, wanted: Progress | undefined): void => {
    const old = conditionOf(deployment, type);
    const isSame = old?.status === wanted?.status && old?.reason === wanted?.reason;
    // Progress restarts the deadline even when it reads the same as the last.
    const isFresh = wanted?.reason === "ReplicaSetUpdated" || wanted?.reason === "NewReplicaSetCreated";
    if (wanted === undefined) conditions = withoutCondition(conditions, type);
    else if (wanted !== old && (!isSame || isFresh || (type === PROGRESSING && wanted.message !== old?.message)))
      conditions = withCondition(conditions, { ...wanted, type, lastUpdateTime: formatTime(nowMs) }, nowMs);
  };
  set(
    "Available",
    available >= boundsOf(deployment).fewestAvailable
      ? { status: "True", reason: "MinimumReplicasAvailable", message: "Deployment has minimum availability." }
      : {
          status: "False",
          reason: "MinimumReplicasUnavailable",
          message: "Deployment does not have minimum availability.",
        },
  );
  const hasDeadline = (deployment.spec.progressDeadlineSeconds ?? NO_DEADLINE) !== NO_DEADLINE;
  set(PROGRESSING, hasDeadline ? (news ?? progressOf(deployment, revisions, counts, nowMs)) : undefined);
  set("ReplicaFailure", [latest, ...all].map((one) => one && conditionOf(one, "ReplicaFailure")).find(Boolean));
  return { ...counts, conditions };
}

function progressOf(
  deployment: Deployment,
  { latest }: Revisions,
  counts: DeploymentStatus,
  nowMs: number,
): Progress | undefined {
  const old = conditionOf(deployment, PROGRESSING);
  if (deployment.spec.paused) {
    if (old?.reason === "ProgressDeadlineExceeded") return old;
    return { status: "Unknown", reason: "DeploymentPaused", message: "Deployment is paused" };
  }
  if (old?.reason === "DeploymentPaused")
    return { status: "Unknown", reason: "DeploymentResumed", message: "Deployment is resumed" };
  const subject = latest ? `ReplicaSet "${latest.metadata.name}"` : `Deployment "${deployment.metadata.name}"`;
  if (latest !== undefined && isComplete(deployment, counts))
    return { status: "True", reason: "NewReplicaSetAvailable", message: `${subject} has successfully progressed.` };
  // Losing a pod or scaling after a rollout has finished does not start another.
  if (old?.reason === "NewReplicaSetAvailable" && counts.replicas === counts.updatedReplicas) return old;
  if (hasAdvanced(deployment.status ?? {}, counts))
    return { status: "True", reason: "ReplicaSetUpdated", message: `${subject} is progressing.` };
  if (nowMs >= progressDeadlineMs(deployment))
    return { status: "False", reason: "ProgressDeadlineExceeded", message: `${subject} has timed out progressing.` };
  if (old !== undefined || latest === undefined) return old;
  return { status: "True", reason: "FoundNewReplicaSet", message: `Found new replica set "${latest.metadata.name}"` };
}

function hasAdvanced(before: DeploymentStatus, after: DeploymentStatus): boolean {
  const outdated = ({ replicas = 0, updatedReplicas = 0 }: DeploymentStatus): number => replicas - updatedReplicas;
  const rising = ["updatedReplicas", "readyReplicas", "availableReplicas"] as const;
  return outdated(after) < outdated(before) || rising.some((field) => (after[field] ?? 0) > (before[field] ?? 0));
}
