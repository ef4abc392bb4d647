import { refuseFaults } from "../../../api/errors.ts";
import { FieldPath } from "../../../api/field-path.ts";
import { jsonEqual } from "../../../api/json.ts";
import {
  mutatingWebhookConfigurations,
  validatingAdmissionPolicies,
  validatingWebhookConfigurations,
} from "../../../api/resources.ts";
import type {
  MatchCondition,
  MutatingWebhookConfiguration,
  ValidatingAdmissionPolicy,
} from "../../../api/types/admissionregistration-v1.ts";
import { definePlugin, type Attempt, type Extension } from "../../extension.ts";
import type { Scope } from "./expressions.ts";
import { loadExpressions } from "./load-expressions.ts";

function checkConditions(scope: Scope, conditions: readonly MatchCondition[] | undefined, at: FieldPath): void {
  conditions?.forEach(({ expression }, i) =>
    scope.check(expression, at.child("matchConditions").at(i).child("expression"), "bool"),
  );
}

async function checkWebhooks(attempt: Attempt<MutatingWebhookConfiguration>): Promise<void> {
  const { webhooks = [] } = attempt.object ?? {};
  if (!webhooks.some(({ matchConditions }) => matchConditions)) return;
  const scope = new (await loadExpressions()).Scope({ isStored: false });
  const at = FieldPath.root().child("webhooks");
  webhooks.forEach(({ matchConditions }, i) => checkConditions(scope, matchConditions, at.at(i)));
  refuseFaults(attempt.request.kind.resource, attempt.object?.metadata.name ?? "", at.faults);
}

async function checkPolicy(attempt: Attempt<ValidatingAdmissionPolicy>): Promise<void> {
  const spec = attempt.object?.spec;
  if (!spec || jsonEqual(spec, attempt.old?.spec)) return;
  const hasParams = spec.paramKind !== undefined;
  const scope = new (await loadExpressions()).Scope({ hasParams, isPolicy: true, isStored: false });
  const at = FieldPath.root().child("spec");
  spec.variables?.forEach((variable, i) => {
    scope.check(variable.expression, at.child("variables").at(i).child("expression"));
    scope.declare(variable);
  });
  checkConditions(scope, spec.matchConditions, at);
  spec.validations?.forEach(({ expression, messageExpression }, i) => {
    const itemAt = at.child("validations").at(i);
    scope.check(expression, itemAt.child("expression"), "bool");
    if (messageExpression) scope.check(messageExpression, itemAt.child("messageExpression"), "string");
  });
  spec.auditAnnotations?.forEach(({ valueExpression }, i) =>
    scope.check(valueExpression, at.child("auditAnnotations").at(i).child("valueExpression"), "string", "null"),
  );
  refuseFaults(attempt.request.kind.resource, attempt.object?.metadata.name ?? "", at.faults);
}

/** An expression that does not compile is refused when it is stored, not when it is first run. */
export const expressionChecks: Extension = () => ({
  admission: [
    definePlugin<MutatingWebhookConfiguration>({
      resources: [mutatingWebhookConfigurations, validatingWebhookConfigurations],
      validate: checkWebhooks,
    }),
    definePlugin<ValidatingAdmissionPolicy>({ resources: [validatingAdmissionPolicies], validate: checkPolicy }),
  ],
});
