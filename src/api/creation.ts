/** The steps of a create that need no cluster. The server takes them, and so does whatever foretells its answer. */
import { decodeValue } from "./codec/decode.ts";
import type { Kind } from "./kind.ts";
import type { Draft, KubeObject } from "./object.ts";
import { formatTime } from "./time.ts";

export const NAME_SUFFIX_LENGTH = 5;

export const nameStemOf = (generateName: string): string => generateName.slice(0, 63 - NAME_SUFFIX_LENGTH);

/** Gives a new object, which has its name, what it must have before it is validated. */
export function prepareNew(
  kind: Kind,
  object: Draft<KubeObject> & { status?: unknown },
  uid: string,
  nowMs: number,
  warnings: string[],
): void {
  const { metadata } = object;
  metadata.uid = uid;
  metadata.creationTimestamp = formatTime(nowMs);
  if (kind.changesGeneration) metadata.generation = 1;
  if (kind.facets?.status && !kind.keepsStatusOnCreate) {
    const schema = kind.schema.fields?.get("status")?.schema;
    if (kind.isCustom || schema === undefined) delete object.status;
    else object.status = decodeValue(schema, {});
  }
  kind.prepareCreate?.(object, nowMs, warnings);
}

/** The same with no server, making up what only a server would know. */
export function imagineNew(kind: Kind, object: Draft<KubeObject>, nowMs: number): void {
  const { metadata } = object;
  if (kind.resource.namespaced) metadata.namespace ||= "default";
  else delete metadata.namespace;
  if (!metadata.name && metadata.generateName)
    metadata.name = nameStemOf(metadata.generateName) + "x".repeat(NAME_SUFFIX_LENGTH);
  prepareNew(kind, object, "00000000-0000-0000-0000-000000000000", nowMs, []);
}
