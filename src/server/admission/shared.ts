import { forbidden, type ApiError } from "../../api/errors.ts";
import type { Draft, KubeObject, Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import type { Attempt, LatestState } from "../extension.ts";

/** The object that is being created; nothing for any other write, a POST to a subresource included. */
export function newObject<T extends KubeObject>({ request, old, object }: Attempt<T>): Draft<T> | undefined {
  return old || request.subresource ? undefined : object;
}

export function refusal<T extends KubeObject>({ request, object }: Attempt<T>, cause: string): ApiError {
  const { metadata } = (object ?? {}) as Partial<KubeObject>;
  const name = request.name || metadata?.name || metadata?.generateName || "Unknown";
  return forbidden(request.kind.resource, name, cause);
}

export const byName = (a: Stored, b: Stored): number => (a.metadata.name < b.metadata.name ? -1 : 1);

/**
 * Keeps something derived from the objects of each namespace ("" for a cluster-scoped resource), which `derive` gets
 * in the order of their names. A write that it does not concern costs one look-up, which finds nothing.
 */
export function derivedFrom<T extends KubeObject, V>(
  state: LatestState,
  resource: Resource<T>,
  derive: (objects: readonly Stored<T>[]) => V,
): (namespace?: string) => V | undefined {
  const groups = new Map<string, { readonly objects: Map<string, Stored<T>>; derived?: V }>();
  state.observe(resource, (object, old) => {
    const { namespace = "", name = "" } = (object ?? old)?.metadata ?? {};
    const objects = groups.get(namespace)?.objects ?? new Map<string, Stored<T>>();
    if (object) objects.set(name, object);
    else objects.delete(name);
    if (objects.size > 0) groups.set(namespace, { objects });
    else groups.delete(namespace);
  });
  return (namespace = "") => {
    const group = groups.get(namespace);
    return group && (group.derived ??= derive([...group.objects.values()].sort(byName)));
  };
}
