import { keyOf, type Stored } from "../../api/object.ts";
import { endpoints, endpointSlices, services } from "../../api/resources.ts";
import type { EndpointAddress, Endpoints } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { reconcileEach } from "../shared/controller.ts";
import { isDeleting } from "../shared/writes.ts";
import { familyOf } from "./backends.ts";
import { type Entry, SliceWriter } from "./slice-writer.ts";

/** Copies Endpoints that were written by hand into EndpointSlices. */
export function startEndpointSliceMirroring(runtime: Runtime): void {
  const knownServices = runtime.informers.of(services);
  const isMirrored = ({ metadata }: Stored<Endpoints>): boolean => {
    const service = knownServices.get(keyOf(metadata));
    const isSkipped = metadata.labels?.["endpointslice.kubernetes.io/skip-mirror"] === "true";
    return service !== undefined && service.spec?.selector === undefined && !isSkipped;
  };
  const queue = reconcileEach(runtime, {
    name: "mirror of endpoints",
    resource: endpoints,
    reads: [services, endpointSlices],
    concerns: (object) => !isDeleting(object),
    reconcile: (object) =>
      writer.write(object, object.metadata.labels, isMirrored(object) ? mirroredEntries(object) : []),
  });
  const writer: SliceWriter = new SliceWriter(runtime, endpoints, "endpointslicemirroring-controller.k8s.io", queue);
  knownServices.subscribe((service) => service && queue.add(keyOf(service.metadata)));
}

function mirroredEntries({ subsets = [] }: Endpoints): Entry[] {
  return subsets.flatMap(({ addresses = [], notReadyAddresses = [], ports = [] }) => {
    const entryOf = ({ ip, ...identity }: EndpointAddress, ready: boolean): Entry => ({
      addressType: familyOf(ip),
      ports,
      endpoint: { addresses: [ip], conditions: { ready }, ...identity },
    });
    return [
      ...addresses.map((address) => entryOf(address, true)),
      ...notReadyAddresses.map((address) => entryOf(address, false)),
    ];
  });
}
