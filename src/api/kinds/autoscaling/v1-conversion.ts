/** Between autoscaling/v1 and v2. What v1 has no field for travels in annotations. */
import { DecodeError, decodeValue } from "../../codec/decode.ts";
import { schemaNamed } from "../../facts/index.ts";
import { isJsonObject, type JsonObject } from "../../json.ts";
import type { Draft } from "../../object.ts";
import type { HorizontalPodAutoscaler as V1 } from "../../types/autoscaling-v1.ts";
import type {
  HorizontalPodAutoscaler as V2,
  HorizontalPodAutoscalerSpec,
  HorizontalPodAutoscalerStatus,
  HPAScalingRules,
  MetricSpec,
} from "../../types/autoscaling-v2.ts";
import type { ObjectMeta } from "../../types/meta-v1.ts";
import { cpuMetric, defaultAutoscalerSpec } from "./defaults.ts";
import { fromOldMetric, type MetricForm, SPEC_FORM, STATUS_FORM, toOldMetric } from "./v1-metrics.ts";

const PREFIX = "autoscaling.alpha.kubernetes.io/";
const CARRIERS = ["behavior", "conditions", "current-metrics", "metrics"] as const;
type Carrier = (typeof CARRIERS)[number];

/** Replaces the carrying annotations with these. */
export function withCarried(metadata: ObjectMeta, carried: { readonly [K in Carrier]?: unknown }): Draft<ObjectMeta> {
  const annotations = { ...metadata.annotations };
  for (const name of CARRIERS) {
    const text = JSON.stringify(carried[name] ?? []);
    if (text === "[]") delete annotations[PREFIX + name];
    else annotations[PREFIX + name] = text;
  }
  return {
    ...metadata,
    annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
  } as Draft<ObjectMeta>;
}

/** Decodes an annotation as part of a v2 spec or status. One that cannot be read is ignored, as in Kubernetes. */
function readCarried<T>(
  { metadata }: V1,
  name: Carrier,
  holder: "Spec" | "Status",
  shape: (value: unknown) => JsonObject,
): Draft<Partial<T>> {
  const text = metadata.annotations?.[PREFIX + name];
  try {
    const schema = schemaNamed(`io.k8s.api.autoscaling.v2.HorizontalPodAutoscaler${holder}`);
    return decodeValue(schema, text === undefined ? {} : shape(JSON.parse(text))) as Draft<Partial<T>>;
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof DecodeError)) throw error;
    return {} as Draft<Partial<T>>;
  }
}

const metricsIn = (list: unknown, form: MetricForm): unknown =>
  Array.isArray(list) ? list.map((metric) => fromOldMetric(metric, form)) : list;

/** The behaviour's annotation has Go's member names, which are capitalised. */
function toOldRules(rules: HPAScalingRules | undefined): unknown {
  if (!rules) return null;
  return {
    StabilizationWindowSeconds: rules.stabilizationWindowSeconds ?? null,
    SelectPolicy: rules.selectPolicy ?? null,
    Policies:
      rules.policies?.map(({ type, value, periodSeconds }) => ({
        Type: type,
        Value: value,
        PeriodSeconds: periodSeconds,
      })) ?? null,
    Tolerance: null,
  };
}

const BEHAVIOR_DEPTH = 4;

function uncapitalised(value: unknown, depth: number): unknown {
  if (depth === 0) return value;
  if (Array.isArray(value)) return value.map((item) => uncapitalised(item, depth - 1));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [
      key.charAt(0).toLowerCase() + key.slice(1),
      uncapitalised(member, depth - 1),
    ]),
  );
}

function specOf(old: V1): HorizontalPodAutoscalerSpec {
  const { targetCPUUtilizationPercentage: cpu, ...shared } = old.spec;
  const { metrics = [] } = readCarried<HorizontalPodAutoscalerSpec>(old, "metrics", "Spec", (list) => ({
    metrics: metricsIn(list, SPEC_FORM),
  }));
  const { behavior } = readCarried<HorizontalPodAutoscalerSpec>(old, "behavior", "Spec", (value) => ({
    behavior: uncapitalised(value, BEHAVIOR_DEPTH),
  }));
  if (cpu !== undefined) metrics.push(cpuMetric(cpu));
  const spec = { ...shared, metrics, behavior: behavior?.scaleUp || behavior?.scaleDown ? behavior : undefined };
  defaultAutoscalerSpec(spec);
  return spec;
}

function statusOf(old: V1): HorizontalPodAutoscalerStatus {
  const {
    currentCPUUtilizationPercentage: averageUtilization,
    currentReplicas,
    desiredReplicas = 0,
    ...shared
  } = old.status ?? {};
  const { conditions } = readCarried<HorizontalPodAutoscalerStatus>(old, "conditions", "Status", (list) => ({
    conditions: list,
  }));
  const { currentMetrics } = readCarried<HorizontalPodAutoscalerStatus>(old, "current-metrics", "Status", (list) => ({
    currentMetrics: metricsIn(list, STATUS_FORM),
  }));
  const cpu =
    averageUtilization === undefined
      ? undefined
      : [{ type: "Resource", resource: { name: "cpu", current: { averageUtilization } } }];
  return {
    ...shared,
    currentReplicas: currentReplicas || undefined,
    desiredReplicas,
    currentMetrics: currentMetrics ?? cpu,
    conditions,
  };
}

export function toV2(old: V1): V2 {
  return {
    kind: old.kind,
    apiVersion: "autoscaling/v2",
    metadata: withCarried(old.metadata, {}),
    spec: specOf(old),
    status: statusOf(old),
  };
}

const cpuTargetOf = ({ type, resource }: MetricSpec): number | undefined =>
  type === "Resource" && resource?.name === "cpu" ? resource.target.averageUtilization : undefined;

export function toV1({ kind, metadata, spec, status }: V2): Draft<V1> {
  const { metrics = [], behavior, ...sharedSpec } = spec;
  const { currentMetrics = [], conditions, currentReplicas = 0, desiredReplicas = 0, ...sharedStatus } = status ?? {};
  const cpu = currentMetrics.findLast(
    ({ resource }) => resource?.name === "cpu" && resource.current.averageUtilization !== undefined,
  );
  return {
    kind,
    apiVersion: "autoscaling/v1",
    metadata: withCarried(metadata, {
      behavior: behavior && { ScaleUp: toOldRules(behavior.scaleUp), ScaleDown: toOldRules(behavior.scaleDown) },
      conditions: conditions?.map(({ type, status: value, lastTransitionTime = null, ...rest }) => ({
        type,
        status: value,
        lastTransitionTime,
        ...rest,
      })),
      "current-metrics": currentMetrics.map((metric) => toOldMetric(metric, STATUS_FORM)),
      metrics: metrics
        .filter((metric) => cpuTargetOf(metric) === undefined)
        .map((metric) => toOldMetric(metric, SPEC_FORM)),
    }),
    spec: {
      ...sharedSpec,
      targetCPUUtilizationPercentage: metrics.map(cpuTargetOf).find((target) => target !== undefined),
    },
    status: {
      ...sharedStatus,
      currentReplicas,
      desiredReplicas,
      currentCPUUtilizationPercentage: cpu?.resource?.current.averageUtilization,
    },
  };
}
