import { setMaxListeners } from "node:events";
import { badRequest } from "../../api/errors.ts";
import { type Builds, type Input, plainCopy, plainObject } from "../../api/input.ts";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { lazy } from "../../api/lazy.ts";
import type { KubeObject, ObjectName, Stored } from "../../api/object.ts";
import { apiVersionOf, isResource, type Resource } from "../../api/resource.ts";
import { pods } from "../../api/resources.ts";
import { formatFieldSelector } from "../../api/selector.ts";
import type { DeleteOptions as DeleteBody } from "../../api/types/meta-v1.ts";
import type {
  CallOptions,
  Cluster,
  LogOptions,
  ObjectList,
  Patch as RawPatch,
  Selection,
  ServedResource,
  SubresourceCall,
} from "../cluster.ts";
import { followSignals, untilAborted } from "../signals.ts";
import { checkCall } from "./checks.ts";
import { NotFoundError, typedError } from "./errors.ts";
import type { Link } from "./link.ts";
import { type Host, type Informer, informerOver, running, type Running, startFollower } from "./mirror.ts";
import type {
  ApplyOptions,
  ClientOptions,
  DeleteOptions,
  ListOptions,
  Name,
  Patch,
  RequestOptions,
  WatchOptions,
  WriteOptions,
} from "./options.ts";
import { type Reconcile, type ReconcileOptions, startReconciler } from "./reconciler.ts";
import { type Change, followChanges } from "./watch.ts";

/** Not the name under which Berth's own controllers write. */
const DEFAULT_MANAGER = "berth-client";
const MOST_REMEMBERED_WARNINGS = 1000;

const loadFacts = lazy(async () => ({
  ...(await import("../../api/wire-names.ts")),
  ...(await import("../../api/facts/index.ts")),
}));

/** A builder from `berth/apply`, or an object that names its own `apiVersion` and `kind`. */
export type Configuration<T> =
  | Builds<T>
  | { readonly apiVersion?: string; readonly kind?: string; readonly metadata?: object };

type Arguments<Options> = [Resource, unknown, Options?] | [unknown, Options?];

/** A typed client of any Kubernetes API server. What it returns belongs to the caller, and what it is given is never changed. */
export class Client implements AsyncDisposable {
  /** Where a call on one object goes if it names no namespace. */
  readonly namespace: string;
  private readonly link: Link;
  private readonly options: ClientOptions;
  private readonly disconnect: () => void;
  private readonly warned = new Set<string>();
  private served: readonly ServedResource[] = [];

  /** Use `connect`, or the `client` of `startCluster`. */
  constructor(link: Link, options: ClientOptions, disconnect: () => void) {
    this.link = link;
    this.options = options;
    this.disconnect = disconnect;
    this.namespace = options.namespace ?? "default";
  }

  async get<T extends KubeObject>(resource: Resource<T>, name: Name, options: RequestOptions = {}): Promise<Stored<T>> {
    checkCall("get", resource, options);
    return this.request(options, (cluster) => cluster.get(resource, this.locate(resource, name)));
  }

  /** Across all namespaces, unless one is given. */
  async list<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): Promise<ObjectList<T>> {
    checkCall("list", resource, options);
    return this.request(options, (cluster) => cluster.list(resource, selectionOf(options)));
  }

  async create<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<Input<T>>,
    options: WriteOptions = {},
  ): Promise<Stored<T>> {
    checkCall("create", resource, options);
    return this.write(resource, object, options, (cluster, body, settings) => cluster.create(resource, body, settings));
  }

  async update<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<Input<T>>,
    options: WriteOptions = {},
  ): Promise<Stored<T>> {
    checkCall("update", resource, options);
    return this.write(resource, object, options, (cluster, body, settings) => cluster.update(resource, body, settings));
  }

  updateStatus<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<Input<T>>,
    options: WriteOptions = {},
  ): Promise<Stored<T>> {
    return this.update(resource, object, { ...options, subresource: "status" });
  }

  async patch<T extends KubeObject>(
    resource: Resource<T>,
    name: Name,
    patch: NoInfer<Patch<T>>,
    options: WriteOptions = {},
  ): Promise<Stored<T>> {
    checkCall("patch", resource, options);
    return this.request(options, async (cluster) => {
      if (!["merge", "strategic", "json"].includes(patch?.type))
        throw badRequest('a patch is { type: "merge", "strategic" or "json", body }');
      const body = patch.type === "json" ? plainCopy(patch.body) : await wireForm(resource, patch.body);
      return cluster.patch(
        resource,
        this.locate(resource, name),
        { type: patch.type, body } as RawPatch,
        this.settingsOf(options),
      );
    });
  }

  patchStatus<T extends KubeObject>(
    resource: Resource<T>,
    name: Name,
    patch: NoInfer<Patch<T>>,
    options: WriteOptions = {},
  ): Promise<Stored<T>> {
    return this.patch(resource, name, patch, { ...options, subresource: "status" });
  }

  /** Server-side apply: creates the object, or makes the manager's fields in it exactly those given. */
  apply<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<Input<T>>,
    options?: ApplyOptions,
  ): Promise<Stored<T>>;
  apply<T extends KubeObject = KubeObject>(object: Configuration<T>, options?: ApplyOptions): Promise<Stored<T>>;
  apply(...args: Arguments<ApplyOptions>): Promise<Stored> {
    return this.applyTo(undefined, args);
  }

  applyStatus<T extends KubeObject>(
    resource: Resource<T>,
    object: NoInfer<Input<T>>,
    options?: ApplyOptions,
  ): Promise<Stored<T>>;
  applyStatus<T extends KubeObject = KubeObject>(object: Configuration<T>, options?: ApplyOptions): Promise<Stored<T>>;
  applyStatus(...args: Arguments<ApplyOptions>): Promise<Stored> {
    return this.applyTo("status", args);
  }

  async delete(resource: Resource, name: Name, options: DeleteOptions = {}): Promise<void> {
    checkCall("delete", resource, options);
    return this.request(options, (cluster) =>
      cluster.delete(resource, this.locate(resource, name), deleteBodyOf(options)),
    );
  }

  /** In one namespace: the client's, unless another is given. */
  async deleteCollection(resource: Resource, options: ListOptions & DeleteOptions = {}): Promise<void> {
    checkCall("deleteCollection", resource, options);
    const selection = { ...selectionOf(options), namespace: options.namespace ?? this.namespace };
    return this.request(options, (cluster) => cluster.deleteCollection(resource, selection, deleteBodyOf(options)));
  }

  /** A subresource whose body is of another kind: `scale`, `eviction`, `binding`, `token`. */
  async call<Reply>(
    resource: Resource,
    name: Name,
    call: SubresourceCall,
    options: RequestOptions = {},
  ): Promise<Reply> {
    checkCall("call", resource, options);
    return this.request(options, (cluster) =>
      cluster.call<Reply>(resource, this.locate(resource, name), {
        ...call,
        body: call.body && plainObject(call.body),
      }),
    );
  }

  logs(pod: Name, { signal, ...options }: LogOptions = {}): AsyncIterable<Uint8Array> {
    return this.streaming(signal, (host) =>
      host.cluster.logs(this.locate(pods, pod), { ...options, signal: host.signal }),
    );
  }

  /**
   * What exists, as additions, and then every change; or, from a `resourceVersion`, only the changes. It resumes after a
   * lost connection, ends when the client closes, and throws the reason of the signal.
   */
  watch<T extends KubeObject>(resource: Resource<T>, options: WatchOptions = {}): AsyncIterableIterator<Change<T>> {
    checkCall("watch", resource, options);
    const { resourceVersion, ...listing } = options;
    // Listed now, so that nothing is missed between this call and the first read.
    const start = resourceVersion ? Promise.resolve({ items: [], resourceVersion }) : this.list(resource, listing);
    start.catch(() => {});
    return this.streaming(options.signal, async function* (host) {
      yield* followChanges(host, host.cluster, resource, selectionOf(options), await start);
    });
  }

  /** Resolves with the object once it exists and passes the test. */
  async waitFor<T extends KubeObject>(
    resource: Resource<T>,
    name: Name,
    test: (object: Stored<T>) => unknown = () => true,
    options: RequestOptions = {},
  ): Promise<Stored<T>> {
    checkCall("waitFor", resource, options);
    const { signal } = options;
    const place = this.locate(resource, name);
    const fieldSelector = formatFieldSelector([{ field: "metadata.name", operator: "=", value: place.name }]);
    for await (const { type, object } of this.watch(resource, { namespace: place.namespace, fieldSelector, signal }))
      if (type !== "DELETED" && test(object)) return object;
    throw new Error(`the client was closed while waiting for ${resource.kind} ${place.name}`);
  }

  /** Resolves once the first list is in. */
  async informer<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): Promise<Informer<T>> {
    checkCall("informer", resource, options);
    const locate = (name: Name): ObjectName => this.locate(resource, name, options.namespace);
    return this.start(options.signal, async (host, controller) =>
      informerOver(await startFollower(host, resource, selectionOf(options)), locate, controller),
    );
  }

  /** Calls the function for each object, and again whenever it or what it owns changes. Resolves once it has begun. */
  async reconcile<T extends KubeObject>(
    resource: Resource<T>,
    reconcile: Reconcile<T>,
    options: ReconcileOptions = {},
  ): Promise<Running> {
    checkCall("reconcile", resource, options);
    if (typeof reconcile !== "function") throw new TypeError("reconcile takes a resource and then a function");
    return this.start(options.signal, async (host, controller) => {
      await startReconciler(host, resource, reconcile, options);
      return running(controller);
    });
  }

  /** Every resource that the server has now, in every version. */
  async discover(options: RequestOptions = {}): Promise<readonly ServedResource[]> {
    return (this.served = await this.request(options, (cluster) => cluster.discover()));
  }

  /** Asks the server where objects of this type go. */
  async resourceOf(
    { apiVersion, kind }: { readonly apiVersion?: unknown; readonly kind?: unknown },
    options: RequestOptions = {},
  ): Promise<Resource> {
    if (typeof apiVersion !== "string" || typeof kind !== "string")
      throw typedError(badRequest("the object needs an apiVersion and a kind"));
    const matches = (resource: Resource): boolean => resource.kind === kind && apiVersionOf(resource) === apiVersion;
    const found = this.served.find(matches) ?? (await this.discover(options)).find(matches);
    if (!found) throw new NotFoundError(404, "NotFound", `no matches for kind "${kind}" in version "${apiVersion}"`);
    return found;
  }

  /** Ends its watches, informers and reconcilers. */
  close(): void {
    this.disconnect();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.close();
  }

  private async applyTo(subresource: string | undefined, args: Arguments<ApplyOptions>): Promise<Stored> {
    const [first] = args;
    const [input, options = {}] = (isResource(first) ? args.slice(1) : args) as [unknown, ApplyOptions?];
    const object = plainObject(input);
    const resource = isResource(first) ? first : await this.resourceOf(object, options);
    checkCall("apply", resource, options);
    return this.write(resource, object, { subresource, ...options }, (cluster, body, settings) =>
      cluster.patch(
        resource,
        this.locate(resource, body.metadata as ObjectName),
        { type: "apply", body, force: options.force },
        settings,
      ),
    );
  }

  private write<T extends KubeObject>(
    resource: Resource<T>,
    input: unknown,
    options: WriteOptions,
    send: (cluster: Cluster, body: T, settings: WriteOptions) => Promise<Stored<T>>,
  ): Promise<Stored<T>> {
    return this.request(options, async (cluster) => {
      const object = await wireForm(resource, input);
      const metadata = isJsonObject(object.metadata) ? object.metadata : {};
      if (resource.namespaced) metadata.namespace ||= this.namespace;
      const body: KubeObject = { apiVersion: apiVersionOf(resource), kind: resource.kind, ...object, metadata };
      return send(cluster, body as T, this.settingsOf(options));
    });
  }

  private settingsOf({ subresource, dryRun, fieldManager }: WriteOptions): WriteOptions {
    return { subresource, dryRun, fieldManager: fieldManager ?? this.options.fieldManager ?? DEFAULT_MANAGER };
  }

  private locate(resource: Resource, name: Name, fallback = this.namespace): ObjectName {
    const given = typeof name === "string" ? { name } : name;
    if (!given?.name) throw typedError(badRequest(`a name is needed to address a ${resource.kind}`));
    return { name: given.name, namespace: resource.namespaced ? given.namespace || fallback : undefined };
  }

  private clusterWith({ signal, fieldValidation = this.options.fieldValidation }: CallOptions): Cluster {
    if (this.link.signal.aborted) throw new Error("the client has been closed");
    signal?.throwIfAborted();
    // One signal often serves many calls at once, which Node would take for a leak.
    if (signal) setMaxListeners(0, signal);
    return this.link.clusterWith({
      signal,
      fieldValidation,
      onWarning: this.options.onWarning ?? ((text) => this.warnOnce(text)),
    });
  }

  private warnOnce(text: string): void {
    if (this.warned.has(text)) return;
    if (this.warned.size >= MOST_REMEMBERED_WARNINGS) this.warned.clear();
    this.warned.add(text);
    process.emitWarning(text, "KubernetesWarning");
  }

  private async request<Reply>(options: CallOptions, send: (cluster: Cluster) => Promise<Reply>): Promise<Reply> {
    try {
      return await this.link.activity.during(untilAborted(send(this.clusterWith(options)), options.signal));
    } catch (error) {
      throw typedError(error);
    }
  }

  private hostOf({ signal }: AbortController): Host {
    return { ...this.link, signal, cluster: this.clusterWith({ signal }) };
  }

  private async start<Started>(
    signal: AbortSignal | undefined,
    begin: (host: Host, controller: AbortController) => Promise<Started>,
  ): Promise<Started> {
    const controller = followSignals(this.link.signal, signal);
    try {
      return await begin(this.hostOf(controller), controller);
    } catch (error) {
      controller.abort();
      throw error;
    }
  }

  private async *streaming<Item>(
    signal: AbortSignal | undefined,
    open: (host: Host) => AsyncIterable<Item>,
  ): AsyncGenerator<Item, void> {
    const controller = followSignals(this.link.signal, signal);
    try {
      if (!controller.signal.aborted) yield* open(this.hostOf(controller));
    } catch (error) {
      if (!controller.signal.aborted) throw typedError(error);
    } finally {
      controller.abort();
    }
    signal?.throwIfAborted();
  }
}

/** Copies at once, so that the caller may go on to change the input. */
async function wireForm(resource: Resource, input: unknown): Promise<JsonObject> {
  const object = plainObject(input);
  const { restoreWireNames, builtInSchemaOf } = await loadFacts();
  restoreWireNames(object, builtInSchemaOf(apiVersionOf(resource), resource.kind));
  return object;
}

function selectionOf({ namespace, labelSelector, fieldSelector }: Selection): Selection {
  return { namespace, labelSelector, fieldSelector };
}

function deleteBodyOf({ dryRun, gracePeriodSeconds, preconditions, propagationPolicy }: DeleteOptions): DeleteBody {
  return { dryRun: dryRun ? ["All"] : undefined, gracePeriodSeconds, preconditions, propagationPolicy };
}
