import { sleep } from "../api/clock.ts";
import { isExpired, isNotFound } from "../api/errors.ts";
import { keyOf, type KubeObject, type Stored } from "../api/object.ts";
import { qualifiedName, type Resource } from "../api/resource.ts";
import { backoffMs } from "./backoff.ts";
import type { Selection, WatchEvent } from "./cluster.ts";
import { inSlices } from "./in-slices.ts";
import type { Runtime } from "./runtime.ts";

type Host = Omit<Runtime, "informers">;

/**
 * `old` is absent for an addition, and `object` for a deletion, where `old` is the final state.
 * An object replaced under the same name is a deletion and then an addition.
 */
export type Listener<T extends KubeObject> = (object: Stored<T> | undefined, old: Stored<T> | undefined) => void;

export interface Index<T extends KubeObject> {
  isEmpty(): boolean;
  /** The objects filed under a value, by key. It is live: copy it to keep it across an `await`. */
  get(value: string): ReadonlyMap<string, Stored<T>>;
}

export type Indexer<T extends KubeObject> = (object: Stored<T>) => string | readonly string[] | undefined;

const NOTHING: ReadonlyMap<string, never> = new Map<string, never>();
const SHORTEST_WATCH_MS = 1000;
const LISTED_PER_STEP = 128;

/** A local mirror of one resource, kept current by list and watch. */
export class Informer<T extends KubeObject> {
  /** Resolves once the first list is in, or the informer has been stopped. */
  readonly synced: Promise<void>;
  private readonly objects = new Map<string, Stored<T>>();
  private readonly indexes = new Map<Indexer<T>, Index<T>>();
  private readonly indexUpdaters: ((key: string, object: Stored<T> | undefined, old: Stored<T> | undefined) => void)[] =
    [];
  private readonly listeners = new Set<Listener<T>>();
  private readonly host: Host;
  private readonly resource: Resource<T>;
  private readonly selection: Selection;
  /** Ends the current watch or wait. */
  private round = new AbortController();
  /** Waiting for a list that has not been asked for yet. */
  private readonly refreshers: (() => void)[] = [];

  constructor(host: Host, resource: Resource<T>, selection: Selection = {}) {
    this.host = host;
    this.resource = resource;
    this.selection = selection;
    host.signal.addEventListener("abort", () => this.round.abort());
    this.synced = new Promise((markSynced) => void this.follow(markSynced));
  }

  get size(): number {
    return this.objects.size;
  }

  /** Takes a key as `keyOf` makes it. */
  get(key: string): Stored<T> | undefined {
    return this.objects.get(key);
  }

  values(): IterableIterator<Stored<T>> {
    return this.objects.values();
  }

  /** Lists again. Once it resolves, every write that was made before the call is in the mirror. */
  refresh(): Promise<void> {
    return new Promise((resolve) => {
      if (this.host.signal.aborted) return resolve();
      this.refreshers.push(resolve);
      this.round.abort();
    });
  }

  /** Delivers what is already known as additions, then every change. Returns a function that unsubscribes. */
  subscribe(listener: Listener<T>): () => void {
    for (const object of this.objects.values()) this.tell(listener, object, undefined);
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Callers that pass the same function share one index. Indexes are current before any listener runs. */
  index(indexer: Indexer<T>): Index<T> {
    let index = this.indexes.get(indexer);
    if (index === undefined) this.indexes.set(indexer, (index = this.buildIndex(indexer)));
    return index;
  }

  private buildIndex(indexer: Indexer<T>): Index<T> {
    const buckets = new Map<string, Map<string, Stored<T>>>();
    const valuesOf = (object: Stored<T> | undefined): readonly string[] => {
      const values = (object && indexer(object)) ?? [];
      return typeof values === "string" ? [values] : values;
    };
    const update = (key: string, object: Stored<T> | undefined, old: Stored<T> | undefined): void => {
      const values = valuesOf(object);
      for (const value of valuesOf(old)) {
        if (values.includes(value)) continue;
        const bucket = buckets.get(value);
        if (bucket?.delete(key) && bucket.size === 0) buckets.delete(value);
      }
      if (object === undefined) return;
      for (const value of values) {
        let bucket = buckets.get(value);
        if (bucket === undefined) buckets.set(value, (bucket = new Map()));
        bucket.set(key, object);
      }
    };
    for (const [key, object] of this.objects) update(key, object, undefined);
    this.indexUpdaters.push(update);
    return { isEmpty: () => buckets.size === 0, get: (value) => buckets.get(value) ?? NOTHING };
  }

  private async follow(onSynced: () => void): Promise<void> {
    const waiting = [onSynced];
    const markSynced = (): void => waiting.splice(0).forEach((resolve) => resolve());
    const { cluster, clock, signal, activity, reportError } = this.host;
    let resourceVersion: string | undefined;
    let failures = 0;
    const onEvent = ({ type, object }: WatchEvent<T>): void => {
      resourceVersion = object.metadata.resourceVersion;
      failures = 0;
      if (type === "DELETED") this.remove(keyOf(object.metadata), object);
      else if (type !== "BOOKMARK") this.put(object);
    };
    while (!signal.aborted) {
      const startedMs = clock.nowMs();
      const { signal: interruption } = (this.round = new AbortController());
      if (this.refreshers.length > 0) resourceVersion = undefined;
      waiting.push(...this.refreshers.splice(0));
      try {
        resourceVersion ??= await activity.during(this.relist());
        markSynced();
        await cluster.watch(this.resource, { ...this.selection, resourceVersion, signal: interruption }, onEvent);
      } catch (error) {
        if (isExpired(error)) resourceVersion = undefined;
        else if (isNotFound(error)) {
          // The resource is not served, or no longer is: it has no objects until its definition is installed.
          for (const [key, object] of this.objects) this.remove(key, object);
          resourceVersion = undefined;
          markSynced();
        } else if (!signal.aborted) reportError(`watching ${qualifiedName(this.resource)}`, error);
      }
      // A server that ends every watch at once must not be hammered either.
      if (clock.nowMs() - startedMs >= SHORTEST_WATCH_MS) failures = 0;
      if (failures++ > 0) await sleep(clock, backoffMs(failures + 3, 5000), interruption);
    }
    waiting.push(...this.refreshers);
    markSynced();
  }

  private async relist(): Promise<string> {
    const { items, resourceVersion } = await this.host.cluster.list(this.resource, this.selection);
    const listed = new Set(this.size > 0 ? items.map((object) => keyOf(object.metadata)) : []);
    for (const [key, object] of this.objects) if (!listed.has(key)) this.remove(key, object);
    let next = 0;
    await inSlices(() => {
      for (const object of items.slice(next, (next += LISTED_PER_STEP))) this.put(object);
      return next < items.length;
    });
    return resourceVersion;
  }

  private put(object: Stored<T>): void {
    const key = keyOf(object.metadata);
    let old = this.objects.get(key);
    if (old !== undefined && old.metadata.uid !== object.metadata.uid) {
      this.remove(key, old);
      old = undefined;
    }
    if (old?.metadata.resourceVersion === object.metadata.resourceVersion) return;
    this.objects.set(key, object);
    for (const update of this.indexUpdaters) update(key, object, old);
    for (const listener of this.listeners) this.tell(listener, object, old);
  }

  private remove(key: string, finalState: Stored<T>): void {
    const old = this.objects.get(key);
    if (old === undefined) return;
    this.objects.delete(key);
    for (const update of this.indexUpdaters) update(key, undefined, old);
    for (const listener of this.listeners) this.tell(listener, undefined, finalState);
  }

  private tell(listener: Listener<T>, object: Stored<T> | undefined, old: Stored<T> | undefined): void {
    try {
      listener(object, old);
    } catch (error) {
      this.host.reportError(`handling a change to ${qualifiedName(this.resource)}`, error);
    }
  }
}

/** One informer per resource, started on first use. */
export class Informers {
  private readonly byResource = new Map<string, unknown>();
  private readonly started: (readonly [Resource, Informer<KubeObject>])[] = [];
  private readonly listeners: ((resource: Resource, informer: Informer<KubeObject>) => void)[] = [];
  private readonly host: Host;

  constructor(host: Host) {
    this.host = host;
  }

  of<T extends KubeObject>(resource: Resource<T>): Informer<T> {
    const id = `${qualifiedName(resource)}/${resource.version}`;
    if (!this.byResource.has(id)) {
      const informer = new Informer<KubeObject>(this.host, resource);
      this.byResource.set(id, informer);
      this.started.push([resource, informer]);
      for (const listener of this.listeners) listener(resource, informer);
    }
    return this.byResource.get(id) as Informer<T>;
  }

  /** Tells of those that have been started, and then of each new one. */
  onEach(listener: (resource: Resource, informer: Informer<KubeObject>) => void): void {
    for (const [resource, informer] of this.started) listener(resource, informer);
    this.listeners.push(listener);
  }

  async refresh(isWanted: (resource: Resource) => boolean): Promise<void> {
    await Promise.all(this.started.flatMap(([resource, informer]) => (isWanted(resource) ? informer.refresh() : [])));
  }
}
