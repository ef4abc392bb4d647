/** How fast an autoscaler may follow its metrics. */
import { sumOf } from "../../api/collections.ts";
import type { HorizontalPodAutoscalerSpec, HPAScalingRules } from "../../api/types/autoscaling-v2.ts";

const DEFAULT_DOWN_WINDOW_SECONDS = 300;
/** The most that validation allows. */
const LONGEST_WINDOW_MS = 3_600_000;
const LONGEST_PERIOD_MS = 1_800_000;

export type Stability = "ReadyForNewScale" | "ScaleUpStabilized" | "ScaleDownStabilized";
export type Limit = "DesiredWithinRange" | "TooFewReplicas" | "TooManyReplicas" | "ScaleUpLimit" | "ScaleDownLimit";

export interface Step {
  readonly replicas: number;
  readonly stability: Stability;
  readonly limit: Limit;
}

interface Dated {
  readonly atMs: number;
  readonly pods: number;
}

/** Remembers one autoscaler's recommendations and changes. */
export class Pace {
  private recommendations: Dated[];
  private changes: Dated[] = [];

  /** The count first seen stands as a recommendation, so that a restart never scales down early. */
  constructor(replicas: number, nowMs: number) {
    this.recommendations = [{ atMs: nowMs, pods: replicas }];
  }

  noteChange(pods: number, nowMs: number): void {
    this.changes = [...this.changes.filter(({ atMs }) => atMs > nowMs - LONGEST_PERIOD_MS), { atMs: nowMs, pods }];
  }

  /** `current` is within the autoscaler's bounds. */
  step(spec: HorizontalPodAutoscalerSpec, current: number, recommended: number, nowMs: number): Step {
    const { behavior, minReplicas = 1, maxReplicas } = spec;
    const within = (seconds: number): number[] => [
      recommended,
      ...this.recommendations.filter(({ atMs }) => atMs > nowMs - seconds * 1000).map(({ pods }) => pods),
    ];
    const highest = Math.max(...within(behavior?.scaleDown?.stabilizationWindowSeconds ?? DEFAULT_DOWN_WINDOW_SECONDS));
    const lowest = Math.min(...within(behavior?.scaleUp?.stabilizationWindowSeconds ?? 0));
    this.noteRecommendation(recommended, nowMs);
    // With no rules, Kubernetes follows the highest recent recommendation even where that means growing.
    const steady = behavior ? Math.min(Math.max(current, lowest), highest) : highest;
    const stability: Stability =
      steady === recommended ? "ReadyForNewScale" : steady < recommended ? "ScaleUpStabilized" : "ScaleDownStabilized";

    const most = behavior ? this.furthest(behavior.scaleUp, current, 1, nowMs) : Math.max(current * 2, 4);
    const least = behavior ? this.furthest(behavior.scaleDown, current, -1, nowMs) : 0;
    if (steady > Math.min(most, maxReplicas))
      return most < maxReplicas
        ? { replicas: most, stability, limit: "ScaleUpLimit" }
        : { replicas: maxReplicas, stability, limit: "TooManyReplicas" };
    if (steady < Math.max(least, minReplicas))
      return least > minReplicas
        ? { replicas: least, stability, limit: "ScaleDownLimit" }
        : { replicas: minReplicas, stability, limit: "TooFewReplicas" };
    return { replicas: steady, stability, limit: "DesiredWithinRange" };
  }

  /** Of a run of equal recommendations only the latest matters. */
  private noteRecommendation(pods: number, nowMs: number): void {
    if (this.recommendations.at(-1)?.pods === pods) this.recommendations.pop();
    this.recommendations = this.recommendations.filter(({ atMs }) => atMs > nowMs - LONGEST_WINDOW_MS);
    this.recommendations.push({ atMs: nowMs, pods });
  }

  /** The count that the policies allow in one direction, given what has changed within each one's period. */
  private furthest(rules: HPAScalingRules | undefined, current: number, sign: 1 | -1, nowMs: number): number {
    if (!rules?.policies || rules.selectPolicy === "Disabled") return current;
    const distances = rules.policies.map(({ type, value, periodSeconds }) => {
      const recent = this.changes.filter(({ atMs }) => atMs > nowMs - periodSeconds * 1000);
      const start = current - sumOf(recent, ({ pods }) => pods);
      const round = sign > 0 ? Math.ceil : Math.trunc;
      const end = type === "Pods" ? start + sign * value : round(start * (1 + (sign * value) / 100));
      return Math.max(sign * (end - current), 0);
    });
    return (
      current + sign * distances.reduce((a, b) => (rules.selectPolicy === "Min" ? Math.min(a, b) : Math.max(a, b)))
    );
  }
}
