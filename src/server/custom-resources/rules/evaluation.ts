import type { FieldFault, FieldPath } from "../../../api/field-path.ts";
import { getOwn, isJsonObject, jsonEqual, memberOf } from "../../../api/json.ts";
import type { ValidationRule } from "../../../api/types/apiextensions-v1.ts";
import { type Budget, compile, COST_LIMIT_EXCEEDED, EvalError, Optional, type Value } from "../../../cel/index.ts";
import { resolveFieldPath } from "../field-steps.ts";
import { correlate, itemsOf, propertiesOf, type Props, valuesOf } from "../schema/props.ts";
import { type Declaration, declare, environmentFor } from "./declarations.ts";

/** What all the rules of one object may cost together. */
const OBJECT_BUDGET = 10_000_000;
const MAX_MESSAGE_LENGTH = 5 * 1024;

/** One value under validation. */
interface Subject {
  readonly value: unknown;
  readonly old: unknown;
  readonly at: FieldPath;
  /** Where a value has no former self, as in an atomic list: the nearest holder that has one. */
  readonly holder?: Subject;
}

/** What the rules of one object share. */
interface Run extends Budget {
  /** Failures that do not count, since the update left the value alone. */
  readonly excused: FieldFault[];
}

type Walk = (subject: Subject, run: Run) => void;

function isUnchanged({ value, old, holder }: Subject): boolean {
  return holder ? isUnchanged(holder) : jsonEqual(value, old);
}

function report(rule: ValidationRule, props: Props, here: FieldPath, message: string): void {
  const path = resolveFieldPath(rule.fieldPath ?? "", props);
  const steps = typeof path === "string" ? [] : path.steps;
  const at = steps.reduce((above, { name, isMapKey }) => (isMapKey ? above.at(name) : above.child(name)), here);
  if (rule.reason === "FieldValueRequired") at.required(message);
  else if (rule.reason === "FieldValueForbidden") at.forbidden(message);
  else if (rule.reason === "FieldValueDuplicate") at.duplicate(props.type ?? "");
  else at.invalid(props.type ?? "", message);
}

function describeFailure(error: EvalError, name: string): string {
  if (error === COST_LIMIT_EXCEEDED)
    return `'${error.message}': no further validation rules will be run due to call cost exceeds limit for rule: ${name}`;
  if (error.message.startsWith("no such overload"))
    return `'${error.message}': call arguments did not match a supported operator, function or macro signature for rule: ${name}`;
  return `${error.message} evaluating rule: ${name}`;
}

/** Reading a value fails if it has stood since before the schema gave it its type. */
function readOrFail({ read }: Declaration, json: unknown): Value | EvalError {
  try {
    return read(json);
  } catch (error) {
    if (error instanceof EvalError) return error;
    throw error;
  }
}

function compileRule(rule: ValidationRule, props: Props, declaration: Declaration): Walk {
  const environment = environmentFor(declaration, rule.optionalOldSelf);
  const program = compile(rule.rule, environment);
  const messageProgram = rule.messageExpression ? compile(rule.messageExpression, environment) : undefined;
  const isTransition = program.uses("oldSelf");
  const name = (rule.message || rule.rule).trim();

  return (subject, run) => {
    const { value, at } = subject;
    const old = subject.old ?? undefined;
    if (run.remaining < 0 || (isTransition && old === undefined && !rule.optionalOldSelf)) return;
    const refuse = (detail: string): void => at.invalid(props.type ?? "", detail);
    const self = readOrFail(declaration, value);
    const former = old === undefined ? undefined : readOrFail(declaration, old);
    if (self instanceof EvalError) return isUnchanged(subject) ? undefined : refuse(describeFailure(self, name));
    if (former instanceof EvalError && isTransition) return refuse(describeFailure(former, name));
    const known = former instanceof EvalError ? undefined : former;
    const variables = { self, oldSelf: rule.optionalOldSelf ? new Optional(known) : (known ?? null) };

    const result = program.evaluate(variables, run);
    if (run.remaining < 0)
      return refuse("validation failed due to running out of cost budget, no further validation rules will be run");
    if (result === COST_LIMIT_EXCEEDED) run.remaining = -1;
    if (result instanceof EvalError) return refuse(describeFailure(result, name));
    if (result === true) return;

    const computed = messageProgram?.evaluate(variables, run);
    const text = typeof computed === "string" ? computed.trim() : "";
    const isUsable = text !== "" && text.length <= MAX_MESSAGE_LENGTH && !text.includes("\n");
    report(rule, props, at, isUsable ? text : rule.message ? name : `failed rule: ${name}`);
    if (!isTransition && isUnchanged(subject)) run.excused.push(...at.faults.splice(-1));
  };
}

function compileWalk(props: Props | undefined, isResource = false): Walk | undefined {
  if (props === undefined) return undefined;
  const written = props["x-kubernetes-validations"] ?? [];
  const declaration = written.length > 0 ? declare(props, isResource) : undefined;
  const rules = declaration ? written.map((rule) => compileRule(rule, props, declaration)) : [];
  const walkItem = compileWalk(itemsOf(props));
  const walkValue = compileWalk(valuesOf(props));
  const declared = propertiesOf(props).flatMap(([name, member]) => {
    const walk = compileWalk(member);
    return walk ? [{ name, walk }] : [];
  });
  if (rules.length === 0 && !walkItem && !walkValue && declared.length === 0) return undefined;

  return (subject, run) => {
    const { value, old, at, holder } = subject;
    if (value === undefined || value === null) return;
    for (const rule of rules) rule(subject, run);
    if (walkItem && Array.isArray(value)) {
      const formerOf = correlate(props, old);
      value.forEach((item: unknown, i) =>
        walkItem({ value: item, old: formerOf?.(item), at: at.at(i), holder: formerOf ? holder : subject }, run),
      );
    }
    if (!isJsonObject(value)) return;
    const member = (name: string, place: FieldPath): Subject => {
      return { value: getOwn(value, name), old: memberOf(old, name), at: place, holder };
    };
    if (walkValue) for (const key in value) walkValue(member(key, at.at(key)), run);
    for (const { name, walk } of declared) walk(member(name, at.child(name)), run);
  };
}

/** Reports at `at`, and gives back the failures that deserve only a warning. */
export type CheckRules = (value: unknown, at: FieldPath, old: unknown) => readonly FieldFault[];

/** For the `x-kubernetes-validations` of a schema that has been accepted. */
export function compileRules(props: Props, isResource: boolean): CheckRules {
  const walk = compileWalk(props, isResource);
  return (value, at, old) => {
    const run: Run = { remaining: OBJECT_BUDGET, excused: [] };
    walk?.({ value, old, at }, run);
    return run.excused;
  };
}
