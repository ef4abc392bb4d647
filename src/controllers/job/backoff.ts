import { conditionOf } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { backoffMs } from "../../client/backoff.ts";

const FIRST_DELAY_MS = 10_000;
const LONGEST_DELAY_MS = 600_000;

/** The failures of a Job since its last success. */
export interface Streak {
  readonly failures: number;
  readonly lastEndedMs: number;
}

export const NO_STREAK: Streak = { failures: 0, lastEndedMs: 0 };

export function retryAtMs({ failures, lastEndedMs }: Streak): number {
  return failures === 0 ? 0 : lastEndedMs + backoffMs(failures, LONGEST_DELAY_MS, FIRST_DELAY_MS);
}

export function extendStreak(streak: Streak, ended: readonly Stored<Pod>[]): Streak {
  const hasSucceeded = (pod: Pod): boolean => pod.status?.phase === "Succeeded";
  if (ended.length === 0) return streak;
  if (ended.every(hasSucceeded)) return NO_STREAK;
  return ended
    .map((pod) => ({ atMs: endedAtMs(pod), isSuccess: hasSucceeded(pod) }))
    .sort((a, b) => a.atMs - b.atMs || Number(a.isSuccess) - Number(b.isSuccess))
    .reduce(
      ({ failures }, { atMs, isSuccess }) => ({ failures: isSuccess ? 0 : failures + 1, lastEndedMs: atMs }),
      streak,
    );
}

/** The best evidence that the pod has of when it ended. */
export function endedAtMs(pod: Stored<Pod>): number {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0, creationTimestamp } = pod.metadata;
  const finishes = (pod.status?.containerStatuses ?? []).map(({ state }) =>
    Date.parse(state?.terminated?.finishedAt ?? ""),
  );
  const ready = conditionOf(pod, "Ready");
  const candidates = [
    Math.max(...finishes),
    Date.parse((ready?.status === "False" && ready.lastTransitionTime) || ""),
    Date.parse(deletionTimestamp ?? "") - Number(deletionGracePeriodSeconds) * 1000,
  ];
  return candidates.find(Number.isFinite) ?? Date.parse(creationTimestamp);
}
