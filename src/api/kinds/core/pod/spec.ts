import { visitContainers } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { ipAddress } from "../../../validation/ip.ts";
import { labels } from "../../../validation/labels.ts";
import { dnsLabel, dnsSubdomain, dnsSubdomainWithUnderscore, qualifiedName } from "../../../validation/names.ts";
import {
  absentAs,
  all,
  between,
  each,
  fields,
  must,
  oneOf,
  optional,
  required,
  type Rule,
} from "../../../validation/rules.ts";
import { validateContainers } from "./containers.ts";
import { hostProcesses, operatingSystem } from "./operating-system.ts";
import { overhead, podClaims, podLevelResources } from "./resources.ts";
import { affinity, schedulingGates, tolerations, topologySpread } from "./scheduling.ts";
import { hostNamespaces, podSecurity } from "./security.ts";
import { validateVolumes } from "./volumes.ts";

type Texts = readonly string[];

const dnsConfig = fields<v1.PodDNSConfig>({
  nameservers: all(
    must<Texts>((list) => list.length <= 3, "must not have more than 3 nameservers"),
    each(ipAddress),
  ),
  searches: all(
    must<Texts>((list) => list.length <= 32, "must not have more than 32 search paths"),
    must<Texts>(
      (list) => list.join(" ").length <= 2048,
      "must not have more than 2048 characters (including spaces) in the search list",
    ),
    each((domain, at) => (domain === "." ? undefined : dnsSubdomainWithUnderscore(domain.replace(/\.$/, ""), at))),
  ),
  options: each(({ name }, at) => (name ? undefined : at.required("must not be empty"))),
});

const ownNameservers: Rule<v1.PodSpec> = ({ dnsPolicy, dnsConfig: config }, at) => {
  if (dnsPolicy !== "None") return;
  if (!config) at.child("dnsConfig").required("must provide `dnsConfig` when `dnsPolicy` is None");
  else if (!config.nameservers?.length)
    at.child("dnsConfig")
      .child("nameservers")
      .required("must provide at least one DNS nameserver when `dnsPolicy` is None");
};

export const preemptionPolicy = required(oneOf("PreemptLowerPriority", "Never"));

const specFields = fields<v1.PodSpec>(
  {
    resourceClaims: podClaims,
    restartPolicy: required(oneOf("Always", "OnFailure", "Never")),
    dnsPolicy: required(oneOf("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")),
    nodeSelector: labels,
    securityContext: podSecurity,
    affinity,
    dnsConfig,
    readinessGates: each(fields({ conditionType: absentAs("", qualifiedName) })),
    schedulingGates,
    topologySpreadConstraints: topologySpread,
    serviceAccountName: optional(dnsSubdomain),
    nodeName: optional(dnsSubdomain),
    activeDeadlineSeconds: between(1, 2 ** 31 - 1),
    hostname: optional(dnsLabel),
    subdomain: optional(dnsLabel),
    tolerations,
    hostAliases: each(fields({ ip: absentAs("", ipAddress), hostnames: each(dnsSubdomain) })),
    priorityClassName: optional(dnsSubdomain),
    runtimeClassName: dnsSubdomain,
    preemptionPolicy: (policy, at) => preemptionPolicy(policy, at),
    overhead,
  },
  podLevelResources,
  ownNameservers,
  hostNamespaces,
  hostProcesses,
  operatingSystem,
);

/** What a pod and a template share. A template has no `podName`. */
export function validatePodSpec(spec: v1.PodSpec, podName: string | undefined, at: FieldPath): void {
  validateContainers(spec, validateVolumes(spec, podName, at), at);
  specFields(spec, at);
  if (!spec.hostNetwork) return;
  spec.containers.forEach(({ ports }, i) =>
    ports?.forEach(({ hostPort = 0, containerPort }, j) => {
      // A template may leave the host port for the pod's defaults to fill in.
      if (hostPort !== containerPort && (hostPort !== 0 || podName !== undefined))
        at.child("containers")
          .at(i)
          .child("ports")
          .at(j)
          .child("hostPort")
          .invalid(hostPort, "must match `containerPort` when `hostNetwork` is true");
    }),
  );
}

/** What a template gets away with, but the pod made from it does not. */
export const runnableSpec: Rule<v1.PodSpec> = (spec, at) => {
  visitContainers(spec, at, ({ image = "" }, here) => {
    if (image !== image.trim()) here.child("image").invalid(image, "must not have leading or trailing whitespace");
  });
  if (spec.serviceAccountName) return;
  spec.volumes?.forEach(({ projected }, i) =>
    projected?.sources?.forEach(({ serviceAccountToken }, j) => {
      if (serviceAccountToken)
        at.child("volumes")
          .at(i)
          .child("projected")
          .child("sources")
          .at(j)
          .child("serviceAccountToken")
          .forbidden("must not be specified when serviceAccountName is not set");
    }),
  );
};
