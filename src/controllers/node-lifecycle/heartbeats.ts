import { SIMULATED_ANNOTATION } from "../../api/berth/names.ts";
import { conditionOf, withCondition } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import { leases, nodes } from "../../api/resources.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import type { ControllerOptions } from "../options.ts";
import { reconcileEach } from "../shared/controller.ts";
import { writeStatus } from "../shared/writes.ts";

const SILENCE_MS = 50_000;
const FIRST_SILENCE_MS = 60_000;
/** A check this late means that this process was not running, as when a laptop sleeps, and so could hear nothing. */
const OVERSLEPT_MS = 10_000;
const REPORTED = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"];

/** Marks a node's conditions Unknown when neither its Lease nor its status has been renewed for too long. */
export function watchHeartbeats(runtime: Runtime, options: ControllerOptions): void {
  const { nodeGraceMs: graceMs = SILENCE_MS, lostCommits = () => 0 } = options;
  const { clock, informers } = runtime;
  /** By this process's clock, since a node's own may be wrong. */
  const heardAtMs = new Map<string, number>();
  informers.of(nodes).subscribe((node, old) => {
    if (node === undefined) return void heardAtMs.delete(old?.metadata.name ?? "");
    const [ready, before] = [conditionOf(node, "Ready"), old && conditionOf(old, "Ready")];
    if (old === undefined || ready?.status !== before?.status || ready?.lastHeartbeatTime !== before?.lastHeartbeatTime)
      heardAtMs.set(node.metadata.name, clock.nowMs());
  });
  informers.of(leases).subscribe((lease, old) => {
    if (lease?.metadata.namespace !== "kube-node-lease" || lease.spec?.renewTime === old?.spec?.renewTime) return;
    if (heardAtMs.has(lease.metadata.name)) heardAtMs.set(lease.metadata.name, clock.nowMs());
  });

  // While the server cannot save a heartbeat, as on a full disk, silence says nothing of a node.
  let deafness = { lostCommits: 0, untilMs: 0 };

  async function reconcile(node: Stored<Node>): Promise<Next> {
    const { name, creationTimestamp } = node.metadata;
    const nowMs = clock.nowMs();
    const silenceMs = conditionOf(node, "Ready") ? graceMs : FIRST_SILENCE_MS;
    if (nowMs > (heardAtMs.get(name) ?? 0) + silenceMs + OVERSLEPT_MS) heardAtMs.set(name, nowMs);
    if (lostCommits() > deafness.lostCommits) deafness = { lostCommits: lostCommits(), untilMs: nowMs };
    if (deafness.untilMs > (heardAtMs.get(name) ?? 0)) heardAtMs.set(name, deafness.untilMs);
    const wakeAtMs = (heardAtMs.get(name) ?? nowMs) + silenceMs;
    if (nowMs < wakeAtMs) return { wakeAtMs };
    const conditions = REPORTED.reduce((all, type) => {
      const last = conditionOf(node, type);
      const cause = last
        ? { reason: "NodeStatusUnknown", message: "Kubelet stopped posting node status." }
        : { reason: "NodeStatusNeverUpdated", message: "Kubelet never posted node status." };
      const lastHeartbeatTime = last?.lastHeartbeatTime ?? creationTimestamp;
      return withCondition(all, { type, status: "Unknown", lastHeartbeatTime, ...cause }, nowMs);
    }, node.status?.conditions);
    await writeStatus(runtime, nodes, node, node.status && { ...node.status, conditions });
    return undefined;
  }

  reconcileEach(runtime, {
    name: "heartbeat of node",
    resource: nodes,
    reads: [leases],
    // A simulated node lives in this process, and sends none.
    concerns: (node) =>
      node.metadata.annotations?.[SIMULATED_ANNOTATION] !== "true" && conditionOf(node, "Ready")?.status !== "Unknown",
    reconcile,
  });
}
