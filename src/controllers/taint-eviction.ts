import { jsonEqual } from "../api/json.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { nodes, pods } from "../api/resources.ts";
import { toleratedSeconds } from "../api/taints.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { EventRecorder } from "../client/events.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import { reconcileEach } from "./shared/controller.ts";
import { byNode } from "./shared/indexes.ts";
import { markDisrupted } from "./shared/pod-control.ts";
import { deleteObject, isDeleting } from "./shared/writes.ts";

/** Deletes pods from nodes with `NoExecute` taints, once their tolerations have run out. */
export function startTaintEviction(runtime: Runtime): void {
  const { informers, clock } = runtime;
  const recorder = new EventRecorder(runtime, "taint-eviction-controller");
  const knownNodes = informers.of(nodes);
  /** By pod uid: when its time began to run. A taint that replaces another does not start it again. */
  const sinceMs = new Map<string, number>();
  const secondsFor = ({ spec }: Pod): number => {
    const taints = spec.nodeName ? knownNodes.get(spec.nodeName)?.spec?.taints : undefined;
    return taints === undefined ? Infinity : toleratedSeconds(taints, spec.tolerations);
  };

  async function reconcile(pod: Stored<Pod>): Promise<Next> {
    const { uid } = pod.metadata;
    if (secondsFor(pod) === Infinity) return void sinceMs.delete(uid);
    const startMs = sinceMs.get(uid) ?? clock.nowMs();
    sinceMs.set(uid, startMs);
    const wakeAtMs = startMs + secondsFor(pod) * 1000;
    if (clock.nowMs() < wakeAtMs) return { wakeAtMs };
    const message = "Taint manager: deleting due to NoExecute taint";
    await markDisrupted(runtime, pod, { reason: "DeletionByTaintManager", message });
    recorder.normal(pods, pod, "TaintManagerEviction", `Marking for deletion Pod ${keyOf(pod.metadata)}`);
    return deleteObject(runtime, pods, pod);
  }

  const queue = reconcileEach(runtime, {
    name: "eviction of pod",
    resource: pods,
    reads: [nodes],
    concerns: (pod) => !isDeleting(pod) && (secondsFor(pod) < Infinity || sinceMs.has(pod.metadata.uid)),
    reconcile,
  });
  informers.of(pods).subscribe((pod, old) => {
    if (pod === undefined && old !== undefined) sinceMs.delete(old.metadata.uid);
  });
  knownNodes.subscribe((node, old) => {
    const [after, before] = [node, old].map(
      (one) => one?.spec?.taints?.filter(({ effect }) => effect === "NoExecute") ?? [],
    );
    if (jsonEqual(after, before)) return;
    for (const key of informers
      .of(pods)
      .index(byNode)
      .get((node ?? old)?.metadata.name ?? "")
      .keys())
      queue.add(key);
  });
}
