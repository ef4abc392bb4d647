/**
 * Most of a start goes into checking and storing objects that are the same every time: the standard roles, Berth's
 * definitions, the system namespaces. So later clusters of the process begin with the first one's, under new uids and
 * times. Stored objects are never changed and clients get copies, so what they share cannot be told. Nothing that
 * holds a key or a certificate is among them.
 */
import { randomUUID } from "node:crypto";
import type { Condition } from "../../api/conditions.ts";
import type { Draft, KubeObject, Stored } from "../../api/object.ts";
import { qualifiedName } from "../../api/resource.ts";
import * as resources from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Store } from "../../store/store.ts";

type Stocked = Stored & { readonly status?: { readonly conditions?: readonly Condition[] } };
type Stock = readonly (readonly [table: string, objects: readonly Stocked[]])[];

const TABLES = [
  resources.namespaces,
  resources.serviceAccounts,
  resources.customResourceDefinitions,
  resources.clusterRoles,
  resources.clusterRoleBindings,
  resources.roles,
  resources.priorityClasses,
  resources.serviceCIDRs,
  resources.services,
  resources.ipAddresses,
].map(qualifiedName);

/** By the options that bear on them. */
const stocks = new Map<string, Stock>();

/** Call when the cluster has settled, before anything of the user's is in it. */
export function keepStock(profile: string, store: Store): void {
  if (stocks.has(profile)) return;
  stocks.set(
    profile,
    TABLES.map((name) => [
      name,
      store
        .table(name)
        .list("")
        .map(({ object }) => object),
    ]),
  );
}

export function restock(profile: string, store: Store, nowMs: number): void {
  const time = formatTime(nowMs);
  for (const [name, objects] of stocks.get(profile) ?? [])
    for (const object of objects) store.put(store.table(name), renewed(object, time) as Draft<KubeObject>);
}

function renewed(object: Stocked, time: string): Stocked {
  const { metadata, status } = object;
  const managedFields = metadata.managedFields?.map((entry) => ({ ...entry, time }));
  const conditions = status?.conditions?.map((condition) => ({ ...condition, lastTransitionTime: time }));
  return {
    ...object,
    metadata: { ...metadata, uid: randomUUID(), creationTimestamp: time, managedFields },
    ...(conditions && { status: { ...status, conditions } }),
  };
}
