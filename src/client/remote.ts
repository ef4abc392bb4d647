import type { WebSocket } from "ws";
import { systemClock, type Clock } from "../api/clock.ts";
import { parseTrustedJson } from "../api/codec/json.ts";
import { ApiError, badRequest, isExpired } from "../api/errors.ts";
import type { KubeObject, ObjectName, Stored } from "../api/object.ts";
import { STREAM_PROTOCOLS, type StreamOptions } from "../api/pod-streams.ts";
import { apiVersionOf, type Resource } from "../api/resource.ts";
import { pods } from "../api/resources.ts";
import type { DeleteOptions, ListMeta, Status } from "../api/types/meta-v1.ts";
import {
  DEFAULT_FIELD_MANAGER,
  PATCH_MEDIA_TYPES,
  type CallOptions,
  type Cluster,
  type LogOptions,
  type ObjectList,
  type Patch,
  type Selection,
  type ServedResource,
  type SubresourceCall,
  type WatchEvent,
  type WatchOptions,
  type WriteOptions,
} from "./cluster.ts";
import { currentContext, type Kubeconfig } from "./kubeconfig.ts";
import { discover } from "./remote/discovery.ts";
import { Requester, type Call, type RemoteOptions } from "./remote/requester.ts";

const PAGE_SIZE = 2000;

type Sender = Pick<Requester, "json" | "stream" | "webSocket" | "close">;

/** Opens no connection before the first request. */
export function connect(config: Kubeconfig, clock: Clock = systemClock, options: RemoteOptions = {}): RemoteCluster {
  const context = currentContext(config);
  return new RemoteCluster(new Requester(context, clock, options), context.namespace, options.dropsManagedFields);
}

/** Any Kubernetes API server, over HTTP. */
export class RemoteCluster implements Cluster {
  /** The namespace of the kubeconfig's context. */
  readonly namespace: string;
  private readonly requester: Sender;
  private readonly dropsManagedFields: boolean;

  constructor(requester: Sender, namespace: string, dropsManagedFields = false) {
    this.dropsManagedFields = dropsManagedFields;
    this.requester = requester;
    this.namespace = namespace;
  }

  /** The same connection, with the options added to each request. */
  withOptions({ signal, fieldValidation, onWarning }: CallOptions): Cluster {
    const { requester } = this;
    const extended = (call: Call): Call => {
      const isChecked = call.method !== "GET" && call.method !== "DELETE";
      return {
        ...call,
        signal: call.signal ?? signal,
        onWarning,
        query: isChecked ? { ...call.query, fieldValidation } : call.query,
      };
    };
    const sender: Sender = {
      webSocket: (call, protocol) => requester.webSocket(call, protocol),
      json: (call) => requester.json(extended(call)),
      stream: (call) => requester.stream(extended(call)),
      close: () => requester.close(),
    };
    return new RemoteCluster(sender, this.namespace);
  }

  async get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<Stored<T>> {
    return this.requester.json({ method: "GET", path: objectPath(resource, name) });
  }

  async list<T extends KubeObject>(
    resource: Resource<T>,
    { namespace, labelSelector, fieldSelector }: Selection = {},
  ): Promise<ObjectList<T>> {
    const path = collectionPath(resource, namespace);
    const type = { kind: resource.kind, apiVersion: apiVersionOf(resource) };
    let items: Stored<T>[] = [];
    let page: { limit?: number; continue?: string } = { limit: PAGE_SIZE };
    for (;;) {
      try {
        const reply = await this.requester.json<{ items: Stored<T>[] | null; metadata: ListMeta }>({
          method: "GET",
          path,
          query: { labelSelector, fieldSelector, ...page },
        });
        // The items of a built-in list come without their type.
        for (const item of reply.items ?? []) items.push(this.trimmed(Object.assign(item, type)));
        if (!reply.metadata.continue) return { items, resourceVersion: reply.metadata.resourceVersion ?? "" };
        page = { limit: PAGE_SIZE, continue: reply.metadata.continue };
      } catch (error) {
        if (!isExpired(error) || !page.continue) throw error;
        // The objects change faster than they can be paged through, so they are asked for whole.
        items = [];
        page = {};
      }
    }
  }

  async watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, signal } = options;
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, labelSelector, fieldSelector };
    try {
      const stream = await this.requester.stream({
        method: "GET",
        path: collectionPath(resource, namespace),
        query,
        signal,
      });
      // A line cut short by a lost connection is never delivered; the caller resumes before it.
      let partial = "";
      for await (const chunk of stream.setEncoding("utf8") as AsyncIterable<string>) {
        const lines = chunk.split("\n");
        lines[0] = partial + lines[0];
        partial = lines.pop() as string;
        for (const line of lines) {
          const event = parseTrustedJson(line) as WatchEvent<T> | { type: "ERROR"; object: Status };
          if (event.type === "ERROR") throw ApiError.fromStatus(event.object);
          this.trimmed(event.object);
          onEvent(event);
        }
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  async create<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<Stored<T>> {
    const path = collectionPath(resource, requiredNamespace(resource, object.metadata));
    return this.requester.json({ method: "POST", path, query: writeQuery(options), body: typed(resource, object) });
  }

  async update<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<Stored<T>> {
    const path = objectPath(resource, object.metadata, options?.subresource);
    return this.requester.json({ method: "PUT", path, query: writeQuery(options), body: typed(resource, object) });
  }

  async patch<T extends KubeObject>(
    resource: Resource<T>,
    name: ObjectName,
    patch: Patch,
    options?: WriteOptions,
  ): Promise<Stored<T>> {
    const query = writeQuery(options);
    return this.requester.json({
      method: "PATCH",
      path: objectPath(resource, name, options?.subresource),
      query:
        patch.type === "apply"
          ? { ...query, fieldManager: options?.fieldManager ?? DEFAULT_FIELD_MANAGER, force: patch.force }
          : query,
      contentType: PATCH_MEDIA_TYPES[patch.type],
      body: patch.body,
    });
  }

  async delete(resource: Resource, name: ObjectName, options?: DeleteOptions): Promise<void> {
    await this.requester.json({ method: "DELETE", path: objectPath(resource, name), body: options });
  }

  async deleteCollection(resource: Resource, selection: Selection, options?: DeleteOptions): Promise<void> {
    const { labelSelector, fieldSelector } = selection;
    const path = collectionPath(resource, requiredNamespace(resource, selection));
    await this.requester.json({ method: "DELETE", path, query: { labelSelector, fieldSelector }, body: options });
  }

  async call<Reply>(
    resource: Resource,
    name: ObjectName,
    { method, subresource, body, labelSelector }: SubresourceCall,
  ): Promise<Reply> {
    const path = subresource ? objectPath(resource, name, subresource) : collectionPath(resource, name.namespace);
    return this.requester.json({ method, path, body, query: { labelSelector } });
  }

  /** Joins the command of a pod's only container. Messages are the frames of `pod-streams.ts`. */
  attach(pod: ObjectName, query: Partial<Pick<StreamOptions, "stdin" | "stdout" | "tty">>): Promise<WebSocket> {
    return this.requester.webSocket({ path: objectPath(pods, pod, "attach"), query }, STREAM_PROTOCOLS[0]);
  }

  async *logs(pod: ObjectName, { signal, ...query }: LogOptions = {}): AsyncIterable<Uint8Array> {
    try {
      yield* await this.requester.stream({
        method: "GET",
        path: objectPath(pods, pod, "log"),
        query,
        accept: "*/*",
        signal,
      });
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }

  discover(group?: string): Promise<readonly ServedResource[]> {
    return discover(this.requester, group);
  }

  /** Safe from anywhere, the callback of a reply included. */
  close(): void {
    this.requester.close();
  }

  private trimmed<T extends KubeObject>(object: T): T {
    if (this.dropsManagedFields) Object.assign(object.metadata, { managedFields: undefined });
    return object;
  }
}

function collectionPath(resource: Resource, namespace: string | undefined): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${resource.group ? "/apis" : "/api"}/${apiVersionOf(resource)}${scope}/${resource.plural}`;
}

function objectPath(resource: Resource, name: Partial<ObjectName>, subresource?: string): string {
  if (!name.name) throw badRequest(`a name is needed to address a ${resource.kind}`);
  const path = `${collectionPath(resource, requiredNamespace(resource, name))}/${segment(name.name)}`;
  return subresource ? `${path}/${subresource}` : path;
}

function requiredNamespace(resource: Resource, { namespace }: Selection): string | undefined {
  if (resource.namespaced && !namespace) throw badRequest(`a namespace is needed to address a ${resource.kind}`);
  return namespace;
}

/** Servers decode a path before they route it, so escaping alone would not keep a name from leading elsewhere. */
function segment(name: string): string {
  if (name === "." || name === ".." || name.includes("/"))
    throw badRequest(`${JSON.stringify(name)} is not a valid name`);
  return encodeURIComponent(name);
}

function typed(resource: Resource, object: KubeObject): KubeObject {
  return { kind: resource.kind, apiVersion: apiVersionOf(resource), ...object };
}

function writeQuery({ fieldManager, dryRun }: WriteOptions = {}): Call["query"] {
  return { fieldManager, dryRun: dryRun ? "All" : undefined };
}
