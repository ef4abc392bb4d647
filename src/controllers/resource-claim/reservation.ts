import { ignoreNotFound } from "../../api/errors.ts";
import { V1_LIMITS, V1ALPHA2_LIMITS } from "../../api/kinds/resource/limits.ts";
import { compileNodeSelector } from "../../api/node-affinity.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import {
  type AnyClaim,
  claimEntriesOf,
  claimKeysWhileStarting,
  claimNameOf,
  isClaimOf,
  isOldClaim,
  isReservedFor,
} from "../../api/pod-claims.ts";
import { isActive } from "../../api/pod-phase.ts";
import { nodes, pods, podSchedulingContexts } from "../../api/resources.ts";
import type { NodeSelector, Pod } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { allOf, reconcileEach } from "../shared/controller.ts";
import { keyBeside } from "../shared/indexes.ts";
import { ignoreTerminatingNamespace, isDeleting, writeStatus } from "../shared/writes.ts";
import type { Generation } from "./generation.ts";

function takesConsumer(claim: AnyClaim): boolean {
  const consumers = claim.status?.reservedFor?.length ?? 0;
  if (!claim.status?.allocation || isDeleting(claim)) return false;
  if (!isOldClaim(claim)) return consumers < V1_LIMITS.resourceClaimReservedForMaxSize;
  const most = claim.status.allocation.shareable ? V1ALPHA2_LIMITS.resourceClaimReservedForMaxSize : 1;
  return !claim.status.deallocationRequested && consumers < most;
}

function reachOf(claim: AnyClaim): NodeSelector | undefined {
  return isOldClaim(claim) ? claim.status?.allocation?.availableOnNodes : claim.status?.allocation?.nodeSelector;
}

function awaitsNode(claim: AnyClaim): boolean {
  return isOldClaim(claim) && !claim.status?.allocation && claim.spec.allocationMode === "WaitForFirstConsumer";
}

/** Does the scheduler's part for a pod that was created with a `nodeName`, and so never met it. */
export function startReservation(runtime: Runtime, { claims }: Generation): void {
  const { cluster, informers } = runtime;
  const recorder = new EventRecorder(runtime, "resource-claim-controller");
  const [knownPods, knownClaims, knownNodes] = [informers.of(pods), informers.of(claims), informers.of(nodes)];

  function unreservedClaims(pod: Pod): Set<Stored<AnyClaim>> {
    const found = new Set<Stored<AnyClaim>>();
    for (const entry of claimEntriesOf(pod.spec)) {
      const claim = knownClaims.get(keyBeside(pod, claimNameOf(pod, entry) ?? ""));
      if (claim && isClaimOf(pod, entry, claim) && !isReservedFor(claim, pod)) found.add(claim);
    }
    return found;
  }

  async function reserve(pod: Stored<Pod>, claim: Stored<AnyClaim>): Promise<void> {
    const node = knownNodes.get(pod.spec.nodeName ?? "");
    if (node && !compileNodeSelector(reachOf(claim))(node.metadata)) {
      const message = `resourceclaim ${claim.metadata.name} is allocated on devices that node ${node.metadata.name} cannot reach`;
      return recorder.warning(pods, pod, "FailedResourceClaimReservation", message);
    }
    const { name, uid } = pod.metadata;
    const reservedFor = [...(claim.status?.reservedFor ?? []), { resource: pods.plural, name, uid }];
    await writeStatus(runtime, claims, claim, { ...claim.status, reservedFor }).catch(ignoreNotFound);
  }

  /** Tells the drivers of 1.30 where to allocate. */
  async function selectNode(pod: Stored<Pod>): Promise<void> {
    const { namespace, name } = pod.metadata;
    const selectedNode = pod.spec.nodeName;
    const context = await cluster.get(podSchedulingContexts, pod.metadata).catch(ignoreNotFound);
    if (!context) {
      const metadata = { namespace, name, ownerReferences: [controlledBy(pods, pod)] };
      await cluster
        .create(podSchedulingContexts, { metadata, spec: { selectedNode } })
        .catch(ignoreTerminatingNamespace);
    } else if (context.spec.selectedNode !== selectedNode)
      await cluster.update(podSchedulingContexts, { ...context, spec: { ...context.spec, selectedNode } });
  }

  const concerns = (pod: Pod): boolean =>
    pod.spec.resourceClaims !== undefined &&
    Boolean(pod.spec.nodeName) &&
    isActive(pod) &&
    unreservedClaims(pod).size > 0;
  const queue = reconcileEach(runtime, {
    name: "reservations of pod",
    resource: pods,
    reads: [claims, nodes],
    concerns,
    async reconcile(pod) {
      const unreserved = [...unreservedClaims(pod)];
      await allOf(unreserved.filter(takesConsumer).map((claim) => reserve(pod, claim)));
      if (unreserved.some(awaitsNode)) await selectNode(pod);
    },
  });
  knownClaims.subscribe((claim) => {
    if (!claim) return;
    for (const [key, pod] of knownPods.index(claimKeysWhileStarting).get(keyOf(claim.metadata)))
      if (concerns(pod)) queue.add(key);
  });
}
