/** kubectl's client-side apply keeps its configuration in an annotation, which server-side apply takes over. */
import { parseJson } from "../codec/json.ts";
import { isJsonObject, type JsonObject } from "../json.ts";
import type { KubeObject } from "../object.ts";
import type { ObjectSchema } from "../schema.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";
import { compare } from "./compare.ts";
import { appliedFields, configFaults } from "./config.ts";
import { difference, type FieldSet, union } from "./field-set.ts";
import { scopeWithout } from "./scope.ts";
import { canonicalJson } from "./steps.ts";

export const KUBECTL = "kubectl";
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_ANNOTATION_BYTES = 256 * 1024;

function parseOrNothing(text: string | undefined): unknown {
  try {
    return text ? parseJson(text) : undefined;
  } catch {
    return undefined;
  }
}

/** The fields that client-side apply set and nobody has changed since: kubectl may take them without force. */
export function inheritedFields(schema: ObjectSchema, live: KubeObject, apiVersion: string): FieldSet | undefined {
  const last = parseOrNothing(live.metadata.annotations?.[LAST_APPLIED]);
  if (!isJsonObject(last) || last.apiVersion !== apiVersion || configFaults(schema, last).length > 0) return undefined;
  const scope = scopeWithout([]);
  const { changed, removed } = compare(schema, last, live, scope);
  return difference(appliedFields(schema, last, scope), union(changed, removed));
}

function withoutLastApplied<V>(annotations: Readonly<Record<string, V>>): Record<string, V> {
  const { [LAST_APPLIED]: _, ...others } = annotations;
  return others;
}

/** Keeps the annotation current where there is one, so that client-side apply still works. Drops it if too large. */
export function withLastApplied(metadata: ObjectMeta, config: JsonObject): ObjectMeta {
  if (!metadata.annotations?.[LAST_APPLIED]) return metadata;
  const sent = isJsonObject(config.metadata) ? config.metadata : {};
  const annotations = isJsonObject(sent.annotations) ? withoutLastApplied(sent.annotations) : undefined;
  const text = `${canonicalJson({ ...config, metadata: { ...sent, annotations } })}\n`;
  const updated = { ...metadata.annotations, [LAST_APPLIED]: text };
  const fits = Buffer.byteLength(Object.entries(updated).flat().join("")) <= MAX_ANNOTATION_BYTES;
  return { ...metadata, annotations: fits ? updated : withoutLastApplied(updated) };
}
