import { badRequest } from "../api/errors.ts";
import type { KubeObject, ObjectName, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { pods } from "../api/resources.ts";
import type { DeleteOptions } from "../api/types/meta-v1.ts";
import type {
  Cluster,
  LogOptions,
  ObjectList,
  Patch,
  Selection,
  ServedResource,
  SubresourceCall,
  WatchEvent,
  WatchOptions,
  WriteOptions,
} from "../client/cluster.ts";
import { DEFAULT_FIELD_MANAGER } from "../client/cluster.ts";
import { accessOf, authorize } from "./access/authorize.ts";
import type { Backend } from "./backend.ts";
import { servedResources } from "./discovery.ts";
import { findEndpoint, methodNotAllowed, type Endpoint } from "./endpoint.ts";
import type { Computed } from "./extension.ts";
import type { ApiRequest, User } from "./request.ts";
import { runAction } from "./verbs/action.ts";
import { getComputed, listComputed } from "./verbs/computed.ts";
import { create } from "./verbs/create.ts";
import { remove, removeCollection } from "./verbs/delete.ts";
import { get } from "./verbs/get.ts";
import { list } from "./verbs/list.ts";
import { openLogs } from "./verbs/logs.ts";
import { patch } from "./verbs/patch.ts";
import { changeScale, getScale } from "./verbs/scale.ts";
import { update } from "./verbs/update.ts";
import { prepareWatch } from "./verbs/watch.ts";

const VERB_OF_METHOD = { GET: "get", POST: "create", PUT: "update" };
const COLLECTION_VERBS = new Set(["list", "watch", "deletecollection"]);

/** For a caller that wants to hear what an HTTP client would. Warnings are added to the list. */
type Checks = Pick<ApiRequest, "fieldValidation" | "warnings">;

/** The request pipeline without HTTP: nothing is serialised, and replies are the stored objects themselves. */
export class LocalCluster implements Cluster {
  readonly canAddFinalizer = true;
  private readonly backend: Backend;
  private readonly user: User;
  private readonly checks: Checks | undefined;
  private readonly takeTurn: (() => Promise<void>) | undefined;

  constructor(backend: Backend, user: User, checks?: Checks, takeTurn?: () => Promise<void>) {
    this.backend = backend;
    this.user = user;
    this.checks = checks;
    this.takeTurn = takeTurn;
  }

  async get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<Stored<T>> {
    const request = this.admit("get", resource, name);
    const computed = this.computed(resource);
    return (computed ? await getComputed(computed, request) : (await get(this.backend, request)).object) as Stored<T>;
  }

  async list<T extends KubeObject>(resource: Resource<T>, selection: Selection = {}): Promise<ObjectList<T>> {
    const request = this.admit("list", resource, selection);
    const computed = this.computed(resource);
    const { items, metadata } = await (computed
      ? listComputed(computed, request, selection)
      : list(this.backend, request, selection));
    return { items: items.map(({ object }) => object as Stored<T>), resourceVersion: metadata.resourceVersion };
  }

  async watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const watch = prepareWatch(this.backend, this.admit("watch", resource, options), options);
    return watch((changes) => {
      for (const { type, item } of changes) onEvent({ type, object: item.object as Stored<T> });
    }, options.signal);
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<Stored<T>> {
    return this.write(async () => {
      const request = this.admit("create", resource, { namespace: object.metadata.namespace }, options);
      return (await create(this.backend, request, object, options?.hasStoredSpec)).object as Stored<T>;
    });
  }

  update<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<Stored<T>> {
    return this.write(
      async () =>
        (await update(this.backend, this.admit("update", resource, object.metadata, options), object)).result
          .object as Stored<T>,
    );
  }

  patch<T extends KubeObject>(
    resource: Resource<T>,
    name: ObjectName,
    change: Patch,
    options?: WriteOptions,
  ): Promise<Stored<T>> {
    return this.write(
      async () =>
        (await patch(this.backend, this.admit("patch", resource, name, options), change)).result.object as Stored<T>,
    );
  }

  delete(resource: Resource, name: ObjectName, options: DeleteOptions = {}): Promise<void> {
    return this.write(async () => {
      await remove(
        this.backend,
        this.admit("delete", resource, name, { dryRun: Boolean(options.dryRun?.length) }),
        options,
      );
    });
  }

  deleteCollection(resource: Resource, selection: Selection, options: DeleteOptions = {}): Promise<void> {
    return this.write(async () => {
      const request = this.admit("deletecollection", resource, selection, { dryRun: Boolean(options.dryRun?.length) });
      await removeCollection(this.backend, request, selection, options);
    });
  }

  call<Reply>(
    resource: Resource,
    name: ObjectName,
    { method, subresource, body, labelSelector }: SubresourceCall,
  ): Promise<Reply> {
    const { backend } = this;
    return this.write(async () => {
      const endpoint = findEndpoint(backend.kinds, resource, subresource);
      const request = this.requestFor(VERB_OF_METHOD[method], endpoint, name, { subresource });
      if (endpoint.type === "action" && method === "POST")
        return (await runAction(backend, request, endpoint.action, body)) as Reply;
      if (endpoint.type === "computed" && method === "GET")
        return (await getComputed(endpoint.computed, request, { labelSelector })) as Reply;
      if (endpoint.type !== "scale" || method === "POST") throw methodNotAllowed();
      const { access } = endpoint;
      return (await (method === "GET"
        ? getScale(backend, request, access)
        : changeScale(backend, request, access, { type: "replace", body }))) as Reply;
    });
  }

  async *logs(pod: ObjectName, options: LogOptions = {}): AsyncIterable<Uint8Array> {
    const request = this.requestFor("get", findEndpoint(this.backend.kinds, pods, "log"), pod, { subresource: "log" });
    yield* (await openLogs(this.backend, request, options)) ?? [];
  }

  discover(): Promise<readonly ServedResource[]> {
    return Promise.resolve(servedResources(this.backend.kinds.catalog));
  }

  private computed({ group, version, plural }: Resource): Computed | undefined {
    return this.backend.kinds.findComputed(group, version, plural);
  }

  private async write<Reply>(work: () => Promise<Reply>): Promise<Reply> {
    if (this.takeTurn) await this.takeTurn();
    try {
      return await work();
    } catch (error) {
      // A refusal may rest on a write that readers cannot see yet.
      await this.backend.store.durable();
      throw error;
    }
  }

  private admit(verb: string, resource: Resource, name: Partial<ObjectName>, options: WriteOptions = {}): ApiRequest {
    const endpoint = findEndpoint(this.backend.kinds, resource, options.subresource ?? "");
    const isComputedRead = endpoint.type === "computed" && (verb === "get" || verb === "list");
    if (endpoint.type !== "object" && !isComputedRead) throw methodNotAllowed();
    if (!name.name && verb !== "create" && !COLLECTION_VERBS.has(verb))
      throw badRequest(`a name is needed to ${verb} a ${resource.kind}`);
    return this.requestFor(verb, endpoint, name, options);
  }

  private requestFor(
    verb: string,
    { kind }: Endpoint,
    { namespace, name }: Partial<ObjectName>,
    options: WriteOptions,
  ): ApiRequest {
    const { namespaced } = kind.resource;
    if (namespaced && !namespace && verb !== "list" && verb !== "watch")
      throw badRequest(`a namespace is needed to ${verb} a ${kind.resource.kind}`);
    const request: ApiRequest = {
      user: this.user,
      kind,
      namespace: (namespaced && namespace) || "",
      name: name ?? "",
      subresource: options.subresource ?? "",
      addedFinalizer: options.addedFinalizer,
      dryRun: options.dryRun ?? false,
      fieldManager: options.fieldManager ?? DEFAULT_FIELD_MANAGER,
      fieldValidation: this.checks?.fieldValidation ?? "Ignore",
      warnings: this.checks?.warnings ?? [],
    };
    if (kind.deprecation) request.warnings.push(kind.deprecation);
    authorize(this.backend.authorizer, this.user, accessOf(request, verb));
    return request;
  }
}
