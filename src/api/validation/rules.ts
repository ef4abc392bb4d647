/**
 * Validation as data. A rule checks one value and reports at its path; `fields` builds a struct's rule from a table:
 *
 *     const port = fields<Port>({ name: optional(portName), number: required(between(1, 65535)) });
 *     const spec = fields<Spec>({ ports: all(each(port), uniqueBy("name")) }, (spec, at) => { …rules across fields… });
 */
import { FieldPath } from "../field-path.ts";
import { jsonEqual } from "../json.ts";

export interface Rule<T> {
  (value: T, at: FieldPath): void;
  /** What to report for a missing value. Without it, a missing value passes. */
  readonly ifAbsent?: ((at: FieldPath) => void) | undefined;
}

export type FieldRules<T> = { readonly [K in keyof T]?: Rule<NonNullable<T[K]>> };

function withAbsent<T>(rule: (value: T, at: FieldPath) => void, ifAbsent: Rule<T>["ifAbsent"]): Rule<T> {
  return Object.assign(rule, { ifAbsent });
}

/** Applies a rule to a value that may be missing. */
export function check<T>(rule: Rule<T>, value: T | null | undefined, at: FieldPath): void {
  if (value === undefined || value === null) rule.ifAbsent?.(at);
  else rule(value, at);
}

export function passes<T>(rule: Rule<T>, value: T): boolean {
  const at = FieldPath.root();
  rule(value, at);
  return at.faults.length === 0;
}

/** Missing, or an empty string or list. */
export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || value === "" || (Array.isArray(value) && value.length === 0);
}

/** A struct: a rule for each named member, then rules over the whole. */
export function fields<T extends object>(
  table: NoInfer<FieldRules<T>>,
  ...overall: readonly NoInfer<Rule<T>>[]
): Rule<T> {
  const members = Object.entries(table).flatMap(([name, rule]) =>
    rule ? [{ name, rule: rule as Rule<unknown> }] : [],
  );
  return (struct, at) => {
    for (const { name, rule } of members) {
      const value = struct[name as keyof T];
      if (value !== undefined && value !== null) rule(value, at.child(name));
      else if (rule.ifAbsent) rule.ifAbsent(at.child(name));
    }
    for (const rule of overall) rule(struct, at);
  };
}

export function all<T>(...rules: readonly Rule<T>[]): Rule<T> {
  const onAbsent = rules.filter((rule) => rule.ifAbsent);
  return withAbsent(
    (value, at) => {
      for (const rule of rules) rule(value, at);
    },
    onAbsent.length === 0 ? undefined : (at) => onAbsent.forEach((rule) => rule.ifAbsent?.(at)),
  );
}

/** A blank value is `Required`; any other must pass the rule. */
export function required<T>(rule?: Rule<T>, detail = ""): Rule<T> {
  return withAbsent(
    (value, at) => (isBlank(value) ? at.required(detail) : rule?.(value, at)),
    (at) => at.required(detail),
  );
}

/** Like `required`, for a number whose zero means unset. */
export function nonZero(rule?: Rule<number>, detail = ""): Rule<number> {
  return required((value, at) => (value === 0 ? at.required(detail) : rule?.(value, at)), detail);
}

/** A blank value passes too, not only a missing one. */
export function optional<T>(rule: Rule<T>): Rule<T> {
  return (value, at) => {
    if (!isBlank(value)) rule(value, at);
  };
}

/** A missing value passes, whatever the rule says of one. */
export function ifPresent<T>(rule: Rule<T>): Rule<T> {
  return (value, at) => rule(value, at);
}

/** A missing value is checked as if it were `zero`, which is how Kubernetes sees a field that is not a pointer. */
export function absentAs<T>(zero: NoInfer<T>, rule: Rule<T>): Rule<T> {
  return withAbsent(
    (value, at) => rule(value, at),
    (at) => rule(zero, at),
  );
}

export function forbidden(detail: string): Rule<unknown> {
  return optional((_, at) => at.forbidden(detail));
}

export function when<T>(applies: (value: T) => unknown, rule: Rule<T>): Rule<T> {
  return (value, at) => {
    if (applies(value)) rule(value, at);
  };
}

/** The value is `Invalid` unless it passes the test. */
export function must<T>(test: (value: T) => boolean, detail: string): Rule<T> {
  return (value, at) => {
    if (!test(value)) at.invalid(value, detail);
  };
}

export function oneOf(...supported: readonly string[]): Rule<string> {
  return (value, at) => {
    if (!supported.includes(value)) at.notSupported(value, supported);
  };
}

type Integer = number | bigint;

export function atLeast(min: number, detail = `must be greater than or equal to ${min}`): Rule<Integer> {
  return must((value) => value >= min, detail);
}

export function atMost(max: number, detail = `must be less than or equal to ${max}`): Rule<Integer> {
  return must((value) => value <= max, detail);
}

export function between(
  min: number,
  max: number,
  detail = `must be between ${min} and ${max}, inclusive`,
): Rule<Integer> {
  return must((value) => value >= min && value <= max, detail);
}

export const nonNegative = atLeast(0);
export const positive = atLeast(1, "must be greater than zero");
export const portNumber = between(1, 65535);

export function maxBytes(max: number): Rule<string> {
  return (text, at) => {
    if (Buffer.byteLength(text) > max) at.tooLong(max);
  };
}

export function maxItems(max: number): Rule<readonly unknown[]> {
  return (list, at) => {
    if (list.length > max) at.tooMany(list.length, max);
  };
}

export function each<T>(rule: Rule<T>): Rule<readonly T[]> {
  return (list, at) => list.forEach((item, i) => rule(item, at.at(i)));
}

/** Like `each`, for the lists whose faults Kubernetes reports without an index. */
export function eachInPlace<T>(rule: Rule<T>): Rule<readonly T[]> {
  return (list, at) => list.forEach((item) => rule(item, at));
}

/** A map: both rules report at `[key]`. */
export function entries<V>(key: Rule<string> | undefined, value?: Rule<V>): Rule<Readonly<Record<string, V>>> {
  return (map, at) => {
    for (const [name, member] of Object.entries(map)) {
      const here = at.at(name);
      key?.(name, here);
      value?.(member, here);
    }
  };
}

/** Reports each item whose key an earlier item had. Items with a blank key do not count. */
export function distinct<T>(keyOf: (item: T) => unknown, report: Rule<T>): Rule<readonly T[]> {
  return (list, at) => {
    if (list.length < 2) return;
    const seen = new Set<unknown>();
    list.forEach((item, i) => {
      const key = keyOf(item);
      if (seen.has(key)) report(item, at.at(i));
      else if (!isBlank(key)) seen.add(key);
    });
  };
}

/** A repeated item is a `Duplicate` at `[i]`. */
export const unique: Rule<readonly unknown[]> = distinct(
  (item) => item,
  (item, at) => at.duplicate(item),
);

/** A repeated member is a `Duplicate` at `[i].member`. */
export function uniqueBy<K extends string>(member: K): Rule<readonly { readonly [P in K]?: unknown }[]> {
  return distinct(
    (item) => item[member],
    (item, at) => at.child(member).duplicate(item[member]),
  );
}

/** The named members that are set, for rules on unions. */
export function membersSet<T, K extends keyof T>(struct: T, names: readonly K[]): K[] {
  return names.filter((name) => !isBlank(struct[name]));
}

export function immutable(value: unknown, old: unknown, at: FieldPath, detail = "field is immutable"): void {
  if (!jsonEqual(value, old) && !(isBlank(value) && isBlank(old))) at.invalid(value, detail);
}

export function immutableFields<T>(
  struct: T | undefined,
  old: T | undefined,
  at: FieldPath,
  names: readonly (keyof T & string)[],
): void {
  for (const name of names) if (struct?.[name] !== old?.[name]) immutable(struct?.[name], old?.[name], at.child(name));
}
