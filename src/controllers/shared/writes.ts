import { ApiError, ignoreNotFound, ignoring } from "../../api/errors.ts";
import { extended, jsonEqual } from "../../api/json.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import type { Runtime } from "../../client/runtime.ts";

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

/** Merges `changes` into the metadata, provided that the object is still as it was read. */
export function patchMetadata<T extends KubeObject>(
  { cluster }: Runtime,
  resource: Resource<T>,
  { metadata }: Stored<T>,
  changes: object,
): Promise<Stored<T> | undefined> {
  const body = { metadata: extended(changes, { resourceVersion: metadata.resourceVersion }) };
  return cluster.patch(resource, metadata, { type: "merge", body }).catch(ignoreNotFound);
}

export async function removeFinalizer(
  runtime: Runtime,
  resource: Resource,
  object: Stored,
  finalizer: string,
): Promise<void> {
  if (!hasFinalizer(object, finalizer)) return;
  const finalizers = object.metadata.finalizers?.filter((other) => other !== finalizer);
  await patchMetadata(runtime, resource, object, { finalizers });
}

/** Deletes this very object, never a later one of the same name. */
export function deleteObject(
  { cluster }: Runtime,
  resource: Resource,
  { metadata }: Stored,
  options?: DeleteOptions,
): Promise<void> {
  const preconditions = { uid: metadata.uid, ...options?.preconditions };
  return cluster.delete(resource, metadata, { ...options, preconditions }).catch(ignoreNotFound);
}

/** Deletes the object only if it is still as it was read. */
export function deleteUnchanged(
  runtime: Runtime,
  resource: Resource,
  object: Stored,
  options?: DeleteOptions,
): Promise<void> {
  const preconditions = { resourceVersion: object.metadata.resourceVersion };
  return deleteObject(runtime, resource, object, { ...options, preconditions });
}

/** Writes the status if it differs. Leave out the zeros that the server would, or it always differs. */
export async function writeStatus<T extends KubeObject & { readonly status?: object }>(
  { cluster }: Runtime,
  resource: Resource<T>,
  object: Stored<T>,
  status: NoInfer<T>["status"],
): Promise<Stored<T>> {
  if (jsonEqual(object.status, status)) return object;
  return cluster.update(resource, { ...object, status }, { subresource: "status" });
}

/** For `.catch()` on a create: a namespace that is being deleted needs nothing new. */
export const ignoreTerminatingNamespace = ignoring(isNamespaceTerminating);

export function isNamespaceTerminating(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  if (error.reason === "NotFound") return error.details?.kind === "namespaces";
  return error.details?.causes?.some((cause) => cause.reason === "NamespaceTerminating") ?? false;
}
