import type { Clock } from "../../../api/clock.ts";
import type { Stored } from "../../../api/object.ts";
import { QuotaLedger } from "../../../api/quota-ledger.ts";
import { resourceChargedTo } from "../../../api/quota-usage.ts";
import { qualifiedName, type Resource } from "../../../api/resource.ts";
import { resourceQuotas } from "../../../api/resources.ts";
import type { ResourceQuota } from "../../../api/types/core-v1.ts";
import type { LatestState } from "../../extension.ts";
import { derivedFrom } from "../shared.ts";

/** What the objects of one resource use of one quota. */
export class Account extends QuotaLedger {
  readonly resource: Resource;
  /** No write says that a deletion has become overdue, so these are looked at again before a refusal. */
  private readonly leaving = new Map<string, Stored>();

  constructor(quota: ResourceQuota, resource: Resource, entries: readonly string[]) {
    super(quota, entries);
    this.resource = resource;
  }

  record(uid: string, object: Stored | undefined, nowMs: number): void {
    this.enter(this.resource, uid, object, nowMs);
    if (object?.metadata.deletionTimestamp) this.leaving.set(uid, object);
    else this.leaving.delete(uid);
  }

  releaseOverdue(nowMs: number): void {
    for (const [uid, object] of this.leaving) this.enter(this.resource, uid, object, nowMs);
  }
}

type AccountsByResource = Map<string, Account | undefined>;

/**
 * Gives the accounts that a resource has in a namespace. They follow each write in the tick that accepts it, so
 * they are exact. An account is opened when first asked for, and lasts as long as its quota's spec.
 */
export function quotaAccounts(
  state: LatestState,
  clock: Clock,
): (namespace: string, resource: Resource) => Account[] | undefined {
  const quotasIn = derivedFrom(state, resourceQuotas, (quotas) => quotas);
  /** By the quota's uid. */
  const opened = new Map<string, AccountsByResource>();
  const followed = new Set<string>();
  state.observe(resourceQuotas, (quota, old) => {
    if (old && quota?.spec !== old.spec) opened.delete(old.metadata.uid);
  });

  function follow(resource: Resource, name: string): void {
    followed.add(name);
    state.observe(resource, (object, old) => {
      const { uid = "", namespace } = (object ?? old)?.metadata ?? {};
      quotasIn(namespace)?.forEach(({ metadata }) =>
        opened.get(metadata.uid)?.get(name)?.record(uid, object, clock.nowMs()),
      );
    });
  }

  function open(quota: ResourceQuota, resource: Resource, name: string): Account | undefined {
    const entries = Object.keys(quota.spec?.hard ?? {}).filter((entry) => resourceChargedTo(entry) === name);
    if (entries.length === 0) return undefined;
    if (!followed.has(name)) follow(resource, name);
    const account = new Account(quota, resource, entries.sort());
    for (const object of state.list(resource, quota.metadata.namespace))
      account.record(object.metadata.uid, object, clock.nowMs());
    return account;
  }

  return (namespace, resource) =>
    quotasIn(namespace)?.flatMap((quota) => {
      const name = qualifiedName(resource);
      const accounts: AccountsByResource = opened.get(quota.metadata.uid) ?? new Map();
      if (!accounts.has(name)) opened.set(quota.metadata.uid, accounts.set(name, open(quota, resource, name)));
      return accounts.get(name) ?? [];
    });
}
