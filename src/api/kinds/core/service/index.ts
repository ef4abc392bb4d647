import { builtIn } from "../../../facts/index.ts";
import { defineKind, statusFacet } from "../../../kind.ts";
import { services } from "../../../resources.ts";
import { formatLabels } from "../../../selector.ts";
import type { Service } from "../../../types/core-v1.ts";
import { cidrWarnings, ipWarnings } from "../../../validation/ip.ts";
import { dns1035Label } from "../../../validation/names.ts";
import { ageColumn, nameColumn, orNone } from "../columns.ts";
import { defaultService, dropFieldsOfOldType } from "./prepare.ts";
import { isHeadless } from "./shape.ts";
import { TOPOLOGY_HINTS, validateService, validateServiceStatus, validateServiceUpdate } from "./validation.ts";

function serviceWarnings({ metadata, spec = {} }: Service): string[] {
  const { clusterIPs = [], externalIPs = [], loadBalancerIP = "", loadBalancerSourceRanges = [] } = spec;
  const isExternalName = spec.type === "ExternalName";
  const headless = isHeadless(spec);
  return [
    metadata.annotations?.[TOPOLOGY_HINTS] !== undefined &&
      `annotation ${TOPOLOGY_HINTS} is deprecated, please use service.kubernetes.io/topology-mode instead`,
    ...clusterIPs.flatMap((ip, i) => ipWarnings(`spec.clusterIPs[${i}]`, ip)),
    headless && loadBalancerIP && "spec.loadBalancerIP is ignored for headless services",
    headless && spec.externalIPs && "spec.externalIPs is ignored for headless services",
    headless && spec.sessionAffinity !== "None" && "spec.SessionAffinity is ignored for headless services",
    ...externalIPs.flatMap((ip, i) => ipWarnings(`spec.externalIPs[${i}]`, ip)),
    ...ipWarnings("spec.loadBalancerIP", loadBalancerIP),
    ...loadBalancerSourceRanges.flatMap((range, i) => cidrWarnings(`spec.loadBalancerSourceRanges[${i}]`, range)),
    isExternalName && spec.externalIPs && 'spec.externalIPs is ignored when spec.type is "ExternalName"',
    !isExternalName && spec.externalName && 'spec.externalName is ignored when spec.type is not "ExternalName"',
  ].filter((warning): warning is string => Boolean(warning));
}

function externalIpCell({ spec = {}, status }: Service): string {
  if (spec.type === "ExternalName") return spec.externalName ?? "";
  const given = spec.externalIPs ?? [];
  if (spec.type !== "LoadBalancer") return orNone(given.join(","));
  const assigned = new Set(status?.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip || hostname || []));
  return [...[...assigned].sort(), ...given].join(",") || "<pending>";
}

function portsCell({ spec }: Service): string {
  return orNone(
    spec?.ports
      ?.map(({ port, nodePort, protocol }) => `${port}${nodePort ? `:${nodePort}` : ""}/${protocol}`)
      .join(","),
  );
}

export const serviceKind = defineKind<Service>({
  ...builtIn(services),
  nameFaults: dns1035Label.faults,
  defaults: defaultService,
  prepareUpdate: dropFieldsOfOldType,
  validate: validateService,
  validateUpdate: validateServiceUpdate,
  warnings: serviceWarnings,
  createsOnUpdate: true,
  returnsDeletedObject: true,
  facets: { status: statusFacet<Service>((service, _, at) => validateServiceStatus(service, at)) },
  selectableFields: {
    "spec.clusterIP": ({ spec }) => spec?.clusterIP ?? "",
    "spec.type": ({ spec }) => spec?.type ?? "",
  },
  columns: [
    nameColumn,
    { name: "Type", value: ({ spec }) => spec?.type ?? "" },
    { name: "Cluster-IP", value: ({ spec }) => orNone(spec?.clusterIP) },
    { name: "External-IP", value: externalIpCell },
    { name: "Port(s)", value: portsCell },
    ageColumn,
    { name: "Selector", priority: 1, value: ({ spec }) => orNone(formatLabels(spec?.selector)) },
  ],
});
