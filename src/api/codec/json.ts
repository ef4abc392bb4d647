/** JSON by the engine's own parser and writer, plus what they lack: exact 64-bit integers, a depth limit, duplicates. */
import { messageOf } from "../errors.ts";
import { isJsonObject } from "../json.ts";
import { DecodeError, formatPath } from "./error.ts";
import { MAX_REPORTED_FIELDS, MAX_TEXT_NESTING, TOO_DEEP } from "./limits.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** Written out because the engine then skips ahead several characters at a time. */
const SIXTEEN_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;
const STRING_START_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^-?\d{16,20}$/;

let marker: string | undefined;

/** Starts a string that stands in for a big integer. It never leaves this module, so no input can hold it. */
const bigIntegerMarker = (): string => (marker ??= crypto.randomUUID());

/**
 * Throws a `DecodeError`. Integers that a number would round, up to 20 digits, become bigints. Of duplicate
 * keys the last wins, and their paths are added to `duplicates`.
 */
export function parseJson(text: string, duplicates?: string[]): unknown {
  const members = duplicates || text.length > 2 * MAX_TEXT_NESTING ? survey(text) : 0;
  const value = parseTrustedJson(text);
  if (duplicates && members !== countMembers(value)) findDuplicates(text, duplicates);
  return value;
}

/** `parseJson` without the limit on nesting, for what a store or an API server has accepted already. */
export function parseTrustedJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    const marked = SIXTEEN_DIGITS.test(text) ? markBigIntegers(text) : text;
    return marked === text ? value : JSON.parse(marked, reviveBigInteger);
  } catch (error) {
    throw new DecodeError(`invalid JSON: ${messageOf(error)}`);
  }
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    // It refuses bigints, which are too rare to look for first. Any other fault is thrown again below.
    const prefix = bigIntegerMarker();
    const mark = (_: string, member: unknown): unknown => (typeof member === "bigint" ? prefix + member : member);
    return JSON.stringify(value, mark, indent).replace(new RegExp(`"${prefix}(-?\\d+)"`, "g"), "$1");
  }
}

/** Cuts text such as `{…} {…}` after each outermost object or list. */
export function splitJsonStream(text: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  survey(text, (end) => pieces.push(text.slice(start, (start = end))));
  return text.slice(start).trim() ? [...pieces, text.slice(start)] : pieces;
}

export function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Refuses deep nesting before anything is built, and counts the members of all objects. */
function survey(text: string, onValueEnd?: (end: number) => void): number {
  let members = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === COLON) members++;
    else if (code === OPEN_OBJECT || code === OPEN_LIST) {
      if (++depth > MAX_TEXT_NESTING) throw new DecodeError(TOO_DEEP);
    } else if ((code === CLOSE_OBJECT || code === CLOSE_LIST) && --depth === 0) onValueEnd?.(at + 1);
  }
  return members;
}

function countMembers(value: unknown): number {
  let count = 0;
  if (Array.isArray(value)) for (const item of value) count += countMembers(item);
  else if (isJsonObject(value)) for (const key in value) count += 1 + countMembers(value[key]);
  return count;
}

/** The text is known to be valid. */
function findDuplicates(text: string, duplicates: string[]): void {
  const open: { step: string | number; readonly counts: Map<string, number> }[] = [];
  let lastString = "";
  for (let at = 0; at < text.length && duplicates.length < MAX_REPORTED_FIELDS; at++) {
    const code = text.charCodeAt(at);
    const holder = open.at(-1);
    if (code === QUOTE) lastString = text.slice(at, (at = closingQuote(text, at)) + 1);
    else if (code === OPEN_OBJECT || code === OPEN_LIST) open.push({ step: 0, counts: new Map() });
    else if (code === CLOSE_OBJECT || code === CLOSE_LIST) open.pop();
    else if (code === COMMA && typeof holder?.step === "number") holder.step++;
    else if (code === COLON && holder) {
      holder.step = String(JSON.parse(lastString));
      const count = (holder.counts.get(holder.step) ?? 0) + 1;
      holder.counts.set(holder.step, count);
      if (count === 2) duplicates.push(formatPath(open.map(({ step }) => step)));
    }
  }
}

/** The text is known to be valid. */
function markBigIntegers(text: string): string {
  const tokens = new RegExp(STRING_START_OR_NUMBER);
  let marked = "";
  let copied = 0;
  for (let match; (match = tokens.exec(text));) {
    const [token] = match;
    if (token === '"') tokens.lastIndex = closingQuote(text, match.index) + 1;
    else if (LONG_INTEGER.test(token) && !Number.isSafeInteger(Number(token))) {
      marked += `${text.slice(copied, match.index)}"${bigIntegerMarker()}${token}"`;
      copied = tokens.lastIndex;
    }
  }
  return marked + text.slice(copied);
}

function reviveBigInteger(_: string, value: unknown): unknown {
  const prefix = bigIntegerMarker();
  return typeof value === "string" && value.startsWith(prefix) ? BigInt(value.slice(prefix.length)) : value;
}
