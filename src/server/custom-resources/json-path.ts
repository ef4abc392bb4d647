/** Kubernetes' JSONPath, as printer columns use it: `.a.b`, `['a']`, `[0]`, `[1:3]`, `[*]`, `..a`, `[?(@.a=="b")]`. */
import { isJsonObject, memberOf } from "../../api/json.ts";

/** Gives every value that matches. */
export type JsonPath = (root: unknown) => unknown[];

const STEP =
  /(\.\.)|\.((?:[^\s.[\]\\,@${}]|\\.)*)|\[\?\(((?:[^"')]|"[^"]*"|'[^']*')*)\)\]|\[([^\]]*)\]|(?<=\.\.)(\w+)|[\s@$]/y;
const COMPARISON = /^([^!<>=]+)([!<>=]+)(.+)$/s;
/** Unions, descents and filters multiply the work at each step, so a search that looks at more values finds nothing. */
const MOST_VISITS = 100_000;

let visitsLeft = 0;

/** What `find` gives for each of the values. */
function visit(values: readonly unknown[], find: JsonPath): unknown[] {
  const found: unknown[] = [];
  for (const value of values) {
    if (--visitsLeft < 0) break;
    for (const match of find(value)) found.push(match);
  }
  visitsLeft -= found.length;
  return found;
}

const RELATIONS = new Map<string, (a: string | number, b: string | number) => boolean>([
  ["==", (a, b) => a === b],
  ["!=", (a, b) => a !== b],
  ["<", (a, b) => a < b],
  ["<=", (a, b) => a <= b],
  [">", (a, b) => a > b],
  [">=", (a, b) => a >= b],
]);

const itself: JsonPath = (value) => [value];
const partsOf: JsonPath = (value) => (Array.isArray(value) ? value : isJsonObject(value) ? Object.values(value) : []);

function holdersIn(root: unknown): unknown[] {
  const holders: unknown[] = [];
  for (const pending = [root]; pending.length > 0 && --visitsLeft >= 0;) {
    const value = pending.pop();
    const parts = partsOf(value);
    if (parts.length > 0) holders.push(value);
    for (const part of parts.toReversed()) pending.push(part);
  }
  return holders;
}

function member(name: string): JsonPath {
  if (name === "" || name === "*") return name === "" ? itself : partsOf;
  const key = name.replaceAll("\\", "");
  return (value) => [memberOf(value, key)].filter((found) => found !== undefined);
}

function subscript(text: string): JsonPath | undefined {
  const quoted = /^'([^']*)'$/.exec(text);
  if (quoted) return compileSteps(`.${quoted[1]}`);
  const range = /^(-?\d+)?(?:(:)(-?\d+)?(?::([1-9]\d*)?)?)?$/.exec(text === "*" ? ":" : text);
  if (!range) return undefined;
  const [, start = 0, colon, end = Infinity, stride = 1] = range;
  return (list) => {
    if (!Array.isArray(list)) return [];
    if (!colon) return [list.at(Number(start))].filter((item) => item !== undefined);
    return list.slice(Number(start), Number(end)).filter((_, i) => i % Number(stride) === 0);
  };
}

function union(text: string): JsonPath | undefined {
  const options = text.split(",").map((option) => subscript(option.trim()));
  return options.every((option) => option !== undefined)
    ? (value) => options.flatMap((find) => visit([value], find))
    : undefined;
}

function operand(text: string): JsonPath | undefined {
  if (/^(["']).*\1$/s.test(text)) return () => [text.slice(1, -1)];
  if (text === "true" || text === "false") return () => [text === "true"];
  return /^[+-]?[\d.]+$/.test(text) ? () => [Number(text)] : compileSteps(text);
}

function filter(text: string): JsonPath | undefined {
  const [, leftText = text, symbol, rightText = "@"] = COMPARISON.exec(text) ?? [];
  const left = operand(leftText.trim());
  const right = operand(rightText.trim());
  if (!left || !right) return undefined;
  const passes = (item: unknown): boolean => {
    const [[a], [b]] = [left(item), right(item)];
    if (symbol === undefined) return a !== undefined;
    const rank = (value: unknown): string | number => (typeof value === "string" ? value : Number(value));
    const isComparable = a !== undefined && typeof a !== "object" && typeof a === typeof b;
    return isComparable && RELATIONS.get(symbol)?.(rank(a), rank(b)) === true;
  };
  return (list) => (Array.isArray(list) ? visit(list, (item) => (passes(item) ? [item] : [])) : []);
}

function compileSteps(path: string): JsonPath | undefined {
  const pattern = new RegExp(STEP);
  const steps: JsonPath[] = [];
  while (pattern.lastIndex < path.length) {
    const match = pattern.exec(path);
    if (!match) return undefined;
    const [, descent, name, test, brackets, bareName] = match;
    let step: JsonPath | undefined;
    if (descent) step = holdersIn;
    else if (test !== undefined) step = filter(test);
    else step = brackets === undefined ? member(name ?? bareName ?? "") : union(brackets);
    if (!step) return undefined;
    steps.push(step);
  }
  return (root) => {
    let values = [root];
    for (const step of steps) if ((values = visit(values, step)).length === 0) break;
    return values;
  };
}

/** Undefined if the text is malformed. */
export function compileJsonPath(path: string): JsonPath | undefined {
  const find = compileSteps(path);
  if (find === undefined) return undefined;
  return (root) => {
    visitsLeft = MOST_VISITS;
    const found = find(root);
    return visitsLeft < 0 ? [] : found;
  };
}
