import { getOwn, isJsonObject, jsonEqual } from "../../json.ts";
import { tryParseQuantity } from "../../quantity.ts";

/** In the core specs, text under one of these members is a quantity. */
const QUANTITY_HOLDERS = new Set(["requests", "limits", "overhead", "capacity", "sizeLimit", "divisor"]);

function equal(a: unknown, b: unknown, isQuantity: boolean): boolean {
  if (a === b) return true;
  if (typeof a === "string" && typeof b === "string")
    return isQuantity && (tryParseQuantity(a)?.nanos ?? a) === (tryParseQuantity(b)?.nanos ?? b);
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, i) => equal(item, b[i], false));
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  return Object.keys({ ...a, ...b }).every((key) =>
    equal(getOwn(a, key), getOwn(b, key), isQuantity || QUANTITY_HOLDERS.has(key)),
  );
}

/** Like `jsonEqual`, but `1Gi` equals `1073741824`. */
export function semanticallyEqual(a: unknown, b: unknown): boolean {
  return jsonEqual(a, b) || equal(a, b, false);
}
