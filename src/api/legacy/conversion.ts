import { DecodeError } from "../codec/error.ts";
import { parseJson } from "../codec/json.ts";
import type { Draft, KubeObject } from "../object.ts";
import type { Resource } from "../resource.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";

/** How the old API says "no limit" where today's wants a number. */
export const UNLIMITED = 2 ** 31 - 1;

/**
 * Between an old kind and today's. The server converts decoded objects and `berth convert` manifests as people
 * wrote them, so a conversion keeps members that it does not know and adds none that it need not.
 */
export interface Conversion<Old extends KubeObject = KubeObject, Today extends KubeObject = KubeObject> {
  readonly old: Resource<Old>;
  readonly today: Resource<Today>;
  /** Those of the old defaults that differ from today's. */
  defaults?(object: Draft<Old>): void;
  /** Leaves `apiVersion` to the caller. Throws a `DecodeError` for an annotation that cannot be read. */
  toToday(object: Old, stored?: Today): Today;
  fromToday(object: Today): Old;
  /** Dotted paths of the fields that have moved, old then new, in the order in which to move them. */
  readonly moves?: readonly (readonly [string, string])[];
}

/** Sets annotations, and removes those given as `undefined`. */
export function annotated(metadata: ObjectMeta, changes: Readonly<Record<string, string | undefined>>): ObjectMeta {
  if (Object.entries(changes).every(([key, value]) => metadata.annotations?.[key] === value)) return metadata;
  const kept = Object.entries({ ...metadata.annotations, ...changes }).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, value] as const],
  );
  return { ...metadata, annotations: kept.length > 0 ? Object.fromEntries(kept) : undefined };
}

/** Parses an annotation that holds JSON. `read` may refuse the value with a `DecodeError`. */
export function readAnnotation<T>(
  metadata: ObjectMeta | undefined,
  key: string,
  read: (value: unknown) => T,
): T | undefined {
  const text = metadata?.annotations?.[key];
  try {
    return text?.trim() ? read(parseJson(text)) : undefined;
  } catch (error) {
    throw error instanceof DecodeError ? new AnnotationError(key, error.message) : error;
  }
}

export class AnnotationError extends DecodeError {
  constructor(key: string, cause: string) {
    super(`annotation ${key} cannot be read: ${cause}`);
  }
}
