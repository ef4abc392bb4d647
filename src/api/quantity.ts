import { memoize } from "./memo.ts";

export type QuantityFormat = "DecimalSI" | "BinarySI" | "DecimalExponent";

/** An exact amount, such as `500m` or `2Gi`. Kubernetes keeps nothing finer than a billionth. */
export interface Quantity {
  readonly nanos: bigint;
  /** The family of suffixes that it is written with. */
  readonly format: QuantityFormat;
}

export class QuantityError extends Error {
  override readonly name = "QuantityError";
}

const ONE = 1_000_000_000n;
const MILLI = 1_000_000n;
const LARGEST_BINARY = (2n ** 63n - 1n) * ONE;
/** Bounds both the text and a positive exponent, so that no input makes a huge integer. */
const MAX_DIGITS = 1000;

const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?((?:[eEinumkKMGTP]+[+-]?|[+-])\d*|)$/;

export const ZERO_QUANTITY: Quantity = { nanos: 0n, format: "DecimalSI" };

const abs = (value: bigint): bigint => (value < 0n ? -value : value);

function divideAwayFromZero(value: bigint, divisor: bigint): bigint {
  return (value < 0n ? value - divisor + 1n : value + divisor - 1n) / divisor;
}

/** `power` is of 1024 for a binary suffix, and of ten otherwise. */
function readSuffix(suffix: string): { format: QuantityFormat; power: number } {
  if (DECIMAL_SUFFIXES.includes(suffix))
    return { format: "DecimalSI", power: DECIMAL_SUFFIXES.indexOf(suffix) * 3 - 9 };
  if (BINARY_SUFFIXES.includes(suffix)) return { format: "BinarySI", power: BINARY_SUFFIXES.indexOf(suffix) };
  if (!/^[eE][+-]?\d+$/.test(suffix)) throw new QuantityError("unable to parse quantity's suffix");
  const power = Number(suffix.slice(1));
  if (power > MAX_DIGITS) throw new QuantityError(`a quantity's exponent may not be more than ${MAX_DIGITS}`);
  return { format: "DecimalExponent", power: Math.max(power, -2 * MAX_DIGITS) };
}

/** Kubernetes echoes a spelling that passes its quick test for being canonical, such as `1.500` or `+1`. */
function keepsSpelling(whole: string, fraction: string, format: QuantityFormat, power: number): boolean {
  const digits = (whole.replace(/^0+/, "") || "0") + fraction;
  if (format === "BinarySI") return fraction === "" && digits.length + power * 3 <= 14 && Number(digits) % 8 !== 0;
  const scale = power - fraction.length;
  return digits.length <= 18 && scale >= -9 && scale % 3 === 0 && !digits.endsWith("000") && !digits.startsWith("0");
}

interface Parsed extends Quantity {
  readonly canonical: string;
  readonly milli: number;
  readonly whole: number;
}

const parse = memoize((text): Parsed => {
  if (text.length > MAX_DIGITS) throw new QuantityError(`a quantity may not be longer than ${MAX_DIGITS} characters`);
  const match = text === "" ? null : SYNTAX.exec(text);
  if (!match) {
    throw new QuantityError(
      "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
    );
  }
  const [, sign, whole = "", fraction = "", suffix = ""] = match;
  const { format, power } = readSuffix(suffix);
  const isBinary = format === "BinarySI";

  const digits = BigInt(whole + fraction) * (isBinary ? 1024n ** BigInt(power) : 1n);
  const shift = 9 - fraction.length + (isBinary ? 0 : power);
  const exact = shift >= 0 ? digits * 10n ** BigInt(shift) : divideAwayFromZero(digits, 10n ** BigInt(-shift));
  const size = isBinary && exact > LARGEST_BINARY ? LARGEST_BINARY : exact;
  const quantity: Quantity = {
    nanos: sign === "-" ? -size : size,
    format: isBinary && size > 0n && size < ONE ? "DecimalSI" : format,
  };
  return {
    ...quantity,
    canonical: keepsSpelling(whole, fraction, format, power) ? text : formatQuantity(quantity),
    milli: milliValue(quantity),
    whole: wholeValue(quantity),
  };
});

/** Throws a `QuantityError`. Digits past a billionth round away from zero. */
export const parseQuantity: (text: string) => Quantity = parse;

export function tryParseQuantity(text: string): Quantity | undefined {
  try {
    return parse(text);
  } catch (error) {
    if (error instanceof QuantityError) return undefined;
    throw error;
  }
}

/** The text that an API server stores for this one: `0.5` becomes `500m`. Throws a `QuantityError`. */
export function canonicalQuantity(text: string): string {
  return parse(text).canonical;
}

/** The largest suffix of its family that needs no fraction. */
export function formatQuantity({ nanos, format }: Quantity): string {
  if (nanos === 0n) return "0";
  const isBinary = format === "BinarySI" && nanos % ONE === 0n && abs(nanos) >= 1024n * ONE;
  const suffixes = isBinary ? BINARY_SUFFIXES : DECIMAL_SUFFIXES;
  const base = isBinary ? 1024n : 1000n;
  const lastStep = format === "DecimalExponent" ? Infinity : suffixes.length - 1;
  let digits = isBinary ? nanos / ONE : nanos;
  let step = 0;
  for (; step < lastStep && digits % base === 0n; step++) digits /= base;
  if (format !== "DecimalExponent") return `${digits}${suffixes[step]}`;
  return step === 3 ? String(digits) : `${digits}e${step * 3 - 9}`;
}

/** The functions below take a quantity or its text. */
export type QuantityLike = Quantity | string;

const read = (quantity: QuantityLike): Quantity => (typeof quantity === "string" ? parse(quantity) : quantity);

/** From a number of units, kept to the nearest thousandth. */
export function quantityOf(units: number | bigint, format: QuantityFormat = "DecimalSI"): Quantity {
  const isWhole = typeof units === "bigint" || Number.isInteger(units);
  return { nanos: isWhole ? BigInt(units) * ONE : BigInt(Math.round(units * 1000)) * MILLI, format };
}

export function compareQuantities(a: QuantityLike, b: QuantityLike): -1 | 0 | 1 {
  const left = read(a).nanos;
  const right = read(b).nanos;
  return left < right ? -1 : left > right ? 1 : 0;
}

export function quantitySign(quantity: QuantityLike): -1 | 0 | 1 {
  return compareQuantities(quantity, ZERO_QUANTITY);
}

/** The result is written like `a`, or like `b` if `a` is zero. */
export function addQuantities(a: QuantityLike, b: QuantityLike): Quantity {
  const left = read(a);
  const right = read(b);
  return { nanos: left.nanos + right.nanos, format: left.nanos === 0n ? right.format : left.format };
}

export function subtractQuantities(a: QuantityLike, b: QuantityLike): Quantity {
  return addQuantities(a, multiplyQuantity(b, -1));
}

export function multiplyQuantity(quantity: QuantityLike, wholeFactor: number | bigint): Quantity {
  const { nanos, format } = read(quantity);
  return { nanos: nanos * BigInt(wholeFactor), format };
}

/** Thousandths, rounded away from zero. Exact up to 2^53. */
export function milliValue(quantity: QuantityLike): number {
  return typeof quantity === "string" ? parse(quantity).milli : Number(divideAwayFromZero(quantity.nanos, MILLI));
}

/** Units, rounded away from zero. Exact up to 2^53. */
export function wholeValue(quantity: QuantityLike): number {
  return typeof quantity === "string" ? parse(quantity).whole : Number(divideAwayFromZero(quantity.nanos, ONE));
}

/** The nearest double. */
export function approximateValue(quantity: QuantityLike): number {
  return Number(`${read(quantity).nanos}e-9`);
}

export function isWholeQuantity(quantity: QuantityLike): boolean {
  return read(quantity).nanos % ONE === 0n;
}

/** Resource lists keep nothing finer than a thousandth. Returns `text` itself if it needs no rounding. */
export function roundUpToMilli(text: string): string {
  const { nanos, format } = parse(text);
  return nanos % MILLI === 0n ? text : formatQuantity({ nanos: divideAwayFromZero(nanos, MILLI) * MILLI, format });
}
