import { type Clock, sleep } from "../../api/clock.ts";
import { expired, ignoreForbidden, ignoreNotFound } from "../../api/errors.ts";
import type { KubeObject, ObjectName } from "../../api/object.ts";
import { claimNamesOf } from "../../api/pod-claims.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Resource } from "../../api/resource.ts";
import { nodes, pods, resourceClaims, resourceSlices } from "../../api/resources.ts";
import type { ObjectList, Selection, WatchEvent, WatchOptions } from "../../client/cluster.ts";
import { RemoteCluster } from "../../client/remote.ts";
import type { Requester } from "../../client/remote/requester.ts";
import { followSignals } from "../../client/signals.ts";
import { type Membership, requesterFor } from "./membership.ts";

const CLAIM_POLL_MS = 1000;

function nodeFieldOf({ plural, version }: Resource): string | undefined {
  if (plural === nodes.plural) return "metadata.name";
  if (plural === resourceSlices.plural) return version === "v1alpha2" ? "nodeName" : "spec.nodeName";
  return plural === pods.plural ? "spec.nodeName" : undefined;
}

/** The cluster as far as one node may see it, so that the code that runs pods is the same beside a server and apart. */
export class OwnView extends RemoteCluster {
  /** Set once the Node has been deleted, which leaves it no objects at all. */
  isEmpty = false;
  private readonly requests: Requester;
  private readonly node: string;
  private readonly clock: Clock;

  constructor({ name, server, ca, cert, key }: Membership, clock: Clock) {
    const user = { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) };
    const requests = requesterFor({ server, ca }, user, clock);
    super(requests, "");
    this.requests = requests;
    this.node = name;
    this.clock = clock;
  }

  /** Fails the requests under way, for a caller who knows the connection to be dead. The next one opens another. */
  disconnect(): void {
    this.requests.disconnect();
  }

  override async list<T extends KubeObject>(resource: Resource<T>, selection?: Selection): Promise<ObjectList<T>> {
    if (this.isEmpty) return { items: [], resourceVersion: "" };
    if (resource.plural !== resourceClaims.plural) return super.list(resource, this.narrowed(resource, selection));
    const read = (name: ObjectName): Promise<ObjectList<T>["items"][number] | undefined> =>
      this.get(resource, name).catch(ignoreNotFound).catch(ignoreForbidden);
    const { items: own, resourceVersion } = await this.list(pods);
    const names = own
      .filter((pod) => !isPodFinished(pod))
      .flatMap((pod) => claimNamesOf(pod).map((name) => ({ namespace: pod.metadata.namespace, name })));
    const claims = await Promise.all(names.map(read));
    return { items: claims.filter((claim) => claim !== undefined), resourceVersion };
  }

  override async watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    if (this.isEmpty) return sleep(this.clock, CLAIM_POLL_MS, options.signal);
    if (resource.plural !== resourceClaims.plural)
      return super.watch(resource, { ...options, ...this.narrowed(resource, options) }, onEvent);
    await this.untilClaimsMatter(options);
    throw expired("a node reads its pods' claims one by one, so they must be listed again");
  }

  /** Claims are read again whenever a pod of this node changes, and each second while one waits to start. */
  private async untilClaimsMatter({ resourceVersion, signal }: WatchOptions): Promise<void> {
    const { items } = await this.list(pods, { fieldSelector: "status.phase=Pending" });
    if (items.some((pod) => claimNamesOf(pod).length > 0)) return sleep(this.clock, CLAIM_POLL_MS, signal);
    const over = followSignals(signal);
    await this.watch(pods, { resourceVersion, signal: over.signal }, ({ type, object }) => {
      if (type !== "BOOKMARK" && claimNamesOf(object).length > 0) over.abort();
    }).finally(() => over.abort());
  }

  private narrowed(resource: Resource, selection: Selection = {}): Selection {
    const field = nodeFieldOf(resource);
    if (field === undefined) return selection;
    return {
      ...selection,
      fieldSelector: [`${field}=${this.node}`, selection.fieldSelector].filter(Boolean).join(","),
    };
  }
}
