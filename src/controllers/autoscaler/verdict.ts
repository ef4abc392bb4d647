import { withCondition } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import type { HorizontalPodAutoscaler, HorizontalPodAutoscalerStatus } from "../../api/types/autoscaling-v2.ts";
import type { Limit, Stability, Step } from "./pace.ts";

type ConditionType = "AbleToScale" | "ScalingActive" | "ScalingLimited";

const MESSAGES: Record<Stability | Limit, string> = {
  ReadyForNewScale: "nothing recent holds the count back from what the metrics call for",
  ScaleUpStabilized: "the metrics called for fewer pods within the stabilization window, so the lowest count stands",
  ScaleDownStabilized: "the metrics called for more pods within the stabilization window, so the highest count stands",
  DesiredWithinRange: "the count that the metrics call for is within all limits",
  TooFewReplicas: "the metrics call for fewer pods than minReplicas",
  TooManyReplicas: "the metrics call for more pods than maxReplicas",
  ScaleUpLimit: "the metrics call for faster growth than is allowed",
  ScaleDownLimit: "the metrics call for faster shrinking than is allowed",
};

/** The status that one pass over an autoscaler builds up. */
export class Verdict {
  status: HorizontalPodAutoscalerStatus;
  readonly autoscaler: Stored<HorizontalPodAutoscaler>;
  readonly nowMs: number;

  constructor(autoscaler: Stored<HorizontalPodAutoscaler>, nowMs: number) {
    this.autoscaler = autoscaler;
    this.status = autoscaler.status ?? { desiredReplicas: 0 };
    this.nowMs = nowMs;
  }

  set(change: Partial<HorizontalPodAutoscalerStatus>): void {
    this.status = { ...this.status, ...change };
  }

  /** The transition time is judged against the stored condition, whatever was said earlier in the pass. */
  say(type: ConditionType, isTrue: boolean, reason: string, message: string): void {
    const stored = this.autoscaler.status?.conditions?.find((condition) => condition.type === type);
    const conditions = this.status.conditions?.map((other) => (other.type === type ? (stored ?? other) : other));
    const status = isTrue ? "True" : "False";
    this.set({ conditions: withCondition(conditions, { type, status, reason, message }, this.nowMs) });
  }

  explain({ stability, limit }: Step): void {
    this.say("AbleToScale", true, stability, MESSAGES[stability]);
    this.say("ScalingLimited", limit !== "DesiredWithinRange", limit, MESSAGES[limit]);
  }
}
