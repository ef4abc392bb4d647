import type { Column } from "../../kind.ts";
import type { HorizontalPodAutoscaler, MetricSpec, MetricStatus } from "../../types/autoscaling-v2.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { SOURCE_OF_TYPE } from "./validation.ts";

const MAX_TARGETS_SHOWN = 2;

function describeTarget(metric: MetricSpec, status: MetricStatus | undefined): string {
  const source = SOURCE_OF_TYPE.get(metric.type);
  const wanted = source && metric[source];
  if (!wanted) return "<unknown type>";
  const { target } = wanted;
  const current = status?.[source]?.current;
  const prefix = "name" in wanted ? `${wanted.name}: ` : "";
  if (target.averageValue !== undefined) {
    const suffix = source === "object" || source === "external" ? " (avg)" : "";
    return `${prefix}${current?.averageValue ?? "<unknown>"}/${target.averageValue}${suffix}`;
  }
  if (!prefix) return `${current?.value ?? "<unknown>"}/${target.value}`;
  const used = current?.averageUtilization;
  return `${prefix}${used === undefined ? "<unknown>" : `${used}%`}/${target.averageUtilization}%`;
}

function describeTargets({ spec: { metrics = [] }, status }: HorizontalPodAutoscaler): string {
  const shown = metrics
    .slice(0, MAX_TARGETS_SHOWN)
    .map((metric, i) => describeTarget(metric, status?.currentMetrics?.[i]));
  const hidden = metrics.length - shown.length;
  return shown.join(", ") + (hidden > 0 ? ` + ${hidden} more...` : "");
}

export const autoscalerColumns: readonly Column<HorizontalPodAutoscaler>[] = [
  nameColumn,
  { name: "Reference", value: ({ spec: { scaleTargetRef } }) => `${scaleTargetRef.kind}/${scaleTargetRef.name}` },
  { name: "Targets", value: describeTargets },
  { name: "MinPods", value: ({ spec }) => String(spec.minReplicas) },
  { name: "MaxPods", value: ({ spec }) => spec.maxReplicas },
  { name: "Replicas", value: ({ status }) => status?.currentReplicas ?? 0 },
  ageColumn,
];
