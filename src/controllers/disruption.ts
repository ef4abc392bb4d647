import { countOf, sumOf } from "../api/collections.ts";
import { withCondition } from "../api/conditions.ts";
import { messageOf } from "../api/errors.ts";
import { controllerOf, keyOf, type KubeObject, type Stored } from "../api/object.ts";
import { parseApiVersion } from "../api/resource.ts";
import { deployments, podDisruptionBudgets, pods, replicaSets, statefulSets } from "../api/resources.ts";
import type { Scale } from "../api/types/autoscaling-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { OwnerReference } from "../api/types/meta-v1.ts";
import type { PodDisruptionBudget, PodDisruptionBudgetStatus } from "../api/types/policy-v1.ts";
import { amountOf } from "../api/validation/int-or-percent.ts";
import { EventRecorder } from "../client/events.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import { Catalog } from "./shared/catalog.ts";
import { allOf, reconcileEach, restAfterReading, wakeAtFirst } from "./shared/controller.ts";
import { byNamespace, keyBeside } from "./shared/indexes.ts";
import { isReady } from "./shared/pod-state.ts";
import { Selection } from "./shared/selection.ts";
import { isDeleting, writeStatus } from "./shared/writes.ts";
import { clearStaleDisruptions, DISRUPTION_TIMEOUT_MS } from "./stale-disruptions.ts";

const ALLOWED = "DisruptionAllowed";

/** Says in each PodDisruptionBudget how many evictions it allows now. */
export function startDisruptionController(runtime: Runtime): void {
  const { cluster, clock, informers } = runtime;
  const catalog = Catalog.of(runtime);
  const recorder = new EventRecorder(runtime, "controllermanager");
  const budgets = informers.of(podDisruptionBudgets);
  const selection = new Selection(budgets, informers.of(pods), (budget) => budget.spec?.selector);
  const queue = reconcileEach(runtime, {
    name: "disruption budget",
    resource: podDisruptionBudgets,
    after: [catalog.synced],
    reconcile,
  });
  selection.wakeOnChange(queue);
  for (const resource of [deployments, replicaSets, statefulSets])
    informers.of<KubeObject>(resource).subscribe((owner, old) => {
      if (owner === undefined || owner.metadata.generation === old?.metadata.generation) return;
      for (const key of budgets
        .index(byNamespace)
        .get(owner.metadata.namespace ?? "")
        .keys())
        queue.add(key);
    });
  clearStaleDisruptions(runtime);

  async function reconcile(budget: Stored<PodDisruptionBudget>): Promise<Next> {
    const selected = selection.selectedBy(budget);
    const nowMs = clock.nowMs();
    const write = (status: PodDisruptionBudgetStatus, reason: string, message = ""): Promise<unknown> => {
      const { observedGeneration, disruptionsAllowed } = status;
      const condition = {
        type: ALLOWED,
        status: disruptionsAllowed > 0 ? "True" : "False",
        reason,
        message,
        observedGeneration,
      };
      const conditions = withCondition(budget.status?.conditions, { ...condition, lastTransitionTime: "" }, nowMs);
      return writeStatus(runtime, podDisruptionBudgets, budget, { ...status, conditions });
    };
    let wanted: Wanted;
    try {
      wanted = await wantedBy(budget, selected);
    } catch (error) {
      // Not knowing how many pods there should be, it allows nothing until a pod or its owner changes.
      recorder.warning(podDisruptionBudgets, budget, "CalculateExpectedPodCountFailed", messageOf(error));
      const status = { currentHealthy: 0, desiredHealthy: 0, expectedPods: 0, ...budget.status, disruptionsAllowed: 0 };
      await write(status, "SyncFailed", messageOf(error));
      return undefined;
    }
    const granted = new Map(Object.entries(budget.status?.disruptedPods ?? {}));
    const timeoutOf = (name: string): number => Date.parse(granted.get(name) ?? "") + DISRUPTION_TIMEOUT_MS;
    const staying = selected.filter((pod) => !isDeleting(pod));
    const leaving = new Set(staying.map((pod) => pod.metadata.name).filter((name) => timeoutOf(name) > nowMs));
    const currentHealthy = countOf(staying, (pod) => isReady(pod) && !leaving.has(pod.metadata.name));
    const disruptionsAllowed = wanted.expectedPods > 0 ? Math.max(currentHealthy - wanted.desiredHealthy, 0) : 0;
    const disruptedPods =
      leaving.size > 0 ? Object.fromEntries([...granted].filter(([name]) => leaving.has(name))) : undefined;
    await write(
      { ...wanted, observedGeneration: budget.metadata.generation, currentHealthy, disruptionsAllowed, disruptedPods },
      disruptionsAllowed > 0 ? "SufficientPods" : "InsufficientPods",
    );
    await restAfterReading(runtime, selected.length);
    return wakeAtFirst(nowMs, [...leaving].map(timeoutOf));
  }

  async function wantedBy({ spec }: PodDisruptionBudget, selected: readonly Stored<Pod>[]): Promise<Wanted> {
    const { minAvailable, maxUnavailable } = spec ?? {};
    if (typeof minAvailable === "number") return { expectedPods: selected.length, desiredHealthy: minAvailable };
    if (minAvailable === undefined && maxUnavailable === undefined) return { expectedPods: 0, desiredHealthy: 0 };
    const scalers = new Map<string, Promise<number>>();
    for (const pod of selected) {
      const owner = scalerOf(pod);
      if (owner !== undefined && !scalers.has(owner.uid)) scalers.set(owner.uid, replicasOf(pod, owner));
    }
    const expectedPods = sumOf(await allOf(scalers.values()), (replicas) => replicas);
    const amount = amountOf(maxUnavailable ?? minAvailable, expectedPods, Math.ceil);
    return { expectedPods, desiredHealthy: maxUnavailable === undefined ? amount : Math.max(expectedPods - amount, 0) };
  }

  /** The pod's controller, or the Deployment above it. */
  function scalerOf(pod: Pod): OwnerReference | undefined {
    const owner = controllerOf(pod);
    const set =
      owner?.kind === replicaSets.kind ? informers.of(replicaSets).get(keyBeside(pod, owner.name)) : undefined;
    const above = set && controllerOf(set);
    return above?.kind === deployments.kind ? above : owner;
  }

  async function replicasOf(pod: Stored<Pod>, { apiVersion, kind, name, uid }: OwnerReference): Promise<number> {
    const mirror = catalog.ofKind(parseApiVersion(apiVersion).group, kind);
    const owner = mirror?.informer.get(keyBeside(pod, name));
    if (mirror === undefined || owner?.metadata.uid !== uid)
      throw new Error(`found no controllers for pod "${pod.metadata.name}"`);
    if (!mirror.resource.subresources.includes("scale"))
      throw new Error(
        `${mirror.name} does not implement the scale subresource, which ${keyOf(owner.metadata)} would need`,
      );
    const scale = await cluster.call<Scale>(mirror.resource, owner.metadata, { method: "GET", subresource: "scale" });
    return scale.spec?.replicas ?? 0;
  }
}

type Wanted = Pick<PodDisruptionBudgetStatus, "expectedPods" | "desiredHealthy">;
