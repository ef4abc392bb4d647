/** What a Service's type calls for. */
import type { ServiceSpec } from "../../../types/core-v1.ts";

export const isHeadless = (spec: ServiceSpec): boolean => spec.clusterIP === "None";

export const isLoadBalancer = (spec: ServiceSpec): boolean => spec.type === "LoadBalancer";

export const hasNodePorts = (spec: ServiceSpec): boolean => spec.type === "NodePort" || isLoadBalancer(spec);

export const needsHealthCheck = (spec: ServiceSpec): boolean =>
  isLoadBalancer(spec) && spec.externalTrafficPolicy === "Local";

export const isExternallyAccessible = (spec: ServiceSpec): boolean =>
  hasNodePorts(spec) || (spec.type === "ClusterIP" && spec.externalIPs !== undefined);
