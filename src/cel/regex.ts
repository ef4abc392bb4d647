import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { messageOf } from "../api/errors.ts";

const require = createRequire(import.meta.url);

/** In instructions. Compiling takes time and memory by this size, and matching by this size times the text's length. */
const LARGEST_PATTERN = 50_000;
const MOST_REMEMBERED = 200_000;
/** What a pattern holds besides its instructions. */
const OVERHEAD = 500;
const TOKEN = /\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]?|\{(\d+)(?:,(\d*))?\}|./gs;

/** About how many instructions it comes to, once its counted repeats are written out. */
function sizeOf(pattern: string): number {
  const outer: number[] = [];
  let size = 0;
  let last = 0;
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (token === "(") outer.push(size);
    if (least !== undefined) size += last * (Math.max(Number(most || least), 1) - 1);
    else size += token.startsWith("\\Q") ? token.length : 1;
    last = token === ")" ? size - (outer.pop() ?? 0) : 1;
  }
  return size;
}

function compile(pattern: string): RE2JS | string {
  try {
    return (require("re2js") as typeof import("re2js")).RE2JS.compile(pattern);
  } catch (error) {
    return messageOf(error);
  }
}

const remembered = new Map<string, RE2JS | string>();
let rememberedSize = 0;

/**
 * A pattern that matches in linear time, or what is wrong with it. The engine loads with the first pattern.
 * `beforeCompiling` is told the size of one that is not at hand.
 */
export function compileRegex(pattern: string, beforeCompiling?: (size: number) => void): RE2JS | string {
  let regex = remembered.get(pattern);
  if (regex !== undefined) return regex;
  const size = pattern.length > LARGEST_PATTERN ? Infinity : Math.max(sizeOf(pattern), pattern.length);
  if (!(size <= LARGEST_PATTERN))
    return `error parsing regexp: expression too large: with its repeats written out, it may have ${LARGEST_PATTERN} parts`;
  beforeCompiling?.(size + OVERHEAD);
  if ((rememberedSize += size + OVERHEAD) > MOST_REMEMBERED) {
    remembered.clear();
    rememberedSize = size + OVERHEAD;
  }
  remembered.set(pattern, (regex = compile(pattern)));
  return regex;
}

/** The most work that looking for the pattern in a text can take. */
export const matchWork = (regex: RE2JS, textLength: number): number => regex.programSize() * textLength;
