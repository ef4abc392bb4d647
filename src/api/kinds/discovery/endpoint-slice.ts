import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import { endpointSlices } from "../../resources.ts";
import type { Endpoint, EndpointPort, EndpointSlice } from "../../types/discovery-v1.ts";
import { fullyQualifiedDomain } from "../../validation/domain.ts";
import { endpointIp, ipAddress, ipWarnings, parseIp } from "../../validation/ip.ts";
import { dnsLabel, dnsSubdomain, labelValue, qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  check,
  distinct,
  each,
  fields,
  immutableFields,
  maxItems,
  oneOf,
  optional,
  required,
  type Rule,
} from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

/** An overlong list is refused without a look at its items. */
function upTo<T>(max: number, rule: Rule<readonly T[]>): Rule<readonly T[]> {
  return (list, at) => (list.length > max ? at.tooMany(list.length, max) : rule(list, at));
}

const uniqueNames = distinct<{ readonly name?: string }>(
  ({ name = "" }) => `:${name}`,
  ({ name = "" }, at) => at.child("name").duplicate(name),
);

function hints(name: Rule<string>): Rule<readonly { readonly name: string }[]> {
  return upTo(8, all<readonly { readonly name: string }[]>(uniqueNames, each(fields({ name: absentAs("", name) }))));
}

function ipOf(family: 4 | 6): Rule<string> {
  return (text, at) => {
    const ip = parseIp(text);
    if (!ip) return ipAddress(text, at);
    if (ip.family !== family) at.invalid(text, `must be an IPv${family} address`);
    endpointIp(text, at);
  };
}

const ADDRESS_RULES = new Map([
  ["FQDN", fullyQualifiedDomain(2)],
  ["IPv4", ipOf(4)],
  ["IPv6", ipOf(6)],
]);

const ports = each(
  fields<EndpointPort>({ name: optional(dnsLabel), protocol: oneOf("SCTP", "TCP", "UDP"), appProtocol: qualifiedName }),
);

function validate(slice: EndpointSlice, at: FieldPath): void {
  const address = ADDRESS_RULES.get(slice.addressType) ?? (() => {});
  const endpoint = fields<Endpoint>({
    addresses: required(all(maxItems(100), each(address)), "must contain at least 1 address"),
    nodeName: dnsSubdomain,
    hostname: dnsLabel,
    hints: fields({ forZones: hints(labelValue), forNodes: hints(dnsSubdomain) }),
  });
  check(required(oneOf(...ADDRESS_RULES.keys())), slice.addressType, at.child("addressType"));
  check(upTo(1000, each(endpoint)), slice.endpoints, at.child("endpoints"));
  check(upTo(20_000, all<readonly EndpointPort[]>(ports, uniqueNames)), slice.ports, at.child("ports"));
}

function warnings({ addressType, endpoints }: EndpointSlice): string[] {
  if (addressType === "FQDN") return ["spec.addressType: FQDN endpoints are deprecated"];
  return (endpoints ?? []).flatMap(({ addresses }, i) =>
    addresses.flatMap((address, j) => ipWarnings(`endpoints[${i}].addresses[${j}]`, address)),
  );
}

const MAX_SHOWN = 3;

function abridge(items: readonly (string | number)[]): string {
  const hidden = items.length - MAX_SHOWN;
  return (items.slice(0, MAX_SHOWN).join(",") || "<unset>") + (hidden > 0 ? ` + ${hidden} more...` : "");
}

const counted = ({ metadata, endpoints, ports: list }: EndpointSlice): unknown => [
  metadata.labels ?? {},
  endpoints ?? [],
  list ?? [],
];

export const endpointSliceKind = defineKind<EndpointSlice>({
  ...builtIn(endpointSlices),
  defaults(slice) {
    for (const port of slice.ports ?? []) {
      port.name ??= "";
      port.protocol ??= "TCP";
    }
    // Only the retired beta API could write it.
    for (const endpoint of slice.endpoints ?? []) if (endpoint.deprecatedTopology) delete endpoint.deprecatedTopology;
  },
  validate,
  validateUpdate: (slice, old, at) => immutableFields(slice, old, at, ["addressType"]),
  warnings,
  changesGeneration: (slice, old) => !jsonEqual(counted(slice), counted(old)),
  columns: [
    nameColumn,
    { name: "AddressType", value: ({ addressType }) => addressType },
    { name: "Ports", value: (slice) => abridge((slice.ports ?? []).map(({ port, name }) => port ?? name ?? "*")) },
    { name: "Endpoints", value: ({ endpoints }) => abridge((endpoints ?? []).flatMap(({ addresses }) => addresses)) },
    ageColumn,
  ],
});
