import { hasCondition } from "../api/conditions.ts";
import { ignoreAlreadyExists, ignoreNotFound } from "../api/errors.ts";
import { isDownTaint } from "../api/node-labels.ts";
import type { Stored } from "../api/object.ts";
import { nodes } from "../api/resources.ts";
import { formatTime } from "../api/time.ts";
import type { Node, NodeCondition } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { baseNodeStatus } from "../model/node-kinds.ts";

function readyCondition(nowMs: number, message: string): NodeCondition {
  const now = formatTime(nowMs);
  return {
    type: "Ready",
    status: "True",
    lastHeartbeatTime: now,
    lastTransitionTime: now,
    reason: "KubeletReady",
    message,
  };
}

/** Writes only if the node is not already Ready and free of the taints that say otherwise. */
export async function keepReady({ cluster, clock }: Runtime, stored: Stored<Node>, message: string): Promise<void> {
  let node: Stored<Node> | undefined = stored;
  const conditions = node.status?.conditions ?? [];
  if (!hasCondition(node, "Ready")) {
    const others = conditions.filter(({ type, status }) => type !== "Ready" && status !== "Unknown");
    const status = {
      ...baseNodeStatus(),
      ...node.status,
      conditions: [...others, readyCondition(clock.nowMs(), message)],
    };
    node = await cluster.update(nodes, { ...node, status }, { subresource: "status" }).catch(ignoreNotFound);
  }
  if (node?.spec?.taints?.some(isDownTaint)) {
    const taints = node.spec.taints.filter((taint) => !isDownTaint(taint));
    await cluster.update(nodes, { ...node, spec: { ...node.spec, taints } }).catch(ignoreNotFound);
  }
}

/** Creates the node, or brings its labels and size up to date. A cordon, and whatever else others have added, stays. */
export async function registerNode(
  { cluster, clock }: Runtime,
  wanted: Node,
  readyMessage: string,
  mayCreate = true,
): Promise<void> {
  const status = wanted.status && { ...wanted.status, conditions: [readyCondition(clock.nowMs(), readyMessage)] };
  if (mayCreate && (await cluster.create(nodes, { ...wanted, status }).catch(ignoreAlreadyExists))) return;
  const { name = "", labels, annotations } = wanted.metadata;
  const old = await cluster.get(nodes, { name });
  const { taints = [] } = wanted.spec ?? {};
  const kept = (old.spec?.taints ?? []).filter((taint) => !taints.some(({ key }) => key === taint.key));
  const body = { metadata: { labels, annotations }, spec: { taints: [...taints, ...kept] } };
  await cluster.patch(nodes, { name }, { type: "merge", body });
  const fields = Object.entries(wanted.status ?? {}).filter(([field]) => field !== "conditions");
  const steps = fields.map(([field, value]: [string, unknown]) => ({ op: "add", path: `/status/${field}`, value }));
  await cluster.patch(nodes, { name }, { type: "json", body: steps }, { subresource: "status" });
}
