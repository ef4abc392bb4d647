import { fail } from "./errors.ts";
import { spend } from "./meter.ts";

/** An int is a bigint and a double is a number. */
export type Value = null | boolean | bigint | number | string | Uint8Array | List | CelMap | Opaque;

export interface List extends ReadonlyArray<Value> {
  /** Present on a list whose order means nothing: `==` pairs items by it, and `+` is a union. */
  readonly identify?: (item: Value) => string;
}

export function isList(value: unknown): value is List {
  return Array.isArray(value);
}

/** A map or an object. A host extends it to show its own data without copying. */
export abstract class CelMap {
  abstract get size(): number;
  abstract keys(): Iterable<Value>;
  /** It may answer for a key that `has` denies, which makes a map with a default. */
  abstract get(key: Value): Value | undefined;
  /** What `in` asks. */
  has(key: Value): boolean {
    return this.get(key) !== undefined;
  }
}

/** A view of a host's map with string keys. */
export class StringMap extends CelMap {
  private readonly entries: ReadonlyMap<string, Value>;
  private readonly fallback: Value | undefined;

  /** `fallback` is the value of every other key. */
  constructor(entries: ReadonlyMap<string, Value>, fallback?: Value) {
    super();
    this.entries = entries;
    this.fallback = fallback;
  }

  get size(): number {
    return this.entries.size;
  }

  keys(): Iterable<string> {
    return this.entries.keys();
  }

  get(key: Value): Value | undefined {
    const value = typeof key === "string" ? this.entries.get(key) : undefined;
    return value === undefined ? this.fallback : value;
  }

  override has(key: Value): boolean {
    return typeof key === "string" && this.entries.has(key);
  }
}

/** Numbers that are equal are one key, whatever their types. */
function hashOf(key: Value): Value {
  if (key instanceof Uint) return key.value;
  return typeof key === "number" && Number.isInteger(key) ? BigInt(key) : key;
}

/** A map that an expression builds. */
export class BuiltMap extends CelMap {
  private readonly entries = new Map<Value, { readonly key: Value; readonly value: Value }>();

  get size(): number {
    return this.entries.size;
  }

  *keys(): Iterable<Value> {
    for (const { key } of this.entries.values()) yield key;
  }

  get(key: Value): Value | undefined {
    return this.entries.get(hashOf(key))?.value;
  }

  set(key: Value, value: Value): void {
    if (typeof hashOf(key) === "object") fail(`unsupported key type: ${typeNameOf(key)}`);
    this.entries.set(hashOf(key), { key, value });
  }

  insert(key: Value, value: Value): void {
    if (this.has(key)) fail(`insert failed: key ${describeKey(key)} already exists`);
    this.set(key, value);
  }
}

export function describeKey(key: Value): string {
  const hash = hashOf(key);
  return typeof hash === "object" ? typeNameOf(hash) : String(hash);
}

/** A value that only functions can look into. */
export abstract class Opaque {
  abstract get typeName(): string;
  abstract equals(other: Value): boolean;
}

/** A value of one of Kubernetes' own types. For these, `==` with another type is an error rather than false. */
export abstract class LibraryValue extends Opaque {}

/** An opaque value that is one integer. */
abstract class Counted extends Opaque {
  readonly value: bigint;

  constructor(value: bigint) {
    super();
    this.value = value;
  }

  equals(other: Value): boolean {
    return compare(this, other) === 0;
  }
}

export class Uint extends Counted {
  get typeName(): "uint" {
    return "uint";
  }
}

/** Nanoseconds since 1970. */
export class Timestamp extends Counted {
  /** `Z`, or the offset that it was written with, such as `+02:00`. Only `string()` shows it. */
  readonly zone: string;

  constructor(nanos: bigint, zone = "Z") {
    super(nanos);
    this.zone = zone;
  }

  get typeName(): "google.protobuf.Timestamp" {
    return "google.protobuf.Timestamp";
  }
}

/** Nanoseconds. */
export class Duration extends Counted {
  get typeName(): "google.protobuf.Duration" {
    return "google.protobuf.Duration";
  }
}

export class TypeValue extends Opaque {
  readonly name: string;

  constructor(name: string) {
    super();
    this.name = name;
  }

  get typeName(): string {
    return "type";
  }

  equals(other: Value): boolean {
    return other instanceof TypeValue && other.name === this.name;
  }
}

export class Optional extends Opaque {
  static readonly none = new Optional(undefined);
  readonly value: Value | undefined;

  constructor(value: Value | undefined) {
    super();
    this.value = value;
  }

  get typeName(): string {
    return "optional_type";
  }

  equals(other: Value): boolean {
    return other instanceof Optional && bothAbsentOrEqual(this.value, other.value);
  }
}

export function typeNameOf(value: Value): string {
  switch (typeof value) {
    case "boolean":
      return "bool";
    case "bigint":
      return "int";
    case "number":
      return "double";
    case "string":
      return "string";
    default:
      if (value === null) return "null_type";
      if (isList(value)) return "list";
      if (value instanceof CelMap) return "map";
      return value instanceof Uint8Array ? "bytes" : value.typeName;
  }
}

/** The size that costs are reckoned from. */
export function sizeOf(value: Value): number {
  if (typeof value === "string" || isList(value) || value instanceof Uint8Array) return value.length;
  return value instanceof CelMap ? value.size : 1;
}

function numberIn(value: Value): bigint | number | undefined {
  if (typeof value === "bigint" || typeof value === "number") return value;
  return value instanceof Uint ? value.value : undefined;
}

function order<T extends bigint | number>(a: T, b: T): number {
  if (a === b) return 0;
  return a < b ? -1 : a > b ? 1 : Number.NaN;
}

/** By code point: JavaScript's own order puts astral characters before U+E000. */
function compareStrings(a: string, b: string): number {
  let i = 0;
  while (i < a.length && a.charCodeAt(i) === b.charCodeAt(i)) i++;
  return order(a.codePointAt(i) ?? -1, b.codePointAt(i) ?? -1);
}

/** Negative, zero or positive; NaN if either is NaN; undefined if the two have no order. */
export function compare(a: Value, b: Value): number | undefined {
  const x = numberIn(a);
  const y = numberIn(b);
  if (x !== undefined && y !== undefined) return typeof x === typeof y ? order(x, y) : order(Number(x), Number(y));
  if (typeof a === "string" && typeof b === "string") return compareStrings(a, b);
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  if (a instanceof Counted && b instanceof Counted && a.typeName === b.typeName) return order(a.value, b.value);
  return undefined;
}

function bothAbsentOrEqual(a: Value | undefined, b: Value | undefined): boolean {
  return a === undefined || b === undefined ? a === b : equals(a, b);
}

/** Charged per member, since shared parts let a cheap expression build a value of any depth and breadth. */
function membersEqual(a: Value | undefined, b: Value | undefined): boolean {
  spend(typeof a === "string" ? 0.1 + a.length / 1000 : 0.1);
  return bothAbsentOrEqual(a, b);
}

function listsEqual(a: List, b: List): boolean {
  if (a.length !== b.length) return false;
  const { identify } = a;
  if (identify === undefined) return a.every((item, i) => membersEqual(item, b[i]));
  spend(a.length);
  const others = new Map(b.map((item) => [identify(item), item]));
  return a.every((item) => membersEqual(item, others.get(identify(item))));
}

function mapsEqual(a: CelMap, b: CelMap): boolean {
  if (a.size !== b.size) return false;
  for (const key of a.keys()) if (!b.has(key) || !membersEqual(a.get(key), b.get(key))) return false;
  return true;
}

export function equals(a: Value, b: Value): boolean {
  if (typeof a === "string" || typeof a === "boolean" || a === null) return a === b;
  if (isList(a)) return isList(b) && listsEqual(a, b);
  if (a instanceof CelMap) return b instanceof CelMap && mapsEqual(a, b);
  return a instanceof Opaque ? a.equals(b) : compare(a, b) === 0;
}

export function checkedInt(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail("integer overflow");
}

export function checkedUint(value: bigint): Uint {
  return BigInt.asUintN(64, value) === value ? new Uint(value) : fail("unsigned integer overflow");
}
