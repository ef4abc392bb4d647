import { messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { controllerRevisions, persistentVolumeClaims, pods, statefulSets } from "../../api/resources.ts";
import { hasLabels } from "../../api/selector.ts";
import type { StatefulSet } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import { allOf, reconcileEach, wakeAtFirst } from "../shared/controller.ts";
import { History, type Revision, REVISION_LABEL, templateOf } from "../shared/history.ts";
import { byNamespace } from "../shared/indexes.ts";
import { Ownership } from "../shared/ownership.ts";
import { Failure, PodControl } from "../shared/pod-control.ts";
import { availableAtMs } from "../shared/pod-state.ts";
import { ignoreTerminatingNamespace, isDeleting, patchMetadata, writeStatus } from "../shared/writes.ts";
import { applyRetention, provideClaims } from "./claims.ts";
import { identityLabels, ordinalOf, withIdentity } from "./identity.ts";
import { firstUpdated, planFor, type Situation, statusOf } from "./plan.ts";

export function startStatefulSetController(runtime: Runtime): void {
  const { informers, clock } = runtime;
  const recorder = new EventRecorder(runtime, "statefulset-controller");
  const podControl = new PodControl(runtime, statefulSets, recorder);
  const reads = [pods, persistentVolumeClaims, controllerRevisions];
  const queue = reconcileEach(runtime, { name: "stateful set", resource: statefulSets, reads, reconcile });
  const history = new History(runtime, statefulSets, "controller.kubernetes.io/hash", queue);
  const ownership = new Ownership<StatefulSet, Pod>(
    runtime,
    {
      owners: statefulSets,
      children: pods,
      selectorOf: (set) => set.spec.selector,
      mayOwn: (set, pod) => ordinalOf(set, pod) !== undefined,
    },
    queue,
  );
  // A pod may be waiting for the claim of its predecessor to go.
  informers.of(persistentVolumeClaims).subscribe((claim, old) => {
    if (claim !== undefined) return;
    for (const key of informers
      .of(statefulSets)
      .index(byNamespace)
      .get(old?.metadata.namespace ?? "")
      .keys())
      queue.add(key);
  });

  async function reconcile(set: Stored<StatefulSet>): Promise<Next> {
    await ownership.claim(set);
    const update = await history.latest(set);
    if (update === undefined) return undefined;
    const current =
      history.revisions(set).find(({ metadata }) => metadata.name === set.status?.currentRevision) ?? update;
    const nowMs = clock.nowMs();
    const situation = (): Situation => ({
      set,
      byOrdinal: new Map(ownership.current(set).map((pod) => [ordinalOf(set, pod) ?? -1, pod])),
      currentRevision: current.metadata.name,
      updateRevision: update.metadata.name,
      nowMs,
    });
    const failure = isDeleting(set) ? undefined : await manage(set, situation(), current, update);

    const status = statusOf(situation());
    await writeStatus(runtime, statefulSets, set, status);
    const owned = ownership.current(set);
    const inUse = new Set([
      status.currentRevision,
      status.updateRevision,
      ...owned.map((pod) => pod.metadata.labels?.[REVISION_LABEL]),
    ]);
    await history.prune(set, (revision) => inUse.has(revision.metadata.name));
    if (failure) throw failure;
    return wakeAtFirst(
      nowMs,
      owned.map((pod) => availableAtMs(pod, set.spec.minReadySeconds)),
    );
  }

  async function manage(
    set: Stored<StatefulSet>,
    situation: Situation,
    current: Revision,
    update: Revision,
  ): Promise<Failure | undefined> {
    // Before any pod is deleted, so that its claims already belong to it if they are to go with it.
    await allOf([...situation.byOrdinal].map(([ordinal, pod]) => maintain(set, ordinal, pod)));
    const { create, remove } = planFor(situation);
    const podFor = async (ordinal: number): Promise<Pod[]> => {
      const revision = ordinal < firstUpdated(set) ? current : update;
      const pod = withIdentity(set, podControl.podFrom(set, templateOf(revision)), ordinal, revision.metadata.name);
      return (await provideClaims(runtime, set, ordinal).catch(ignoreTerminatingNamespace)) ? [pod] : [];
    };
    const deletion = await podControl.delete(set, remove);
    try {
      return (await podControl.create(set, (await allOf(create.map(podFor))).flat())) ?? deletion;
    } catch (error) {
      recorder.warning(statefulSets, set, "FailedCreate", `Error creating a claim: ${messageOf(error)}`);
      return new Failure("FailedCreate", error);
    }
  }

  async function maintain(set: Stored<StatefulSet>, ordinal: number, pod: Stored<Pod>): Promise<void> {
    const labels = identityLabels(set, ordinal);
    if (!hasLabels(pod.metadata.labels, labels)) await patchMetadata(runtime, pods, pod, { labels });
    await applyRetention(runtime, set, ordinal, pod);
  }
}
