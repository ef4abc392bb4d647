import { conditionOf, withCondition, withoutCondition } from "../api/conditions.ts";
import { controllerOf, type KubeObject, type Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { pods, replicaSets, replicationControllers } from "../api/resources.ts";
import { hasLabels } from "../api/selector.ts";
import type { ReplicaSetSpec, ReplicaSetStatus } from "../api/types/apps-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { LabelSelector } from "../api/types/meta-v1.ts";
import { EventRecorder } from "../client/events.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import { countOf, groupBy } from "./shared/collections.ts";
import { reconcileEach, wakeAtFirst } from "./shared/controller.ts";
import { byControllerUid, byControllerUidWhileActive } from "./shared/indexes.ts";
import { Ownership } from "./shared/ownership.ts";
import { BURST, type Failure, PodControl } from "./shared/pod-control.ts";
import { availableAtMs, cheapestFirst, isReady } from "./shared/pod-state.ts";
import { isDeleting, writeStatus } from "./shared/writes.ts";

/** What ReplicaSets and ReplicationControllers share: all but the form of the selector. */
interface Replicator extends KubeObject {
  readonly spec?: Partial<Omit<ReplicaSetSpec, "selector">>;
  readonly status?: ReplicaSetStatus;
}

export function startReplicaSetController(runtime: Runtime): void {
  replicate(runtime, replicaSets, "replicaset-controller", (set) => set.spec.selector);
}

export function startReplicationController(runtime: Runtime): void {
  replicate(runtime, replicationControllers, "replication-controller", ({ spec }) => ({ matchLabels: spec?.selector }));
}

function replicate<T extends Replicator>(
  runtime: Runtime,
  resource: Resource<T>,
  component: string,
  selectorOf: (set: T) => LabelSelector,
): void {
  const podControl = new PodControl(runtime, resource, new EventRecorder(runtime, component));
  const queue = reconcileEach(runtime, { name: resource.kind, resource, reads: [pods], reconcile });
  const ownership = new Ownership<T, Pod>(
    runtime,
    { owners: resource, children: pods, selectorOf, indexer: byControllerUidWhileActive },
    queue,
  );

  async function reconcile(set: Stored<T>): Promise<Next> {
    const claimed = await ownership.claim(set);
    const failure = isDeleting(set) ? undefined : await scale(set, claimed);
    const active = ownership.current(set);
    const nowMs = runtime.clock.nowMs();
    const availableTimes = active.map((pod) => availableAtMs(pod, set.spec?.minReadySeconds));
    const labels = set.spec?.template?.metadata?.labels;
    await writeStatus<Replicator>(runtime, resource, set, {
      replicas: active.length,
      fullyLabeledReplicas: countOf(active, (pod) => hasLabels(pod.metadata.labels, labels)) || undefined,
      readyReplicas: countOf(active, isReady) || undefined,
      availableReplicas: countOf(availableTimes, (atMs) => atMs <= nowMs) || undefined,
      observedGeneration: set.metadata.generation,
      conditions: conditionsOf(set, failure, nowMs),
    });
    if (failure) throw failure;
    return wakeAtFirst(nowMs, availableTimes);
  }

  function scale(set: Stored<T>, active: readonly Stored<Pod>[]): Promise<Failure | undefined> | undefined {
    const missing = (set.spec?.replicas ?? 1) - active.length;
    if (missing === 0) return undefined;
    if (missing > 0) {
      const pod = podControl.podFrom(set, set.spec?.template);
      return podControl.create(
        set,
        Array.from({ length: Math.min(missing, BURST) }, () => pod),
      );
    }
    // Pods of the other revisions of the same Deployment count towards crowding.
    const siblings = runtime.informers
      .of(resource)
      .index(byControllerUid)
      .get(controllerOf(set)?.uid ?? "");
    const related = siblings.size > 0 ? [...siblings.values()].flatMap((other) => ownership.current(other)) : active;
    const byNode = groupBy(related, (pod) => pod.spec.nodeName);
    const ordered = cheapestFirst(active, {
      isAvailable: (pod) => availableAtMs(pod, set.spec?.minReadySeconds) <= runtime.clock.nowMs(),
      crowding: (pod) => byNode.get(pod.spec.nodeName)?.length ?? 0,
    });
    return podControl.delete(set, ordered.slice(0, Math.min(-missing, BURST)));
  }
}

function conditionsOf(set: Replicator, failure: Failure | undefined, nowMs: number): ReplicaSetStatus["conditions"] {
  const type = "ReplicaFailure";
  const conditions = set.status?.conditions;
  if (failure === undefined) return withoutCondition(conditions, type);
  // Each refusal names another generated pod, and rewriting the message would wake this controller for ever.
  if (conditionOf(set, type)?.reason === failure.reason) return conditions;
  return withCondition(conditions, { type, status: "True", reason: failure.reason, message: failure.message }, nowMs);
}
