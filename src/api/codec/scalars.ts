import { canonicalQuantity, QuantityError } from "../quantity.ts";
import { parseRfc3339 } from "../rfc3339.ts";
import type { ScalarSchema } from "../schema.ts";
import { formatMicroTime } from "../time.ts";
import { abbreviate } from "./error.ts";
import { type Decoder, narrowInteger, type Walk } from "./walk.ts";

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
/** Valid in every month of every year, so it needs no calendar. */
const PLAIN_TIME = /^[1-9]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\dZ$/;
/** Go's zero time, which stands for no time at all. */
const ZERO_TIME = /^0001-01-01T00:00:00(?:\.0+)?Z$/;

function decodeInt32(value: unknown, walk: Walk): number {
  const number = typeof value === "bigint" ? Number(value) : value;
  return typeof number === "number" && (number | 0) === number ? number | 0 : walk.wrongType(value, "int32");
}

function decodeInt64(value: unknown, walk: Walk): number | bigint {
  // Adding zero turns -0 into 0.
  if (typeof value === "number" && Number.isSafeInteger(value)) return value + 0;
  const big = typeof value === "number" && Number.isInteger(value) ? BigInt(value) : value;
  return typeof big === "bigint" && BigInt.asIntN(64, big) === big
    ? narrowInteger(big)
    : walk.wrongType(value, "int64");
}

function decodeDouble(value: unknown, walk: Walk): number {
  const number = typeof value === "bigint" ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : walk.wrongType(value, "float64");
}

function decodeBytes(value: unknown, walk: Walk): string {
  const isByte = (item: unknown): boolean => typeof item === "number" && (item & 255) === item;
  if (value instanceof Uint8Array || (Array.isArray(value) && value.every(isByte)))
    return Buffer.from(value).toString("base64");
  if (typeof value !== "string") return walk.wrongType(value, "base64 string");
  const text = value.replace(/[\r\n]/g, "");
  if (text.length % 4 !== 0 || !BASE64.test(text)) walk.fail("illegal base64 data");
  // Only the last group can have spare bits, which the canonical form clears.
  const tail = text.slice(-4);
  const canonicalTail = Buffer.from(tail, "base64").toString("base64");
  return tail === canonicalTail ? text : text.slice(0, -4) + canonicalTail;
}

function decodeQuantity(value: unknown, walk: Walk): string {
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "bigint")
    return walk.wrongType(value, "quantity");
  try {
    return canonicalQuantity(String(value).trim());
  } catch (error) {
    if (error instanceof QuantityError) walk.fail(error.message);
    throw error;
  }
}

/** In UTC, with six decimals or none. */
function decodeTime(value: unknown, walk: Walk, hasMicroseconds: boolean): string | undefined {
  const text = value instanceof Date && !Number.isNaN(value.getTime()) ? formatMicroTime(value.getTime()) : value;
  if (typeof text !== "string") return walk.wrongType(value, "time");
  // Go also reads an hour of one digit.
  const { epochMs = Number.NaN, fraction = "" } = parseRfc3339(text.replace(/T(?=\d:)/, "T0")) ?? {};
  const instant = new Date(epochMs).toJSON() as string | null;
  if (instant?.length !== 24 || (hasMicroseconds && fraction.length !== 6)) {
    const example = `2006-01-02T15:04:05${hasMicroseconds ? ".000000" : ""}Z`;
    return walk.fail(`parsing time ${JSON.stringify(abbreviate(text))}: expected a time such as "${example}"`);
  }
  const canonical = `${instant.slice(0, 19)}${hasMicroseconds ? `.${fraction}` : ""}Z`;
  return ZERO_TIME.test(canonical) ? undefined : canonical;
}

export const SCALAR_DECODERS: Readonly<Record<ScalarSchema["type"], Decoder>> = {
  string: (value, walk) => (typeof value === "string" ? value : walk.wrongType(value, "string")),
  boolean: (value, walk) => (typeof value === "boolean" ? value : walk.wrongType(value, "bool")),
  int32: decodeInt32,
  int64: decodeInt64,
  double: decodeDouble,
  bytes: decodeBytes,
  quantity: decodeQuantity,
  intOrString: (value, walk) => (typeof value === "string" ? value : decodeInt32(value, walk)),
  time: (value, walk) => (typeof value === "string" && PLAIN_TIME.test(value) ? value : decodeTime(value, walk, false)),
  microTime: (value, walk) => decodeTime(value, walk, true),
};
