import { fail, noSuchOverload } from "../errors.ts";
import { scanCost, spend, times } from "../meter.ts";
import { A, func, method, type Overload, type Traits } from "../overload.ts";
import { BOOL, DOUBLE, DURATION, DYN, INT, listType, ORDERED_TYPES, UINT } from "../types.ts";
import { checkedInt, checkedUint, compare, Duration, equals, isList, type List, type Value } from "../values.ts";

/** What Kubernetes charges for a call that makes a list, besides its items. */
const NEW_LIST_COST = 11;

const order = (a: Value, b: Value): number => compare(a, b) ?? noSuchOverload();
const includes = (list: List, value: Value): boolean => list.some((item) => equals(item, value));
const covers = (list: List, part: List): boolean => part.every((item) => includes(list, item));
const total = (counts: readonly { readonly value: bigint }[]): bigint => counts.reduce((sum, n) => sum + n.value, 0n);

export function sortedBy<T>(items: readonly T[], rankOf: (item: T) => Value): T[] {
  spend(items.length * Math.ceil(Math.log2(items.length + 1)));
  return items.toSorted((a, b) => order(rankOf(a), rankOf(b)));
}

function extreme(name: "min" | "max", list: List): Value {
  if (list.length === 0) fail(`${name} called on empty list`);
  return list.reduce((best, item) => ((name === "min" ? order(item, best) : order(best, item)) < 0 ? item : best));
}

function slice(list: List, start: bigint, end: bigint): List {
  const refuse = (cause: string): never => fail(`cannot slice(${start}, ${end}), ${cause}`);
  if (start < 0n || end < 0n) refuse("negative indexes not supported");
  if (start > end) refuse("start index must be less than or equal to end index");
  if (end > list.length) refuse(`list is length ${list.length}`);
  return list.slice(Number(start), Number(end));
}

function flatten(list: List, depth = 1n): List {
  if (depth < 0n) fail("level must be non-negative");
  spend(list.length);
  return list.flatMap((item) => (depth > 0n && isList(item) ? flatten(item, depth - 1n) : [item]));
}

function range(count: bigint): bigint[] {
  const length = Math.max(Number(count), 0);
  spend(length);
  return Array.from({ length }, (_, i) => BigInt(i));
}

function queries(): Overload[] {
  const scans: Traits = { cost: (size) => size, estimate: (list) => times(list.size, 1 + scanCost(list.itemSize)) };
  const any = listType(A);
  return [
    ...ORDERED_TYPES.flatMap((type) => {
      const isSorted = (list: List): boolean => list.every((item, i) => order(list[i - 1] ?? item, item) <= 0);
      return [
        method("isSorted", [listType(type)], BOOL, isSorted, scans),
        method("min", [listType(type)], type, (list) => extreme("min", list), scans),
        method("max", [listType(type)], type, (list) => extreme("max", list), scans),
      ];
    }),
    method("sum", [listType(INT)], INT, (list) => list.reduce((sum, n) => checkedInt(sum + n), 0n), scans),
    method("sum", [listType(DOUBLE)], DOUBLE, (list) => list.reduce((sum, n) => sum + n, 0), scans),
    method("sum", [listType(UINT)], UINT, (list) => checkedUint(total(list)), scans),
    method("sum", [listType(DURATION)], DURATION, (list) => new Duration(checkedInt(total(list))), scans),
    method("indexOf", [any, A], INT, (list, value) => BigInt(list.findIndex((item) => equals(item, value))), scans),
    method("lastIndexOf", [any, A], INT, (list, v) => BigInt(list.findLastIndex((item) => equals(item, v))), scans),
  ];
}

export function listTransformations(): Overload[] {
  const copies: Traits = { cost: (size) => NEW_LIST_COST + size, resultSize: (list) => list.size };
  const pairs: Traits = { ...copies, cost: (size) => NEW_LIST_COST + 2 * size * size };
  const sorts: Traits = { ...copies, estimate: (list) => NEW_LIST_COST + 2 * list.size * list.size };
  const count = (literal: Value | undefined): number =>
    typeof literal === "bigint" ? Math.max(Number(literal), 0) : Infinity;
  const any = listType(A);
  const distinct = (list: List): List => list.filter((item, i) => !includes(list.slice(0, i), item));
  return [
    method("slice", [any, INT, INT], any, slice, copies),
    method("reverse", [any], any, (list) => list.toReversed(), copies),
    method("distinct", [any], any, distinct, pairs),
    method("flatten", [listType(any)], any, flatten, copies),
    method("flatten", [listType(DYN), INT], listType(DYN), flatten, copies),
    ...ORDERED_TYPES.map(listType).map((type) => method("sort", [type], type, (l) => sortedBy(l, (v) => v), sorts)),
    func("lists.range", [INT], listType(INT), range, {
      estimate: ({ literal }) => NEW_LIST_COST + count(literal),
      resultSize: ({ literal }) => count(literal),
    }),
  ];
}

function sets(): Overload[] {
  const both = [listType(A), listType(A)] as const;
  const passes = (count: number): Traits => ({ cost: (a, b) => 1 + count * times(a, b) });
  return [
    func("sets.contains", both, BOOL, covers, passes(1)),
    func("sets.equivalent", both, BOOL, (a, b) => covers(a, b) && covers(b, a), passes(2)),
    func("sets.intersects", both, BOOL, (a, b) => a.some((item) => includes(b, item)), passes(1)),
  ];
}

export function lists(): Overload[] {
  return [...queries(), ...sets()];
}
