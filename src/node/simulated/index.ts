import { keyOf, type Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { nodes, pods } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import { isSimulated } from "../../model/node-kinds.ts";
import { ClaimGate } from "../claims.ts";
import { keepReady } from "../node-object.ts";
import { addresses, confirmDeletion, reportStatus } from "../pod-status.ts";
import { AddressPool } from "./addresses.ts";
import { fateOf, simulatedStatus, waitingStatus } from "./fate.ts";
import { declaredUsage, usageText } from "./usage.ts";

/** From the range set aside for documentation: nothing answers there. */
const PLACEHOLDER_NODE_IP = "192.0.2.1";
const nodeNameOf = (pod: Pod): string | undefined => pod.spec.nodeName;

/** Plays the kubelet for every Node annotated as simulated. It writes no heartbeats. */
export function startSimulatedNodes(runtime: Runtime): void {
  const { cluster, clock, informers } = runtime;
  const [nodeMirror, podMirror] = [informers.of(nodes), informers.of(pods)];
  const recorder = new EventRecorder(runtime, "simulated-node");
  const pool = new AddressPool();
  const claims = new ClaimGate(runtime, ({ metadata }) => podQueue.add(keyOf(metadata)));
  /** By uid. A stored start time has only whole seconds. */
  const starts = new Map<string, { readonly atMs: number; readonly address: string }>();

  function startOf({ metadata, status }: Stored<Pod>): { readonly atMs: number; readonly address: string } {
    let start = starts.get(metadata.uid);
    if (start === undefined) {
      const atMs = status?.startTime ? Date.parse(status.startTime) : clock.nowMs();
      starts.set(metadata.uid, (start = { atMs, address: status?.podIP ?? pool.take() }));
      pool.hold(start.address);
    }
    return start;
  }

  function forget({ metadata }: Stored<Pod>): void {
    const start = starts.get(metadata.uid);
    if (start && starts.delete(metadata.uid)) pool.release(start.address);
  }

  async function reconcilePod(key: string): Promise<Next> {
    const pod = podMirror.get(key);
    const node = nodeMirror.get(pod?.spec.nodeName ?? "");
    if (pod === undefined || !isSimulated(node)) return;
    if (isPodFinished(pod)) return confirmDeletion(cluster, pod);
    const nowMs = clock.nowMs();
    const obstacle = pod.status?.startTime || pod.metadata.deletionTimestamp ? undefined : claims.obstacleTo(pod);
    if (obstacle) return reportStatus(cluster, pod, waitingStatus(pod, obstacle), formatTime(nowMs));
    const start = startOf(pod);
    const fate = fateOf(pod, start.atMs, nowMs);
    const end = fate.atMs <= nowMs ? fate : undefined;
    // Only a finalizer can keep a deleted pod for anyone to see how it ended.
    if (pod.metadata.deletionGracePeriodSeconds && !pod.metadata.finalizers?.length)
      return confirmDeletion(cluster, pod);
    // A running pod's status is left to whoever wants to change it, as a test that makes a pod unready does.
    if (end || pod.status?.phase !== "Running" || pod.spec.readinessGates) {
      const hostIP = node?.status?.addresses?.find(({ type }) => type === "InternalIP")?.address ?? PLACEHOLDER_NODE_IP;
      const status = { ...simulatedStatus(pod, formatTime(start.atMs), end), ...addresses(hostIP, start.address) };
      await reportStatus(cluster, pod, status, formatTime(nowMs));
    }
    return end || fate.atMs === Infinity ? undefined : { wakeAtMs: fate.atMs };
  }

  const after = [nodeMirror.synced, podMirror.synced];
  const podQueue = new WorkQueue(runtime, { name: "simulated pod", after, width: 512, reconcile: reconcilePod });
  const nodeQueue = new WorkQueue(runtime, {
    name: "simulated node",
    async reconcile(name) {
      const node = nodeMirror.get(name);
      if (node && isSimulated(node)) await keepReady(runtime, node, "simulated by Berth");
    },
  });

  function notice(pod: Stored<Pod>): void {
    // Addresses given out before a restart are held before any new one is.
    if (pod.status?.podIP && !isPodFinished(pod)) startOf(pod);
    podQueue.add(keyOf(pod.metadata));
  }

  nodeMirror.subscribe((node, old) => {
    if (node === undefined || !isSimulated(node)) return;
    nodeQueue.add(node.metadata.name);
    if (!isSimulated(old)) podMirror.index(nodeNameOf).get(node.metadata.name).forEach(notice);
  });
  podMirror.subscribe((pod, old) => {
    if (old && (pod === undefined || isPodFinished(pod))) forget(old);
    if (!pod?.spec.nodeName || !isSimulated(nodeMirror.get(pod.spec.nodeName))) return;
    notice(pod);
    const usage = old?.spec.nodeName && usageText(old) === usageText(pod) ? undefined : declaredUsage(pod);
    if (usage && "fault" in usage) recorder.warning(pods, pod, "InvalidUsage", usage.fault);
  });
}
