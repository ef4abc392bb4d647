import type { Draft } from "../../object.ts";
import type {
  HorizontalPodAutoscalerSpec,
  HPAScalingPolicy,
  HPAScalingRules,
  MetricSpec,
} from "../../types/autoscaling-v2.ts";
import { isBlank } from "../../validation/rules.ts";

export function cpuMetric(averageUtilization: number): Draft<MetricSpec> {
  return { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization } } };
}

const DOUBLING: HPAScalingPolicy = { type: "Percent", value: 100, periodSeconds: 15 };
const FOUR_PODS: HPAScalingPolicy = { type: "Pods", value: 4, periodSeconds: 15 };

function defaultRules(rules: Draft<HPAScalingRules>, ...policies: HPAScalingPolicy[]): void {
  rules.selectPolicy ??= "Max";
  rules.policies ??= policies;
}

export function defaultAutoscalerSpec(spec: Draft<HorizontalPodAutoscalerSpec>): void {
  spec.minReplicas ??= 1;
  if (isBlank(spec.metrics)) spec.metrics = [cpuMetric(80)];
  if (!spec.behavior) return;
  const scaleUp = (spec.behavior.scaleUp ??= {});
  scaleUp.stabilizationWindowSeconds ??= 0;
  defaultRules(scaleUp, FOUR_PODS, DOUBLING);
  defaultRules((spec.behavior.scaleDown ??= {}), DOUBLING);
}
