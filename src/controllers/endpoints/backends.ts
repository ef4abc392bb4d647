import { isIPv6 } from "node:net";
import { compareText } from "../../api/compare.ts";
import { lastingContainers } from "../../api/containers.ts";
import { isLoopback } from "../../api/network/address.ts";
import type { Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { pods, services } from "../../api/resources.ts";
import type { EndpointAddress, EndpointPort, Pod, Service, ServicePort } from "../../api/types/core-v1.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { Selection } from "../shared/selection.ts";

/** A pod as one Service reaches it in one IP family. */
export interface Backend {
  readonly pod: Stored<Pod>;
  readonly address: EndpointAddress;
  readonly ports: readonly EndpointPort[];
}

export const familyOf = (ip: string): string => (isIPv6(ip) ? "IPv6" : "IPv4");

/** Absent for a Service whose endpoints are not pods, or are listed by hand. */
export function selectorOf({ spec }: Service): LabelSelector | undefined {
  return spec?.selector === undefined || spec.type === "ExternalName" ? undefined : { matchLabels: spec.selector };
}

export function podsOfServices({ informers }: Runtime): Selection<Service, Pod> {
  return new Selection(informers.of(services), informers.of(pods), selectorOf);
}

/** A Service's labels, as its Endpoints and slices carry them. */
export function labelsFor({ metadata, spec }: Service): Record<string, string> {
  return { ...metadata.labels, ...(spec?.clusterIP === "None" && { "service.kubernetes.io/headless": "" }) };
}

/** In order of address. */
export function backendsOf(service: Stored<Service>, selected: readonly Stored<Pod>[], family: string): Backend[] {
  const backends = selected.flatMap((pod) => {
    const { namespace, name, uid } = pod.metadata;
    const ips = pod.status?.podIPs?.map(({ ip }) => ip) ?? [pod.status?.podIP];
    const ip = ips.find((candidate) => candidate && familyOf(candidate) === family);
    // Endpoints may not hold a loopback address, which is all that the pods of a lone machine have.
    if (ip === undefined || isLoopback(ip) || isPodFinished(pod)) return [];
    const hostname = pod.spec.subdomain === service.metadata.name ? pod.spec.hostname : undefined;
    const address = { ip, hostname, nodeName: pod.spec.nodeName, targetRef: { kind: pods.kind, namespace, name, uid } };
    return { pod, address, ports: (service.spec?.ports ?? []).flatMap((port) => resolvePort(port, pod) ?? []) };
  });
  return backends.sort(
    (a, b) => compareText(a.address.ip, b.address.ip) || compareText(a.pod.metadata.uid, b.pod.metadata.uid),
  );
}

export function resolvePort(
  { name, protocol, appProtocol, port, targetPort = port }: ServicePort,
  { spec }: Pod,
): EndpointPort | undefined {
  const number =
    typeof targetPort === "number"
      ? targetPort
      : lastingContainers(spec)
          .flatMap((container) => container.ports ?? [])
          .find((offered) => offered.name === targetPort && offered.protocol === protocol)?.containerPort;
  return number === undefined ? undefined : { name, port: number, protocol, appProtocol };
}
