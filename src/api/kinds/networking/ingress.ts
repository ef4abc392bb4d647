import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import { ingresses } from "../../resources.ts";
import type { TypedLocalObjectReference } from "../../types/core-v1.ts";
import type {
  HTTPIngressPath,
  Ingress,
  IngressBackend,
  IngressLoadBalancerIngress,
  IngressRule,
  IngressServiceBackend,
  IngressSpec,
  IngressTLS,
} from "../../types/networking-v1.ts";
import { ipAddress } from "../../validation/ip.ts";
import { dns1035Label, dnsSubdomain, pathSegment, portName, wildcardDnsSubdomain } from "../../validation/names.ts";
import {
  all,
  check,
  each,
  fields,
  isBlank,
  must,
  optional,
  portNumber,
  required,
  type Rule,
} from "../../validation/rules.ts";
import { INGRESS_CLASS_ANNOTATION } from "../../well-known.ts";
import { specChanged } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { notAnIp } from "../core/shared-rules.ts";

export const typedReference = fields<TypedLocalObjectReference>({
  apiGroup: dnsSubdomain,
  kind: required(pathSegment),
  name: required(pathSegment),
});

function validateService({ name, port = {} }: IngressServiceBackend, at: FieldPath): void {
  const here = at.child("service");
  check(required(dns1035Label), name, here.child("name"));
  if (port.name && port.number) at.invalid("", "cannot set both port name & port number");
  else if (port.name) portName(port.name, here.child("port").child("name"));
  else if (port.number) portNumber(port.number, here.child("port").child("number"));
  else at.required("port name or number is required");
}

const backend: Rule<IngressBackend> = ({ service, resource }, at) => {
  if (service && resource) at.invalid("", "cannot set both resource and service backends");
  else if (service) validateService(service, at);
  else if (resource) typedReference(resource, at.child("resource"));
  else at.invalid("", "resource or service backend is required");
};

const absolutePath = must<string>((path) => path.startsWith("/"), "must be an absolute path");

const literalPath = all(
  absolutePath,
  ...["//", "/./", "/../", "%2f", "%2F"].map((part) =>
    must<string>((path) => !path.includes(part), `must not contain '${part}'`),
  ),
  ...["/..", "/."].map((end) => must<string>((path) => !path.endsWith(end), `cannot end with '${end}'`)),
);

const httpPath: Rule<HTTPIngressPath> = (given, at) => {
  const { path = "", pathType } = given;
  if (pathType === undefined) return at.child("pathType").required("pathType must be specified");
  if (pathType === "Exact" || pathType === "Prefix") literalPath(path, at.child("path"));
  else if (pathType === "ImplementationSpecific") optional(absolutePath)(path, at.child("path"));
  else at.child("pathType").notSupported(pathType, ["Exact", "ImplementationSpecific", "Prefix"]);
  backend(given.backend, at.child("backend"));
};

const host: Rule<string> = (name, at) => (name.includes("*") ? wildcardDnsSubdomain : dnsSubdomain)(name, at);

const ingressSpec = fields<IngressSpec>(
  {
    ingressClassName: dnsSubdomain,
    defaultBackend: backend,
    rules: each(
      fields<IngressRule>({ host: optional(all(notAnIp, host)), http: fields({ paths: required(each(httpPath)) }) }),
    ),
    tls: each(fields<IngressTLS>({ hosts: each(host), secretName: optional(dnsSubdomain) })),
  },
  must(
    (spec) => !isBlank(spec.rules) || !isBlank(spec.defaultBackend),
    "either `defaultBackend` or `rules` must be specified",
  ),
);

function validate({ metadata, spec = {} }: Ingress, at: FieldPath, old: Ingress | undefined): void {
  ingressSpec(spec, at.child("spec"));
  const annotated = metadata.annotations?.[INGRESS_CLASS_ANNOTATION];
  if (!old && annotated !== undefined && annotated !== (spec.ingressClassName ?? annotated))
    at.child("annotations")
      .child(INGRESS_CLASS_ANNOTATION)
      .invalid(annotated, "must match `ingressClassName` when both are specified");
}

const addressesOf = ({ status }: Ingress): readonly IngressLoadBalancerIngress[] => status?.loadBalancer?.ingress ?? [];
const addresses = each(
  fields<IngressLoadBalancerIngress>({ ip: optional(ipAddress), hostname: optional(all(dnsSubdomain, notAnIp)) }),
);

const MAX_HOSTS_SHOWN = 3;

function describeHosts({ spec }: Ingress): string {
  const rules = spec?.rules ?? [];
  const shown = rules.filter((rule) => rule.host).slice(0, MAX_HOSTS_SHOWN);
  const hasMore = shown.length === MAX_HOSTS_SHOWN && shown.at(-1) !== rules.at(-1);
  return (
    (shown.map((rule) => rule.host).join(",") || "*") + (hasMore ? ` + ${rules.length - MAX_HOSTS_SHOWN} more...` : "")
  );
}

function describeAddresses(ingress: Ingress): string {
  const names = addressesOf(ingress).map(({ ip, hostname }) => ip || hostname);
  return [...new Set(names.filter((name) => name !== undefined))].sort().join(",");
}

export const ingressKind = defineKind<Ingress>({
  ...builtIn(ingresses),
  validate,
  warnings: ({ metadata, spec }, old) =>
    !old && metadata.annotations?.[INGRESS_CLASS_ANNOTATION] !== undefined && spec?.ingressClassName === undefined
      ? [`annotation "${INGRESS_CLASS_ANNOTATION}" is deprecated, please use 'spec.ingressClassName' instead`]
      : [],
  changesGeneration: specChanged,
  facets: {
    status: statusFacet((ingress, _, at) =>
      addresses(addressesOf(ingress), at.child("status").child("loadBalancer").child("ingress")),
    ),
  },
  columns: [
    nameColumn,
    { name: "Class", value: ({ spec }) => spec?.ingressClassName ?? "<none>" },
    { name: "Hosts", value: describeHosts },
    { name: "Address", value: describeAddresses },
    { name: "Ports", value: ({ spec }) => (isBlank(spec?.tls) ? "80" : "80, 443") },
    ageColumn,
  ],
});
