import type { FieldPath } from "../../../api/field-path.ts";
import type { ValidationRule } from "../../../api/types/apiextensions-v1.ts";
import { compile, CompileError, type Environment, type Program } from "../../../cel/index.ts";
import { itemsOf, MAX_REQUEST_BYTES, propertiesOf, type Props, valuesOf } from "../schema/props.ts";
import { declare, environmentFor } from "./declarations.ts";

const EXPRESSION_LIMIT = 10_000_000;
const SCHEMA_LIMIT = 100_000_000;
const COSTLIEST_NAMED = 4;

interface Place {
  readonly at: FieldPath;
  /** How many values one object can have here, if the schema bounds it. */
  readonly count: number | undefined;
  /** The outermost list above whose items have no former selves. */
  readonly uncorrelated: FieldPath | undefined;
}

function overBudget(what: string, cost: number, limit: number): string {
  const ratio = cost / limit;
  const factor = ratio > 100 ? "more than 100" : ratio.toFixed(ratio < 1.5 ? 6 : 1);
  const advice =
    "try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared";
  return `${what} exceeds budget by factor of ${factor}x (${advice})`;
}

function compileOrExplain(source: string, environment: Environment): Program | string {
  try {
    return compile(source, environment);
  } catch (error) {
    if (error instanceof CompileError) return error.message;
    throw error;
  }
}

/** Refuses rules that do not compile, or whose worst case is too dear. */
export function checkRuleDefinitions(root: Props, rootAt: FieldPath): void {
  const costs: { at: FieldPath; cost: number }[] = [];

  function charge(at: FieldPath, what: string, cost: number): void {
    if (cost > EXPRESSION_LIMIT) at.forbidden(overBudget(`estimated ${what} cost`, cost, EXPRESSION_LIMIT));
    costs.push({ at, cost });
  }

  function checkRule(rule: ValidationRule, environment: Environment, count: number, { at, uncorrelated }: Place): void {
    const ruleAt = at.child("rule");
    const program = compileOrExplain(rule.rule, environment);
    const isTransition = typeof program !== "string" && program.type.name === "bool" && program.uses("oldSelf");
    if (rule.optionalOldSelf !== undefined && !isTransition)
      at.child("optionalOldSelf").invalid(rule.optionalOldSelf, "may not be set if oldSelf is not used in rule");
    if (typeof program === "string") return ruleAt.invalid(rule, `compilation failed: ${program}`);
    if (program.type.name !== "bool") return ruleAt.invalid(rule, "cel expression must evaluate to a bool");
    charge(ruleAt, "rule", count === 0 ? 0 : program.maxCost * count);
    if (isTransition && uncorrelated) {
      const detail = `oldSelf cannot be used on the uncorrelatable portion of the schema within ${uncorrelated.toString()}`;
      ruleAt.invalid(rule.rule, detail);
    }
    if (!rule.messageExpression) return;
    const messageAt = at.child("messageExpression");
    const message = compileOrExplain(rule.messageExpression, environment);
    if (typeof message === "string") messageAt.invalid(rule, `messageExpression compilation failed: ${message}`);
    else if (message.type.name !== "string") messageAt.invalid(rule, "messageExpression must evaluate to a string");
    else charge(messageAt, "messageExpression", message.maxCost);
  }

  function checkNode(props: Props, place: Place): void {
    const rules = props["x-kubernetes-validations"] ?? [];
    if (rules.length === 0) return;
    const at = place.at.child("x-kubernetes-validations");
    const declaration = declare(props, props === root);
    if (!declaration) return at.invalid(rules, "rules need a schema that gives the value a type");
    const count = place.count ?? Math.floor(MAX_REQUEST_BYTES / (declaration.minBytes + 1));
    rules.forEach((rule, i) =>
      checkRule(rule, environmentFor(declaration, rule.optionalOldSelf), count, { ...place, at: at.at(i) }),
    );
  }

  function visit(props: Props | undefined, place: Place): void {
    if (props === undefined) return;
    const { at, count, uncorrelated } = place;
    const times = (most: number | undefined): number | undefined =>
      count === undefined || most === undefined ? undefined : count * Math.max(Number(most), 0);
    checkNode(props, place);
    for (const [name, member] of propertiesOf(props)) visit(member, { ...place, at: at.child("properties").at(name) });
    visit(valuesOf(props), { at: at.child("additionalProperties"), count: times(props.maxProperties), uncorrelated });
    visit(itemsOf(props), {
      at: at.child("items"),
      count: times(props.maxItems),
      uncorrelated: uncorrelated ?? (props["x-kubernetes-list-type"] === "map" ? undefined : at),
    });
  }

  visit(root, { at: rootAt, count: 1, uncorrelated: undefined });
  const total = costs.reduce((sum, { cost }) => sum + cost, 0);
  if (total <= SCHEMA_LIMIT) return;
  const costliest = costs.filter(({ cost }) => cost >= SCHEMA_LIMIT / 100).sort((a, b) => b.cost - a.cost);
  for (const { at } of costliest.slice(0, COSTLIEST_NAMED))
    at.forbidden("contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema");
  const what = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
  rootAt.forbidden(overBudget(what, total, SCHEMA_LIMIT));
}
