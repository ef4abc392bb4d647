/** What programs hand to the library: plain objects, those of `@kubernetes/client-node`, and apply builders. */
import { DecodeError, formatPath } from "./codec/error.ts";
import { MAX_MANAGED_FIELDS_NESTING, TOO_DEEP } from "./codec/limits.ts";
import { isJsonObject, type JsonObject, setOwn } from "./json.ts";
import { formatMicroTime } from "./time.ts";

declare const builds: unique symbol;

/** A builder of a `T`. The keys must match both ways, or any two types with a `name` would pass for each other. */
export interface Builds<T> {
  readonly [builds]: { readonly type: T; readonly keys: (keys: keyof T) => keyof T };
  toJSON(): object;
}

type TimeField = `${string}${"Time" | "Timestamp" | "timestamp" | "At"}` | "time" | "timeAdded";

export type InputOfField<Name, T> = Name extends TimeField ? Input<T> | (string extends T ? Date : never) : Input<T>;

/** A `T` as it may be written: any field may be left to the server, a time may be a Date, and a part a builder. */
export type Input<T> = unknown extends T
  ? unknown
  : T extends readonly (infer Item)[]
    ? readonly Input<Item>[]
    : T extends object
      ? string extends keyof T
        ? MapInput<T[string & keyof T]>
        : Builds<T> | { readonly [Name in keyof T]?: InputOfField<Name, T[Name]> | undefined }
      : T;

type MapInput<Value> = unknown extends Value
  ? object
  : Readonly<Record<string, Input<Value> | (string extends Value ? Date : never)>>;

/** A deep copy in plain JSON. Dates get six decimals, which both of Kubernetes' time types read. */
export function plainCopy(input: unknown): unknown {
  const steps: (string | number)[] = [];
  const fail = (detail: string): never => {
    throw new DecodeError(detail, formatPath(steps));
  };
  function member(step: string | number, value: unknown): unknown {
    if (steps.push(step) > MAX_MANAGED_FIELDS_NESTING) fail(TOO_DEEP);
    const result = copy(value);
    steps.pop();
    return result;
  }
  function copy(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol") fail(`a ${typeof value} has no JSON form`);
    if (typeof value === "number" && !Number.isFinite(value)) fail(`${value} has no JSON form`);
    if (Array.isArray(value)) return Array.from(value, (item: unknown, at) => member(at, item ?? null));
    if (!isJsonObject(value)) return value;
    if (value instanceof Date)
      return Number.isNaN(value.getTime()) ? fail("the Date is invalid") : formatMicroTime(value.getTime());
    if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
    if (typeof value.toJSON === "function") return copy(value.toJSON());
    if (value instanceof Map || value instanceof Set || value instanceof Promise)
      fail(`a ${value.constructor.name} has no JSON form`);
    const result: JsonObject = {};
    for (const key of Object.keys(value)) if (value[key] !== undefined) setOwn(result, key, member(key, value[key]));
    return result;
  }
  return copy(input);
}

export function plainObject(input: unknown): JsonObject {
  const copy = plainCopy(input);
  if (!isJsonObject(copy))
    throw new DecodeError(`expected an object, but got ${Array.isArray(copy) ? "a list" : String(copy)}`);
  return copy;
}
