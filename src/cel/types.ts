import { CelMap, Duration, isList, Optional, Timestamp, TypeValue, Uint, type Value } from "./values.ts";

/** A static type. `V` is what its values are at run time. */
export interface Type<V extends Value = Value> {
  /** `unknown` is the item type of `[]`: it gives way to whatever it meets. */
  readonly kind: "dyn" | "unknown" | "parameter" | "scalar" | "opaque" | "list" | "map" | "optional" | "object";
  readonly name: string;
  readonly key?: Type;
  /** A list's items, a map's values, or an optional's content. */
  readonly item?: Type;
  readonly field?: (name: string) => Type | undefined;
  /** The most bytes, items or entries that a value can have. Cost estimates take an absent one as unbounded. */
  readonly maxSize?: number;
  readonly holds: (value: Value) => value is V;
}

const anything = (value: Value): value is Value => value !== undefined;
const isMap = (value: Value): value is CelMap => value instanceof CelMap;

function scalar<V extends Value>(name: string, holds: (value: Value) => value is V): Type<V> {
  return { kind: "scalar", name, holds };
}

export function opaqueType<V extends Value>(name: string, Class: abstract new (...args: never[]) => V): Type<V> {
  return { kind: "opaque", name, holds: (value): value is V => value instanceof Class };
}

export function typeParameter(name: string): Type {
  return { kind: "parameter", name, holds: anything };
}

export const DYN: Type = { kind: "dyn", name: "dyn", holds: anything };
export const UNKNOWN: Type = { kind: "unknown", name: "dyn", holds: anything };
export const NULL = scalar("null", (value) => value === null);
export const BOOL = scalar("bool", (value) => typeof value === "boolean");
export const INT = scalar("int", (value) => typeof value === "bigint");
export const UINT = scalar("uint", (value) => value instanceof Uint);
export const DOUBLE = scalar("double", (value) => typeof value === "number");
export const STRING = scalar("string", (value) => typeof value === "string");
export const BYTES = scalar("bytes", (value) => value instanceof Uint8Array);
export const TYPE = scalar("type", (value) => value instanceof TypeValue);
export const TIMESTAMP = opaqueType("timestamp", Timestamp);
export const DURATION = opaqueType("duration", Duration);
export const ORDERED_TYPES: readonly Type[] = [INT, UINT, DOUBLE, BOOL, DURATION, TIMESTAMP, STRING, BYTES];

export function listType<V extends Value>(item: Type<V>): Type<readonly V[]> {
  const holds = (value: Value): value is readonly V[] =>
    isList(value) && (item.holds === anything || value.every(item.holds));
  return { kind: "list", name: "list", item, holds };
}

export function mapType(key: Type, item: Type): Type<CelMap> {
  return { kind: "map", name: "map", key, item, holds: isMap };
}

export function optionalType(item: Type): Type<Optional> {
  return { kind: "optional", name: "optional_type", item, holds: (value) => value instanceof Optional };
}

/** Two object types are the same if their names are. Fields are asked for only as expressions select them. */
export function objectType(name: string, field: (name: string) => Type | undefined): Type<CelMap> {
  return { kind: "object", name, field, holds: isMap };
}

export function bounded<V extends Value>(type: Type<V>, maxSize: number | undefined): Type<V> {
  return { ...type, maxSize };
}

export function isDynamic({ kind }: Type): boolean {
  return kind === "dyn" || kind === "unknown";
}

export function formatType({ name, key, item }: Type): string {
  if (item === undefined) return name;
  return `${name}(${key ? `${formatType(key)}, ` : ""}${formatType(item)})`;
}

function mayBeNull({ kind }: Type): boolean {
  return kind === "object" || kind === "opaque" || kind === "optional";
}

/** The narrowest type that covers both, if one may stand where the other is wanted. */
export function unify(a: Type, b: Type): Type | undefined {
  if (a === b || b.kind === "unknown") return a;
  if (a.kind === "unknown") return b;
  if (a.kind === "dyn" || b.kind === "dyn") return DYN;
  if (a === NULL && mayBeNull(b)) return b;
  if (b === NULL && mayBeNull(a)) return a;
  if (a.kind !== b.kind || a.name !== b.name) return undefined;
  const key = a.key && b.key && unify(a.key, b.key);
  const item = a.item && b.item && unify(a.item, b.item);
  if ((a.key && !key) || (a.item && !item)) return undefined;
  const maxSize = a.maxSize === undefined || b.maxSize === undefined ? undefined : Math.max(a.maxSize, b.maxSize);
  return { ...a, key, item, maxSize };
}

export type Bindings = Map<string, Type>;

/** Whether `actual` may be passed for `wanted`, whose type parameters are bound on the way. */
export function accepts(wanted: Type, actual: Type, bindings: Bindings): boolean {
  if (wanted.kind === "parameter") {
    const type = unify(bindings.get(wanted.name) ?? UNKNOWN, actual);
    if (type) bindings.set(wanted.name, type);
    return type !== undefined;
  }
  if (wanted.item === undefined) return unify(wanted, actual) !== undefined;
  if (!isDynamic(actual) && actual.kind !== wanted.kind) return false;
  return (
    (wanted.key === undefined || accepts(wanted.key, actual.key ?? DYN, bindings)) &&
    accepts(wanted.item, actual.item ?? DYN, bindings)
  );
}

export function substitute(type: Type, bindings: Bindings): Type {
  if (type.kind === "parameter") return bindings.get(type.name) ?? UNKNOWN;
  if (type.item === undefined) return type;
  return { ...type, key: type.key && substitute(type.key, bindings), item: substitute(type.item, bindings) };
}
