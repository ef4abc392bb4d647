import { keyOf, type Stored } from "../api/object.ts";
import { addQuantities, formatQuantity, type Quantity, subtractQuantities, ZERO_QUANTITY } from "../api/quantity.ts";
import { isInQuotaScope, podChargeEndsAtMs, quotaUsageOf, resourceChargedTo } from "../api/quota-usage.ts";
import { jsonEqual } from "../api/json.ts";
import type { ResourceTotals } from "../api/pod-resources.ts";
import type { Resource } from "../api/resource.ts";
import { pods, resourceQuotas } from "../api/resources.ts";
import type { ResourceQuota } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import { Catalog } from "./shared/catalog.ts";
import { reconcileEach, wakeAtFirst } from "./shared/controller.ts";
import { byNamespace } from "./shared/indexes.ts";
import { isDeleting, writeStatus } from "./shared/writes.ts";

/** The running totals of one quota, so that a change to one object costs one addition. */
class Ledger {
  readonly quota: ResourceQuota;
  readonly used = new Map<string, Quantity>();
  /** The qualified names of the resources that the quota limits. */
  readonly resources = new Set<string>();
  private readonly charges = new Map<string, ResourceTotals>();

  constructor(quota: ResourceQuota, catalog: Catalog, nowMs: number) {
    this.quota = quota;
    for (const entry of Object.keys(quota.spec?.hard ?? {})) {
      const mirror = catalog.named(resourceChargedTo(entry) ?? "");
      if (mirror === undefined) continue;
      this.used.set(entry, ZERO_QUANTITY);
      this.resources.add(mirror.name);
    }
    for (const mirror of catalog.mirrors()) {
      if (!this.resources.has(mirror.name)) continue;
      const objects = mirror.informer.index(byNamespace).get(quota.metadata.namespace ?? "");
      for (const object of objects.values()) this.enter(mirror.resource, object.metadata.uid, object, nowMs);
    }
  }

  /** Replaces the charge for one object, and says whether that changed the totals. */
  enter(resource: Resource, uid: string, object: Stored | undefined, nowMs: number): boolean {
    const before = this.charges.get(uid);
    const isCharged = object !== undefined && isInQuotaScope(this.quota, resource, object);
    const after = isCharged ? quotaUsageOf(resource, object, nowMs) : undefined;
    if (after === undefined) this.charges.delete(uid);
    else this.charges.set(uid, after);
    let hasChanged = false;
    for (const [entry, total] of this.used) {
      const [was, is] = [before?.get(entry) ?? ZERO_QUANTITY, after?.get(entry) ?? ZERO_QUANTITY];
      if (was.nanos === is.nanos) continue;
      this.used.set(entry, addQuantities(subtractQuantities(total, was), is));
      hasChanged = true;
    }
    return hasChanged;
  }
}

const byNamespaceWhileDeleting = (pod: Stored): string | undefined => (isDeleting(pod) ? byNamespace(pod) : undefined);

/** Keeps `status.hard` and `status.used` of each ResourceQuota current. */
export function startResourceQuotaController(runtime: Runtime): void {
  const { informers, clock } = runtime;
  const catalog = Catalog.of(runtime);
  const quotas = informers.of(resourceQuotas);
  const ledgers = new Map<string, Ledger>();

  const reconcile = async (quota: Stored<ResourceQuota>): Promise<Next> => {
    const { uid, namespace = "" } = quota.metadata;
    const nowMs = clock.nowMs();
    let ledger = ledgers.get(uid);
    if (ledger === undefined || !jsonEqual(ledger.quota.spec, quota.spec))
      ledgers.set(uid, (ledger = new Ledger(quota, catalog, nowMs)));
    // No event says that a deletion has become overdue.
    const leaving = ledger.resources.has(pods.plural)
      ? [...informers.of(pods).index(byNamespaceWhileDeleting).get(namespace).values()]
      : [];
    for (const pod of leaving) ledger.enter(pods, pod.metadata.uid, pod, nowMs);
    const used = [...ledger.used].map(([entry, total]) => [entry, formatQuantity(total)] as const);
    const status = { hard: quota.spec?.hard, used: used.length > 0 ? Object.fromEntries(used) : undefined };
    await writeStatus(runtime, resourceQuotas, quota, status);
    return wakeAtFirst(nowMs, leaving.map(podChargeEndsAtMs));
  };

  const queue = reconcileEach(runtime, { name: "quota", resource: resourceQuotas, after: [catalog.synced], reconcile });
  quotas.subscribe((quota, old) => {
    if (quota === undefined && old !== undefined) ledgers.delete(old.metadata.uid);
  });
  catalog.onKindsChanged(() => {
    ledgers.clear();
    for (const quota of quotas.values()) queue.add(keyOf(quota.metadata));
  });
  catalog.subscribe((mirror, object, old) => {
    const metadata = (object ?? old)?.metadata;
    if (ledgers.size === 0 || metadata?.namespace === undefined) return;
    for (const [key, quota] of quotas.index(byNamespace).get(metadata.namespace)) {
      const ledger = ledgers.get(quota.metadata.uid);
      if (!ledger?.resources.has(mirror.name)) continue;
      if (ledger.enter(mirror.resource, metadata.uid, object, clock.nowMs()) || metadata.deletionTimestamp)
        queue.add(key);
    }
  });
}
