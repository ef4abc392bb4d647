import { conditionOf, hasCondition } from "../../api/conditions.ts";
import { jsonEqual } from "../../api/json.ts";
import { isDownTaint } from "../../api/node-labels.ts";
import type { Stored } from "../../api/object.ts";
import { nodes } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Node, Taint } from "../../api/types/core-v1.ts";
import { CORDONED_TAINT, NOT_READY_TAINT, UNREACHABLE_TAINT } from "../../api/well-known.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import { reconcileEach, wakeAtFirst } from "../shared/controller.ts";
import { Zones } from "./zones.ts";

const readinessOf = (node: Node): string | undefined => conditionOf(node, "Ready")?.status;

/** Each `NoSchedule` taint that is kept here, and when a node has it. */
const KEPT_AWAY = new Map<string, (node: Node) => boolean>([
  [NOT_READY_TAINT, (node) => readinessOf(node) === "False"],
  [UNREACHABLE_TAINT, (node) => readinessOf(node) === "Unknown"],
  ["node.kubernetes.io/memory-pressure", (node) => hasCondition(node, "MemoryPressure")],
  ["node.kubernetes.io/disk-pressure", (node) => hasCondition(node, "DiskPressure")],
  ["node.kubernetes.io/pid-pressure", (node) => hasCondition(node, "PIDPressure")],
  ["node.kubernetes.io/network-unavailable", (node) => hasCondition(node, "NetworkUnavailable")],
  [CORDONED_TAINT, (node) => node.spec?.unschedulable === true],
]);

const isEvicting = (taint: Taint): boolean => taint.effect === "NoExecute" && isDownTaint(taint);
const isKeptHere = (taint: Taint): boolean =>
  isEvicting(taint) || (taint.effect === "NoSchedule" && KEPT_AWAY.has(taint.key));

/** Turns the conditions of nodes into taints. */
export function taintByConditions(runtime: Runtime): void {
  const known = runtime.informers.of(nodes);
  const zones = new Zones(known);
  const queue = reconcileEach(runtime, { name: "taints of node", resource: nodes, reconcile });
  // One node's health changes the pace for the others.
  known.subscribe((node, old) => {
    if (node && hasCondition(node, "Ready") === (old !== undefined && hasCondition(old, "Ready"))) return;
    for (const name of zones.down()) queue.add(name);
  });

  async function reconcile(node: Stored<Node>): Promise<Next> {
    const nowMs = runtime.clock.nowMs();
    const present = node.spec?.taints ?? [];
    const wanted: Taint[] = [...KEPT_AWAY]
      .filter(([, applies]) => applies(node))
      .map(([key]) => ({ key, effect: "NoSchedule" }));
    const evictingKey = wanted.find(isDownTaint)?.key;
    let turnMs = Infinity;
    if (evictingKey !== undefined && !zones.isEveryNodeDown) {
      const hasHadTurn = present.some(isEvicting);
      turnMs = hasHadTurn ? nowMs : zones.nextEvictionMs(node);
      if (turnMs <= nowMs) wanted.push({ key: evictingKey, effect: "NoExecute" });
      if (turnMs <= nowMs && !hasHadTurn) zones.recordEviction(node, nowMs);
    }
    const isAmong = (taints: readonly Taint[], { key, effect }: Taint): boolean =>
      taints.some((taint) => taint.key === key && taint.effect === effect);
    const taints = [
      ...present.filter((taint) => !isKeptHere(taint) || isAmong(wanted, taint)),
      ...wanted
        .filter((taint) => !isAmong(present, taint))
        .map((taint) => ({ ...taint, timeAdded: formatTime(nowMs) })),
    ];
    if (!jsonEqual(taints, present)) await runtime.cluster.update(nodes, { ...node, spec: { ...node.spec, taints } });
    return wakeAtFirst(nowMs, [turnMs]);
  }
}
