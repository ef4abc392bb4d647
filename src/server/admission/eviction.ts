import { hasCondition, withCondition } from "../../api/conditions.ts";
import { ApiError, badRequest, forbidden, isConflict, notFound } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import { jsonEqual } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import { isActive } from "../../api/pod-phase.ts";
import { podDisruptionBudgets, pods } from "../../api/resources.ts";
import { compileLabelSelector } from "../../api/selector.ts";
import { formatTime } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import type { Eviction, PodDisruptionBudget as Budget, PodDisruptionBudgetStatus } from "../../api/types/policy-v1.ts";
import type { Action, Extension } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { checkPreconditions } from "../verbs/deletion-rules.ts";

const MAX_UNCONFIRMED_EVICTIONS = 2000;
const MAX_TRIES = 20;
const SUCCESS = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", code: 201 };
const EVICTED = {
  type: "DisruptionTarget",
  status: "True",
  reason: "EvictionByEvictionAPI",
  message: "Eviction API: evicting",
};

/** Such a pod serves nothing that a budget could protect. */
function isOutOfService(pod: Pod): boolean {
  return !isActive(pod) || pod.status?.phase === "Pending";
}

function isFreeToGo(pod: Pod, { spec, status }: Budget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  const isBudgetMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return !hasCondition(pod, "Ready") && (spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" || isBudgetMet);
}

function violation(message: string, retryAfterSeconds?: number): ApiError {
  const details = { causes: [{ reason: "DisruptionBudget", message }], retryAfterSeconds };
  return new ApiError(
    429,
    "TooManyRequests",
    "Cannot evict pod as it would violate the pod's disruption budget.",
    details,
  );
}

/** The budget's status once it has paid for one eviction. Throws if it cannot. */
function afterEviction(
  { metadata, status }: Stored<Budget>,
  podName: string,
  nowMs: number,
): PodDisruptionBudgetStatus {
  const { name, generation = 0 } = metadata;
  if (!status || (status.observedGeneration ?? 0) < generation)
    throw violation(`The disruption budget ${name} is still being processed by the server.`, 10);
  if (Object.keys(status.disruptedPods ?? {}).length > MAX_UNCONFIRMED_EVICTIONS)
    throw forbidden(
      { group: "policy", plural: "poddisruptionbudget" },
      name,
      "too many evictions are not yet confirmed by the disruption controller",
    );
  const { disruptionsAllowed, desiredHealthy, currentHealthy, observedGeneration } = status;
  if (disruptionsAllowed === 0)
    throw violation(
      `The disruption budget ${name} needs ${desiredHealthy} healthy pods and has ${currentHealthy} currently`,
    );
  const exhausted = {
    type: "DisruptionAllowed",
    status: "False",
    reason: "InsufficientPods",
    message: "",
    observedGeneration,
  };
  return {
    ...status,
    disruptionsAllowed: disruptionsAllowed - 1,
    disruptedPods: { ...status.disruptedPods, [podName]: formatTime(nowMs) },
    conditions:
      disruptionsAllowed === 1
        ? withCondition(status.conditions, { ...exhausted, lastTransitionTime: formatTime(nowMs) }, nowMs)
        : status.conditions,
  };
}

function deleteOptionsOf({ dryRun }: ApiRequest, { deleteOptions = {} }: Eviction): DeleteOptions {
  if (!dryRun) return deleteOptions;
  if (deleteOptions.dryRun && !jsonEqual(deleteOptions.dryRun, ["All"]))
    throw badRequest("Non-matching dry-run options in request and content");
  return { ...deleteOptions, dryRun: ["All"] };
}

/** `pods/eviction`: a deletion that respects the pod's disruption budget. */
export const eviction: Extension = ({ state, clock, clusterAs }) => {
  function budgetToCharge(pod: Stored<Pod>): Stored<Budget> | undefined {
    if (isOutOfService(pod)) return undefined;
    const [budget, another] = [...state.list(podDisruptionBudgets, pod.metadata.namespace)].filter(({ spec }) =>
      compileLabelSelector(spec?.selector)(pod.metadata.labels),
    );
    if (another)
      throw new ApiError(
        500,
        "",
        "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
      );
    return budget && !isFreeToGo(pod, budget) ? budget : undefined;
  }

  async function evict(request: ApiRequest, options: DeleteOptions): Promise<void> {
    const cluster = clusterAs();
    const pod = state.get(pods, request);
    if (!pod) throw notFound(pods, request.name);
    checkPreconditions(request, pod, options.preconditions ?? {});
    const { uid, resourceVersion } = pod.metadata;
    const preconditions = { uid };
    // Bad options must fail before the budget pays.
    await cluster.delete(pods, pod.metadata, { ...options, preconditions, dryRun: ["All"] });

    const budget = budgetToCharge(pod);
    const status = budget && afterEviction(budget, request.name, clock.nowMs());
    if (options.dryRun?.length) return;
    if (budget) await cluster.update(podDisruptionBudgets, { ...budget, status }, { subresource: "status" });

    // A pod let go for the state that it was in must still be in it.
    const metadata = budget ? preconditions : { uid, resourceVersion };
    const conditions = withCondition(pod.status?.conditions, EVICTED, clock.nowMs());
    const marked = {
      conditions: conditions.filter(({ type }) => type === EVICTED.type),
      "$setElementOrder/conditions": conditions.map(({ type }) => ({ type })),
    };
    await cluster.patch(
      pods,
      pod.metadata,
      { type: "strategic", body: { metadata, status: marked } },
      { subresource: "status" },
    );
    await cluster.delete(pods, pod.metadata, { ...options, preconditions });
  }

  const action: Action<Eviction> = {
    resource: pods,
    subresource: "eviction",
    body: {
      resource: { group: "policy", version: "v1", kind: "Eviction" },
      schema: schemaNamed("io.k8s.api.policy.v1.Eviction"),
    },
    async run(request, body) {
      if (body.metadata.name !== request.name) throw badRequest("name in URL does not match name in Eviction object");
      const options = deleteOptionsOf(request, body);
      for (let tries = 1; ; tries++) {
        try {
          await evict(request, options);
          return SUCCESS;
        } catch (error) {
          if (!isConflict(error) || tries === MAX_TRIES) throw error;
        }
      }
    },
  };
  return { actions: [action] };
};
