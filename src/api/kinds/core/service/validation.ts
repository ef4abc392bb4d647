import type { FieldPath } from "../../../field-path.ts";
import { jsonEqual } from "../../../json.ts";
import { parseIp } from "../../../network/ip.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { cidr, endpointIp, ipAddress } from "../../../validation/ip.ts";
import { labels } from "../../../validation/labels.ts";
import { dnsSubdomain, qualifiedName } from "../../../validation/names.ts";
import {
  all,
  between,
  distinct,
  each,
  fields,
  oneOf,
  optional,
  portNumber,
  required,
  type Rule,
  unique,
  when,
} from "../../../validation/rules.ts";
import { notAnIp, portNames, portNumberOrName, protocol } from "../shared-rules.ts";
import { isExternallyAccessible, isHeadless, isLoadBalancer, needsHealthCheck } from "./shape.ts";

type Spec = v1.ServiceSpec;

const SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges";
export const TOPOLOGY_HINTS = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE = "service.kubernetes.io/topology-mode";

const ports = all<readonly v1.ServicePort[]>(
  portNames,
  each(fields({ port: portNumber, protocol, targetPort: portNumberOrName, appProtocol: qualifiedName })),
  distinct(
    ({ name }) => name,
    ({ name }, at) => at.child("name").duplicate(name),
  ),
  distinct(
    (port) => `${port.protocol}/${port.port}`,
    (port, at) => at.duplicate({ port: port.port, protocol: port.protocol }),
  ),
  distinct(
    (port) => port.nodePort && `${port.protocol}/${port.nodePort}`,
    ({ nodePort }, at) => at.child("nodePort").duplicate(nodePort),
  ),
);

const byType: Rule<Spec> = (spec, at) => {
  const { type } = spec;
  if (!spec.ports && !isHeadless(spec) && type !== "ExternalName") at.child("ports").required();
  if (isHeadless(spec) && (type === "LoadBalancer" || type === "NodePort"))
    at.child("clusterIPs").at(0).invalid("None", `may not be set to 'None' for ${type} services`);
  if (type === "ClusterIP")
    spec.ports?.forEach(({ nodePort }, i) => {
      if (nodePort) at.child("ports").at(i).child("nodePort").forbidden("may not be used when `type` is 'ClusterIP'");
    });
  if (type !== "ExternalName") return;
  const { clusterIP, clusterIPs = clusterIP, ipFamilies, ipFamilyPolicy } = spec;
  for (const [member, value] of Object.entries({ clusterIPs, ipFamilies, ipFamilyPolicy }))
    if (value !== undefined) at.child(member).forbidden("may not be set for ExternalName services");
  externalName(spec.externalName?.replace(/\.$/, "") ?? "", at.child("externalName"));
};
const externalName = required(dnsSubdomain);

const familyOf = (text: string): string | undefined => {
  const ip = parseIp(text);
  return ip && `IPv${ip.family}`;
};

const clusterIps: Rule<Spec> = ({ clusterIP, clusterIPs = [], ipFamilies = [] }, specAt) => {
  const at = specAt.child("clusterIPs");
  if (clusterIP && clusterIPs.length === 0) at.required();
  else if (clusterIP && clusterIPs[0] !== clusterIP) at.invalid(clusterIPs, "first value must match `clusterIP`");
  else if (!clusterIP && clusterIPs.length > 0)
    at.invalid(clusterIPs, "must be empty when `clusterIP` is not specified");
  if (clusterIPs.length > 2) at.invalid(clusterIPs, "may only hold up to 2 values");

  const faultsBefore = at.faults.length;
  clusterIPs.forEach((ip, i) => {
    if (i > 0 || ip !== "None") ipAddress(ip, at.at(i));
    else if (clusterIPs.length > 1) at.invalid(clusterIPs, "'None' must be the first and only value");
  });
  if (at.faults.length > faultsBefore || clusterIP === "None") return;
  const families = clusterIPs.map(familyOf);
  if (families.length > 1 && new Set(families).size === 1)
    at.invalid(clusterIPs, "may specify no more than one IP for each IP family");
  families.forEach((family, i) => {
    const wanted = ipFamilies[i];
    if ((wanted === "IPv4" || wanted === "IPv6") && wanted !== family)
      at.at(i).invalid(clusterIPs[i], `expected an ${wanted} value as indicated by \`ipFamilies[${i}]\``);
  });
};

export const addressing = when<Spec>(
  ({ type }) => type !== "ExternalName",
  fields(
    {
      ipFamilies: all<readonly string[]>(each(oneOf("IPv4", "IPv6")), unique),
      ipFamilyPolicy: oneOf("PreferDualStack", "RequireDualStack", "SingleStack"),
    },
    clusterIps,
  ),
);

const affinityTimeout = between(1, 86_400, "must be greater than 0 and less than 86400");
const trafficPolicy = oneOf("Cluster", "Local");

const externalTraffic: Rule<Spec> = (spec, at) => {
  const { externalTrafficPolicy: policy, healthCheckNodePort: port } = spec;
  if (policy && isExternallyAccessible(spec)) trafficPolicy(policy, at.child("externalTrafficPolicy"));
  else if (policy)
    at.child("externalTrafficPolicy").invalid(policy, "may only be set for externally-accessible services");

  const portAt = at.child("healthCheckNodePort");
  if (!needsHealthCheck(spec)) {
    if (port)
      portAt.invalid(port, "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
  } else if (port) portNumber(port, portAt);
  else portAt.required();
};

const balancerOnly: Rule<unknown> = (_, at) => at.forbidden("may only be used when `type` is 'LoadBalancer'");
const sourceRange: Rule<string> = (range, at) => cidr(range.trim(), at);

const serviceSpec = fields<Spec>(
  {
    ports,
    selector: labels,
    sessionAffinity: oneOf("ClientIP", "None"),
    externalIPs: each((ip, at) => (parseIp(ip) ? endpointIp(ip, at) : ipAddress(ip, at))),
    type: oneOf("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
    internalTrafficPolicy: trafficPolicy,
    trafficDistribution: oneOf("PreferClose", "PreferSameZone", "PreferSameNode"),
  },
  byType,
  addressing,
  externalTraffic,
  when(
    (spec) => spec.sessionAffinity === "ClientIP",
    fields({ sessionAffinityConfig: fields({ clientIP: fields({ timeoutSeconds: affinityTimeout }) }) }),
  ),
  when(isLoadBalancer, fields({ loadBalancerClass: qualifiedName })),
  when(
    (spec) => !isLoadBalancer(spec),
    fields({ loadBalancerClass: balancerOnly, allocateLoadBalancerNodePorts: balancerOnly }),
  ),
);

export function validateService({ metadata, spec = {} }: v1.Service, at: FieldPath): void {
  serviceSpec(spec, at.child("spec"));
  const { annotations = {} } = metadata;
  const annotationsAt = at.child("metadata").child("annotations");
  const [mode, hints] = [annotations[TOPOLOGY_MODE], annotations[TOPOLOGY_HINTS]];
  if (mode !== undefined && hints !== undefined && mode !== hints)
    annotationsAt.at(TOPOLOGY_MODE).invalid(mode, `must match annotations[${TOPOLOGY_HINTS}] when both are specified`);

  const annotated = annotations[SOURCE_RANGES]?.trim();
  if (spec.loadBalancerSourceRanges) {
    const here = at.child("spec").child("LoadBalancerSourceRanges");
    if (!isLoadBalancer(spec)) balancerOnly(spec, here);
    each(sourceRange)(spec.loadBalancerSourceRanges, here);
  } else if (annotated !== undefined) {
    if (!isLoadBalancer(spec)) balancerOnly(spec, annotationsAt.at(SOURCE_RANGES));
    if (annotated) for (const range of annotated.split(",")) sourceRange(range, annotationsAt.at(SOURCE_RANGES));
  }
}

/** A second address or family may come or go, but those that stay may not change. */
function validateStackChange(member: "clusterIPs" | "ipFamilies", spec: Spec, old: Spec, specAt: FieldPath): void {
  const [now = [], before = []] = [spec[member], old[member]];
  const at = specAt.child(member);
  if (now.length === 0 && before.length > 0) return at.at(0).invalid(now, "primary value can not be unset");
  const kept = now.length === before.length ? before : before.slice(0, 1);
  kept.forEach((value, i) => {
    if (now[i] !== value) at.at(i).invalid(now, "may not change once set");
  });
  if (now.length === 1 && before.length > 1 && spec.ipFamilyPolicy !== "SingleStack")
    specAt
      .child("ipFamilyPolicy")
      .invalid(spec.ipFamilyPolicy, "must be set to 'SingleStack' when releasing the secondary value");
}

export function validateServiceUpdate(
  { spec = {} }: v1.Service,
  { spec: old = {} }: v1.Service,
  root: FieldPath,
): void {
  const at = root.child("spec");
  if (spec.type !== "ExternalName" && old.type !== "ExternalName") {
    if (!isHeadless(spec) || !isHeadless(old)) validateStackChange("clusterIPs", spec, old, at);
    if (!isHeadless(spec) && !isHeadless(old)) validateStackChange("ipFamilies", spec, old, at);
  }
  if (isLoadBalancer(spec) && isLoadBalancer(old) && !jsonEqual(spec.loadBalancerClass, old.loadBalancerClass))
    at.child("loadBalancerClass").invalid(spec.loadBalancerClass, "may not change once set");
  if (needsHealthCheck(spec) && needsHealthCheck(old) && spec.healthCheckNodePort !== old.healthCheckNodePort)
    at.child("healthCheckNodePort").forbidden("field is immutable");
}

const ingress = fields<v1.LoadBalancerIngress>(
  {
    ip: optional(ipAddress),
    hostname: all(dnsSubdomain, notAnIp),
  },
  ({ ip, ipMode }, at) => {
    if (ipMode === undefined) return;
    if (ip) oneOf("Proxy", "VIP")(ipMode, at.child("ipMode"));
    else at.child("ipMode").forbidden("may not be specified when `ip` is not set");
  },
);

export function validateServiceStatus({ spec = {}, status }: v1.Service, root: FieldPath): void {
  const list = status?.loadBalancer?.ingress;
  if (!list) return;
  const at = root.child("status").child("loadBalancer").child("ingress");
  if (isLoadBalancer(spec)) each(ingress)(list, at);
  else balancerOnly(list, at);
}
