import { method, type Overload } from "../overload.ts";
import { BOOL, INT, type Type } from "../types.ts";
import type { Value } from "../values.ts";

/** The methods that stand in for `<` and `>` on quantities and versions. */
export function orderMethods<V extends Value>(type: Type<V>, compare: (a: V, b: V) => number): Overload[] {
  return [
    method("compareTo", [type, type], INT, (a, b) => BigInt(compare(a, b))),
    method("isGreaterThan", [type, type], BOOL, (a, b) => compare(a, b) > 0),
    method("isLessThan", [type, type], BOOL, (a, b) => compare(a, b) < 0),
  ];
}
