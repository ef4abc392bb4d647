/** The OpenAPI keywords that judge one value without looking into its parts. */
import type { FieldPath } from "../../../api/field-path.ts";
import { getOwn, isJsonObject, jsonEqual, type JsonObject } from "../../../api/json.ts";
import { stringFormat } from "../../../api/validation/formats.ts";
import { compileRegex, matchWork } from "../../../cel/regex.ts";
import type { Props } from "./props.ts";

export type Keyword<T = unknown> = (value: T, at: FieldPath) => void;

type Numeric = number | bigint;

const isNumeric = (value: unknown): value is Numeric => typeof value === "number" || typeof value === "bigint";
const isString = (value: unknown): value is string => typeof value === "string";
const isList = (value: unknown): value is readonly unknown[] => Array.isArray(value);

function jsonTypeOf(value: unknown): string {
  if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? "integer" : "number";
  if (typeof value === "number") return Number.isSafeInteger(value) ? "integer" : "number";
  return value === null ? "null" : isList(value) ? "array" : typeof value;
}

function should(at: FieldPath, value: unknown, demand: string): void {
  at.invalid(value, `${at.toString()} in body should ${demand}`);
}

function notOfType(at: FieldPath, wanted: string, found: string): void {
  at.typeInvalid(found, `${at.toString()} in body must be of type ${wanted}: ${JSON.stringify(found)}`);
}

function typeKeyword(props: Props): Keyword | undefined {
  const wanted = props["x-kubernetes-int-or-string"] ? "integer,string" : props.type;
  if (!wanted) return undefined;
  const allowed = new Set([...wanted.split(","), wanted === "number" && "integer", props.nullable && "null"]);
  return (value, at) => {
    const found = jsonTypeOf(value);
    if (!allowed.has(found)) notOfType(at, wanted, found);
  };
}

function enumKeyword({ enum: allowed }: Props): Keyword | undefined {
  if (!allowed?.length) return undefined;
  return (value, at) => {
    if (allowed.some((option) => jsonEqual(option, value))) return;
    at.notSupported(
      value,
      allowed.map((option) => (isString(option) || isNumeric(option) ? String(option) : JSON.stringify(option))),
    );
  };
}

/** For all the patterns of one object: their sizes times the lengths of their texts. */
const PATTERN_BUDGET = 50_000_000;
let patternWorkLeft = PATTERN_BUDGET;

/** Matches that `check` could not afford are not made, and the whole value is refused for them. */
export function withinPatternBudget(at: FieldPath, check: () => void): void {
  const before = at.faults.length;
  patternWorkLeft = PATTERN_BUDGET;
  check();
  if (patternWorkLeft >= 0) return;
  at.faults.length = before;
  at.forbidden(
    `matching the schema's patterns would take over ${PATTERN_BUDGET} steps; shorten the strings or simplify the patterns`,
  );
}

function matches(regex: ReturnType<typeof compileRegex>, text: string): boolean {
  return !isString(regex) && (patternWorkLeft -= matchWork(regex, text.length)) >= 0 && regex.test(text);
}

function lengthAndPattern({ maxLength = Infinity, minLength = 0, pattern }: Props): Keyword<string> | undefined {
  if (maxLength === Infinity && minLength === 0 && !pattern) return undefined;
  let regex: ReturnType<typeof compileRegex> | undefined;
  return (text, at) => {
    // Lengths count code points, which takes a pass over the text only near a limit.
    const length =
      text.length <= maxLength && text.length >= 2 * Number(minLength) ? text.length : Array.from(text).length;
    if (length > maxLength) at.tooLong(maxLength);
    else if (length < minLength) should(at, text, `be at least ${minLength} chars long`);
    else if (pattern && !matches((regex ??= compileRegex(pattern)), text)) should(at, text, `match '${pattern}'`);
  };
}

function formatKeyword({ format = "" }: Props): Keyword<string> | undefined {
  const test = stringFormat(format);
  if (!test) return undefined;
  return (text, at) => {
    if (!test(text)) notOfType(at, format, text);
  };
}

function isMultiple(value: Numeric, factor: number): boolean {
  if (Number.isInteger(factor) && jsonTypeOf(value) === "integer") return BigInt(value) % BigInt(factor) === 0n;
  const quotient = Number(value) / factor;
  return Math.abs(quotient - Math.round(quotient)) <= 1e-9 * Math.abs(quotient);
}

function numberKeywords(props: Props): Keyword<Numeric> | undefined {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = props;
  if ((minimum ?? maximum ?? multipleOf) === undefined) return undefined;
  return (value, at) => {
    if (multipleOf !== undefined && multipleOf <= 0)
      at.invalid(multipleOf, `factor MultipleOf declared for ${at.toString()} must be positive: ${multipleOf}`);
    else if (multipleOf !== undefined && !isMultiple(value, multipleOf))
      should(at, value, `be a multiple of ${multipleOf}`);
    if (minimum !== undefined && (exclusiveMinimum ? value <= minimum : value < minimum))
      should(at, value, `be greater than ${exclusiveMinimum ? "" : "or equal to "}${minimum}`);
    if (maximum !== undefined && (exclusiveMaximum ? value >= maximum : value > maximum))
      should(at, value, `be less than ${exclusiveMaximum ? "" : "or equal to "}${maximum}`);
  };
}

function countKeywords<T>(noun: string, count: (value: T) => number, min = 0, max = Infinity): Keyword<T> | undefined {
  if (min === 0 && max === Infinity) return undefined;
  return (value, at) => {
    const size = count(value);
    if (size < min) should(at, size, `have at least ${min} ${noun}`);
    if (size > max) at.tooMany(size, max);
  };
}

function requiredKeyword({ required }: Props): Keyword<JsonObject> | undefined {
  if (!required?.length) return undefined;
  return (object, at) => {
    for (const name of required) if (getOwn(object, name) === undefined) at.child(name).required();
  };
}

function noOtherMembers({ additionalProperties }: Props): Keyword<JsonObject> | undefined {
  if (additionalProperties !== false) return undefined;
  return (object, at) => {
    for (const name in object) at.invalid(name, `${at.toString()}.${name} in body is a forbidden property`);
  };
}

function only<T>(applies: (value: unknown) => value is T, keyword: Keyword<T> | undefined): Keyword | undefined {
  if (!keyword) return undefined;
  return (value, at) => {
    if (applies(value)) keyword(value, at);
  };
}

export function compileKeywords(props: Props): Keyword[] {
  const memberCount = (object: JsonObject): number => Object.keys(object).length;
  return [
    typeKeyword(props),
    only(isString, lengthAndPattern(props)),
    only(isString, formatKeyword(props)),
    only(isNumeric, numberKeywords(props)),
    only(
      isList,
      countKeywords("items", (list) => list.length, props.minItems, props.maxItems),
    ),
    enumKeyword(props),
    only(isJsonObject, countKeywords("properties", memberCount, props.minProperties, props.maxProperties)),
    only(isJsonObject, noOtherMembers(props)),
    only(isJsonObject, requiredKeyword(props)),
  ].filter((keyword) => keyword !== undefined);
}
