import { keyOf, type Stored } from "../../api/object.ts";
import { endpointSlices, nodes, pods, services } from "../../api/resources.ts";
import type { Pod, Service } from "../../api/types/core-v1.ts";
import type { Endpoint } from "../../api/types/discovery-v1.ts";
import { ZONE_LABEL } from "../../api/well-known.ts";
import type { Runtime } from "../../client/runtime.ts";
import { reconcileEach, restAfterReading } from "../shared/controller.ts";
import { isReady } from "../shared/pod-state.ts";
import { isDeleting } from "../shared/writes.ts";
import { type Backend, backendsOf, labelsFor, podsOfServices, selectorOf } from "./backends.ts";
import { type Entry, SliceWriter } from "./slice-writer.ts";

/** Keeps the EndpointSlices of each Service that has a selector. */
export function startEndpointSliceController(runtime: Runtime): void {
  const knownNodes = runtime.informers.of(nodes);
  const selection = podsOfServices(runtime);
  const queue = reconcileEach(runtime, {
    name: "slices of service",
    resource: services,
    reads: [pods, nodes, endpointSlices],
    concerns: (service) => !isDeleting(service),
    async reconcile(service) {
      const selected = selection.selectedBy(service);
      await writer.write(service, labelsFor(service), entriesOf(service, selected));
      await restAfterReading(runtime, selected.length);
    },
  });
  const writer: SliceWriter = new SliceWriter(runtime, services, "endpointslice-controller.k8s.io", queue);
  selection.wakeOnChange(queue);
  knownNodes.subscribe((node, old) => {
    if (node?.metadata.labels?.[ZONE_LABEL] === old?.metadata.labels?.[ZONE_LABEL]) return;
    for (const service of runtime.informers.of(services).values()) queue.add(keyOf(service.metadata));
  });

  function entriesOf(service: Stored<Service>, selected: readonly Stored<Pod>[]): Entry[] {
    if (selectorOf(service) === undefined) return [];
    return (service.spec?.ipFamilies ?? ["IPv4"]).flatMap((addressType): Entry[] => {
      const backends = backendsOf(service, selected, addressType);
      if (backends.length === 0) return [{ addressType, ports: [] }];
      return backends.map((backend) => ({ addressType, ports: backend.ports, endpoint: endpointOf(service, backend) }));
    });
  }

  function endpointOf({ spec }: Service, { pod, address: { ip, ...identity } }: Backend): Endpoint {
    const [serving, terminating] = [isReady(pod), isDeleting(pod)];
    const { nodeName } = identity;
    const zone = knownNodes.get(nodeName ?? "")?.metadata.labels?.[ZONE_LABEL];
    const forZones = zone && spec?.trafficDistribution ? [{ name: zone }] : undefined;
    const forNodes = nodeName && spec?.trafficDistribution === "PreferSameNode" ? [{ name: nodeName }] : undefined;
    const ready = (spec?.publishNotReadyAddresses ?? false) || (serving && !terminating);
    const hints = ready && (forZones ?? forNodes) ? { forZones, forNodes } : undefined;
    return { addresses: [ip], conditions: { ready, serving, terminating }, ...identity, zone, hints };
  }
}
