import { hasCondition } from "../api/conditions.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { isPodFinished } from "../api/pod-phase.ts";
import { nodes, pods } from "../api/resources.ts";
import type { Node, Pod } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { type Next, WorkQueue } from "../client/work-queue.ts";
import { allOf, reconcileEach } from "./shared/controller.ts";
import { byNode } from "./shared/indexes.ts";
import { markDisrupted } from "./shared/pod-control.ts";
import { deleteObject, isDeleting, writeStatus } from "./shared/writes.ts";

/** A node may be registered a little after its pods, or be deleted only to register again. */
const MISSING_NODE_GRACE_MS = 40_000;
const MOST_ENDED_PODS = 12_500;
const AT_ONCE = { gracePeriodSeconds: 0 };

/** Removes the pods that no node will ever finish, and the oldest of too many ended ones. */
export function startPodGc(runtime: Runtime): void {
  collectFromMissingNodes(runtime);
  collectStuckDeletions(runtime);
  collectEnded(runtime);
}

const isGoneButForFinalizers = (pod: Pod): boolean =>
  isPodFinished(pod) && pod.metadata.deletionGracePeriodSeconds === 0;

function collectFromMissingNodes(runtime: Runtime): void {
  const [knownPods, knownNodes] = [runtime.informers.of(pods), runtime.informers.of(nodes)];
  const missingSinceMs = new Map<string, number>();
  const collect = async (pod: Stored<Pod>): Promise<void> => {
    const cause = { reason: "DeletionByPodGC", message: "PodGC: node no longer exists" };
    if (!isPodFinished(pod)) await markDisrupted(runtime, pod, cause, "Failed");
    await deleteObject(runtime, pods, pod, AT_ONCE);
  };
  const reconcile = async (name: string): Promise<Next> => {
    const onNode = knownNodes.get(name) ? [] : [...knownPods.index(byNode).get(name).values()];
    const stranded = onNode.filter((pod) => !isGoneButForFinalizers(pod));
    if (stranded.length > 0) {
      const sinceMs = missingSinceMs.get(name) ?? runtime.clock.nowMs();
      missingSinceMs.set(name, sinceMs);
      const wakeAtMs = sinceMs + MISSING_NODE_GRACE_MS;
      if (runtime.clock.nowMs() < wakeAtMs) return { wakeAtMs };
      await allOf(stranded.map(collect));
    }
    missingSinceMs.delete(name);
    return undefined;
  };
  const queue = new WorkQueue(runtime, {
    name: "pods of node",
    after: [knownPods.synced, knownNodes.synced],
    reconcile,
  });
  knownPods.subscribe((pod, old) => {
    const name = pod?.spec.nodeName;
    if (name && name !== old?.spec.nodeName && knownNodes.get(name) === undefined) queue.add(name);
  });
  knownNodes.subscribe((node, old) => {
    if (node !== undefined) missingSinceMs.delete(node.metadata.name);
    else if (old !== undefined) queue.add(old.metadata.name);
  });
}

function isOutOfService(node: Node | undefined): boolean {
  const isTainted = node?.spec?.taints?.some(({ key }) => key === "node.kubernetes.io/out-of-service");
  return node !== undefined && isTainted === true && !hasCondition(node, "Ready");
}

function collectStuckDeletions(runtime: Runtime): void {
  const knownNodes = runtime.informers.of(nodes);
  const queue = reconcileEach(runtime, {
    name: "deletion of pod",
    resource: pods,
    reads: [nodes],
    concerns: (pod) =>
      isDeleting(pod) &&
      !isGoneButForFinalizers(pod) &&
      (!pod.spec.nodeName || isOutOfService(knownNodes.get(pod.spec.nodeName))),
    async reconcile(pod) {
      if (!isPodFinished(pod)) await writeStatus(runtime, pods, pod, { ...pod.status, phase: "Failed" });
      await deleteObject(runtime, pods, pod, AT_ONCE);
    },
  });
  knownNodes.subscribe((node) => {
    if (node === undefined || !isOutOfService(node)) return;
    for (const key of runtime.informers.of(pods).index(byNode).get(node.metadata.name).keys()) queue.add(key);
  });
}

function collectEnded(runtime: Runtime): void {
  const knownPods = runtime.informers.of(pods);
  /** Keys in the order in which the pods were seen to end. */
  const ended = new Set<string>();
  const queue = new WorkQueue(runtime, {
    name: "ended pod",
    async reconcile(key) {
      const pod = knownPods.get(key);
      if (pod !== undefined && isPodFinished(pod)) await deleteObject(runtime, pods, pod, AT_ONCE);
    },
  });
  const counts = (pod: Pod | undefined): boolean => pod !== undefined && isPodFinished(pod) && !isDeleting(pod);
  knownPods.subscribe((pod, old) => {
    if (old !== undefined && isPodFinished(old) && !counts(pod)) ended.delete(keyOf(old.metadata));
    if (pod !== undefined && counts(pod) && !counts(old)) ended.add(keyOf(pod.metadata));
    const excess = ended.size > MOST_ENDED_PODS ? ended.values().next().value : undefined;
    if (excess !== undefined && ended.delete(excess)) queue.add(excess);
  });
}
