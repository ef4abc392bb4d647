import { keyOf, type KubeObject, type ObjectName, type Stored } from "../api/object.ts";
import { qualifiedName, type Resource } from "../api/resource.ts";
import type { Store } from "../store/store.ts";
import type { Observer } from "../store/table.ts";
import type { LatestState } from "./extension.ts";

export function latestState(store: Store): LatestState {
  return {
    get: <T extends KubeObject>(resource: Resource<T>, name: ObjectName) =>
      store.table(qualifiedName(resource)).latest(keyOf(name))?.object as Stored<T> | undefined,
    list: <T extends KubeObject>(resource: Resource<T>, namespace = "") =>
      store
        .table(qualifiedName(resource))
        .listLatest(namespace)
        .map((revision) => revision.object as Stored<T>),
    observe: (resource, listener) => store.table(qualifiedName(resource)).observe(listener as Observer),
  };
}
