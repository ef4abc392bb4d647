/** Kubernetes' JSONPath, as printer columns use it: `.a.b`, `['a']`, `[0]`, `[1:3]`, `[*]`, `..a`, `[?(@.a=="b")]`. */
import { isJsonObject } from "../../api/json.ts";
import { memberIn } from "./schema/props.ts";

/** Gives every value that matches. */
export type JsonPath = (root: unknown) => unknown[];

const STEP =
  /(\.\.)|\.((?:[^\s.[\]\\,@${}]|\\.)*)|\[\?\(((?:[^"')]|"[^"]*"|'[^']*')*)\)\]|\[([^\]]*)\]|(?<=\.\.)(\w+)|[\s@$]/y;
const COMPARISON = /^([^!<>=]+)([!<>=]+)(.+)$/s;
const MAX_MATCHES = 10_000;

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
const holdersIn: JsonPath = (value) => (partsOf(value).length > 0 ? [value, ...partsOf(value).flatMap(holdersIn)] : []);

function member(name: string): JsonPath {
  if (name === "" || name === "*") return name === "" ? itself : partsOf;
  const key = name.replaceAll("\\", "");
  return (value) => [memberIn(value, key)].filter((found) => found !== undefined);
}

function subscript(text: string): JsonPath | undefined {
  const quoted = /^'([^']*)'$/.exec(text);
  if (quoted) return compileJsonPath(`.${quoted[1]}`);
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
    ? (value) => options.flatMap((find) => find(value))
    : undefined;
}

function operand(text: string): JsonPath | undefined {
  if (/^(["']).*\1$/s.test(text)) return () => [text.slice(1, -1)];
  if (text === "true" || text === "false") return () => [text === "true"];
  return /^[+-]?[\d.]+$/.test(text) ? () => [Number(text)] : compileJsonPath(text);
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
  return (list) => (Array.isArray(list) ? list.filter(passes) : []);
}

/** Undefined if the text is malformed. */
export function compileJsonPath(path: string): JsonPath | undefined {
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
  // Unions and descents multiply the matches at each step.
  return (root) => steps.reduce((values, step) => values.flatMap(step).slice(0, MAX_MATCHES), [root]);
}
