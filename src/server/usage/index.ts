import { formatDurationMs } from "../../api/duration.ts";
import { ApiError } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import type { Column } from "../../api/kind.ts";
import { nameColumn } from "../../api/kinds/core/columns.ts";
import { type Load, type PodReport, type Sample, type UsageSource } from "../../api/metrics/report.ts";
import {
  customPodMetrics,
  customPodMetricsV1beta1,
  EVERY_POD,
  type Measured,
  type MetricValueList,
  type NodeMetrics,
  nodeMetrics,
  type PodMetrics,
  podMetrics,
  type Usage,
} from "../../api/metrics/resources.ts";
import { CUSTOM_METRICS_PACKAGE, METRICS_PACKAGE } from "../../api/metrics/types.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import { addQuantities, formatQuantity, quantityOf, ZERO_QUANTITY } from "../../api/quantity.ts";
import { apiVersionOf, type Resource } from "../../api/resource.ts";
import { nodes, pods } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Computed, Extension, IsWanted } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { usageAnnotationWarnings } from "./annotation.ts";

const usageOf = ({ cpuNanocores, memoryBytes }: Load): Usage => ({
  cpu: formatQuantity({ nanos: BigInt(Math.round(cpuNanocores)), format: "DecimalSI" }),
  memory: formatQuantity(quantityOf(memoryBytes, "BinarySI")),
});

function measured(resource: Resource, { metadata: { name, namespace, labels } }: Stored, sample: Sample): Measured {
  const timestamp = formatTime(sample.atMs);
  return {
    kind: resource.kind,
    apiVersion: apiVersionOf(resource),
    metadata: { name, namespace, creationTimestamp: timestamp, labels },
    timestamp,
    window: formatDurationMs(sample.windowMs),
  };
}

function columns<T extends Measured>(partsOf: (object: T) => readonly { readonly usage: Usage }[]): Column<T>[] {
  const total = (name: string): Column<T> => ({
    name,
    format: "quantity",
    value: (object) =>
      formatQuantity(partsOf(object).reduce((sum, { usage }) => addQuantities(sum, usage[name] ?? "0"), ZERO_QUANTITY)),
  });
  return [
    nameColumn,
    total("cpu"),
    total("memory"),
    { name: "Window", format: "duration", value: ({ window }) => window },
  ];
}

/** Serves metrics.k8s.io and custom.metrics.k8s.io from what the nodes report when they are asked. */
export function usageApis(source: UsageSource): Extension {
  return ({ state }) => {
    function find<T extends KubeObject>(resource: Resource<T>, request: ApiRequest, isWanted: IsWanted): Stored<T>[] {
      if (!request.name) return [...state.list(resource, request.namespace || undefined)].filter(isWanted);
      const named = state.get(resource, request);
      return named && isWanted(named) ? [named] : [];
    }

    async function fromPods<T>(
      request: ApiRequest,
      isWanted: IsWanted,
      convert: (pod: Stored<Pod>, report: PodReport) => T | undefined,
    ): Promise<T[]> {
      const running = find(pods, request, isWanted).filter((pod) => pod.status?.phase === "Running");
      const reports = await source.ofPods(running, request.warnings);
      return running.flatMap((pod, i) => (reports[i] && convert(pod, reports[i])) ?? []);
    }

    const ofPods: Computed<PodMetrics> = {
      kind: {
        resource: podMetrics,
        schema: schemaNamed(`${METRICS_PACKAGE}.PodMetrics`),
        columns: columns(({ containers }) => containers),
      },
      objects: (request, isWanted) =>
        fromPods(request, isWanted, (pod, report) => ({
          ...measured(podMetrics, pod, report),
          containers: [...report.containers].map(([name, load]) => ({ name, usage: usageOf(load) })),
        })),
    };

    const ofNodes: Computed<NodeMetrics> = {
      kind: {
        resource: nodeMetrics,
        schema: schemaNamed(`${METRICS_PACKAGE}.NodeMetrics`),
        columns: columns((node) => [node]),
      },
      async objects(request, isWanted) {
        const found = find(nodes, request, isWanted);
        const reports = await source.ofNodes(found);
        return found.flatMap((node, i) =>
          reports[i] ? [{ ...measured(nodeMetrics, node, reports[i]), usage: usageOf(reports[i]) }] : [],
        );
      },
    };

    const custom = (resource: Resource<MetricValueList>): Computed<MetricValueList> => ({
      kind: { resource, schema: schemaNamed(`${CUSTOM_METRICS_PACKAGE}.${resource.version}.MetricValueList`) },
      async report(request, isWanted) {
        const metricName = request.subresource;
        const name = request.name === EVERY_POD ? "" : request.name;
        const naming = resource === customPodMetrics ? { metric: { name: metricName } } : { metricName };
        const items = await fromPods({ ...request, name }, isWanted, ({ metadata }, report) => {
          const value = report.custom?.get(metricName);
          const describedObject = { kind: "Pod", namespace: metadata.namespace, name: metadata.name, apiVersion: "v1" };
          return value === undefined
            ? undefined
            : { describedObject, ...naming, timestamp: formatTime(report.atMs), value };
        });
        if (name && items.length === 0)
          throw new ApiError(404, "NotFound", `pod "${name}" reports no metric "${metricName}"`, {});
        return { kind: resource.kind, apiVersion: apiVersionOf(resource), metadata: {}, items };
      },
    });

    return {
      admission: [usageAnnotationWarnings],
      computed: [ofPods, ofNodes, custom(customPodMetrics), custom(customPodMetricsV1beta1)],
    };
  };
}
