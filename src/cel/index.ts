import { check, type Environment } from "./checker.ts";
import { compileNode } from "./compiler.ts";
import { EvalError } from "./errors.ts";
import { estimateCost } from "./estimate.ts";
import { extendedLibrary, kubernetesLibrary } from "./library/index.ts";
import { startMeter, unspent } from "./meter.ts";
import { parse } from "./parser.ts";
import type { Type } from "./types.ts";
import type { Value } from "./values.ts";

export type { Environment } from "./checker.ts";
export { CompileError, COST_LIMIT_EXCEEDED, EvalError, fail } from "./errors.ts";
export { AUTHORIZER, AuthorizerValue } from "./library/authorization.ts";
export { QUANTITY, QuantityValue } from "./library/quantity.ts";
export { SEMVER, SemverValue } from "./library/semver.ts";
export { parseTimestamp } from "./library/time.ts";
export { RESERVED_WORDS } from "./parser.ts";
export * from "./types.ts";
export * from "./values.ts";

/** The most that one evaluation may cost. */
export const COST_LIMIT = 1_000_000;

/** A cost that several evaluations share. Each takes what it spent from `remaining`, which may go below zero. */
export interface Budget {
  remaining: number;
}

export interface Program {
  readonly type: Type;
  /** The worst case, given the `maxSize` of the variables' types. It may be infinite. */
  readonly maxCost: number;
  uses(variable: string): boolean;
  evaluate(variables: Readonly<Record<string, Value>>, budget?: Budget): Value | EvalError;
}

/** Throws a `CompileError` that gives the line and column. */
export function compile(source: string, environment: Environment): Program {
  const library = environment.isStored ? extendedLibrary() : kubernetesLibrary();
  const root = parse(source, environment.isStored === true, (name) => library.has(name));
  const checked = check(root, source, environment, library);
  const names = Object.keys(environment.variables);
  const run = compileNode(root, names, checked);
  const { type, usedVariables } = checked;
  return {
    type,
    maxCost: estimateCost(root, environment.variables, checked),
    uses: (variable) => usedVariables.has(variable),
    evaluate(variables, budget) {
      startMeter(COST_LIMIT);
      try {
        return run(names.map((name) => variables[name] ?? null));
      } catch (error) {
        if (error instanceof EvalError) return error;
        throw error;
      } finally {
        if (budget) budget.remaining -= Math.min(COST_LIMIT, COST_LIMIT - unspent());
      }
    },
  };
}
