/** Go's zero values, and when Go leaves them out of JSON. */
import { isJsonObject } from "../json.ts";
import type { Field, Schema } from "../schema.ts";

/** An input that decodes to the type's zero. A time has none: it is held as absent where Go writes `null`. */
export const ZERO_INPUTS: Readonly<Record<Schema["type"], unknown>> = {
  string: "",
  bytes: "",
  boolean: false,
  int32: 0,
  int64: 0,
  double: 0,
  intOrString: 0,
  quantity: "0",
  time: undefined,
  microTime: undefined,
  object: Object.freeze({}),
  array: Object.freeze([]),
  any: undefined,
};

/**
 * Whether an empty value of this field is left out. Go writes `null` for an empty list or map that lacks
 * `omitempty`; here it is absent. A required field always stays, so that its TypeScript type holds.
 */
export function dropsEmpty({ schema, pointer, omitEmpty, required }: Field): boolean {
  if (pointer || required) return false;
  switch (schema.type) {
    case "object":
      return schema.values !== undefined;
    case "array":
    case "bytes":
      return true;
    // Structs in Go, which `omitempty` does not affect.
    case "quantity":
    case "intOrString":
    case "any":
      return false;
    default:
      return omitEmpty ?? false;
  }
}

export function isEmpty(value: unknown): boolean {
  if (typeof value !== "object") return !value;
  if (!isJsonObject(value)) return Array.isArray(value) && value.length === 0;
  for (const _ in value) return false;
  return true;
}
