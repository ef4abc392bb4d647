import type { KubeObject } from "./object.ts";
import type { ResourceTotals } from "./pod-resources.ts";
import { addQuantities, subtractQuantities, ZERO_QUANTITY } from "./quantity.ts";
import { isInQuotaScope, quotaUsageOf } from "./quota-usage.ts";
import type { Resource } from "./resource.ts";
import type { ResourceQuota } from "./types/core-v1.ts";

/** The running totals of one quota, so that a change to one object costs one addition. */
export class QuotaLedger {
  readonly quota: ResourceQuota;
  /** The entries of `spec.hard` that are kept here. */
  readonly used: ResourceTotals;
  private readonly charges = new Map<string, ResourceTotals>();

  constructor(quota: ResourceQuota, entries: readonly string[]) {
    this.quota = quota;
    this.used = new Map(entries.map((entry) => [entry, ZERO_QUANTITY]));
  }

  /** Nothing if the object is outside the quota's scopes. */
  chargeFor(resource: Resource, object: KubeObject | undefined, nowMs: number): ResourceTotals | undefined {
    return object && isInQuotaScope(this.quota, resource, object) ? quotaUsageOf(resource, object, nowMs) : undefined;
  }

  /** Replaces the charge for one object, and says whether that changed the totals. */
  enter(resource: Resource, uid: string, object: KubeObject | undefined, nowMs: number): boolean {
    const before = this.charges.get(uid);
    const after = this.chargeFor(resource, object, nowMs);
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
