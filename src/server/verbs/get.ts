import { ApiError, badRequest, notFound } from "../../api/errors.ts";
import { keyOf } from "../../api/object.ts";
import type { Encoded } from "../../store/revision.ts";
import { tableOf, type Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";
import { present, type Soon } from "./views.ts";

export function get(backend: Backend, request: ApiRequest, resourceVersion?: string): Soon<Encoded> {
  checkReached(backend, parseVersion(resourceVersion));
  const revision = tableOf(backend, request.kind).get(keyOf(request));
  if (revision === undefined) throw notFound(request.kind.resource, request.name);
  return present(request.kind, revision);
}

/** Zero stands for "any" and for none given. */
export function parseVersion(resourceVersion: string | undefined): number {
  if (!resourceVersion) return 0;
  if (!/^\d{1,20}$/.test(resourceVersion))
    throw badRequest(`invalid resource version: ${JSON.stringify(resourceVersion)}`);
  return Number(resourceVersion);
}

/** Nobody is told of a version before readers can see it, so there is no point in waiting for a later one. */
export function checkReached({ store }: Backend, version: number): void {
  if (version <= store.version) return;
  throw new ApiError(504, "Timeout", `Timeout: Too large resource version: ${version}, current: ${store.version}`, {
    causes: [{ reason: "ResourceVersionTooLarge", message: "Too large resource version" }],
    retryAfterSeconds: 1,
  });
}
