import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { hostAndPort } from "../../network/address.ts";
import { endpoints } from "../../resources.ts";
import type * as v1 from "../../types/core-v1.ts";
import { endpointIp, ipAddress, ipWarnings } from "../../validation/ip.ts";
import { dnsLabel, dnsSubdomain, qualifiedName } from "../../validation/names.ts";
import { all, each, fields, optional, portNumber } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "./columns.ts";
import { portNames, protocol } from "./shared-rules.ts";

const addresses = each(
  fields<v1.EndpointAddress>({ ip: all(ipAddress, endpointIp), hostname: optional(dnsLabel), nodeName: dnsSubdomain }),
);

const subsets = each(
  fields<v1.EndpointSubset>(
    {
      addresses,
      notReadyAddresses: addresses,
      ports: all<readonly v1.EndpointPort[]>(
        portNames,
        each(fields({ port: portNumber, protocol, appProtocol: qualifiedName })),
      ),
    },
    (subset, at) => {
      if (!subset.addresses && !subset.notReadyAddresses)
        at.required("must specify `addresses` or `notReadyAddresses`");
    },
  ),
);

const SHOWN = 3;

function endpointsCell(object: v1.Endpoints): string {
  if (!object.subsets) return "<none>";
  const shown: string[] = [];
  let count = 0;
  for (const { addresses: ready = [], ports = [undefined] } of object.subsets) {
    count += ready.length * ports.length;
    for (const port of ports.slice(0, SHOWN))
      for (const { ip } of ready.slice(0, SHOWN - shown.length)) shown.push(port ? hostAndPort(ip, port.port) : ip);
  }
  return shown.join(",") + (count > SHOWN ? ` + ${count - SHOWN} more...` : "");
}

export const endpointsKind = defineKind<v1.Endpoints>({
  ...builtIn(endpoints),
  deprecation: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
  defaults(object) {
    for (const { ports = [] } of object.subsets ?? []) for (const port of ports) port.protocol ||= "TCP";
  },
  validate: (object, at) => subsets(object.subsets ?? [], at.child("subsets")),
  warnings: (object) =>
    (object.subsets ?? []).flatMap((subset, i) =>
      (["addresses", "notReadyAddresses"] as const).flatMap(
        (list) => subset[list]?.flatMap(({ ip }, j) => ipWarnings(`subsets[${i}].${list}[${j}].ip`, ip)) ?? [],
      ),
    ),
  createsOnUpdate: true,
  columns: [nameColumn, { name: "Endpoints", value: endpointsCell }, ageColumn],
});
