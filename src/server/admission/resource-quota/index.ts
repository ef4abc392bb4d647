import { declaredContainers } from "../../../api/containers.ts";
import { getOwn } from "../../../api/json.ts";
import type { ObjectName } from "../../../api/object.ts";
import {
  addQuantities,
  compareQuantities,
  formatQuantity,
  subtractQuantities,
  ZERO_QUANTITY,
  type Quantity,
} from "../../../api/quantity.ts";
import { events, pods, resourceQuotas } from "../../../api/resources.ts";
import type { Pod, PodSpec } from "../../../api/types/core-v1.ts";
import type { Attempt, Extension } from "../../extension.ts";
import { refusal } from "../shared.ts";
import { quotaAccounts, type Account } from "./accounts.ts";

/** A quota on one of these would mean nothing if containers could leave it unstated. */
const MUST_BE_STATED = /^(?:(requests|limits)\.)?(cpu|memory)$/;

function unstatedResources(spec: PodSpec, account: Account): string[] {
  if (spec.resources?.requests ?? spec.resources?.limits) return [];
  return [...account.used.keys()].flatMap((entry) => {
    const [, side, name] = MUST_BE_STATED.exec(entry) ?? [];
    if (name === undefined) return [];
    const silent = declaredContainers(spec).filter(
      ({ resources }) => resources?.[side === "limits" ? side : "requests"]?.[name] === undefined,
    );
    const names = silent.map((container) => container.name).sort();
    return names.length > 0 ? `${entry} for: ${names.join(",")}` : [];
  });
}

interface Increase {
  readonly entry: string;
  readonly amount: Quantity;
}

/** What the write adds. One that adds nothing passes even if the quota is overdrawn. */
function increasesOf({ object, old }: Attempt, account: Account, nowMs: number): Increase[] {
  const [after, before] = [object, old].map((state) => account.chargeFor(account.resource, state, nowMs));
  return [...account.used.keys()].flatMap((entry) => {
    const amount = subtractQuantities(after?.get(entry) ?? ZERO_QUANTITY, before?.get(entry) ?? ZERO_QUANTITY);
    return amount.nanos > 0n ? { entry, amount } : [];
  });
}

function overdraft({ quota, used }: Account, increases: readonly Increase[]): string | undefined {
  const usedOf = ({ entry }: Increase): Quantity => used.get(entry) ?? ZERO_QUANTITY;
  const limitOf = ({ entry }: Increase): string => getOwn(quota.spec?.hard, entry) ?? "0";
  const over = increases.filter(
    (item) => compareQuantities(addQuantities(usedOf(item), item.amount), limitOf(item)) > 0,
  );
  if (over.length === 0) return undefined;
  const list = (read: (item: Increase) => string): string =>
    over.map((item) => `${item.entry}=${read(item)}`).join(",");
  return [
    `exceeded quota: ${quota.metadata.name}`,
    `requested: ${list(({ amount }) => formatQuantity(amount))}`,
    `used: ${list((item) => formatQuantity(usedOf(item)))}`,
    `limited: ${list(limitOf)}`,
  ].join(", ");
}

/** Refuses what would take a namespace past a ResourceQuota. */
export const resourceQuota: Extension = ({ state, clock, clusterAs }) => {
  const accountsFor = quotaAccounts(state, clock);
  const unpublished = new Set<Account>();

  /** Gives the accounts that the write draws on. */
  function check(attempt: Attempt): Account[] | undefined {
    const { object, old, request } = attempt;
    const { namespace, kind, subresource } = request;
    const resource = kind.view?.storedAs ?? kind.resource;
    if (!object || (subresource && subresource !== "resize") || resource === events) return undefined;
    return accountsFor(namespace, resource)?.filter((account) => {
      const nowMs = clock.nowMs();
      const startsCharge = resource === pods && (!old || subresource) && account.chargeFor(pods, object, nowMs);
      const unstated = startsCharge ? unstatedResources((object as Pod).spec, account) : [];
      if (unstated.length > 0)
        throw refusal(attempt, `failed quota: ${account.quota.metadata.name}: must specify ${unstated.join("; ")}`);
      const increases = increasesOf(attempt, account, nowMs);
      if (overdraft(account, increases)) account.releaseOverdue(nowMs);
      const cause = overdraft(account, increases);
      if (cause) throw refusal(attempt, cause);
      return increases.length > 0;
    });
  }

  /** kube-controller-manager lowers `status.used` and counts on the server to raise it. */
  function publish(): void {
    for (const { quota, used } of unpublished) {
      const name: ObjectName = { name: "", ...quota.metadata };
      if (!state.get(resourceQuotas, name)?.status?.used) continue;
      const status = { used: Object.fromEntries([...used].map(([entry, total]) => [entry, formatQuantity(total)])) };
      // The controller makes good a figure that is lost here, and no decision rests on it.
      clusterAs()
        .patch(resourceQuotas, name, { type: "merge", body: { status } }, { subresource: "status" })
        .catch(() => {});
    }
    unpublished.clear();
  }

  function guard(attempt: Attempt): void {
    const drawnOn = check(attempt);
    if (!drawnOn?.length || attempt.request.dryRun) return;
    if (unpublished.size === 0) queueMicrotask(publish);
    for (const account of drawnOn) unpublished.add(account);
  }

  // The early check puts this refusal before AlreadyExists, as Kubernetes does.
  return { admission: [{ validate: (attempt) => void check(attempt), guard }] };
};
