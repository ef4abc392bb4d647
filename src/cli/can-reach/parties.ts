/** Finds the pods, templates or addresses that a reference stands for. */
import { formatIp, type Ip, parseIp } from "../../api/network/ip.ts";
import { hostNetworking, type Party, portsNamed, protocolOf } from "../../api/network/party.ts";
import { controllerOf, type KubeObject } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Resource } from "../../api/resource.ts";
import { jobs, pods, services } from "../../api/resources.ts";
import { formatLabels, hasLabels, type Labels } from "../../api/selector.ts";
import type { Pod, Service } from "../../api/types/core-v1.ts";
import { JOB_NAME_LABEL, NAMESPACE_NAME_LABEL } from "../../api/well-known.ts";
import { POD_BEARERS, podTemplateOf } from "../../api/workload-template.ts";
import type { Inventory } from "./inventory.ts";
import { NAMEABLE, type Named, type Port, type Reference } from "./reference.ts";

export interface Target {
  readonly to: Party;
  readonly port: number;
  readonly protocol: string;
}

interface Found {
  readonly resource: Resource;
  readonly object: KubeObject;
}

const titleOf = ({ resource, object: { metadata } }: Found): string =>
  `${metadata.namespace}/${resource.kind.toLowerCase()}/${metadata.name}`;

const parseAll = (texts: readonly (string | undefined)[]): Ip[] => texts.flatMap((text) => parseIp(text ?? "") ?? []);
const addressesOf = ({ status }: Pod): Ip[] => parseAll(status?.podIPs?.map(({ ip }) => ip) ?? [status?.podIP]);
const has = (addresses: readonly Ip[], ip: Ip): boolean => addresses.some((own) => formatIp(own) === formatIp(ip));

/** With the labels that the server adds to a Job's template. */
function labelsOf({ resource, object }: Found): Labels | undefined {
  const labels = podTemplateOf(resource, object)?.metadata?.labels;
  const name = object.metadata.name ?? "";
  return resource === jobs ? { "job-name": name, [JOB_NAME_LABEL]: name, ...labels } : labels;
}

export class Parties {
  private readonly inventory: Inventory;

  constructor(inventory: Inventory) {
    this.inventory = inventory;
  }

  async sources(reference: Reference): Promise<Party[]> {
    const found = await this.find(reference, false);
    if (!("resource" in found)) return [found];
    return found.resource === services ? this.behind(found) : [await this.partyOf(found, reference)];
  }

  /** `notes` takes the pods that a Service leaves out. */
  async targets(reference: Reference, asked: Port, notes: string[]): Promise<Target[]> {
    const found = await this.find(reference, true);
    if (!("resource" in found) || found.resource !== services) {
      const to = "resource" in found ? await this.partyOf(found, reference) : found;
      const target = targetAt(to, asked);
      if (target === undefined) throw new Error(lacksPort(to, asked));
      return [target];
    }
    const backends = await this.behind(found);
    const inner = targetPortOf(found, asked);
    const targets = backends.flatMap((to) => targetAt(to, inner) ?? []);
    const [lacking] = backends.filter((to) => targetAt(to, inner) === undefined);
    if (lacking && targets.length === 0)
      throw new Error(`${titleOf(found)} leads nowhere: ${lacksPort(lacking, inner)}`);
    if (lacking) notes.push(`${titleOf(found)} leaves out some pods: ${lacksPort(lacking, inner)}`);
    return targets;
  }

  private async find(reference: Reference, isDestination: boolean): Promise<Found | Party> {
    if ("name" in reference) return this.named(reference, isDestination);
    const pod = (await this.inventory.list(pods)).find(
      (one) => !isPodFinished(one) && !hostNetworking(one.spec) && has(addressesOf(one), reference),
    );
    if (pod) return { resource: pods, object: pod };
    const service = (isDestination ? await this.inventory.list(services) : []).find(({ spec }) =>
      has(parseAll([spec?.clusterIP, ...(spec?.clusterIPs ?? [])]), reference),
    );
    return service ? { resource: services, object: service } : { name: formatIp(reference), addresses: [reference] };
  }

  /** A bare name is first a Service where it is dialled, as in DNS, and first a workload where it dials. */
  private async named({ namespace, resource, name }: Named, isDestination: boolean): Promise<Found> {
    const all = await this.all(resource ? [resource] : NAMEABLE, namespace);
    const found = all.filter(({ object }) => object.metadata.name === name);
    const preferred = found.filter((one) => (one.resource === services) === isDestination);
    const [first, ...others] = preferred.length > 0 ? preferred : found;
    if (first === undefined) {
      const what = resource?.kind ?? "pod, workload or Service";
      throw new Error(`there is no ${what} "${name}" in namespace "${namespace}" ${this.inventory.where}`);
    }
    if (others.length > 0)
      throw new Error(`"${name}" could be ${[first, ...others].map(titleOf).join(" or ")}; say which`);
    return first;
  }

  private async all(resources: readonly Resource[], namespace: string | undefined): Promise<Found[]> {
    const lists = resources.map(async (resource) =>
      (await this.inventory.list(resource, namespace)).map((object) => ({ resource, object })),
    );
    return (await Promise.all(lists)).flat();
  }

  /** The pods that a Service selects. Templates stand in for theirs while no controller has made any. */
  private async behind(found: Found): Promise<Party[]> {
    const { metadata, spec } = found.object as Service;
    if (spec?.type === "ExternalName")
      throw new Error(`${titleOf(found)} is only a name for ${spec.externalName}; ask about that host's address`);
    if (Object.keys(spec?.selector ?? {}).length === 0)
      throw new Error(`${titleOf(found)} has no selector; ask about one of the addresses behind it`);
    const selected = (await this.all(POD_BEARERS, metadata.namespace)).filter((one) =>
      hasLabels(labelsOf(one), spec?.selector),
    );
    const live = selected.filter(({ resource, object }) => resource === pods && !isPodFinished(object as Pod));
    const areManaged = live.some(({ object }) => controllerOf(object));
    const templates = selected.filter(
      ({ resource, object }) => resource !== pods && !areManaged && !controllerOf(object),
    );
    const backends = [...live, ...templates];
    if (backends.length === 0)
      throw new Error(
        `${titleOf(found)} selects ${formatLabels(spec?.selector)}, which nothing ${this.inventory.where} has`,
      );
    return Promise.all(backends.map((backend) => this.partyOf(backend)));
  }

  /** A pod that was named by one of its addresses is reached at that one. */
  private async partyOf(found: Found, reference?: Reference): Promise<Party> {
    const { resource, object } = found;
    const spec = podTemplateOf(resource, object)?.spec;
    if (!spec?.containers?.length) throw new Error(`${titleOf(found)} has no containers`);
    const pod = resource === pods ? (object as Pod) : undefined;
    const { namespace = "" } = object.metadata;
    return {
      name: titleOf(found),
      addresses: reference && "family" in reference ? [reference] : pod ? addressesOf(pod) : [],
      pod: {
        namespace,
        namespaceLabels: { ...(await this.inventory.labelsOf(namespace)), [NAMESPACE_NAME_LABEL]: namespace },
        labels: labelsOf(found),
        spec,
        nodeAddresses: parseAll(pod?.status?.hostIPs?.map(({ ip }) => ip) ?? [pod?.status?.hostIP]),
        isTemplate: pod === undefined,
      },
    };
  }
}

/** Of several ports that fit, TCP's. */
function choose<P extends { readonly protocol?: string }>(
  ports: readonly P[],
  protocol: string | undefined,
): P | undefined {
  return ports.find((port) => protocolOf(port) === (protocol ?? "TCP")) ?? (protocol ? undefined : ports[0]);
}

function targetAt(to: Party, { port, protocol }: Port): Target | undefined {
  if (typeof port === "number") return { to, port, protocol: protocol ?? "TCP" };
  const named = choose(portsNamed(to, port), protocol);
  return named && { to, port: named.containerPort, protocol: protocolOf(named) };
}

function lacksPort({ name }: Party, { port, protocol }: Port): string {
  return `${name} has no ${protocol ? `${protocol} ` : ""}port named "${port}"`;
}

function targetPortOf(found: Found, asked: Port): Port {
  const { ports = [], clusterIP } = (found.object as Service).spec ?? {};
  // Its name resolves to the pods' own addresses, so nothing maps the port.
  if (clusterIP === "None" && typeof asked.port === "number") return asked;
  const fitting = ports.filter(({ name, port }) => name === asked.port || port === asked.port);
  const chosen = choose(fitting, asked.protocol);
  if (chosen) return { port: chosen.targetPort || chosen.port, protocol: protocolOf(chosen) };
  const offered = ports.map((port) => `${port.port}/${protocolOf(port)}${port.name ? ` (${port.name})` : ""}`);
  const wanted = [asked.port, asked.protocol].filter(Boolean).join("/");
  throw new Error(
    `${titleOf(found)} has no port ${wanted}, only ${offered.join(", ") || "none"}; for a pod's own port, name the pod or workload as KIND/NAME`,
  );
}
