import { fail } from "../errors.ts";
import { spend } from "../meter.ts";
import { A, func, method, type Overload } from "../overload.ts";
import { BOOL, listType, optionalType } from "../types.ts";
import { Duration, Opaque, Optional, sizeOf, Uint, type Value } from "../values.ts";

function isZero(value: Value): boolean {
  if (value instanceof Uint || value instanceof Duration) return value.value === 0n;
  if (typeof value !== "object" || value === null) return !value && !Number.isNaN(value);
  return !(value instanceof Opaque) && sizeOf(value) === 0;
}

function unwrap(list: readonly Optional[]): Value[] {
  spend(list.length >> 4);
  return list.map(({ value }) => value).filter((value) => value !== undefined);
}

export function optionals(): Overload[] {
  const optional = optionalType(A);
  return [
    func("optional.of", [A], optional, (value) => new Optional(value)),
    func("optional.ofNonZeroValue", [A], optional, (value) => new Optional(isZero(value) ? undefined : value)),
    func("optional.none", [], optional, () => Optional.none),
    func("optional.unwrap", [listType(optional)], listType(A), unwrap),
    method("unwrapOpt", [listType(optional)], listType(A), unwrap),
    method("hasValue", [optional], BOOL, ({ value }) => value !== undefined),
    method("value", [optional], A, ({ value }) => (value === undefined ? fail("optional.none() dereference") : value)),
    method("or", [optional, optional], optional, (a, b) => (a.value === undefined ? b : a)),
    method("orValue", [optional, A], A, ({ value }, fallback) => (value === undefined ? fallback : value)),
    method("first", [listType(A)], optional, (list) => new Optional(list[0])),
    method("last", [listType(A)], optional, (list) => new Optional(list.at(-1))),
  ];
}
