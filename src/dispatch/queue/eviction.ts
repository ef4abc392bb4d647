import { withCondition } from "../../api/conditions.ts";
import type { Stored } from "../../api/object.ts";
import { pods } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Eviction } from "../../engine/engine.ts";
import { isPodLive } from "../../model/pod.ts";

/** For a pod that nothing else stands for. It gets its grace period, and a condition that names the cause. */
export async function stopPod(
  { cluster, clock }: Runtime,
  pod: Stored<Pod>,
  { kind, message }: Eviction,
): Promise<void> {
  const { metadata, spec, status } = pod;
  const { uid, resourceVersion } = metadata;
  if (!isPodLive(pod) || (kind === "TimeLimit" && spec.activeDeadlineSeconds === 1)) return;
  const reason = kind === "TimeLimit" ? "QueueTimeLimit" : "PreemptionByScheduler";
  const conditions = withCondition(
    status?.conditions,
    { type: "DisruptionTarget", status: "True", reason, message },
    clock.nowMs(),
  );
  const marked = { metadata: { uid, resourceVersion }, status: { conditions } };
  await cluster.patch(pods, metadata, { type: "merge", body: marked }, { subresource: "status" });
  // Its node then fails it, and its logs stay.
  if (kind === "TimeLimit" && spec.nodeName)
    await cluster.patch(pods, metadata, {
      type: "merge",
      body: { metadata: { uid }, spec: { activeDeadlineSeconds: 1 } },
    });
  else await cluster.delete(pods, metadata, { preconditions: { uid } });
}
