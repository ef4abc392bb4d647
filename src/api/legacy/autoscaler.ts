/** The old autoscaler is that of autoscaling/v1 under other names, with custom metrics in annotations of its own. */
import { DecodeError, decodeValue } from "../codec/decode.ts";
import { isJsonObject } from "../json.ts";
import { toV1, toV2 } from "../kinds/autoscaling/v1-conversion.ts";
import { horizontalPodAutoscalers, horizontalPodAutoscalersV1beta1 } from "../resources.ts";
import type { CrossVersionObjectReference, HorizontalPodAutoscaler, MetricSpec } from "../types/autoscaling-v2.ts";
import type * as old from "../types/extensions-v1beta1.ts";
import { annotated, type Conversion, readAnnotation } from "./conversion.ts";

const CUSTOM_TARGETS = "alpha/target.custom-metrics.podautoscaler.kubernetes.io";
const CUSTOM_READINGS = "alpha/status.custom-metrics.podautoscaler.kubernetes.io";
const OTHER_METRICS = "autoscaling.alpha.kubernetes.io/metrics";
const DEFAULT_CPU_PERCENT = 80;

const SCALABLE = [
  { apiVersion: "apps/v1", kind: "Deployment" },
  { apiVersion: "apps/v1", kind: "ReplicaSet" },
  { apiVersion: "apps/v1", kind: "StatefulSet" },
  { apiVersion: "v1", kind: "ReplicationController" },
];
export const REMOVED_WORKLOAD_VERSIONS = /^(extensions\/v1beta1|apps\/v1beta[12])$/;

/** The old controller went by the kind alone, in any case. Today's needs a version that is served. */
export function currentTarget(target: CrossVersionObjectReference): CrossVersionObjectReference {
  if (target.apiVersion?.includes("/") && !REMOVED_WORKLOAD_VERSIONS.test(target.apiVersion)) return target;
  const known = SCALABLE.find(({ kind }) => kind.toLowerCase() === target.kind.toLowerCase());
  // Spread first as well, so that `apiVersion` and `kind` lead in a converted manifest.
  return known ? { ...known, ...target, ...known } : target;
}

function readTargets(value: unknown): MetricSpec[] {
  const items: unknown = isJsonObject(value) ? (value.items ?? []) : undefined;
  if (!Array.isArray(items)) throw new DecodeError("expected an object with a list of items");
  return items.map((item: unknown) => {
    if (!isJsonObject(item) || typeof item.name !== "string") throw new DecodeError("each item needs a name");
    const averageValue = String(decodeValue({ type: "quantity", isBuiltIn: true }, item.value));
    return { type: "Pods", pods: { metric: { name: item.name }, target: { type: "AverageValue", averageValue } } };
  });
}

const isCustomTarget = ({ pods }: MetricSpec): boolean =>
  pods?.target.type === "AverageValue" && !pods.metric.selector && !pods.target.value;

function customText(items: readonly { readonly name?: string; readonly value?: string }[]): string | undefined {
  return items.length > 0 ? JSON.stringify({ items }) : undefined;
}

function toToday(autoscaler: old.HorizontalPodAutoscaler): HorizontalPodAutoscaler {
  const { scaleRef, cpuUtilization, ...spec } = autoscaler.spec;
  const { subresource: _, kind = "", name = "", ...target } = { ...scaleRef };
  const scaleTargetRef = currentTarget({ ...target, kind, name });
  const custom = readAnnotation(autoscaler.metadata, CUSTOM_TARGETS, readTargets) ?? [];
  const metadata = annotated(autoscaler.metadata, { [CUSTOM_TARGETS]: undefined, [CUSTOM_READINGS]: undefined });
  const v2 = toV2({
    ...autoscaler,
    metadata,
    spec: { ...spec, scaleTargetRef, targetCPUUtilizationPercentage: cpuUtilization?.targetPercentage },
  });
  const hasOthers = cpuUtilization !== undefined || metadata.annotations?.[OTHER_METRICS] !== undefined;
  const metrics = [...custom, ...((hasOthers && v2.spec.metrics) || [])];
  return {
    ...autoscaler,
    metadata: metadata.annotations ? v2.metadata : metadata,
    spec: {
      ...spec,
      scaleTargetRef: scaleRef && scaleTargetRef,
      metrics: metrics.length > 0 ? metrics : undefined,
      behavior: v2.spec.behavior,
    },
    status: autoscaler.status && v2.status,
  };
}

function fromToday(autoscaler: HorizontalPodAutoscaler): old.HorizontalPodAutoscaler {
  const { metrics = [] } = autoscaler.spec;
  // With no CPU target beside them, custom targets would read as having the default one.
  const custom = metrics.every(isCustomTarget) ? [] : metrics.filter(isCustomTarget);
  const v1 = toV1({
    ...autoscaler,
    spec: { ...autoscaler.spec, metrics: metrics.filter((metric) => !custom.includes(metric)) },
  });
  const { scaleTargetRef, targetCPUUtilizationPercentage: targetPercentage, ...spec } = v1.spec;
  const readings = (autoscaler.status?.currentMetrics ?? []).flatMap(({ pods }) =>
    pods ? [{ name: pods.metric.name, value: pods.current.averageValue }] : [],
  );
  const targets = custom.map(({ pods }) => ({ name: pods?.metric.name, value: pods?.target.averageValue }));
  return {
    ...v1,
    metadata: annotated(v1.metadata, {
      [CUSTOM_TARGETS]: customText(targets),
      [CUSTOM_READINGS]: customText(readings),
    }),
    spec: {
      scaleRef: { ...scaleTargetRef, subresource: "scale" },
      ...spec,
      cpuUtilization: targetPercentage === undefined ? undefined : { targetPercentage },
    },
  };
}

export const autoscalerConversion: Conversion<old.HorizontalPodAutoscaler, HorizontalPodAutoscaler> = {
  old: horizontalPodAutoscalersV1beta1,
  today: horizontalPodAutoscalers,
  defaults({ metadata, spec }) {
    // Today the default holds only where there is no other metric; then it held beside the custom ones.
    if (metadata.annotations?.[OTHER_METRICS] === undefined)
      spec.cpuUtilization ??= { targetPercentage: DEFAULT_CPU_PERCENT };
  },
  toToday,
  fromToday,
  moves: [
    ["spec.scaleRef", "spec.scaleTargetRef"],
    ["spec.cpuUtilization", "spec.metrics"],
  ],
};
