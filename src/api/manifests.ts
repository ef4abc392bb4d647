import { DecodeError } from "./codec/error.ts";
import { isJsonObject, type JsonObject } from "./json.ts";

/** The objects in parsed documents, with lists opened. The items of a PodList or the like may leave their type to it. */
export function manifestsIn(documents: readonly unknown[]): JsonObject[] {
  return documents.flatMap((document, index) => {
    if (!isJsonObject(document) || typeof document.apiVersion !== "string" || typeof document.kind !== "string")
      throw new DecodeError(`object ${index + 1} needs an apiVersion and a kind`);
    const { apiVersion, kind, items } = document;
    if (!kind.endsWith("List") || !(Array.isArray(items) || items === null)) return [document];
    const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
    return manifestsIn((items ?? []).map((item: unknown) => (isJsonObject(item) ? { ...type, ...item } : item)));
  });
}
