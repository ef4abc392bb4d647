import { sumOf } from "../../api/collections.ts";
import { parseDurationMs } from "../../api/duration.ts";
import { getOwn } from "../../api/json.ts";
import {
  customPodMetrics,
  EVERY_POD,
  type MetricValueList,
  type PodMetrics,
  podMetrics,
} from "../../api/metrics/resources.ts";
import { messageOf } from "../../api/errors.ts";
import { lazy } from "../../api/lazy.ts";
import { formatQuantity, milliValue, type QuantityFormat } from "../../api/quantity.ts";
import { isEmptySelector } from "../../api/selector.ts";
import type {
  MetricSpec,
  MetricStatus,
  MetricValueStatus,
  PodsMetricSource,
  ResourceMetricSource,
} from "../../api/types/autoscaling-v2.ts";
import type { Cluster } from "../../client/cluster.ts";
import { type Demand, type Proposal, propose, type Reading, requestOf } from "./proposal.ts";

export interface Subject extends Pick<Demand, "pods" | "replicas" | "tolerance" | "nowMs"> {
  readonly namespace: string | undefined;
  readonly labelSelector: string;
}

export interface Advice {
  readonly replicas: number;
  /** Names the metric in conditions and events. */
  readonly title: string;
  readonly status: MetricStatus;
}

export interface Failure {
  readonly reason: string;
  readonly message: string;
}

function currentOf({ average, percent }: Proposal, format: QuantityFormat): MetricValueStatus {
  const averageValue = formatQuantity({ nanos: BigInt(average) * 1_000_000n, format });
  return { averageValue, averageUtilization: percent };
}

function resourceReadings(all: readonly PodMetrics[], resource: string, container?: string): Map<string, Reading> {
  const readings = new Map<string, Reading>();
  for (const { metadata, containers, timestamp, window } of all) {
    const chosen = containers.filter(({ name }) => container === undefined || name === container);
    if (container !== undefined && chosen.length === 0)
      throw new Error(`pod ${metadata.name} has no running container ${container}`);
    const amounts = chosen.flatMap(({ usage }) => getOwn(usage, resource) ?? []);
    if (amounts.length === 0 || amounts.length < chosen.length) continue;
    const sinceMs = Date.parse(timestamp) - (parseDurationMs(window) ?? 0);
    readings.set(metadata.name ?? "", { value: sumOf(amounts, milliValue), sinceMs });
  }
  return readings;
}

/** Reads each metric, and gives the count that it calls for or the reason that it cannot. */
export function consult(
  cluster: Cluster,
  metrics: readonly MetricSpec[],
  subject: Subject,
): Promise<(Advice | Failure)[]> {
  const { namespace, labelSelector } = subject;
  const usage = lazy(() => cluster.list(podMetrics, { namespace, labelSelector }));

  async function ofResource(type: string, source: ResourceMetricSource, container?: string): Promise<Advice> {
    const { name, target: given } = source;
    const target: Demand["target"] =
      given.averageValue === undefined
        ? { percent: given.averageUtilization ?? 0, requestOf: (pod) => requestOf(pod, name, container) }
        : { average: milliValue(given.averageValue) };
    const readings = resourceReadings((await usage()).items, name, container);
    const proposal = propose({ ...subject, readings, target, isCpu: name === "cpu" });
    const current = currentOf(proposal, name === "memory" ? "BinarySI" : "DecimalSI");
    const noun = container === undefined ? "resource" : "container resource";
    return {
      replicas: proposal.replicas,
      title: `${name} ${noun}${"percent" in target ? " utilization (percentage of request)" : ""}`,
      status:
        container === undefined
          ? { type, resource: { name, current } }
          : { type, containerResource: { name, current, container } },
    };
  }

  async function ofPods(type: string, { metric, target }: PodsMetricSource): Promise<Advice> {
    if (metric.selector && !isEmptySelector(metric.selector))
      throw new Error("a pod's metrics have no labels here, so metric.selector matches none");
    const { items } = await cluster.call<MetricValueList>(
      customPodMetrics,
      { namespace, name: EVERY_POD },
      { method: "GET", subresource: metric.name, labelSelector },
    );
    const readings = new Map(
      items.map((item) => [
        item.describedObject.name ?? "",
        { value: milliValue(item.value), sinceMs: Date.parse(item.timestamp) },
      ]),
    );
    const average = milliValue(target.averageValue ?? "0");
    const proposal = propose({ ...subject, readings, target: { average }, isCpu: false });
    const status = { type, pods: { metric, current: currentOf(proposal, "DecimalSI") } };
    return { replicas: proposal.replicas, title: `pods metric ${metric.name}`, status };
  }

  async function advise({ type, resource, containerResource, pods }: MetricSpec): Promise<Advice> {
    if (resource) return ofResource(type, resource);
    if (containerResource) return ofResource(type, containerResource, containerResource.container);
    if (pods) return ofPods(type, pods);
    throw new Error(`nothing serves ${type} metrics here; use a Resource, ContainerResource or Pods metric`);
  }

  return Promise.all(
    metrics.map((spec) =>
      advise(spec).catch((error: unknown) => {
        const { name } =
          spec.resource ?? spec.containerResource ?? (spec.pods ?? spec.object ?? spec.external)?.metric ?? {};
        return { reason: `FailedGet${spec.type}Metric`, message: `cannot use the metric ${name}: ${messageOf(error)}` };
      }),
    ),
  );
}
