import { conditionOf } from "../../api/conditions.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import type { Job, PodFailurePolicyRule } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";

export interface Ruling {
  /** `FailJob`, `FailIndex`, `Ignore` or `Count`. */
  readonly action: string;
  readonly message?: string;
}

const COUNT: Ruling = { action: "Count" };

/** What the first matching rule of the Job's pod failure policy says about a failed pod. */
export function rulingOn(job: Job, pod: Stored<Pod>): Ruling {
  for (const [position, rule] of job.spec?.podFailurePolicy?.rules?.entries() ?? []) {
    const match = matchExitCodes(rule, pod) ?? matchConditions(rule, pod);
    if (match === undefined) continue;
    return { action: rule.action, message: `${match} matching ${rule.action} rule at index ${position}` };
  }
  return COUNT;
}

function matchExitCodes({ onExitCodes }: PodFailurePolicyRule, pod: Stored<Pod>): string | undefined {
  if (onExitCodes === undefined) return undefined;
  const { containerName, operator, values } = onExitCodes;
  for (const { name, state } of [
    ...(pod.status?.containerStatuses ?? []),
    ...(pod.status?.initContainerStatuses ?? []),
  ]) {
    const exitCode = state?.terminated?.exitCode;
    if (!exitCode || (containerName ?? name) !== name || values.includes(exitCode) !== (operator === "In")) continue;
    return `Container ${name} for pod ${keyOf(pod.metadata)} failed with exit code ${exitCode}`;
  }
  return undefined;
}

function matchConditions({ onPodConditions }: PodFailurePolicyRule, pod: Stored<Pod>): string | undefined {
  const pattern = onPodConditions?.find(({ type, status }) => conditionOf(pod, type)?.status === status);
  return pattern && `Pod ${keyOf(pod.metadata)} has condition ${pattern.type}`;
}
