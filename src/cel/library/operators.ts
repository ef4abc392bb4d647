import { fail, noSuchOverload } from "../errors.ts";
import { scanCost, spend } from "../meter.ts";
import { A, B, func, method, type Overload, type Traits } from "../overload.ts";
import { BOOL, BYTES, DOUBLE, INT, listType, mapType, ORDERED_TYPES, STRING, type Type, UINT } from "../types.ts";
import {
  checkedInt,
  checkedUint,
  compare,
  equals,
  LibraryValue,
  type List,
  sizeOf,
  typeNameOf,
  type Value,
} from "../values.ts";
import { codePointCount } from "./strings.ts";

const NUMBERS: readonly Type[] = [INT, UINT, DOUBLE];
const byShorter: Traits = { cost: (a, b) => scanCost(Math.min(a, b)) };
const joined: Traits = { cost: (a, b) => scanCost(a + b), resultSize: (a, b) => a.size + b.size };

const RELATIONS: Readonly<Record<string, (order: number) => boolean>> = {
  "_<_": (order) => order < 0,
  "_<=_": (order) => order <= 0,
  "_>_": (order) => order > 0,
  "_>=_": (order) => order >= 0,
};

const INTEGER_ARITHMETIC: Readonly<Record<string, (a: bigint, b: bigint) => bigint>> = {
  "_+_": (a, b) => a + b,
  "_-_": (a, b) => a - b,
  "_*_": (a, b) => a * b,
  "_/_": (a, b) => (b === 0n ? fail("division by zero") : a / b),
  "_%_": (a, b) => (b === 0n ? fail("modulus by zero") : a - b * (b < 0n ? checkedInt(a / b) : a / b)),
};

function relations(): Overload[] {
  return Object.entries(RELATIONS).flatMap(([name, holds]) =>
    ORDERED_TYPES.flatMap((left) =>
      (NUMBERS.includes(left) ? NUMBERS : [left]).map((right) => {
        const traits = left === STRING || left === BYTES ? byShorter : undefined;
        return func(name, [left, right], BOOL, (a, b) => holds(compare(a, b) ?? Number.NaN), traits);
      }),
    ),
  );
}

function isEqual(a: Value, b: Value): boolean {
  if (a instanceof LibraryValue && b !== null && a.typeName !== typeNameOf(b)) noSuchOverload();
  return equals(a, b);
}

function concatenate(a: List, b: List): List {
  // Kubernetes joins lists without copying and charges 1; a copy must cost enough that doubling cannot exhaust memory.
  spend((a.length + b.length) >> 4);
  const { identify } = a;
  if (identify === undefined) return [...a, ...b];
  const union = new Map([...a, ...b].map((item) => [identify(item), item]));
  return Object.assign([...union.values()], { identify });
}

function size<V extends Value>(type: Type<V>, count: (value: V) => number): Overload[] {
  return [func, method].map((declare) => declare("size", [type], INT, (value) => BigInt(count(value))));
}

export function operators(): Overload[] {
  return [
    func("!_", [BOOL], BOOL, (a) => !a),
    func("-_", [INT], INT, (a) => checkedInt(-a)),
    func("-_", [DOUBLE], DOUBLE, (a) => -a),
    func("_==_", [A, A], BOOL, isEqual, byShorter),
    func("_!=_", [A, A], BOOL, (a, b) => !equals(a, b), byShorter),
    ...relations(),
    ...Object.entries(INTEGER_ARITHMETIC).flatMap(([name, run]) => [
      func(name, [INT, INT], INT, (a, b) => checkedInt(run(a, b))),
      func(name, [UINT, UINT], UINT, (a, b) => checkedUint(run(a.value, b.value))),
    ]),
    func("_+_", [DOUBLE, DOUBLE], DOUBLE, (a, b) => a + b),
    func("_-_", [DOUBLE, DOUBLE], DOUBLE, (a, b) => a - b),
    func("_*_", [DOUBLE, DOUBLE], DOUBLE, (a, b) => a * b),
    func("_/_", [DOUBLE, DOUBLE], DOUBLE, (a, b) => a / b),
    func("_+_", [STRING, STRING], STRING, (a, b) => a + b, joined),
    func("_+_", [BYTES, BYTES], BYTES, (a, b) => Buffer.concat([a, b]), joined),
    func("_+_", [listType(A), listType(A)], listType(A), concatenate, { resultSize: joined.resultSize }),
    func("@in", [A, listType(A)], BOOL, (a, list) => list.some((item) => equals(a, item)), { cost: (_, b) => b }),
    func("@in", [A, mapType(A, B)], BOOL, (key, map) => map.has(key)),
    ...size(STRING, codePointCount),
    ...[BYTES, listType(A), mapType(A, B)].flatMap((type: Type) => size(type, sizeOf)),
  ];
}
