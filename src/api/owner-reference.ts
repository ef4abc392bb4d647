import type { Stored } from "./object.ts";
import { apiVersionOf, type Resource } from "./resource.ts";
import type { OwnerReference } from "./types/meta-v1.ts";

/** The entry of `ownerReferences` that makes this object another's controlling owner. */
export function controllerReference({ apiVersion = "", kind = "", metadata: { name, uid } }: Stored): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** The same for an owner that may not say its kind, as the items of a list do not. */
export function controlledBy(resource: Resource, { metadata }: Stored): OwnerReference {
  return controllerReference({ apiVersion: apiVersionOf(resource), kind: resource.kind, metadata });
}
