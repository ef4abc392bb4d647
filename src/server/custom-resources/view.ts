import { jsonEqual } from "../../api/json.ts";
import type { View } from "../../api/kind.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { andThen } from "../verbs/views.ts";
import type { Convert, Target } from "./conversion.ts";
import type { CompiledVersion } from "./version.ts";

/** How the objects of one definition are kept. */
export interface Storage {
  readonly resource: Resource;
  readonly target: Target;
  readonly versions: ReadonlyMap<string | undefined, CompiledVersion>;
  /** Objects written after this resourceVersion were pruned by the present schemas. */
  readonly definedAt: number;
  readonly convert: Convert;
}

/** Stored objects stay as they were written; a change of schema or of storage version shows when they are read. */
export function viewOf({ resource, target, versions, definedAt, convert }: Storage, shown: Target): View<KubeObject> {
  const refreshed = new WeakMap<KubeObject, KubeObject>();

  function underPresentSchema(object: KubeObject): KubeObject {
    const version = versions.get(object.apiVersion);
    if (version === undefined) return object;
    // A deletion gives the stored object a new resourceVersion and leaves its content as it was.
    const { resourceVersion, deletionTimestamp } = object.metadata;
    if (Number(resourceVersion) > definedAt && !deletionTimestamp) return version.defaulted(object);
    let result = refreshed.get(object);
    if (result === undefined) {
      const fresh = version.defaulted(version.pruned(object));
      refreshed.set(object, (result = jsonEqual(fresh, object) ? object : fresh));
    }
    return result;
  }

  return {
    storedAs: resource,
    toStored(object) {
      if (shown.apiVersion === target.apiVersion) return object;
      return andThen(convert([object], target), ([stored = object]) => target.version.defaulted(stored));
    },
    fromStored(stored) {
      const objects = stored.map(underPresentSchema);
      const others = objects.filter(({ apiVersion }) => apiVersion !== shown.apiVersion);
      if (others.length === 0) return objects;
      return andThen(convert(others, shown), (converted) => {
        let next = 0;
        return objects.map((object) =>
          object.apiVersion === shown.apiVersion ? object : (converted[next++] ?? object),
        );
      });
    },
  };
}
