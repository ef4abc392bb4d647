import { fail } from "../errors.ts";
import { scanCost, spend, times } from "../meter.ts";
import { type Bound, func, method, type Overload, type Traits } from "../overload.ts";
import { BOOL, INT, listType, STRING } from "../types.ts";

const SURROGATE = /[\ud800-\udfff]/;
const SPACE = /\p{White_Space}/u;

/** CEL counts in code points. Nearly every string has one per code unit, and serves as it is. */
function codePoints(text: string): string | string[] {
  if (!SURROGATE.test(text)) return text;
  spend(text.length >> 6);
  return Array.from(text);
}

export function codePointCount(text: string): number {
  return codePoints(text).length;
}

function checkedIndex(index: bigint, length: number): number {
  return index < 0n || index > length ? fail(`index out of range: ${index}`) : Number(index);
}

function substring(text: string, start: bigint, end?: bigint): string {
  const points = codePoints(text);
  if (end !== undefined && end >= 0n && start > end) fail(`invalid substring range. start: ${start}, end: ${end}`);
  const part = points.slice(
    checkedIndex(start, points.length),
    checkedIndex(end ?? BigInt(points.length), points.length),
  );
  return typeof part === "string" ? part : part.join("");
}

function search(direction: "indexOf" | "lastIndexOf", text: string, part: string, from?: bigint): bigint {
  if (from !== undefined && from >= codePointCount(text)) return part === "" ? BigInt(codePointCount(text)) : -1n;
  const index = text[direction](part, from === undefined ? undefined : substring(text, 0n, from).length);
  return BigInt(index < 0 ? -1 : codePointCount(text.slice(0, index)));
}

function split(text: string, separator: string, limit = -1n): string[] {
  const parts = separator === "" ? Array.from(text) : text.split(separator);
  if (limit < 0n || limit >= parts.length) return parts;
  const whole = Number(limit) - 1;
  return whole < 0 ? [] : [...parts.slice(0, whole), parts.slice(whole).join(separator)];
}

/** The result is paid for first: it can be far larger than its makings. */
function join(parts: readonly string[], separator = ""): string {
  spend(scanCost(parts.reduce((length, part) => length + part.length + separator.length, 0)));
  return parts.join(separator);
}

function replace(text: string, old: string, replacement: string, limit = -1n): string {
  const parts = old === "" ? ["", ...Array.from(text), ""] : text.split(old);
  const count = limit < 0n ? parts.length : Math.min(parts.length, Number(limit) + 1);
  spend(Math.floor((count * replacement.length) / 10));
  return [parts.slice(0, count).join(replacement), ...parts.slice(count)].join(old);
}

function trim(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (end > start && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

const ESCAPES = new Map(Array.from('\x07\b\f\n\r\t\v\\"', (character, i) => [character, `\\${'abfnrtv\\"'[i]}`]));

export function quote(text: string): string {
  return `"${text.replaceAll(/[\p{Cc}\\"]/gu, (character) => ESCAPES.get(character) ?? character)}"`;
}

function replacedSize(text: Bound, old: Bound, replacement: Bound): number {
  const shortest = typeof old.literal === "string" ? old.literal.length : 0;
  if (shortest === 0) return text.size + times(text.size + 1, replacement.size);
  return replacement.size <= shortest ? text.size : times(Math.ceil(text.size / shortest), replacement.size);
}

function joinedSize(list: Bound, separator: Bound): number {
  return times(list.size, list.itemSize) + times(Math.max(list.size - 1, 0), separator.size);
}

export function strings(): Overload[] {
  const scans: Traits = { cost: scanCost };
  const rewrites: Traits = { cost: scanCost, resultSize: (text) => text.size };
  const byArgument: Traits = { cost: (_, part) => scanCost(part) };
  const replaces: Traits = { cost: (size) => scanCost(2 * size), resultSize: replacedSize };
  const splits: Traits = {
    cost: replaces.cost,
    resultSize: (text, _, { literal }) => (typeof literal === "bigint" && literal >= 0n ? Number(literal) : text.size),
  };
  const joins: Traits = { cost: scanCost, estimate: (a, b) => scanCost(joinedSize(a, b)), resultSize: joinedSize };
  const texts = listType(STRING);
  return [
    method("contains", [STRING, STRING], BOOL, (text, part) => text.includes(part), {
      cost: (text, part) => times(scanCost(text), scanCost(part)),
    }),
    method("startsWith", [STRING, STRING], BOOL, (text, part) => text.startsWith(part), byArgument),
    method("endsWith", [STRING, STRING], BOOL, (text, part) => text.endsWith(part), byArgument),
    method("charAt", [STRING, INT], STRING, (text, index) => {
      const points = codePoints(text);
      return points[checkedIndex(index, points.length)] ?? "";
    }),
    ...(["indexOf", "lastIndexOf"] as const).flatMap((name) => [
      method(name, [STRING, STRING], INT, (text, part) => search(name, text, part), scans),
      method(name, [STRING, STRING, INT], INT, (text, part, from) => search(name, text, part, from), scans),
    ]),
    method("lowerAscii", [STRING], STRING, (text) => text.replaceAll(/[A-Z]+/g, (run) => run.toLowerCase()), rewrites),
    method("upperAscii", [STRING], STRING, (text) => text.replaceAll(/[a-z]+/g, (run) => run.toUpperCase()), rewrites),
    method("replace", [STRING, STRING, STRING], STRING, replace, replaces),
    method("replace", [STRING, STRING, STRING, INT], STRING, replace, replaces),
    method("split", [STRING, STRING], texts, split, splits),
    method("split", [STRING, STRING, INT], texts, split, splits),
    method("substring", [STRING, INT], STRING, substring, rewrites),
    method("substring", [STRING, INT, INT], STRING, substring, rewrites),
    method("trim", [STRING], STRING, trim, rewrites),
    method("join", [texts], STRING, join, joins),
    method("join", [texts, STRING], STRING, join, joins),
    func("strings.quote", [STRING], STRING, quote, { cost: scanCost, resultSize: (text) => 2 * text.size + 2 }),
  ];
}
