import { type Duration, millisecondsOf } from "../../api/duration.ts";
import { controllerOf, keyOf, type KubeObject, type ObjectName, parseKey, type Stored } from "../../api/object.ts";
import { parseApiVersion, qualifiedName, type Resource } from "../../api/resource.ts";
import type { Selection } from "../cluster.ts";
import { WorkQueue } from "../work-queue.ts";
import { type Host, startFollower } from "./mirror.ts";

export interface ReconcileRequest<T extends KubeObject> extends ObjectName {
  /** A copy of the object as last seen. Absent once it has gone. */
  readonly object: Stored<T> | undefined;
  /** Aborts when the reconciler stops. */
  readonly signal: AbortSignal;
}

export type ReconcileResult = { readonly requeueAfter: Duration } | undefined | void;

/** Works from current state and is safe to run twice. If it throws, it is retried with backoff. */
export type Reconcile<T extends KubeObject> = (
  request: ReconcileRequest<T>,
) => ReconcileResult | Promise<ReconcileResult>;

export interface Trigger<T extends KubeObject = KubeObject> {
  readonly resource: Resource<T>;
  /** The reconciled objects that a change to this one bears on. */
  affects(object: Stored<T>): readonly ObjectName[];
}

export interface ReconcileOptions extends Selection {
  /** A change to one of these reconciles its controlling owner. */
  readonly owns?: readonly Resource[];
  readonly watches?: readonly Trigger[];
  /** How many objects are reconciled at once; one object never is twice at once. The default is 16. */
  readonly concurrency?: number;
  readonly signal?: AbortSignal;
}

/** Makes an entry of `watches`, with the object's type known to `affects`. */
export function trigger<T extends KubeObject>(resource: Resource<T>, affects: Trigger<T>["affects"]): Trigger {
  return { resource, affects };
}

function ownerTrigger(owned: Resource, owner: Resource): Trigger {
  return trigger(owned, (object) => {
    const reference = controllerOf(object);
    if (reference?.kind !== owner.kind || parseApiVersion(reference.apiVersion).group !== owner.group) return [];
    return [{ namespace: object.metadata.namespace, name: reference.name }];
  });
}

/** Resolves once all that it watches has been listed. */
export async function startReconciler<T extends KubeObject>(
  host: Host,
  resource: Resource<T>,
  reconcile: Reconcile<T>,
  { namespace, labelSelector, fieldSelector, owns = [], watches = [], concurrency = 16 }: ReconcileOptions,
): Promise<void> {
  if (!(concurrency >= 1)) throw new RangeError(`concurrency must be at least 1, not ${concurrency}`);
  const triggers = [...owns.map((owned) => ownerTrigger(owned, resource)), ...watches];
  const [objects, sources] = await Promise.all([
    startFollower(host, resource, { namespace, labelSelector, fieldSelector }),
    Promise.all(
      triggers.map(async (source) => ({ source, follower: await startFollower(host, source.resource, { namespace }) })),
    ),
  ]);
  const queue = new WorkQueue(host, {
    name: qualifiedName(resource),
    width: concurrency,
    async reconcile(key) {
      const result = await reconcile({
        ...parseKey(key),
        object: structuredClone(objects.get(key)),
        signal: host.signal,
      });
      return result?.requeueAfter === undefined
        ? undefined
        : { wakeAtMs: host.clock.nowMs() + millisecondsOf(result.requeueAfter) };
    },
  });
  objects.subscribe((object, old) => {
    if (old && !object) queue.forget(keyOf(old.metadata));
    const changed = object ?? old;
    if (changed) queue.add(keyOf(changed.metadata));
  });
  for (const { source, follower } of sources)
    follower.subscribe((...states) => {
      for (const { namespace, name } of states.flatMap((state) => (state ? source.affects(state) : []))) {
        const key = keyOf({ namespace: resource.namespaced ? namespace : undefined, name });
        // One that the selectors leave out would look deleted.
        if (objects.get(key)) queue.add(key);
      }
    });
}
