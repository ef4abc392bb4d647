import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { formatIp, parseIp } from "../../network/ip.ts";
import { qualifiedName } from "../../resource.ts";
import { ipAddresses } from "../../resources.ts";
import type { IPAddress, IPAddressSpec, ParentReference } from "../../types/networking-v1.ts";
import { NOT_AN_IP } from "../../validation/ip.ts";
import { dnsSubdomain, pathSegment } from "../../validation/names.ts";
import { fields, immutableFields, optional, required } from "../../validation/rules.ts";
import { validateSpec } from "../common.ts";
import { nameColumn } from "../core/columns.ts";

const parentRef = fields<ParentReference>({
  group: optional(dnsSubdomain),
  resource: required(pathSegment),
  name: required(pathSegment),
  namespace: pathSegment,
});

function describeParent({ spec }: IPAddress): string {
  const { group = "", resource, namespace, name } = spec.parentRef;
  return [qualifiedName({ group, plural: resource }).toLowerCase(), namespace, name].filter(Boolean).join("/");
}

export const ipAddressKind = defineKind<IPAddress>({
  ...builtIn(ipAddresses),
  nameFaults(name, isPrefix) {
    const ip = parseIp(name);
    if (isPrefix) return ["prefix not allowed"];
    if (!ip) return [NOT_AN_IP];
    return formatIp(ip) === name ? [] : [`must be in canonical form ("${formatIp(ip)}")`];
  },
  validate: validateSpec(fields<IPAddressSpec>({ parentRef: required(parentRef) })),
  validateUpdate: ({ spec }, old, at) => immutableFields(spec, old.spec, at.child("spec"), ["parentRef"]),
  columns: [nameColumn, { name: "ParentRef", value: describeParent }],
});
