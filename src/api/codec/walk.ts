import { isJsonObject, type JsonObject, setOwn } from "../json.ts";
import type { KubeObject } from "../object.ts";
import { formatTime } from "../time.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";
import { DecodeError, formatPath } from "./error.ts";
import { MAX_NESTING, MAX_REPORTED_FIELDS, TOO_DEEP } from "./limits.ts";

export interface DecodeOptions {
  /** The input's `spec`, `status` or a member of its `metadata`, if it is this object's by reference, is kept unread. */
  readonly previous?: KubeObject | undefined;
  /** Collects the paths of the fields that were dropped because the schema does not name them. */
  readonly unknownFields?: string[] | undefined;
  /** For apply configurations: nothing is filled in, and zeros and nulls stay. */
  readonly partial?: boolean | undefined;
}

/** Returns a fresh copy of a value, or `undefined` for one that is held as absent. */
export type Decoder = (value: unknown, walk: Walk) => unknown;

/** One run of the decoders over an input. */
export class Walk {
  readonly partial: boolean;
  private readonly steps: (string | number)[] = [];
  private readonly previous: (KubeObject & { readonly spec?: unknown; readonly status?: unknown }) | undefined;
  private readonly unknownFields: string[] | undefined;

  constructor({ previous, unknownFields, partial = false }: DecodeOptions) {
    this.previous = previous;
    this.unknownFields = unknownFields;
    this.partial = partial;
  }

  into(step: string | number, decode: Decoder, value: unknown): unknown {
    this.steps.push(step);
    const result = decode(value, this);
    this.steps.pop();
    return result;
  }

  /** Call on entering a list or an object. */
  checkNesting(limit = MAX_NESTING): void {
    if (this.steps.length >= limit) this.fail(TOO_DEEP);
  }

  /** Whether this member of the current object is a part of the previous object, decoded already. */
  isPrevious(name: string, value: unknown): boolean {
    const { previous, steps } = this;
    if (previous === undefined) return false;
    if (steps.length === 0)
      return name === "spec" ? value === previous.spec : name === "status" && value === previous.status;
    return steps.length === 1 && steps[0] === "metadata" && value === previous.metadata[name as keyof ObjectMeta];
  }

  /** Decodes without reporting the unknown fields that it drops. */
  quietly(decode: Decoder, value: unknown): unknown {
    const reported = this.unknownFields?.length ?? 0;
    const result = decode(value, this);
    this.unknownFields?.splice(reported);
    return result;
  }

  unknownField(name: string): void {
    if (this.unknownFields && this.unknownFields.length < MAX_REPORTED_FIELDS)
      this.unknownFields.push(formatPath([...this.steps, name]));
  }

  fail(detail: string): never {
    throw new DecodeError(detail, formatPath(this.steps));
  }

  wrongType(value: unknown, wanted: string): never {
    return this.fail(`cannot unmarshal ${describe(value)} into a value of type ${wanted}`);
  }
}

function describe(value: unknown): string {
  if (typeof value === "number" || typeof value === "bigint") return `number ${value}`;
  if (value === null) return "null";
  if (value instanceof Date) return "Date";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Unlike `isJsonObject`, it refuses a Date or a Map, whose content a walk over keys would silently lose. */
export function isRecord(value: unknown): value is JsonObject {
  return (
    isJsonObject(value) &&
    !(value instanceof Date || value instanceof Map || value instanceof Set || value instanceof Uint8Array)
  );
}

/** In the order in which Go writes a map. */
export function sortedKeys(object: JsonObject): string[] {
  const keys = Object.keys(object);
  let last = "";
  for (const key of keys) {
    if (key < last) return keys.sort();
    last = key;
  }
  return keys;
}

/** One form for each integer, so that `===` compares them: a bigint only where a number would round. */
export function narrowInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function jsonCopier(nestingLimit: number): Decoder {
  const copy: Decoder = (value, walk) => {
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (typeof value === "number" && Number.isFinite(value)) return value;
    if (typeof value === "bigint") return narrowInteger(value);
    if (value instanceof Date && !Number.isNaN(value.getTime())) return formatTime(value.getTime());
    walk.checkNesting(nestingLimit);
    if (Array.isArray(value)) return value.map((item: unknown, at) => walk.into(at, copy, item ?? null));
    if (!isRecord(value)) return walk.wrongType(value, "JSON");
    const result: JsonObject = {};
    for (const key in value) if (value[key] !== undefined) setOwn(result, key, walk.into(key, copy, value[key]));
    return result;
  };
  return copy;
}

export const copyJson = jsonCopier(MAX_NESTING);
