import { groupBy, unlessEmpty } from "../../api/collections.ts";
import { jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { endpoints, pods, services } from "../../api/resources.ts";
import type { Endpoints, EndpointSubset, Pod, Service } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import { restAfterReading } from "../shared/controller.ts";
import { isReady } from "../shared/pod-state.ts";
import { deleteObject, ignoreTerminatingNamespace, isDeleting } from "../shared/writes.ts";
import { type Backend, backendsOf, labelsFor, podsOfServices, selectorOf } from "./backends.ts";

const MANAGED_BY = "endpoints.kubernetes.io/managed-by";
const MANAGER = "endpoint-controller";
const OVER_CAPACITY = "endpoints.kubernetes.io/over-capacity";
const MOST_ADDRESSES = 1000;

/** Keeps an Endpoints object for each Service that has a selector. */
export function startEndpointsController(runtime: Runtime): void {
  const { cluster, informers } = runtime;
  const [knownServices, knownEndpoints] = [informers.of(services), informers.of(endpoints)];
  const selection = podsOfServices(runtime);
  /** Endpoints that were written by hand go with their Service, but may also come before it. */
  const deletedServices = new Set<string>();

  async function reconcile(key: string): Promise<void> {
    const [service, stored] = [knownServices.get(key), knownEndpoints.get(key)];
    const isLeftOver =
      service === undefined && (deletedServices.has(key) || stored?.metadata.labels?.[MANAGED_BY] === MANAGER);
    if (isLeftOver && stored !== undefined) await deleteObject(runtime, endpoints, stored);
    deletedServices.delete(key);
    if (service === undefined || selectorOf(service) === undefined) return;
    const selected = selection.selectedBy(service);
    const wanted = endpointsOf(service, selected, stored);
    if (stored === undefined) await cluster.create(endpoints, wanted).catch(ignoreTerminatingNamespace);
    else if (!jsonEqual(wanted, stored)) await cluster.update(endpoints, wanted);
    await restAfterReading(runtime, selected.length);
  }

  const after = [knownServices.synced, knownEndpoints.synced, informers.of(pods).synced];
  const queue = new WorkQueue(runtime, { name: "endpoints", after, reconcile });
  selection.wakeOnChange(queue);
  knownServices.subscribe((service, old) => {
    if (service === undefined && old !== undefined) deletedServices.add(keyOf(old.metadata));
  });
  for (const informer of [knownServices, knownEndpoints])
    informer.subscribe((object: Stored | undefined, old: Stored | undefined) => {
      const changed = object ?? old;
      if (changed !== undefined) queue.add(keyOf(changed.metadata));
    });
}

function endpointsOf(
  service: Stored<Service>,
  selected: readonly Stored<Pod>[],
  stored: Endpoints | undefined,
): Endpoints {
  const { publishNotReadyAddresses = false, ipFamilies, ports } = service.spec ?? {};
  const takesTraffic = ({ pod }: Backend): boolean => publishNotReadyAddresses || isReady(pod);
  const backends = backendsOf(service, selected, ipFamilies?.[0] ?? "IPv4")
    .filter((backend) => publishNotReadyAddresses || !isDeleting(backend.pod))
    .filter((backend) => backend.ports.length > 0 || !ports?.length)
    .sort((a, b) => Number(takesTraffic(b)) - Number(takesTraffic(a)));
  const groups = groupBy(backends.slice(0, MOST_ADDRESSES), (backend) => JSON.stringify(backend.ports));
  const subsets = [...groups.values()].map((group): EndpointSubset => ({
    addresses: unlessEmpty(group.filter(takesTraffic).map(({ address }) => address)),
    notReadyAddresses: unlessEmpty(group.filter((backend) => !takesTraffic(backend)).map(({ address }) => address)),
    ports: unlessEmpty(group[0]?.ports),
  }));
  const { [OVER_CAPACITY]: _old, ...others } = stored?.metadata.annotations ?? {};
  const annotations = backends.length > MOST_ADDRESSES ? { ...others, [OVER_CAPACITY]: "truncated" } : others;
  const metadata = {
    ...stored?.metadata,
    namespace: service.metadata.namespace,
    name: service.metadata.name,
    labels: { ...labelsFor(service), [MANAGED_BY]: MANAGER },
    annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
  };
  return { ...stored, metadata, subsets: unlessEmpty(subsets) };
}
