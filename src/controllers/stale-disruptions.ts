import { conditionOf, hasCondition, withCondition } from "../api/conditions.ts";
import { isActive } from "../api/pod-phase.ts";
import { pods } from "../api/resources.ts";
import type { Runtime } from "../client/runtime.ts";
import { reconcileEach } from "./shared/controller.ts";
import { writeStatus } from "./shared/writes.ts";

/** An eviction or preemption that has not deleted its pod by then is taken to have failed. */
export const DISRUPTION_TIMEOUT_MS = 120_000;

/** Withdraws the DisruptionTarget condition from a pod whose disruption never came. */
export function clearStaleDisruptions(runtime: Runtime): void {
  const type = "DisruptionTarget";
  reconcileEach(runtime, {
    name: "disruption of pod",
    resource: pods,
    concerns: (pod) =>
      hasCondition(pod, type) && isActive(pod) && conditionOf(pod, type)?.reason !== "TerminationByKubelet",
    async reconcile(pod) {
      const nowMs = runtime.clock.nowMs();
      const wakeAtMs = Date.parse(conditionOf(pod, type)?.lastTransitionTime ?? "") + DISRUPTION_TIMEOUT_MS;
      if (nowMs < wakeAtMs) return { wakeAtMs };
      const conditions = withCondition(pod.status?.conditions, { type, status: "False" }, nowMs);
      await writeStatus(runtime, pods, pod, { ...pod.status, conditions });
      return undefined;
    },
  });
}
