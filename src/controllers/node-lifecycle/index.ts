import type { ControllerOptions } from "../options.ts";
import { conditionOf, withCondition } from "../../api/conditions.ts";
import { nodes, pods } from "../../api/resources.ts";
import type { Node } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { reconcileEach } from "../shared/controller.ts";
import { byNode } from "../shared/indexes.ts";
import { isReady } from "../shared/pod-state.ts";
import { writeStatus } from "../shared/writes.ts";
import { watchHeartbeats } from "./heartbeats.ts";
import { taintByConditions } from "./taints.ts";

export function startNodeLifecycleController(runtime: Runtime, options: ControllerOptions = {}): void {
  watchHeartbeats(runtime, options);
  taintByConditions(runtime);
  markPodsOfFailedNodes(runtime);
}

function isDown(node: Node | undefined): boolean {
  const ready = node && conditionOf(node, "Ready");
  return ready !== undefined && ready.status !== "True";
}

/** The pods of a node that is down are not ready either, which takes them out of Services. */
function markPodsOfFailedNodes(runtime: Runtime): void {
  const { informers, clock } = runtime;
  const recorder = new EventRecorder(runtime, "node-controller");
  /** Each is marked once: a node that says that it is not ready is alive, and may say otherwise of its pods. */
  const unmarked = new Set<string>();
  const queue = reconcileEach(runtime, {
    name: "readiness of pod",
    resource: pods,
    concerns: (pod) => unmarked.size > 0 && unmarked.has(pod.metadata.uid),
    async reconcile(pod) {
      const ready = conditionOf(pod, "Ready");
      if (ready?.status === "True" && isDown(informers.of(nodes).get(pod.spec.nodeName ?? ""))) {
        const conditions = withCondition(pod.status?.conditions, { ...ready, status: "False" }, clock.nowMs());
        await writeStatus(runtime, pods, pod, { ...pod.status, conditions });
      }
      unmarked.delete(pod.metadata.uid);
    },
  });
  informers.of(pods).subscribe((pod, old) => {
    if (pod === undefined && old !== undefined) unmarked.delete(old.metadata.uid);
  });
  informers.of(nodes).subscribe((node, old) => {
    if (node === undefined || !isDown(node) || isDown(old)) return;
    const { name } = node.metadata;
    if (old !== undefined) recorder.normal(nodes, node, "NodeNotReady", `Node ${name} status is now: NodeNotReady`);
    for (const [key, pod] of informers.of(pods).index(byNode).get(name)) {
      if (!isReady(pod)) continue;
      unmarked.add(pod.metadata.uid);
      queue.add(key);
    }
  });
}
