import { queues } from "../../api/berth/queue.ts";
import { queueReports } from "../../api/berth/queue-report.ts";
import { quotaSubtrees } from "../../api/berth/quota-subtree.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { podDisruptionBudgets } from "../../api/resources.ts";
import { POLICIES, type Policy } from "../../engine/queue/policy.ts";
import type { QueueSettings } from "../../model/queue-settings.ts";
import { queueAccountsOf, subtreeAccountsOf, treeOf } from "../../model/quota.ts";
import type { Context } from "../tracker.ts";

export function policyOf({ preemption, dynamicPriority, headOfLineHoldingMs }: QueueSettings): Policy {
  return {
    ...POLICIES.default,
    holdingMs: headOfLineHoldingMs,
    preemptsForQuota: preemption,
    preemptsForRoom: preemption && !dynamicPriority,
  };
}

/** What must be synced before anything is decided. One whose definition is not installed has no objects. */
export function quotaResources({ quotaEnabled }: QueueSettings): Resource[] {
  return [queues, queueReports, podDisruptionBudgets, ...(quotaEnabled ? [quotaSubtrees] : [])];
}

/** A change of status alone is our own doing. */
const isEdit = (object: KubeObject | undefined, old: KubeObject | undefined): boolean =>
  !object || !old || object.metadata.generation !== old.metadata.generation || treeOf(object) !== treeOf(old);

/** Keeps the engine's forest in step with the Queues and QuotaSubtrees. A burst of edits costs one rebuild. */
export class QuotaFeed {
  private isStale = true;
  private readonly context: Context;

  constructor(context: Context, passSoon: () => void) {
    const { runtime, settings, engine } = context;
    this.context = context;
    const onChange = (object: KubeObject | undefined, old: KubeObject | undefined): void => {
      if (!isEdit(object, old)) return;
      this.isStale = true;
      passSoon();
    };
    runtime.informers.of(queues).subscribe(onChange);
    if (settings.quotaEnabled) runtime.informers.of(quotaSubtrees).subscribe(onChange);
    runtime.informers.of(podDisruptionBudgets).subscribe(() => {
      engine.reconsider();
      passSoon();
    });
  }

  /** Returns whether the forest has changed. */
  refresh(): boolean {
    const { runtime, settings, engine } = this.context;
    if (!this.isStale) return false;
    this.isStale = false;
    const subtrees = settings.quotaEnabled ? runtime.informers.of(quotaSubtrees).values() : [];
    const accounts = queueAccountsOf(runtime.informers.of(queues).values());
    engine.setAccounts([...accounts, ...subtreeAccountsOf(subtrees, settings.preemption)]);
    return true;
  }
}
