import type { FieldPath } from "../../field-path.ts";
import type {
  ContainerResourceMetricSource,
  CrossVersionObjectReference,
  HorizontalPodAutoscalerSpec,
  HPAScalingPolicy,
  HPAScalingRules,
  MetricIdentifier,
  MetricSpec,
  MetricTarget,
  ObjectMetricSource,
  ExternalMetricSource,
  PodsMetricSource,
  ResourceMetricSource,
} from "../../types/autoscaling-v2.ts";
import { dnsLabel, pathSegment } from "../../validation/names.ts";
import {
  absentAs,
  all,
  atLeast,
  atMost,
  each,
  fields,
  membersSet,
  must,
  nonNegative,
  oneOf,
  positive,
  required,
  type Rule,
} from "../../validation/rules.ts";
import { containerResourceName, positiveQuantity } from "../core/resource-list.ts";

const reference = fields<CrossVersionObjectReference>({
  kind: required(pathSegment),
  name: required(pathSegment),
  apiVersion: must((text) => text.split("/").length <= 2, "unexpected GroupVersion string"),
});

const scaleTargetRef = all(reference, ({ kind, apiVersion = "" }, at) => {
  if (kind !== "ReplicationController" && !/^[^/]+\/|\/.*\//.test(apiVersion))
    at.child("apiVersion").invalid(apiVersion, "apiVersion must specify API group");
});

const isTargetType = (type: string): boolean => ["Utilization", "Value", "AverageValue"].includes(type);

const anyTarget = fields<MetricTarget>({
  type: all(
    required(undefined, "must specify a metric target type"),
    absentAs("", must(isTargetType, "must be either Utilization, Value, or AverageValue")),
  ),
  value: positiveQuantity,
  averageValue: positiveQuantity,
  averageUtilization: atLeast(1, "must be greater than 0"),
});

type Amount = "value" | "averageValue" | "averageUtilization";

/** A target that sets `usual` or else `other`; unless `both` is allowed, not the two together. */
function target(usual: Amount, other?: Amount, both?: "both"): Rule<MetricTarget> {
  const amounts = other ? [usual, other] : [usual];
  return all(anyTarget, (given, at) => {
    const count = membersSet(given, amounts).length;
    if (count === 0) at.child(usual).required(`must set ${amounts.join(" or ")}`);
    if (count === 2 && other && !both) at.child(other).forbidden(`may not set both ${amounts.join(" and ")}`);
  });
}

const metric = fields<MetricIdentifier>({ name: required(pathSegment, "must specify a metric name") });
const resourceTarget = target("averageUtilization", "averageValue");

const SOURCES = {
  object: fields<ObjectMetricSource>({
    describedObject: reference,
    metric,
    target: target("averageValue", "value", "both"),
  }),
  external: fields<ExternalMetricSource>({ metric, target: target("averageValue", "value") }),
  pods: fields<PodsMetricSource>({ metric, target: target("averageValue") }),
  resource: fields<ResourceMetricSource>({
    name: required(undefined, "must specify a resource name"),
    target: resourceTarget,
  }),
  containerResource: fields<ContainerResourceMetricSource>({
    name: required(containerResourceName, "must specify a resource name"),
    container: required(dnsLabel, "must specify a container"),
    target: resourceTarget,
  }),
};

export type Source = keyof typeof SOURCES;

export const SOURCE_OF_TYPE: ReadonlyMap<string, Source> = new Map([
  ["Object", "object"],
  ["External", "external"],
  ["Pods", "pods"],
  ["Resource", "resource"],
  ["ContainerResource", "containerResource"],
]);

function validateMetric(given: MetricSpec, at: FieldPath): void {
  const { type } = given;
  const expected = SOURCE_OF_TYPE.get(type);
  if (type === "") at.child("type").required("must specify a metric source type");
  if (!expected) at.child("type").notSupported(type, [...SOURCE_OF_TYPE.keys()].sort());
  else if (!given[expected]) at.child(expected).required("must populate information for the given metric source");

  const present = membersSet(given, [...SOURCE_OF_TYPE.values()]);
  const [first] = present;
  if (first) fields<MetricSpec>({ [first]: SOURCES[first] })(given, at);
  if (present.length < 2) return;
  for (const source of present)
    if (source !== expected) at.child(source).forbidden("must populate the given metric source only");
}

const scalingRules = fields<HPAScalingRules>({
  stabilizationWindowSeconds: all(nonNegative, atMost(3600)),
  selectPolicy: oneOf("Disabled", "Max", "Min"),
  policies: required(
    each(
      fields<HPAScalingPolicy>({
        type: absentAs("", oneOf("Percent", "Pods")),
        value: absentAs(0, positive),
        periodSeconds: absentAs(0, all(positive, atMost(1800))),
      }),
    ),
    "must specify at least one Policy",
  ),
});

export const autoscalerSpec = fields<HorizontalPodAutoscalerSpec>(
  {
    scaleTargetRef,
    minReplicas: atLeast(1),
    maxReplicas: absentAs(0, atLeast(1, "must be greater than 0")),
    metrics: each(validateMetric),
    behavior: fields({ scaleUp: scalingRules, scaleDown: scalingRules }),
  },
  ({ minReplicas = 1, maxReplicas, metrics = [] }, at) => {
    if (maxReplicas < minReplicas)
      at.child("maxReplicas").invalid(maxReplicas, "must be greater than or equal to `minReplicas`");
    if (minReplicas === 0 && !metrics.some(({ type }) => type === "Object" || type === "External"))
      at.child("metrics").forbidden(
        "must specify at least one Object or External metric to support scaling to zero replicas",
      );
  },
);
