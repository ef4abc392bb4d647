import { ignoreNotFound } from "../../api/errors.ts";
import { keyOf, type KubeObject, type Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import type { Runtime } from "../../client/runtime.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";

export interface ControllerSpec<T extends KubeObject> {
  readonly name: string;
  readonly resource: Resource<T>;
  /** The other resources whose mirrors `reconcile` reads. */
  readonly reads?: readonly Resource[];
  /** Anything else that must be ready first. */
  readonly after?: readonly Promise<unknown>[];
  /** Objects for which this is false are never queued or reconciled. */
  readonly concerns?: (object: Stored<T>) => boolean;
  readonly reconcile: (object: Stored<T>) => Promise<Next>;
}

/**
 * Reconciles each object of a resource whenever it changes or its key is added to the returned queue.
 *
 * Controllers rely on the embedded server's promise that a write resolves only after the mirrors show it. So a pass
 * always sees the effects of the one before, provided that it waited for all its writes, failed or not.
 */
export function reconcileEach<T extends KubeObject>(runtime: Runtime, spec: ControllerSpec<T>): WorkQueue {
  const { name, resource, reads = [], after = [], concerns = (): boolean => true, reconcile } = spec;
  const informer = runtime.informers.of(resource);
  const queue = new WorkQueue(runtime, {
    name,
    after: [informer.synced, ...reads.map((other) => runtime.informers.of(other).synced), ...after],
    async reconcile(key) {
      const object = informer.get(key);
      if (object === undefined || !concerns(object)) return undefined;
      return reconcile(object).catch((error: unknown) => {
        if (informer.get(key) === undefined) return ignoreNotFound(error);
        throw error;
      });
    },
  });
  informer.subscribe((object, old) => {
    if (object !== undefined && concerns(object)) queue.add(keyOf(object.metadata));
    else if (object === undefined && old !== undefined) queue.forget(keyOf(old.metadata));
  });
  return queue;
}

/** Like `Promise.all`, but nothing is still in flight when it rejects. */
export async function allOf<T>(work: Iterable<Promise<T>>): Promise<T[]> {
  return (await Promise.allSettled(work)).map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
}

const MANY_PODS = 512;
/** About ten times what reading a pod costs a pass. */
const REST_MS_PER_POD = 0.1;

/**
 * Ends a pass that has read this many pods. While they keep changing, there would be a pass for every commit; a rest
 * lets the next one take in many.
 */
export async function restAfterReading({ activity }: Runtime, podCount: number): Promise<void> {
  if (podCount > MANY_PODS) await activity.rest(podCount * REST_MS_PER_POD);
}

/** The soonest of the given times that is still to come. */
export function wakeAtFirst(nowMs: number, timesMs: Iterable<number | undefined>): Next {
  let wakeAtMs = Infinity;
  for (const atMs of timesMs) if (atMs !== undefined && atMs > nowMs && atMs < wakeAtMs) wakeAtMs = atMs;
  return wakeAtMs === Infinity ? undefined : { wakeAtMs };
}
