/** The shapes of the metrics APIs, as rows of the table of facts. */
const V1 = "io.k8s.apimachinery.pkg.apis.meta.v1";
const QUANTITY = "io.k8s.apimachinery.pkg.api.resource.Quantity";
const TYPE = ["kind string - omitEmpty", "apiVersion string - omitEmpty go=APIVersion"];
const MEASURED = [
  ...TYPE,
  `metadata ${V1}.ObjectMeta 1 omitEmpty go=ObjectMeta`,
  `timestamp ${V1}.Time 2 required`,
  `window ${V1}.Duration 3 required`,
];
const MetricValueList = [...TYPE, `metadata ${V1}.ListMeta 1 omitEmpty go=ListMeta`, "items []MetricValue 2 required"];
const VALUE = [
  "describedObject io.k8s.api.core.v1.ObjectReference 1 required",
  `timestamp ${V1}.Time 3 required`,
  `value ${QUANTITY} 5 required`,
];

export const METRICS_PACKAGE = "io.k8s.metrics.pkg.apis.metrics.v1beta1";
export const CUSTOM_METRICS_PACKAGE = "io.k8s.metrics.pkg.apis.custom_metrics";

export const METRICS_TYPES = {
  [METRICS_PACKAGE]: {
    PodMetrics: [...MEASURED, "containers []ContainerMetrics 4 required"],
    ContainerMetrics: ["name string 1 required", `usage {}${QUANTITY} 2 required`],
    NodeMetrics: [...MEASURED, `usage {}${QUANTITY} 4 required`],
  },
  [`${CUSTOM_METRICS_PACKAGE}.v1beta1`]: { MetricValueList, MetricValue: [...VALUE, "metricName string 2 required"] },
  [`${CUSTOM_METRICS_PACKAGE}.v1beta2`]: {
    MetricValueList,
    MetricValue: [...VALUE, "metric MetricIdentifier 2 required"],
    MetricIdentifier: ["name string 1 required"],
  },
};
