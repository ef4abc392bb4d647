import { messageOf } from "../../api/errors.ts";
import {
  addQuantities,
  approximateValue,
  compareQuantities,
  isWholeQuantity,
  parseQuantity,
  type Quantity,
  quantityOf,
  quantitySign,
  subtractQuantities,
  tryParseQuantity,
} from "../../api/quantity.ts";
import { fail } from "../errors.ts";
import { scanCost } from "../meter.ts";
import { func, method, type Overload } from "../overload.ts";
import { BOOL, DOUBLE, INT, opaqueType, STRING } from "../types.ts";
import { LibraryValue, type Value } from "../values.ts";
import { orderMethods } from "./ordered.ts";

export class QuantityValue extends LibraryValue {
  readonly quantity: Quantity;

  /** Kubernetes goes by the spelling: `1k` is an integer, and `1.0` and `1000m` are not. */
  readonly isSpeltWhole: boolean;

  constructor(quantity: Quantity, isSpeltWhole = true) {
    super();
    this.isSpeltWhole = isSpeltWhole;
    this.quantity = quantity;
  }

  get typeName(): string {
    return QUANTITY.name;
  }

  equals(other: Value): boolean {
    return other instanceof QuantityValue && other.quantity.nanos === this.quantity.nanos;
  }
}

export const QUANTITY = opaqueType("kubernetes.Quantity", QuantityValue);

function isSpeltWhole(text: string): boolean {
  const [, whole = "", fraction = "", suffix = ""] = /^[+-]?0*(\d*)\.?(\d*)(.*)$/.exec(text) ?? [];
  const digits = Math.max(whole.length, 1) + fraction.length;
  if (suffix.endsWith("i")) return fraction === "" && digits + 3 * "KMGTPE".indexOf(suffix.charAt(0)) <= 11;
  return digits <= 18 && compareQuantities(`1${suffix}`, `1e${fraction.length}`) >= 0;
}

function read(text: string): QuantityValue {
  try {
    return new QuantityValue(parseQuantity(text), isSpeltWhole(text));
  } catch (error) {
    return fail(messageOf(error));
  }
}

function asInteger({ quantity, isSpeltWhole }: QuantityValue): bigint | undefined {
  const units = quantity.nanos / quantityOf(1).nanos;
  return isSpeltWhole && isWholeQuantity(quantity) && BigInt.asIntN(64, units) === units ? units : undefined;
}

export function quantities(): Overload[] {
  return [
    func("quantity", [STRING], QUANTITY, read, { cost: scanCost }),
    func("isQuantity", [STRING], BOOL, (text) => tryParseQuantity(text) !== undefined, { cost: scanCost }),
    func("sign", [QUANTITY], INT, ({ quantity }) => BigInt(quantitySign(quantity))),
    method("isInteger", [QUANTITY], BOOL, (value) => asInteger(value) !== undefined),
    method("asInteger", [QUANTITY], INT, (value) => asInteger(value) ?? fail("cannot convert value to integer")),
    method("asApproximateFloat", [QUANTITY], DOUBLE, ({ quantity }) => approximateValue(quantity)),
    ...orderMethods(QUANTITY, (a, b) => compareQuantities(a.quantity, b.quantity)),
    ...Object.entries({ add: addQuantities, sub: subtractQuantities }).flatMap(([name, run]) => [
      method(
        name,
        [QUANTITY, QUANTITY],
        QUANTITY,
        (a, b) => new QuantityValue(run(a.quantity, b.quantity), a.isSpeltWhole && b.isSpeltWhole),
      ),
      method(
        name,
        [QUANTITY, INT],
        QUANTITY,
        (a, b) => new QuantityValue(run(a.quantity, quantityOf(b)), a.isSpeltWhole),
      ),
    ]),
  ];
}
