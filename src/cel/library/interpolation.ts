import { fail } from "../errors.ts";
import { scanCost, spend } from "../meter.ts";
import { method, type Overload } from "../overload.ts";
import { DYN, listType, STRING, type Type } from "../types.ts";
import { CelMap, Duration, isList, type List, Timestamp, typeNameOf, TypeValue, Uint, type Value } from "../values.ts";
import { bytesToText, formatDouble, formatExponential } from "./conversions.ts";
import { quote } from "./strings.ts";
import { formatDuration, formatTimestamp } from "./time.ts";

const CLAUSE = /%(?:\.(\d*))?(.?)/gs;
const DEFAULT_PRECISION = 6;
const MAX_PRECISION = 20;
const EXACT_DECIMALS = 100;
const FIXED_POINT_COST = 50;
/** The types that each verb takes. */
const VERBS = new Map(
  Object.entries({
    s: /^(?:string|bool|bytes|u?int|double|map|list|type|null|duration|timestamp|dyn)$/,
    d: /^(?:u?int|dyn)$/,
    o: /^(?:u?int|dyn)$/,
    b: /^(?:u?int|bool|dyn)$/,
    x: /^(?:u?int|string|bytes|dyn)$/,
    X: /^(?:u?int|string|bytes|dyn)$/,
    f: /^(?:double|string|dyn)$/,
    e: /^(?:double|string|dyn)$/,
  }),
);
const RADIXES: Readonly<Record<string, number>> = { d: 10, b: 2, o: 8, x: 16, X: 16 };

function paidFor(text: string): string {
  spend(scanCost(text.length + 1));
  return text;
}

function unfitMessage(verb: string, typeName: string): string {
  return `error during formatting: %${verb} cannot format a value of type ${typeName}`;
}

function unfit(verb: string, value: Value): never {
  return fail(unfitMessage(verb, typeNameOf(value)));
}

function plain(value: Value): string {
  if (typeof value === "number") return formatDouble(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Uint8Array) return bytesToText(value);
  if (value instanceof Uint) return String(value.value);
  if (value instanceof Timestamp) return formatTimestamp(value);
  if (value instanceof Duration) return formatDuration(value);
  if (value instanceof TypeValue) return value.name;
  if (isList(value)) return `[${value.map(literal).join(", ")}]`;
  if (!(value instanceof CelMap)) return unfit("s", value);
  const entries = Array.from(value.keys(), (key) => `${literal(key)}:${literal(value.get(key) ?? null)}`);
  return `{${entries.sort().join(", ")}}`;
}

/** Inside a list or map, a value is written as an expression would write it. */
function literal(value: Value): string {
  const text = paidFor(plain(value));
  if (typeof value === "number") return Number.isFinite(value) ? value.toFixed(6) : quote(text);
  if (value instanceof Timestamp) return `timestamp("${text}")`;
  if (value instanceof Duration) return `duration("${text}")`;
  if (value instanceof Uint8Array) return `b${quote(text)}`;
  return typeof value === "string" ? quote(text) : text;
}

function decimal(verb: string, precision: number, value: Value): string {
  const number = typeof value === "string" && /^(?:NaN|-?Infinity)$/.test(value) ? Number(value) : value;
  if (typeof number !== "number") return unfit(verb, value);
  if (!Number.isFinite(number)) return String(number).replace("Infinity", "∞");
  if (verb === "e") {
    const [mantissa, exponent = ""] = formatExponential(number, DEFAULT_PRECISION).split(/e\+?/);
    return `${mantissa}×10${exponent.replaceAll(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)] ?? "⁻")}`;
  }
  spend(FIXED_POINT_COST);
  const digits = { minimumFractionDigits: precision, maximumFractionDigits: precision };
  // Given a number, Intl would round its shortest spelling rather than its exact value.
  return new Intl.NumberFormat("en-US", { ...digits, roundingMode: "halfEven" }).format(
    number.toFixed(EXACT_DECIMALS) as `${number}`,
  );
}

function clause(verb: string, precision: number, value: Value): string {
  if (verb === "s") return plain(value);
  if (verb === "f" || verb === "e") return decimal(verb, precision, value);
  const radix = RADIXES[verb];
  const integer = value instanceof Uint ? value.value : value;
  let text: string;
  if (typeof integer === "bigint") text = integer.toString(radix);
  else if (verb === "b" && typeof value === "boolean") text = value ? "1" : "0";
  else if (radix === 16 && (typeof value === "string" || value instanceof Uint8Array))
    text = Buffer.from(value).toString("hex");
  else text = unfit(verb, value);
  return verb === "X" ? text.toUpperCase() : text;
}

function templateFault(template: string, _position?: number, listed?: readonly Type[]): string | undefined {
  const clauses = [...template.matchAll(CLAUSE)].filter(([whole]) => whole !== "%%");
  for (const [i, [, precision, verb = ""]] of clauses.entries()) {
    const takes = VERBS.get(verb);
    const typeName = listed ? listed[i]?.name : "dyn";
    if (!takes) return `could not parse formatting clause: unrecognized formatting clause "${verb}"`;
    if (precision === "" || Number(precision) > MAX_PRECISION)
      return `could not parse formatting clause: the precision must be a number up to ${MAX_PRECISION}`;
    if (typeName === undefined) return `index ${i} out of range`;
    if (!takes.test(typeName)) return unfitMessage(verb, typeName);
  }
  if (listed === undefined || listed.length === clauses.length) return undefined;
  return `too many arguments supplied to string.format (expected ${clauses.length}, got ${listed.length})`;
}

function format(template: string, values: List): string {
  const fault = templateFault(template);
  if (fault !== undefined) fail(fault);
  let used = 0;
  return template.replaceAll(CLAUSE, (whole, precision: string | undefined, verb: string) => {
    if (whole === "%%") return "%";
    if (used === values.length) fail(`index ${used} out of range`);
    return paidFor(clause(verb, Number(precision ?? DEFAULT_PRECISION), values[used++] ?? null));
  });
}

export function interpolation(): Overload[] {
  return [method("format", [STRING, listType(DYN)], STRING, format, { cost: scanCost, literalFault: templateFault })];
}
