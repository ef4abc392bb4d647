/**
 * Has Kubernetes refuse the amounts that `queueFaultsOf` does. As rules of the definition these would be too dear,
 * since its maps have no bounds, and they would stop the status of a stored Queue from being written.
 */
import { apiVersionOf } from "../resource.ts";
import { validatingAdmissionPolicies, validatingAdmissionPolicyBindings } from "../resources.ts";
import type {
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  Validation,
} from "../types/admissionregistration-v1.ts";
import { queues } from "./queue.ts";
import { ABOVE_LIMIT, NOT_AN_AMOUNT } from "./queue-faults.ts";

const NAME = "queue-amounts.berth.dev";

const amountIn = (field: string): string => `string(variables.${field}[name])`;

/** Names the first resource of `field` for which `isFaulty` holds. Both of those are expressions of `name`. */
function noneIn(field: string, isFaulty: string, message: string): Validation {
  const faulty = `variables.${field}.filter(name, ${isFaulty})`;
  return {
    expression: `size(${faulty}) == 0`,
    messageExpression: `${faulty}.map(name, 'spec.${field}.' + name + ': ' + ${message})[0]`,
  };
}

const FIELDS = ["guarantee", "limit"];
/** To compare amounts with a longer exponent would tie up the API server. */
const isComparable = (field: string): string =>
  `!${amountIn(field)}.matches('[eE][+-]?[0-9]{4}') && isQuantity(${amountIn(field)})`;
const IS_ABOVE_LIMIT = [
  "name in variables.limit",
  ...FIELDS.map(isComparable),
  `quantity(${amountIn("guarantee")}).isGreaterThan(quantity(${amountIn("limit")}))`,
].join(" && ");

export const queuePolicy: ValidatingAdmissionPolicy = {
  apiVersion: apiVersionOf(validatingAdmissionPolicies),
  kind: validatingAdmissionPolicies.kind,
  metadata: { name: NAME },
  spec: {
    failurePolicy: "Fail",
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: [queues.group],
          apiVersions: [queues.version],
          resources: [queues.plural],
          operations: ["CREATE", "UPDATE"],
        },
      ],
    },
    matchConditions: [{ name: "changes-the-spec", expression: "oldObject == null || object.?spec != oldObject.?spec" }],
    variables: FIELDS.map((name) => ({ name, expression: `dyn(object).?spec.?${name}.orValue({})` })),
    validations: [
      // The definition's pattern holds only for strings.
      ...FIELDS.map((field) => noneIn(field, `${amountIn(field)}.startsWith('-')`, `'${NOT_AN_AMOUNT}'`)),
      noneIn("guarantee", IS_ABOVE_LIMIT, `'${ABOVE_LIMIT}, ' + ${amountIn("limit")}`),
    ],
  },
};

export const queuePolicyBinding: ValidatingAdmissionPolicyBinding = {
  apiVersion: apiVersionOf(validatingAdmissionPolicyBindings),
  kind: validatingAdmissionPolicyBindings.kind,
  metadata: { name: NAME },
  spec: { policyName: NAME, validationActions: ["Deny"] },
};
