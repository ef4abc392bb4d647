import { keyOf, type KubeObject, type ObjectName, type Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import type { Selection } from "../cluster.ts";
import { type Index, type Indexer, Informer as Follower, type Listener } from "../informer.ts";
import type { Runtime } from "../runtime.ts";
import { typedError } from "./errors.ts";

/** Something that runs until it is stopped, its signal aborts or its client closes. */
export interface Running extends Disposable {
  stop(this: void): void;
}

/** A local copy of some objects, kept current. They are shared between readers, so do not change them. */
export interface Informer<T extends KubeObject> extends Running {
  get(name: string | ObjectName): Stored<T> | undefined;
  list(): Stored<T>[];
  /** Calls back with `(object, old)` for what is there, then for every change. Returns a function that unsubscribes. */
  subscribe(listener: Listener<T>): () => void;
  /** Files each object under the values that the function gives. */
  index(indexer: Indexer<T>): Index<T>;
}

export type Host = Omit<Runtime, "informers">;

export function running(controller: AbortController): Running {
  const stop = (): void => controller.abort();
  return { stop, [Symbol.dispose]: stop };
}

/** Resolves once the first list is in, and rejects if that fails. Later failures are reported and retried. */
export async function startFollower<T extends KubeObject>(
  host: Host,
  resource: Resource<T>,
  selection: Selection,
): Promise<Follower<T>> {
  let isSynced = false;
  const follower = await new Promise<Follower<T>>((resolve, reject) => {
    const reportError: Host["reportError"] = (doing, error) =>
      isSynced ? host.reportError(doing, error) : reject(typedError(error));
    const started = new Follower({ ...host, reportError }, resource, selection);
    void started.synced.then(() => resolve(started));
  });
  isSynced = true;
  host.signal.throwIfAborted();
  return follower;
}

export function informerOver<T extends KubeObject>(
  follower: Follower<T>,
  locate: (name: string | ObjectName) => ObjectName,
  controller: AbortController,
): Informer<T> {
  return {
    ...running(controller),
    get: (name) => follower.get(keyOf(locate(name))),
    list: () => [...follower.values()],
    subscribe: (listener) => follower.subscribe(listener),
    index: (indexer) => follower.index(indexer),
  };
}
