import { groupBy } from "../../api/collections.ts";
import { conditionOf, withCondition, withoutCondition } from "../../api/conditions.ts";
import { jsonEqual } from "../../api/json.ts";
import { controllerOf, type KubeObject, type Stored } from "../../api/object.ts";
import { isActive } from "../../api/pod-phase.ts";
import type { Resource } from "../../api/resource.ts";
import { pods, replicaSets, replicationControllers } from "../../api/resources.ts";
import type { ReplicaSetSpec, ReplicaSetStatus } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import { reconcileEach, wakeAtFirst } from "../shared/controller.ts";
import { byControllerUid, byControllerUidWhileActive } from "../shared/indexes.ts";
import { Ownership } from "../shared/ownership.ts";
import { BURST, type Failure, PodControl } from "../shared/pod-control.ts";
import { availableAtMs, cheapestFirst } from "../shared/pod-state.ts";
import { isDeleting, writeStatus } from "../shared/writes.ts";
import { Roster } from "./roster.ts";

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

  /** By the set's uid. */
  const rosters = new Map<string, Roster>();
  const rosterHolding = (pod: Pod | undefined): Roster | undefined => {
    const roster = pod && rosters.get(byControllerUid(pod) ?? "");
    return roster?.terms.namespace === pod?.metadata.namespace ? roster : undefined;
  };
  runtime.informers.of(pods).subscribe((pod, old) => {
    if (old) rosterHolding(old)?.remove(old.metadata.name);
    if (pod && isActive(pod)) rosterHolding(pod)?.put(pod);
  });
  runtime.informers.of(resource).subscribe((set, old) => {
    if (old && !set) rosters.delete(old.metadata.uid);
  });

  function rosterOf(set: Stored<T>): Roster {
    const { uid, namespace } = set.metadata;
    const { template, minReadySeconds } = set.spec ?? {};
    const terms = { namespace, selector: selectorOf(set), labels: template?.metadata?.labels, minReadySeconds };
    let roster = rosters.get(uid);
    if (!roster || !jsonEqual(roster.terms, terms))
      rosters.set(uid, (roster = new Roster(terms, ownership.current(set))));
    return roster;
  }

  async function reconcile(set: Stored<T>): Promise<Next> {
    const roster = rosterOf(set);
    await ownership.adjust(set, [...roster.strays.values()]);
    const failure = isDeleting(set) ? undefined : await scale(set, roster);
    const nowMs = runtime.clock.nowMs();
    const status = {
      replicas: roster.members.size,
      fullyLabeledReplicas: roster.members.size - roster.mislabelled.size || undefined,
      readyReplicas: roster.ready.size || undefined,
      availableReplicas: roster.countAvailable(nowMs) || undefined,
      observedGeneration: set.metadata.generation,
      conditions: conditionsOf(set, failure, nowMs),
    };
    await writeStatus<Replicator>(runtime, resource, set, status);
    if (failure) throw failure;
    return wakeAtFirst(nowMs, [roster.nextAvailableAtMs]);
  }

  function scale(set: Stored<T>, roster: Roster): Promise<Failure | undefined> | undefined {
    const missing = (set.spec?.replicas ?? 1) - roster.members.size;
    if (missing === 0) return undefined;
    const count = Math.min(Math.abs(missing), BURST);
    if (missing < 0)
      return podControl.delete(
        set,
        roster.cheapest(count, runtime.clock.nowMs(), (active) => rank(set, active)),
      );
    const pod = podControl.podFrom(set, set.spec?.template);
    return podControl.create(
      set,
      Array.from({ length: count }, () => pod),
    );
  }

  function rank(set: Stored<T>, active: readonly Stored<Pod>[]): Stored<Pod>[] {
    // Pods of the other revisions of the same Deployment count towards crowding.
    const siblings = runtime.informers
      .of(resource)
      .index(byControllerUid)
      .get(controllerOf(set)?.uid ?? "");
    const related = siblings.size > 0 ? [...siblings.values()].flatMap((other) => ownership.current(other)) : active;
    const byNode = groupBy(related, (pod) => pod.spec.nodeName);
    const nowMs = runtime.clock.nowMs();
    return cheapestFirst(active, {
      isAvailable: (pod) => availableAtMs(pod, set.spec?.minReadySeconds) <= nowMs,
      crowding: (pod) => byNode.get(pod.spec.nodeName)?.length ?? 0,
    });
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
