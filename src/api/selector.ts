import { badRequest } from "./errors.ts";
import { FieldPath } from "./field-path.ts";
import { getOwn } from "./json.ts";
import type { LabelSelector } from "./types/meta-v1.ts";
import { labelValue, qualifiedName } from "./validation/names.ts";

export type Labels = Readonly<Record<string, string>>;
export type LabelMatcher = (labels: Labels | undefined) => boolean;

/** The shape of `matchExpressions`. The operator is `In`, `NotIn`, `Exists`, `DoesNotExist`, `Gt`, `Lt`, `=`, `==` or `!=`. */
export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[] | undefined;
}

function parseInt64(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^[+-]?0*\d{1,19}$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

const never = (): boolean => false;

/** Tests the value under a requirement's key, undefined if there is none. A malformed requirement matches nothing. */
export function compileValueTest({ operator, values = [] }: Requirement): (value: string | undefined) => boolean {
  const [first] = values;
  switch (operator) {
    case "In":
    case "=":
    case "==": {
      if (values.length === 1) return (value) => value === first;
      const wanted = new Set<string | undefined>(values);
      return (value) => wanted.has(value);
    }
    case "NotIn":
    case "!=": {
      const unwanted = new Set<string | undefined>(values);
      return values.length === 0 ? never : (value) => !unwanted.has(value);
    }
    case "Exists":
      return (value) => value !== undefined;
    case "DoesNotExist":
      return (value) => value === undefined;
    case "Gt":
    case "Lt": {
      const bound = values.length === 1 ? parseInt64(first) : undefined;
      if (bound === undefined) return never;
      return (value) => {
        const number = parseInt64(value);
        return number !== undefined && (operator === "Gt" ? number > bound : number < bound);
      };
    }
    default:
      return never;
  }
}

/** Matches labels that meet every requirement. */
export function compileRequirements(requirements: readonly Requirement[]): LabelMatcher {
  const tests = requirements.map((requirement) => ({ key: requirement.key, passes: compileValueTest(requirement) }));
  return (labels) => {
    for (const { key, passes } of tests) if (!passes(getOwn(labels, key))) return false;
    return true;
  };
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "=", values: [value] }));
  return [...equalities, ...matchExpressions];
}

/** As in Kubernetes, a missing selector matches nothing and an empty one everything. */
export function compileLabelSelector(selector: LabelSelector | undefined): LabelMatcher {
  return selector ? compileRequirements(requirementsOf(selector)) : never;
}

export function isEmptySelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

/** Whether `labels` has every pair of `wanted`, as for a Service's selector. */
export function hasLabels(labels: Labels | undefined, wanted: Labels | undefined): boolean {
  for (const key in wanted) if (getOwn(labels, key) !== wanted[key]) return false;
  return true;
}

const OPERATOR_OF_SYMBOL = new Map([
  ["in", "In"],
  ["notin", "NotIn"],
  ["=", "="],
  ["==", "=="],
  ["!=", "!="],
  [">", "Gt"],
  ["<", "Lt"],
]);

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === "Exists") return key;
  if (operator === "DoesNotExist") return `!${key}`;
  const list = values.toSorted().join(",");
  if (operator === "In" || operator === "NotIn") return `${key} ${operator.toLowerCase()} (${list})`;
  return `${key}${operator === "Gt" ? ">" : operator === "Lt" ? "<" : operator}${list}`;
}

export function formatRequirements(requirements: readonly Requirement[]): string {
  return requirements
    .toSorted((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0))
    .map(formatRequirement)
    .join(",");
}

/** The text for a `labelSelector` parameter; empty for a missing or empty selector. */
export function formatLabelSelector(selector: LabelSelector | undefined): string {
  return formatRequirements(requirementsOf(selector ?? {}));
}

/** `a=1,b=2`, sorted by key. */
export function formatLabels(labels: Labels | undefined): string {
  return formatLabelSelector({ matchLabels: labels });
}

/** Words and symbols, read in order. The empty string marks the end. */
class Tokens {
  private readonly tokens: readonly string[];
  private position = 0;

  constructor(text: string) {
    this.tokens = text.match(/[=!]=|[=!(),<>]|[^=!(),<> \t\r\n]+/g) ?? [];
  }

  get next(): string {
    return this.tokens[this.position] ?? "";
  }

  take(token: string): boolean {
    if (this.next !== token) return false;
    this.position++;
    return true;
  }

  /** The next token if it is a word, and otherwise the empty string. */
  takeWord(): string {
    const word = this.next;
    if (!/^[^=!(),<>]/.test(word)) return "";
    this.position++;
    return word;
  }

  fail(expected: string): never {
    throw badRequest(`unable to parse requirement: found '${this.next}', expected: ${expected}`);
  }
}

function readValueList(tokens: Tokens): string[] {
  if (!tokens.take("(")) tokens.fail("'('");
  const values = new Set<string>();
  do values.add(tokens.takeWord());
  while (tokens.take(","));
  if (!tokens.take(")")) tokens.fail("',' or ')'");
  return [...values].sort();
}

function readRequirement(tokens: Tokens): Requirement {
  const isNegated = tokens.take("!");
  const key = tokens.takeWord() || tokens.fail("identifier");
  if (isNegated) return { key, operator: "DoesNotExist" };
  if (tokens.next === "" || tokens.next === ",") return { key, operator: "Exists" };
  const operator = OPERATOR_OF_SYMBOL.get(tokens.next) ?? tokens.fail("in, notin, =, ==, !=, gt, lt");
  tokens.take(tokens.next);
  return { key, operator, values: operator.endsWith("In") ? readValueList(tokens) : [tokens.takeWord()] };
}

function checkRequirement({ key, operator, values = [] }: Requirement): void {
  const at = FieldPath.root();
  qualifiedName(key, at.child("key"));
  values.forEach((value, i) => {
    if ((operator === "Gt" || operator === "Lt") && parseInt64(value) === undefined)
      at.child("values").at(i).invalid(value, "for 'Gt', 'Lt' operators, the value must be an integer");
    labelValue(value, at.child("values").at(i).at(key));
  });
  const [fault] = at.faults;
  if (fault) throw badRequest(`unable to parse requirement: ${fault.field}: ${fault.message}`);
}

/** Reads text such as `app=web,tier in (a,b),!canary`. Throws a 400 `ApiError`. */
export function parseLabelSelector(text: string): Requirement[] {
  const tokens = new Tokens(text);
  const requirements: Requirement[] = [];
  if (tokens.next === "") return requirements;
  do requirements.push(readRequirement(tokens));
  while (tokens.take(","));
  if (tokens.next !== "") tokens.fail("',' or 'end of string'");
  requirements.forEach(checkRequirement);
  return requirements;
}

export interface FieldRequirement {
  readonly field: string;
  readonly operator: "=" | "!=";
  readonly value: string;
}

function unescapeValue(text: string): string {
  return text.replace(/\\.?|=/gs, (found) => {
    if (found === "=") throw badRequest("invalid field selector: unescaped character in value: 61");
    if (!/^\\[\\,=]$/.test(found)) throw badRequest(`invalid field selector: invalid escape sequence: ${found}`);
    return found.slice(1);
  });
}

/** Reads text such as `spec.nodeName=n1,status.phase!=Failed`. Throws a 400 `ApiError`. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  return (text.match(/(?:[^\\,]+|\\.?)+/gs) ?? []).map((term) => {
    const found = /!=|==?/.exec(term);
    if (!found) throw badRequest(`invalid selector: '${text}'; can't understand '${term}'`);
    return {
      field: term.slice(0, found.index),
      operator: found[0] === "!=" ? "!=" : "=",
      value: unescapeValue(term.slice(found.index + found[0].length)),
    };
  });
}

export function formatFieldSelector(requirements: readonly FieldRequirement[]): string {
  return requirements
    .map(({ field, operator, value }) => field + operator + value.replace(/[\\,=]/g, "\\$&"))
    .join(",");
}

/** `readerOf` gives the way to read a field, or undefined if it cannot be selected on, which is a 400 `ApiError`. */
export function compileFieldSelector<T>(
  requirements: readonly FieldRequirement[],
  readerOf: (field: string) => ((object: T) => string) | undefined,
): (object: T) => boolean {
  const tests = requirements.map(({ field, operator, value }) => {
    const read = readerOf(field);
    if (read === undefined) throw badRequest(`field label not supported: ${field}`);
    return { read, value, wantsEqual: operator === "=" };
  });
  return (object) => {
    for (const { read, value, wantsEqual } of tests) if ((read(object) === value) !== wantsEqual) return false;
    return true;
  };
}
