/** The CEL of webhooks' match conditions and of policies: what an expression can see, and running it on a write. */
import type { FieldPath } from "../../../api/field-path.ts";
import { namespaces } from "../../../api/resources.ts";
import type { MatchCondition, Variable } from "../../../api/types/admissionregistration-v1.ts";
import * as cel from "../../../cel/index.ts";
import { accessOf } from "../../access/authorize.ts";
import { serviceAccountGroups, serviceAccountName } from "../../access/users.ts";
import { readUntyped } from "../../custom-resources/rules/declarations.ts";
import type { Attempt, ServerContext } from "../../extension.ts";
import type { User } from "../../request.ts";
import type { Review } from "./request.ts";

/** What all the expressions of one reviewer may cost for one write. */
const BUDGET = 10_000_000;
const OUT_OF_BUDGET = "validation failed due to running out of cost budget, no further validation rules will be run";

const struct = (name: string, members: Record<string, cel.Type>): cel.Type =>
  cel.objectType(`kubernetes.${name}`, (field) => (Object.hasOwn(members, field) ? members[field] : undefined));
const texts = (names: string): Record<string, cel.Type> =>
  Object.fromEntries(names.split(" ").map((name) => [name, cel.STRING]));

const KIND = struct("GroupVersionKind", texts("group version kind"));
const RESOURCE = struct("GroupVersionResource", texts("group version resource"));
const TEXT_LIST = cel.listType(cel.STRING);
const REQUEST = struct("AdmissionRequest", {
  ...texts("subResource requestSubResource name namespace operation"),
  kind: KIND,
  resource: RESOURCE,
  requestKind: KIND,
  requestResource: RESOURCE,
  userInfo: struct("UserInfo", {
    ...texts("username uid"),
    groups: TEXT_LIST,
    extra: cel.mapType(cel.STRING, TEXT_LIST),
  }),
  dryRun: cel.BOOL,
  options: cel.DYN,
});

interface ScopeOptions {
  readonly hasParams?: boolean;
  readonly isPolicy?: boolean;
  /** False while the expressions are being checked for storing. */
  readonly isStored?: boolean;
}

/** The names that a reviewer's expressions may use, and those expressions, each compiled once. */
export class Scope {
  readonly variables = new Map<string, string>();
  private readonly variableTypes = new Map<string, cel.Type>();
  private readonly environment: cel.Environment;
  private readonly programs = new Map<string, cel.Program | cel.CompileError>();

  constructor({ hasParams = false, isPolicy = false, isStored = true }: ScopeOptions) {
    const variables = {
      object: cel.DYN,
      oldObject: cel.DYN,
      request: REQUEST,
      namespaceObject: cel.DYN,
      authorizer: cel.AUTHORIZER,
      ...(hasParams && { params: cel.DYN }),
      ...(isPolicy && { variables: cel.objectType("kubernetes.variables", (name) => this.variableTypes.get(name)) }),
    };
    this.environment = { variables, isStored };
  }

  /** A variable sees those declared before it, so none can depend on itself. */
  declare({ name, expression }: Variable): void {
    const program = this.programOf(expression);
    if (this.variables.has(name)) return;
    this.variables.set(name, expression);
    this.variableTypes.set(name, program instanceof cel.CompileError ? cel.DYN : program.type);
  }

  programOf(source: string): cel.Program | cel.CompileError {
    let program = this.programs.get(source);
    if (program) return program;
    try {
      program = cel.compile(source, this.environment);
    } catch (error) {
      if (!(error instanceof cel.CompileError)) throw error;
      program = error;
    }
    this.programs.set(source, program);
    return program;
  }

  /** Reports an expression that does not compile, or whose type is none of `results`. */
  check(source: string, at: FieldPath, ...results: string[]): void {
    const program = this.programOf(source);
    if (program instanceof cel.CompileError) at.invalid(source, `compilation failed: ${program.message}`);
    else if (results.length > 0 && !results.includes(program.type.name))
      at.invalid(source, `must evaluate to ${results.join(" or ")} but got ${cel.formatType(program.type)}`);
  }
}

function authorizerFor(context: ServerContext, user: User, attempt: Attempt): cel.AuthorizerValue {
  return new cel.AuthorizerValue({
    request: accessOf(attempt.request, ""),
    allows: (access) => context.authorizer.allows(user, access),
    forAccount: (namespace, name) =>
      authorizerFor(
        context,
        { name: serviceAccountName(namespace, name), groups: serviceAccountGroups(namespace) },
        attempt,
      ),
  });
}

/** Thrown through an expression that names a variable whose value is not known yet. */
class Needed {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }
}

/** A policy's `variables`. Evaluations do not nest, so one that is first needed is worked out between two runs. */
class LazyVariables extends cel.StringMap {
  readonly known = new Map<string, cel.Value | cel.EvalError>();

  override get(name: cel.Value): cel.Value | undefined {
    if (typeof name !== "string" || !this.has(name)) return undefined;
    const value = this.known.get(name);
    if (value === undefined) throw new Needed(name);
    return value instanceof cel.EvalError
      ? cel.fail(`composited variable "${name}" fails to evaluate: ${value.message}`)
      : value;
  }
}

/** One reviewer's expressions, run on one write. */
export class Evaluation {
  private readonly scope: Scope;
  private readonly variables: LazyVariables;
  private readonly inputs: Readonly<Record<string, cel.Value>>;
  private readonly budget = { remaining: BUDGET };

  constructor(scope: Scope, context: ServerContext, attempt: Attempt, review: Review, params: unknown = null) {
    const { user, namespace } = attempt.request;
    this.scope = scope;
    this.variables = new LazyVariables(scope.variables);
    this.inputs = {
      object: readUntyped(review.object),
      oldObject: readUntyped(review.oldObject),
      request: readUntyped(review.request),
      params: readUntyped(params),
      namespaceObject: readUntyped(context.state.get(namespaces, { name: namespace }) ?? null),
      authorizer: authorizerFor(context, user, attempt),
      variables: this.variables,
    };
  }

  /** Whether the expression holds, or else why that cannot be told. */
  test(source: string): boolean | string {
    const value = this.run(source);
    if (typeof value === "boolean") return value;
    return `expression '${source}' resulted in error: ${value instanceof cel.EvalError ? value.message : "it gave no bool"}`;
  }

  /** Nothing if the expression fails or gives no string. */
  text(source: string): string | undefined {
    const value = this.run(source);
    return typeof value === "string" ? value : undefined;
  }

  /** As `test`, for all of them. One that is false outweighs another's error. */
  matches(conditions: readonly MatchCondition[] = []): boolean | string {
    const results = conditions.map(({ expression }) => this.test(expression));
    return !results.includes(false) && (results.find((result) => result !== true) ?? true);
  }

  private run(source: string): cel.Value | cel.EvalError {
    const program = this.scope.programOf(source);
    if (program instanceof cel.CompileError) return new cel.EvalError(`compilation failed: ${program.message}`);
    while (this.budget.remaining >= 0) {
      try {
        return program.evaluate(this.inputs, this.budget);
      } catch (error) {
        if (!(error instanceof Needed)) throw error;
        const { known } = this.variables;
        // `dyn(variables)` gets round the order of declaration.
        known.set(error.name, new cel.EvalError("it depends on itself"));
        known.set(error.name, this.run(this.scope.variables.get(error.name) ?? ""));
      }
    }
    return new cel.EvalError(OUT_OF_BUDGET);
  }
}
