import { ApiError } from "../../../api/errors.ts";
import type { Kind } from "../../../api/kind.ts";
import type {
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  ValidatingAdmissionPolicySpec,
  Validation,
} from "../../../api/types/admissionregistration-v1.ts";
import type { Attempt, ServerContext } from "../../extension.ts";
import type { Evaluation, Scope } from "../review/expressions.ts";
import { loadExpressions, type Expressions } from "../review/load-expressions.ts";
import { compileMatcher, type Matcher } from "../review/matching.ts";
import { reviewOf } from "../review/request.ts";
import { refusal } from "../shared.ts";
import { ConfigurationError, paramsFor } from "./params.ts";

const MAX_MESSAGE_LENGTH = 5120;
const CODES: Readonly<Record<string, number>> = { Forbidden: 403, RequestEntityTooLarge: 413 };

interface Failure {
  readonly message: string;
  readonly reason?: string;
}

function messageOf(evaluation: Evaluation, { expression, message, messageExpression }: Validation): string {
  const computed = messageExpression && evaluation.text(messageExpression)?.trim();
  if (computed && computed.length <= MAX_MESSAGE_LENGTH && !computed.includes("\n")) return computed;
  return message?.trim() || `failed expression: ${expression.trim()}`;
}

export class Policy {
  readonly name: string;
  readonly match: Matcher;
  private readonly spec: ValidatingAdmissionPolicySpec;
  private readonly context: ServerContext;
  private scope: Scope | undefined;

  constructor({ metadata, spec = {} }: ValidatingAdmissionPolicy, context: ServerContext) {
    this.name = metadata.name ?? "";
    this.spec = spec;
    this.context = context;
    this.match = compileMatcher(context, { resourceRules: [], ...spec.matchConstraints });
  }

  /** Refuses or warns, as the binding says. */
  async apply(attempt: Attempt, kind: Kind, { metadata, spec = {} }: ValidatingAdmissionPolicyBinding): Promise<void> {
    const { request } = attempt;
    const policy = `ValidatingAdmissionPolicy '${this.name}'`;
    const source = `${policy} with binding '${metadata.name}'`;
    const deny = ({ message, reason = "Invalid" }: Failure, culprit = source): ApiError => {
      const cause = `${culprit} denied request: ${message}`;
      const plain = refusal(attempt, cause);
      return new ApiError(CODES[reason] ?? 422, reason, plain.message, {
        ...plain.details,
        causes: [{ message: cause }],
      });
    };
    const paramsList = await paramsFor(this.context, this.spec.paramKind, spec.paramRef, request.namespace).catch(
      (error: unknown) => {
        if (!(error instanceof ConfigurationError)) throw error;
        if (this.spec.failurePolicy === "Ignore") return [];
        throw deny(error, error.culprit === "policy" ? policy : source);
      },
    );
    const [expressions, review] = await Promise.all([loadExpressions(), reviewOf(attempt, kind)]);
    for (const params of paramsList) {
      const evaluation = new expressions.Evaluation(this.scopeIn(expressions), this.context, attempt, review, params);
      for (const failure of this.failures(evaluation)) {
        if (spec.validationActions?.includes("Deny")) throw deny(failure);
        if (spec.validationActions?.includes("Warn"))
          request.warnings.push(`Validation failed for ${source}: ${failure.message}`);
      }
    }
  }

  private scopeIn(expressions: Expressions): Scope {
    if (this.scope) return this.scope;
    this.scope = new expressions.Scope({ hasParams: this.spec.paramKind !== undefined, isPolicy: true });
    for (const variable of this.spec.variables ?? []) this.scope.declare(variable);
    return this.scope;
  }

  private *failures(evaluation: Evaluation): Iterable<Failure> {
    const { matchConditions, validations = [], failurePolicy } = this.spec;
    const applies = evaluation.matches(matchConditions);
    if (typeof applies === "string" && failurePolicy === "Fail") yield { message: applies };
    if (applies !== true) return;
    for (const validation of validations) {
      const holds = evaluation.test(validation.expression);
      if (holds === false) yield { message: messageOf(evaluation, validation), reason: validation.reason };
      else if (holds !== true && failurePolicy === "Fail") yield { message: holds };
    }
  }
}
