import { ApiError, badRequest } from "../../api/errors.ts";
import { extended, isJsonObject, type JsonObject } from "../../api/json.ts";
import { serverSideApply } from "../../api/managed-fields/index.ts";
import type { Kind } from "../../api/kind.ts";
import type { Draft, KubeObject, Stored } from "../../api/object.ts";
import { applyJsonPatch } from "../../api/patch/json-patch.ts";
import { applyMergePatch } from "../../api/patch/merge.ts";
import { applyStrategicPatch } from "../../api/patch/strategic.ts";
import { PATCH_MEDIA_TYPES, type Patch } from "../../client/cluster.ts";
import type { Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";
import { checkName, intake, refusePatch, screen } from "./intake.ts";
import { recordOwnership, writerOf } from "./ownership.ts";
import { modify, type Written } from "./update.ts";

export function patch(backend: Backend, request: ApiRequest, change: Patch): Promise<Written> {
  return modify(backend, request, {
    mayCreate: change.type === "apply",
    propose: (old) => patched(backend, request, old, change),
  });
}

/** The object that a PATCH proposes. Only an apply can do without an old one. */
export function patched(
  backend: Backend,
  request: ApiRequest,
  old: Stored | undefined,
  change: Patch,
): Draft<KubeObject> {
  const { kind } = request;
  const isApply = change.type === "apply";
  if (isApply && applyConfiguration(change.body).kind !== kind.resource.kind)
    throw badRequest(`invalid object type: an apply patch must have kind ${kind.resource.kind}`);
  if (isApply) screen(request, kind, applyConfiguration(change.body));
  const result = isApply
    ? serverSideApply(
        kind.schema,
        old,
        applyConfiguration(change.body),
        extended(writerOf(backend, request), { force: change.force === true }),
      )
    : applyPlainPatch(kind, old, change);
  const object = intake(request, kind, result, { previous: old, refuse: isApply ? badRequest : refusePatch });
  checkName(request, object);
  kind.defaults?.(object, old);
  if (!isApply) recordOwnership(backend, request, object, old);
  return object;
}

function applyPlainPatch({ schema, isCustom }: Kind, object: unknown, { type, body }: Patch): unknown {
  if (type === "strategic" && isCustom) throw unsupportedPatchType(true);
  if (type === "json") return applyJsonPatch(object, body);
  if (type === "strategic") return applyStrategicPatch(schema, object, body);
  if (!isJsonObject(body)) throw badRequest("a merge patch must be a JSON object");
  return applyMergePatch(object, body);
}

function applyConfiguration(body: unknown): JsonObject {
  if (!isJsonObject(body)) throw badRequest("an apply patch must be an object");
  return body;
}

export function unsupportedPatchType(isCustom: boolean): ApiError {
  return unsupportedMediaType(
    Object.values(PATCH_MEDIA_TYPES).filter((type) => !isCustom || type !== PATCH_MEDIA_TYPES.strategic),
  );
}

export function unsupportedMediaType(accepted: readonly string[]): ApiError {
  const message = `the body of the request was in an unknown format - accepted media types include: ${accepted.join(", ")}`;
  return new ApiError(415, "UnsupportedMediaType", message);
}
