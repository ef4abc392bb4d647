import { keyOf, type Stored } from "../api/object.ts";
import { formatQuantity } from "../api/quantity.ts";
import { QuotaLedger } from "../api/quota-ledger.ts";
import { podChargeEndsAtMs, resourceChargedTo } from "../api/quota-usage.ts";
import { jsonEqual } from "../api/json.ts";
import { pods, resourceQuotas } from "../api/resources.ts";
import type { ResourceQuota } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import { Catalog } from "./shared/catalog.ts";
import { reconcileEach, wakeAtFirst } from "./shared/controller.ts";
import { byNamespace } from "./shared/indexes.ts";
import { isDeleting, writeStatus } from "./shared/writes.ts";

class Ledger extends QuotaLedger {
  /** The qualified names of the resources that the quota limits. */
  readonly resources: ReadonlySet<string | undefined>;

  constructor(quota: ResourceQuota, catalog: Catalog, nowMs: number) {
    const entries = Object.keys(quota.spec?.hard ?? {}).filter((entry) =>
      catalog.named(resourceChargedTo(entry) ?? ""),
    );
    super(quota, entries);
    this.resources = new Set(entries.map(resourceChargedTo));
    for (const mirror of catalog.mirrors()) {
      if (!this.resources.has(mirror.name)) continue;
      const objects = mirror.informer.index(byNamespace).get(quota.metadata.namespace ?? "");
      for (const object of objects.values()) this.enter(mirror.resource, object.metadata.uid, object, nowMs);
    }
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
