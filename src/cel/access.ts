import { fail, noSuchOverload } from "./errors.ts";
import { CelMap, describeKey, isList, type List, Optional, typeNameOf, Uint, type Value } from "./values.ts";

function itemAt(list: List, key: Value): Value | undefined {
  const index = key instanceof Uint ? key.value : key;
  if (typeof index === "bigint" || Number.isInteger(index)) return list[Number(index)];
  return fail(`unsupported index type '${typeNameOf(key)}' in list`);
}

function find(holder: Value, key: Value): Value | undefined {
  if (holder instanceof CelMap) return holder.get(key);
  return isList(holder) ? itemAt(holder, key) : undefined;
}

/** `holder.?key` and `holder[?key]`. */
export function lookUpOptional(holder: Value, key: Value): Optional {
  const content = holder instanceof Optional ? holder.value : holder;
  return content === undefined ? Optional.none : new Optional(find(content, key));
}

/** `holder.key` and `holder[key]`. */
export function lookUp(holder: Value, key: Value): Value {
  const value = find(holder, key);
  if (value !== undefined) return value;
  if (holder instanceof Optional) return lookUpOptional(holder, key);
  return fail(`${isList(holder) ? "index out of bounds" : "no such key"}: ${describeKey(key)}`);
}

export function hasField(holder: Value, field: string): boolean {
  return lookUpOptional(holder, field).value !== undefined;
}

export function asBool(value: Value): boolean {
  return typeof value === "boolean" ? value : noSuchOverload();
}

export function contentOf(value: Value): Value | undefined {
  return value instanceof Optional ? value.value : noSuchOverload();
}
