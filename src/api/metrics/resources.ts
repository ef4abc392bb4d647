/** The metrics APIs. On Kubernetes add-ons serve them, so the table of facts does not have them. */
import type { Resource } from "../resource.ts";
import type { ObjectReference } from "../types/core-v1.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";

export const METRICS_GROUP = "metrics.k8s.io";
export const CUSTOM_METRICS_GROUP = "custom.metrics.k8s.io";
/** As the name in a request for a custom metric, it means all pods that the label selector chooses. */
export const EVERY_POD = "*";

/** Quantities by resource. */
export type Usage = Readonly<Record<string, string>>;

export interface Measured {
  readonly kind?: string;
  readonly apiVersion?: string;
  readonly metadata: ObjectMeta;
  readonly timestamp: string;
  /** A duration: the CPU figure is the mean over this long before `timestamp`. */
  readonly window: string;
}

export interface ContainerMetrics {
  readonly name: string;
  readonly usage: Usage;
}

export interface PodMetrics extends Measured {
  readonly containers: readonly ContainerMetrics[];
}

export interface NodeMetrics extends Measured {
  readonly usage: Usage;
}

export interface MetricValue {
  readonly describedObject: ObjectReference;
  readonly timestamp: string;
  readonly value: string;
  /** In v1beta2. */
  readonly metric?: { readonly name: string };
  /** In v1beta1. */
  readonly metricName?: string;
}

export interface MetricValueList {
  readonly kind?: string;
  readonly apiVersion?: string;
  readonly metadata: ObjectMeta;
  readonly items: readonly MetricValue[];
}

export const podMetrics: Resource<PodMetrics> = {
  group: METRICS_GROUP,
  version: "v1beta1",
  kind: "PodMetrics",
  plural: "pods",
  namespaced: true,
};

export const nodeMetrics: Resource<NodeMetrics> = {
  group: METRICS_GROUP,
  version: "v1beta1",
  kind: "NodeMetrics",
  plural: "nodes",
  namespaced: false,
};

/** Each metric is a subresource. */
export const customPodMetrics: Resource<MetricValueList> = {
  group: CUSTOM_METRICS_GROUP,
  version: "v1beta2",
  kind: "MetricValueList",
  plural: "pods",
  namespaced: true,
};

export const customPodMetricsV1beta1: Resource<MetricValueList> = { ...customPodMetrics, version: "v1beta1" };
