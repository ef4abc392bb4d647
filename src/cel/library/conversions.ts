import { isUtf8 } from "node:buffer";
import { fail } from "../errors.ts";
import { scanCost } from "../meter.ts";
import { A, func, type Overload } from "../overload.ts";
import { BOOL, BYTES, DOUBLE, DURATION, DYN, INT, STRING, TIMESTAMP, TYPE, type Type, UINT } from "../types.ts";
import { checkedInt, checkedUint, typeNameOf, TypeValue, Uint, type Value } from "../values.ts";

const BOOL_WORDS = new Map([
  ...["1", "t", "T", "true", "TRUE", "True"].map((word) => [word, true] as const),
  ...["0", "f", "F", "false", "FALSE", "False"].map((word) => [word, false] as const),
]);

function fromString<V extends Value>(type: Type<V>, read: (text: string) => V | undefined): Overload {
  const fault = `type conversion error from 'string' to '${type.name}'`;
  return func(type.name, [STRING], type, (text) => read(text) ?? fail(fault), {
    cost: (size) => 1 + (size >> 6),
    estimate: () => 1,
    literalFault: (text) => (read(text) === undefined ? fault : undefined),
  });
}

function readInt(text: string): bigint | undefined {
  const value = /^[+-]?0*\d{1,19}$/.test(text) ? BigInt(text) : undefined;
  return value !== undefined && BigInt.asIntN(64, value) === value ? value : undefined;
}

function readUint(text: string): Uint | undefined {
  return /^0*\d{1,20}$/.test(text) && BigInt(text) < 2n ** 64n ? new Uint(BigInt(text)) : undefined;
}

function readDouble(text: string): number | undefined {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const isDecimal = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text);
  return isDecimal && Number.isFinite(Number(text)) ? Number(text) : undefined;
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
    func("dyn", [A], DYN, (value) => value, { resultSize: (a) => a.size }),
    func("type", [A], TYPE, (value) => new TypeValue(typeNameOf(value))),
    fromString(BOOL, (text) => BOOL_WORDS.get(text)),
    func("int", [UINT], INT, ({ value }) => checkedInt(value)),
    func("int", [DOUBLE], INT, (a) => (Math.abs(a) < 2 ** 63 ? BigInt(Math.trunc(a)) : fail("integer overflow"))),
    fromString(INT, readInt),
    func("uint", [INT], UINT, checkedUint),
    func("uint", [DOUBLE], UINT, (a) => checkedUint(a >= 0 && a < Infinity ? BigInt(Math.trunc(a)) : -1n)),
    fromString(UINT, readUint),
    func("double", [INT], DOUBLE, Number),
    func("double", [UINT], DOUBLE, ({ value }) => Number(value)),
    fromString(DOUBLE, readDouble),
    func("string", [BOOL], STRING, String),
    func("string", [INT], STRING, String),
    func("string", [UINT], STRING, ({ value }) => String(value)),
    func("string", [DOUBLE], STRING, formatDouble),
    func("string", [BYTES], STRING, bytesToText, { cost: scanCost, resultSize: (a) => a.size }),
    func("bytes", [STRING], BYTES, (text) => Buffer.from(text), { cost: scanCost, resultSize: (a) => a.size * 4 }),
  ];
}
