import { extended } from "../api/json.ts";
import type { KubeObject, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { Cluster, WriteOptions } from "../client/cluster.ts";

/** The newest known version of one object: the informer's, or the reply to our own write if the informer lags. */
export class Latest<T extends KubeObject> {
  private object: Stored<T>;
  /** Versions that our writes have replaced. Each write is conditional, so no other lies between them. */
  private readonly superseded = new Set<string>();
  private readonly cluster: Cluster;
  private readonly resource: Resource<T>;

  constructor(cluster: Cluster, resource: Resource<T>, object: Stored<T>) {
    this.cluster = cluster;
    this.resource = resource;
    this.object = object;
  }

  get value(): Stored<T> {
    return this.object;
  }

  /** The informer has yet to show our last write, and so perhaps what others wrote before it. */
  get isAhead(): boolean {
    return this.superseded.size > 0;
  }

  /** Takes the informer's version. Returns whether it is news. */
  observe(object: Stored<T>): boolean {
    const { resourceVersion } = object.metadata;
    if (this.superseded.has(resourceVersion)) return false;
    this.superseded.clear();
    const isNews = resourceVersion !== this.object.metadata.resourceVersion;
    this.object = object;
    return isNews;
  }

  /** A merge patch that is refused with a conflict if the object has changed since `value`. */
  async patch(body: { readonly metadata?: object; readonly spec?: object; readonly status?: object }): Promise<void> {
    const base = this.object;
    const { uid, resourceVersion } = base.metadata;
    const patch = {
      type: "merge",
      body: { ...body, metadata: extended(body.metadata, { uid, resourceVersion }) },
    } as const;
    const subresource = body.status && "status";
    this.accept(await this.cluster.patch(this.resource, base.metadata, patch, { subresource }), resourceVersion);
  }

  /** Replaces the object with a changed copy of `value`. Unlike a merge patch, it keeps nulls. */
  async update(changed: T, options?: WriteOptions): Promise<void> {
    const { resourceVersion } = this.object.metadata;
    // The server keeps the field managers that a write leaves out.
    const metadata = { ...changed.metadata, resourceVersion, managedFields: undefined };
    this.accept(await this.cluster.update(this.resource, { ...changed, metadata }, options), resourceVersion);
  }

  private accept(reply: Stored<T>, resourceVersion: string): void {
    if (this.object.metadata.resourceVersion !== resourceVersion) return;
    if (reply.metadata.resourceVersion !== resourceVersion) this.superseded.add(resourceVersion);
    this.object = reply;
  }
}
