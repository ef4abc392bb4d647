import { isConflict, isNotFound } from "../../src/api/errors.ts";
import { claimEntriesOf, claimNameOf } from "../../src/api/pod-claims.ts";
import {
  pods,
  podSchedulingContexts,
  resourceClaimsV1alpha2 as claims,
  resourceClasses,
} from "../../src/api/resources.ts";

/**
 * A control-plane driver for resource.k8s.io/v1alpha2 that speaks only the API. `room` says how many claims each node
 * can serve. Each `step` acts once on what is stored, and returns how many writes it made.
 */
export function classicDriver(cluster, driverName, room) {
  const finalizer = `${driverName}/deletion-protection`;
  const status = { subresource: "status" };
  const nodeOf = (claim) => claim.status?.allocation?.resourceHandles[0].data;
  let writes = 0;
  const write = (resource, object, options) => (writes++, cluster.update(resource, object, options));

  async function allocate(claim, node, pod) {
    const held = await write(claims, { ...claim, metadata: { ...claim.metadata, finalizers: [finalizer] } });
    const availableOnNodes = {
      nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }],
    };
    const allocation = { resourceHandles: [{ driverName, data: node }], availableOnNodes, shareable: true };
    const reservedFor = pod && [{ resource: "pods", name: pod.metadata.name, uid: pod.metadata.uid }];
    await write(claims, { ...held, status: { driverName, allocation, reservedFor } }, status);
  }

  async function ownClaims() {
    const classes = (await cluster.list(resourceClasses)).items.filter((each) => each.driverName === driverName);
    return (await cluster.list(claims)).items.filter(({ spec }) =>
      classes.some(({ metadata }) => metadata.name === spec.resourceClassName),
    );
  }
  const freeOn = (node, all) => (room[node] ?? 0) - all.filter((claim) => nodeOf(claim) === node).length;

  async function answer(context) {
    const [pod, all] = [await cluster.get(pods, context.metadata), await ownClaims()];
    const pending = claimEntriesOf(pod.spec).flatMap((entry) => {
      const claim = all.find(
        ({ metadata }) => metadata.namespace === pod.metadata.namespace && metadata.name === claimNameOf(pod, entry),
      );
      return claim && !claim.status?.allocation ? { name: entry.name, claim } : [];
    });
    const { selectedNode, potentialNodes = [] } = context.spec;
    const unsuitable = potentialNodes.filter((node) => freeOn(node, all) < pending.length);
    if (selectedNode && !unsuitable.includes(selectedNode))
      for (const { claim } of pending) await allocate(claim, selectedNode, pod);
    const old = context.status?.resourceClaims ?? [];
    const reports = pending.map(({ name }) => ({
      name,
      ...(unsuitable.length > 0 && { unsuitableNodes: unsuitable }),
    }));
    if (reports.every((report) => old.some((each) => JSON.stringify(each) === JSON.stringify(report)))) return;
    const others = old.filter(({ name }) => !reports.some((report) => report.name === name));
    await write(podSchedulingContexts, { ...context, status: { resourceClaims: [...others, ...reports] } }, status);
  }

  async function tend(claim) {
    const isUnwanted =
      claim.status?.deallocationRequested || (claim.metadata.deletionTimestamp && !claim.status?.reservedFor);
    if (isUnwanted) {
      const freed = await write(claims, { ...claim, status: {} }, status);
      await write(claims, { ...freed, metadata: { ...freed.metadata, finalizers: [] } });
    } else if (claim.spec.allocationMode === "Immediate" && !nodeOf(claim)) {
      const all = await ownClaims();
      const node = Object.keys(room).findLast((name) => freeOn(name, all) > 0);
      if (node) await allocate(claim, node);
    }
  }

  const unlessOvertaken = (error) => {
    if (!isConflict(error) && !isNotFound(error)) throw error;
  };
  return {
    async step({ only = () => true } = {}) {
      writes = 0;
      for (const claim of await ownClaims()) await tend(claim).catch(unlessOvertaken);
      for (const context of (await cluster.list(podSchedulingContexts)).items)
        if (only(context.metadata.name)) await answer(context).catch(unlessOvertaken);
      return writes;
    },
  };
}
