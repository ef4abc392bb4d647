import { groupBy } from "../../api/collections.ts";
import { jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import type { Resource } from "../../api/resource.ts";
import { endpointSlices } from "../../api/resources.ts";
import type { EndpointPort } from "../../api/types/core-v1.ts";
import type { Endpoint, EndpointSlice } from "../../api/types/discovery-v1.ts";
import { SERVICE_NAME_LABEL } from "../../api/well-known.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { WorkQueue } from "../../client/work-queue.ts";
import { allOf } from "../shared/controller.ts";
import { keyBeside } from "../shared/indexes.ts";
import { deleteObject, ignoreTerminatingNamespace, isDeleting } from "../shared/writes.ts";

const MANAGED_BY = "endpointslice.kubernetes.io/managed-by";
const MOST_PER_SLICE = 100;

/** Endpoints of one family and the same ports may share a slice. One without an endpoint stands for an empty slice. */
export interface Entry {
  readonly addressType: string;
  readonly ports: readonly EndpointPort[];
  readonly endpoint?: Endpoint;
}

const groupOf = ({ addressType, ports }: Pick<EndpointSlice, "addressType" | "ports">): string =>
  JSON.stringify([addressType, (ports ?? []).map((p) => [p.name ?? "", p.port, p.protocol, p.appProtocol])]);
const idOf = ({ addresses, targetRef }: Endpoint): string => `${addresses[0]} ${targetRef?.uid}`;

/** Spreads endpoints over slices. Each stays in the slice that it is in, so a change to one pod rewrites one slice. */
export class SliceWriter {
  private readonly runtime: Runtime;
  private readonly owners: Resource;
  private readonly manager: string;

  /** An owner has the name of its Service, and is queued whenever one of its slices changes. */
  constructor(runtime: Runtime, owners: Resource, manager: string, queue: WorkQueue) {
    this.runtime = runtime;
    this.owners = owners;
    this.manager = manager;
    runtime.informers.of(endpointSlices).subscribe((slice, old) => {
      for (const key of [slice, old].map((version) => version && this.byService(version))) if (key) queue.add(key);
    });
  }

  async write(
    owner: Stored,
    ownLabels: Readonly<Record<string, string>> | undefined,
    entries: readonly Entry[],
  ): Promise<void> {
    const { cluster, informers } = this.runtime;
    const { namespace, name } = owner.metadata;
    const labels = { ...ownLabels, [SERVICE_NAME_LABEL]: name, [MANAGED_BY]: this.manager };
    const ownerReferences = [controlledBy(this.owners, owner)];
    const stored = [...informers.of(endpointSlices).index(this.byService).get(keyOf(owner.metadata)).values()];
    const unused = new Set(stored.filter((slice) => !isDeleting(slice)));
    const storedByGroup = groupBy(unused, groupOf);
    const wanted = [...groupBy(entries, groupOf)].flatMap(([group, members]) =>
      fill(storedByGroup.get(group) ?? [], members),
    );
    for (const { old } of wanted) if (old) unused.delete(old);
    await allOf(
      wanted.map(async ({ old, content }) => {
        // A slice whose group has gone is reused, as when the first pod replaces the empty one.
        const base =
          old ?? [...unused].find((slice) => slice.addressType === content.addressType && unused.delete(slice));
        const metadata = { namespace, generateName: `${name}-`, ...base?.metadata, labels, ownerReferences };
        const slice = { ...base, metadata, ...content };
        if (base === undefined) await cluster.create(endpointSlices, slice).catch(ignoreTerminatingNamespace);
        else if (!isSame(slice, base)) await cluster.update(endpointSlices, slice);
      }),
    );
    await allOf([...unused].map((slice) => deleteObject(this.runtime, endpointSlices, slice)));
  }

  private readonly byService = (slice: EndpointSlice): string | undefined => {
    const { labels } = slice.metadata;
    return labels?.[MANAGED_BY] === this.manager ? keyBeside(slice, labels[SERVICE_NAME_LABEL] ?? "") : undefined;
  };
}

function isSame(a: EndpointSlice, b: EndpointSlice): boolean {
  return groupOf(a) === groupOf(b) && jsonEqual([a.metadata, a.endpoints ?? []], [b.metadata, b.endpoints ?? []]);
}

interface Filled {
  readonly old: Stored<EndpointSlice> | undefined;
  readonly content: Pick<EndpointSlice, "addressType" | "ports"> & { readonly endpoints: Endpoint[] };
}

function fill(stored: readonly Stored<EndpointSlice>[], members: readonly Entry[]): Filled[] {
  const { addressType = "", ports } = members[0] ?? {};
  const homeless = new Map(members.flatMap(({ endpoint }) => (endpoint ? [[idOf(endpoint), endpoint] as const] : [])));
  const take = (endpoint: Endpoint): Endpoint[] => {
    const latest = homeless.get(idOf(endpoint));
    return latest && homeless.delete(idOf(endpoint)) ? [latest] : [];
  };
  const sliceOf = (old?: Stored<EndpointSlice>): Filled => ({
    old,
    content: { addressType, ports, endpoints: (old?.endpoints ?? []).flatMap(take) },
  });
  const slices = stored.map(sliceOf);
  const rest = [...homeless.values()];
  for (let i = 0; rest.length > 0 || slices.length === 0; i++) {
    const { endpoints } = (slices[i] ??= sliceOf()).content;
    endpoints.push(...rest.splice(0, MOST_PER_SLICE - endpoints.length));
  }
  const occupied = slices.filter(({ content }) => content.endpoints.length > 0);
  return occupied.length > 0 ? occupied : slices.slice(0, 1);
}
