import { jsonEqual } from "../../../json.ts";
import type { Draft } from "../../../object.ts";
import type { Service, ServiceSpec } from "../../../types/core-v1.ts";
import { hasNodePorts, isExternallyAccessible, isLoadBalancer, needsHealthCheck } from "./shape.ts";

export function defaultService(service: Draft<Service>): void {
  const spec = (service.spec ??= {});
  spec.type ||= "ClusterIP";
  spec.sessionAffinity ||= "None";
  if (spec.sessionAffinity === "None" && spec.sessionAffinityConfig) delete spec.sessionAffinityConfig;
  if (spec.sessionAffinity === "ClientIP")
    ((spec.sessionAffinityConfig ??= {}).clientIP ??= {}).timeoutSeconds ??= 10_800;
  for (const port of spec.ports ?? []) {
    port.protocol ||= "TCP";
    port.targetPort ||= port.port;
  }
  if (isExternallyAccessible(spec)) spec.externalTrafficPolicy ||= "Cluster";
  if (spec.type !== "ExternalName") spec.internalTrafficPolicy ??= "Cluster";
  // An unknown policy stays, for validation to refuse.
  else if (spec.internalTrafficPolicy === "Cluster" || spec.internalTrafficPolicy === "Local")
    delete spec.internalTrafficPolicy;
  if (!isLoadBalancer(spec)) return;
  spec.allocateLoadBalancerNodePorts ??= true;
  for (const ingress of service.status?.loadBalancer?.ingress ?? []) if (ingress.ip) ingress.ipMode ??= "VIP";
}

const hasClusterIp = (spec: ServiceSpec): boolean => spec.type !== "ExternalName";

/** Fields that only some types of Service have. */
const TYPED_FIELDS: readonly { members: readonly (keyof ServiceSpec)[]; applies: (spec: ServiceSpec) => boolean }[] = [
  { members: ["clusterIP", "clusterIPs"], applies: hasClusterIp },
  { members: ["ipFamilies"], applies: hasClusterIp },
  { members: ["ipFamilyPolicy"], applies: hasClusterIp },
  { members: ["healthCheckNodePort"], applies: needsHealthCheck },
  { members: ["allocateLoadBalancerNodePorts"], applies: isLoadBalancer },
  { members: ["loadBalancerClass"], applies: isLoadBalancer },
  { members: ["externalTrafficPolicy"], applies: isExternallyAccessible },
];

/** When the type changes, what the new type has no use for goes, unless the same request also set it. */
export function dropFieldsOfOldType(service: Draft<Service>, { spec: old = {} }: Service): void {
  const { spec = {} } = service;
  for (const { members, applies } of TYPED_FIELDS)
    if (applies(old) && !applies(spec) && members.every((member) => jsonEqual(spec[member], old[member])))
      for (const member of members) delete spec[member];
  if (hasNodePorts(old) && !hasNodePorts(spec)) {
    const allocated = new Set(old.ports?.map((port) => port.nodePort));
    if (spec.ports?.every(({ nodePort }) => !nodePort || allocated.has(nodePort)))
      for (const port of spec.ports) delete port.nodePort;
  }
  if (isLoadBalancer(old) && !isLoadBalancer(spec)) service.status = { ...service.status, loadBalancer: {} };
}
