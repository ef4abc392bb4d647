import { isJsonObject } from "../../api/json.ts";
import type { Labels } from "../../api/selector.ts";

/** The labels or annotations of an object that nothing has checked yet. */
export function textMapOf(object: unknown, field: "labels" | "annotations"): Labels {
  const metadata = isJsonObject(object) ? object["metadata"] : undefined;
  const map = isJsonObject(metadata) ? metadata[field] : undefined;
  const entries = isJsonObject(map) ? Object.entries(map) : [];
  return Object.fromEntries(entries.flatMap(([key, value]) => (typeof value === "string" ? [[key, value]] : [])));
}

/**
 * The labels that the server or a controller will add to the pods of an object that does not exist yet. Where the
 * value cannot be known, one that no other pod has stands in, so that `matchLabelKeys` still means "my own pods".
 */
export function labelsToCome(kind: string, name: string, ownerUid: string): Labels {
  const unique = `<${ownerUid}/${name}>`;
  if (kind === "Deployment") return { "pod-template-hash": unique };
  if (kind === "StatefulSet") return { "controller-revision-hash": unique };
  if (kind !== "Job") return {};
  const prefix = "batch.kubernetes.io/";
  return {
    "job-name": name,
    [`${prefix}job-name`]: name,
    "controller-uid": unique,
    [`${prefix}controller-uid`]: unique,
  };
}
