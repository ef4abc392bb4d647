import { extended, getOwn, isJsonObject, type JsonObject, setOwn } from "../json.ts";

/** JSON merge patch (RFC 7386). The result shares what the patch does not touch with the target. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  // Kubernetes goes beyond the RFC here, and drops null members from objects in lists too.
  if (Array.isArray(patch)) return patch.map((item) => applyMergePatch(undefined, item));
  if (!isJsonObject(patch)) return patch;
  const result: JsonObject = isJsonObject(target) ? extended(target) : {};
  for (const key in patch) {
    const value = patch[key];
    if (value === null) delete result[key];
    else if (value !== undefined) setOwn(result, key, applyMergePatch(getOwn(result, key), value));
  }
  return result;
}
