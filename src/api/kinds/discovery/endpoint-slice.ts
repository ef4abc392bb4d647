import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import { parseIp } from "../../network/ip.ts";
import { endpointSlices } from "../../resources.ts";
import type { Endpoint, EndpointPort, EndpointSlice } from "../../types/discovery-v1.ts";
import { fullyQualifiedDomain } from "../../validation/domain.ts";
import { endpointIp, ipAddress, ipWarnings } from "../../validation/ip.ts";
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
import { droppingGated } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { anything } from "../core/shared-rules.ts";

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

function ipsOf(family: 4 | 6): Rule<readonly string[]> {
  return (texts, list) =>
    texts.forEach((text, i) => {
      const at = list.at(i);
      const ip = parseIp(text);
      if (!ip) return ipAddress(text, at);
      if (ip.family === family) endpointIp(text, at);
      else list.invalid(text, `must be an IPv${family} address`);
    });
}

const ADDRESS_RULES = new Map([
  ["FQDN", each(fullyQualifiedDomain(2))],
  ["IPv4", ipsOf(4)],
  ["IPv6", ipsOf(6)],
]);

const ports = each(
  fields<EndpointPort>({ name: optional(dnsLabel), protocol: oneOf("SCTP", "TCP", "UDP"), appProtocol: qualifiedName }),
);

function validate(slice: EndpointSlice, at: FieldPath, old: EndpointSlice | undefined): void {
  const addresses = ADDRESS_RULES.get(slice.addressType) ?? anything;
  const endpoint = fields<Endpoint>({
    addresses: required(all(maxItems(100), addresses), "must contain at least 1 address"),
    nodeName: dnsSubdomain,
    hostname: dnsLabel,
    hints: fields({ forZones: hints(labelValue), forNodes: hints(dnsSubdomain) }),
  });
  check(required(oneOf(...ADDRESS_RULES.keys())), slice.addressType, at.child("addressType"));
  if (!jsonEqual(slice.endpoints, old?.endpoints))
    check(upTo(1000, each(endpoint)), slice.endpoints, at.child("endpoints"));
  check(upTo(20_000, all<readonly EndpointPort[]>(ports, uniqueNames)), slice.ports, at.child("ports"));
}

function warnings({ addressType, endpoints }: EndpointSlice, old: EndpointSlice | undefined): string[] {
  if (addressType === "FQDN") return old ? [] : ["spec.addressType: FQDN endpoints are deprecated"];
  return endpoints.flatMap(({ addresses }, i) =>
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
  endpoints,
  list ?? [],
];

export const endpointSliceKind = defineKind<EndpointSlice>({
  ...builtIn(endpointSlices),
  defaults(slice) {
    for (const port of slice.ports ?? []) {
      port.name ??= "";
      port.protocol ??= "TCP";
    }
  },
  // Only the retired beta API could write it.
  ...droppingGated<EndpointSlice>(({ endpoints }) =>
    endpoints.forEach((endpoint) => delete endpoint.deprecatedTopology),
  ),
  validate,
  validateUpdate: (slice, old, at) => immutableFields(slice, old, at, ["addressType"]),
  warnings,
  changesGeneration: (slice, old) => !jsonEqual(counted(slice), counted(old)),
  columns: [
    nameColumn,
    { name: "AddressType", value: ({ addressType }) => addressType },
    { name: "Ports", value: (slice) => abridge((slice.ports ?? []).map(({ port, name }) => port ?? name ?? "*")) },
    { name: "Endpoints", value: ({ endpoints }) => abridge(endpoints.flatMap(({ addresses }) => addresses)) },
    ageColumn,
  ],
});
