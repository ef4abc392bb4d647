/** Reads the two arguments of `berth can-reach`. */
import { builtIn } from "../../api/facts/index.ts";
import { type Ip, parseIp } from "../../api/network/ip.ts";
import type { Resource } from "../../api/resource.ts";
import { services } from "../../api/resources.ts";
import { dnsLabel } from "../../api/validation/names.ts";
import { POD_BEARERS } from "../../api/workload-template.ts";

export const NAMEABLE: readonly Resource[] = [services, ...POD_BEARERS];
const PROTOCOLS = ["TCP", "UDP", "SCTP"];

export interface Named {
  readonly namespace: string;
  readonly resource: Resource | undefined;
  readonly name: string;
}

export type Reference = Named | Ip;

export interface Port {
  readonly port: number | string;
  /** If it is not given, that of the named port or the Service's; otherwise TCP. */
  readonly protocol: string | undefined;
}

function resourceCalled(word: string): Resource | undefined {
  return NAMEABLE.find((resource) => {
    const { singular, shortNames = [] } = builtIn(resource);
    const names = [resource.plural, singular, ...shortNames];
    return names.some((name) => [name, `${name}.${resource.group}`].includes(word.toLowerCase()));
  });
}

export function parseReference(text: string, defaultNamespace: string): Reference {
  const ip = parseIp(text.replace(/^\[(.*)\]$/, "$1"));
  if (ip) return ip;
  if (parseIp(text.replace(/\/\d+$/, ""))) throw new Error(`"${text}" is a range; give one address`);
  const parts = text.split("/");
  const [name, qualifier, outer, ...excess] = parts.toReversed();
  if (!name || parts.includes("") || excess.length > 0)
    throw new Error(`"${text}" is neither [NAMESPACE/][KIND/]NAME nor an IP address`);
  const resource = qualifier === undefined ? undefined : resourceCalled(qualifier);
  if (outer !== undefined && resource === undefined) {
    const kinds = NAMEABLE.map(({ kind }) => kind.toLowerCase()).join(", ");
    throw new Error(`"${qualifier}" in "${text}" is not one of ${kinds}; the form is NAMESPACE/KIND/NAME`);
  }
  const namespace = (resource ? outer : qualifier) ?? defaultNamespace;
  if (dnsLabel.faults(namespace, false).length > 0) throw new Error(`"${namespace}" cannot be the name of a namespace`);
  return { namespace, resource, name };
}

export function parseDestination(text: string, defaultNamespace: string): Port & { readonly reference: Reference } {
  const [, place, port, given] = /^(\[.*\]|[^:]+):([^:/]+)(?:\/(.*))?$/.exec(text) ?? [];
  if (place === undefined || port === undefined)
    throw new Error(`"${text}" needs a port, as in db:5432, dns:53/UDP or [2001:db8::1]:443`);
  const protocol = given?.toUpperCase();
  if (protocol !== undefined && !PROTOCOLS.includes(protocol))
    throw new Error(`the protocol "${given}" is not one of ${PROTOCOLS.join(", ")}`);
  const isNumber = /^-?\d+$/.test(port);
  if (isNumber && (Number(port) < 1 || Number(port) > 65_535)) throw new Error(`port ${port} is not from 1 to 65535`);
  return { reference: parseReference(place, defaultNamespace), port: isNumber ? Number(port) : port, protocol };
}
