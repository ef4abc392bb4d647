import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { namespaces } from "../../api/resources.ts";
import type { Labels } from "../../api/selector.ts";
import type { Cluster } from "../../client/cluster.ts";

/** The objects that a question is about, from a cluster or from files. */
export interface Inventory {
  /** Such as "in the cluster". */
  readonly where: string;
  /** With no namespace, of all. */
  list<T extends KubeObject>(resource: Resource<T>, namespace?: string): Promise<readonly T[]>;
  /** Nothing if the namespace is not described. */
  labelsOf(namespace: string): Promise<Labels | undefined>;
  /** `FILE:LINE` of a rule, given the policy's `namespace/name`. */
  placeOf?(policy: string, rule: string): string | undefined;
}

/** Asks only for what the question needs, and for each thing once, so rights in its namespaces are enough. */
export function liveInventory(cluster: Cluster): Inventory {
  const replies = new Map<string, Promise<unknown>>();
  function once<T>(key: string, ask: () => Promise<T>): Promise<T> {
    if (!replies.has(key)) replies.set(key, ask());
    return replies.get(key) as Promise<T>;
  }
  return {
    where: "in the cluster",
    list: (resource, namespace) =>
      once(`${resource.plural}/${namespace ?? ""}`, async () => (await cluster.list(resource, { namespace })).items),
    labelsOf: (name) => once(name, async () => (await cluster.get(namespaces, { name })).metadata.labels ?? {}),
  };
}
