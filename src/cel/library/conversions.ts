import { isUtf8 } from "node:buffer";
import { fail } from "../errors.ts";
import { scanCost, spend } from "../meter.ts";
import { A, func, type Overload } from "../overload.ts";
import { BOOL, BYTES, DOUBLE, DURATION, DYN, INT, STRING, TIMESTAMP, TYPE, type Type, UINT } from "../types.ts";
import { checkedInt, checkedUint, typeNameOf, TypeValue } from "../values.ts";

const BOOL_WORDS = new Map([
  ...["1", "t", "T", "true", "TRUE", "True"].map((word) => [word, true] as const),
  ...["0", "f", "F", "false", "FALSE", "False"].map((word) => [word, false] as const),
]);

function cannotConvert(type: string): never {
  return fail(`type conversion error from 'string' to '${type}'`);
}

function readInteger(text: string, type: "int" | "uint"): bigint {
  spend(text.length >> 6);
  const [, sign, digits] = /^([+-]?)0*(\d{1,20})$/.exec(text) ?? [];
  if (digits === undefined || (type === "uint" && sign !== "")) cannotConvert(type);
  const value = sign === "-" ? -BigInt(digits) : BigInt(digits);
  return (type === "int" ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value)) === value
    ? value
    : cannotConvert(type);
}

function readDouble(text: string): number {
  spend(text.length >> 6);
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const isDecimal = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text);
  return isDecimal && Number.isFinite(Number(text)) ? Number(text) : cannotConvert("double");
}

/** With an exponent of at least two digits. */
export function formatExponential(value: number, decimals?: number): string {
  return value.toExponential(decimals).replace(/(?<=e[+-])\d$/, "0$&");
}

/** The shortest digits that read back, with an exponent where C's `%g` would have one. */
export function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6 ? formatExponential(value) : String(value);
}

export function bytesToText(bytes: Uint8Array): string {
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : fail("invalid UTF-8 in bytes, cannot convert to string");
}

export function conversions(): Overload[] {
  const convertible: readonly Type[] = [BOOL, INT, UINT, DOUBLE, STRING, BYTES, TIMESTAMP, DURATION];
  return [
    ...convertible.map((type) => func(type.name, [type], type, (value) => value)),
    func("dyn", [A], DYN, (value) => value),
    func("type", [A], TYPE, (value) => new TypeValue(typeNameOf(value))),
    func("bool", [STRING], BOOL, (text) => BOOL_WORDS.get(text) ?? cannotConvert("bool")),
    func("int", [UINT], INT, ({ value }) => checkedInt(value)),
    func("int", [DOUBLE], INT, (a) => (Math.abs(a) < 2 ** 63 ? BigInt(Math.trunc(a)) : fail("integer overflow"))),
    func("int", [STRING], INT, (text) => readInteger(text, "int")),
    func("uint", [INT], UINT, checkedUint),
    func("uint", [DOUBLE], UINT, (a) => checkedUint(a >= 0 && a < Infinity ? BigInt(Math.trunc(a)) : -1n)),
    func("uint", [STRING], UINT, (text) => checkedUint(readInteger(text, "uint"))),
    func("double", [INT], DOUBLE, Number),
    func("double", [UINT], DOUBLE, ({ value }) => Number(value)),
    func("double", [STRING], DOUBLE, readDouble),
    func("string", [BOOL], STRING, String),
    func("string", [INT], STRING, String),
    func("string", [UINT], STRING, ({ value }) => String(value)),
    func("string", [DOUBLE], STRING, formatDouble),
    func("string", [BYTES], STRING, bytesToText, { cost: scanCost, resultSize: (a) => a.size }),
    func("bytes", [STRING], BYTES, (text) => Buffer.from(text), { cost: scanCost, resultSize: (a) => a.size * 4 }),
  ];
}
