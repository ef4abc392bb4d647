import { podDisruptionBudgets } from "../../api/resources.ts";
import { compileLabelSelector } from "../../api/selector.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { PodDisruptionBudget } from "../../api/types/policy-v1.ts";
import type { Index } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Allowance } from "../../engine/engine.ts";

const byNamespace = ({ metadata }: PodDisruptionBudget): string | undefined => metadata.namespace;

/** The disruption budgets that preemption must keep to. */
export class Disruptions {
  private readonly budgets: Index<PodDisruptionBudget>;
  private readonly matchers = new WeakMap<PodDisruptionBudget, ReturnType<typeof compileLabelSelector>>();

  constructor({ informers }: Runtime) {
    this.budgets = informers.of(podDisruptionBudgets).index(byNamespace);
  }

  /** As for an eviction, a pod that is not running is covered by none, and a budget not yet worked out allows nothing. */
  allowancesOf(pod: Pod | undefined): Allowance[] {
    if (pod?.status?.phase !== "Running") return [];
    const allowances: Allowance[] = [];
    for (const [key, budget] of this.budgets.get(pod.metadata.namespace ?? "")) {
      const { metadata, spec, status } = budget;
      const matches = this.matchers.get(budget) ?? compileLabelSelector(spec?.selector);
      this.matchers.set(budget, matches);
      const isCurrent = (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
      if (matches(pod.metadata.labels))
        allowances.push({ budget: key, pods: isCurrent ? (status?.disruptionsAllowed ?? 0) : 0 });
    }
    return allowances;
  }
}
