/**
 * The operator creates a wrapper's items with its own rights. This policy makes the API server check first that
 * the wrapper's author has those rights too.
 */
import { apiVersionOf } from "../resource.ts";
import { validatingAdmissionPolicies, validatingAdmissionPolicyBindings } from "../resources.ts";
import type {
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  Validation,
  Variable,
} from "../types/admissionregistration-v1.ts";
import { appWrappers } from "./app-wrapper.ts";
import { RESOURCE_ANNOTATION, VOUCHED_ANNOTATION } from "./names.ts";
import { unknownFieldsExpressions } from "./unknown-fields.ts";

export const AUTHOR_POLICY_NAME = "appwrapper-authors.berth.dev";

/** An expression can afford two questions to the authorizer, so each resource has an expression of its own. */
const MOST_RESOURCES = 16;

/** A policy cannot use discovery, so it goes by the usual endings. The first rule that fits applies. */
const PLURAL_RULES = [
  { ending: "^endpoints$", drop: 0, add: "" },
  { ending: "(s|x|z|ch|sh)$", drop: 0, add: "es" },
  { ending: "[^aeiou]y$", drop: 1, add: "ies" },
];

/** The resource that the policy checks for an item that does not name one. */
export function usualPluralOf(kind: string): string {
  const word = kind.toLowerCase();
  const { drop = 0, add = "s" } = PLURAL_RULES.find(({ ending }) => new RegExp(ending).test(word)) ?? {};
  return word.slice(0, word.length - drop) + add;
}

const WORD = "string(t.kind).lowerAscii()";
const USUAL_PLURAL = PLURAL_RULES.reduceRight(
  (otherwise, { ending, drop, add }) =>
    `${WORD}.matches('${ending}') ? ${WORD}.substring(0, size(${WORD}) - ${drop}) + '${add}' : ${otherwise}`,
  `${WORD} + 's'`,
);
const annotationOf = (object: string, name: string): string => `${object}.?metadata.?annotations[?'${name}']`;
const GROUP = "string(t.apiVersion).contains('/') ? string(t.apiVersion).split('/')[0] : ''";

const ranks = Array.from({ length: MOST_RESOURCES }, (_, rank) => rank);

/** `left0` lists `group/resource` for each item, and each later list lacks the first resource of the one before. */
const variables: Variable[] = [
  {
    name: "templates",
    expression:
      "object.spec.?resources.?GenericItems.orValue([]).filter(i, has(i.generictemplate)).map(i, i.generictemplate)" +
      ".filter(t, has(t.apiVersion) && has(t.kind))",
  },
  {
    name: "left0",
    expression:
      `variables.templates.map(t, (${GROUP}) + '/' + string(${annotationOf("t", RESOURCE_ANNOTATION)}.orValue(${USUAL_PLURAL})))` +
      " + (size(object.spec.?service.?spec.orValue({})) > 0 ? ['/services'] : [])",
  },
  ...ranks.map((rank) => ({
    name: `left${rank + 1}`,
    expression: `variables.left${rank}.filter(r, r != variables.left${rank}[0])`,
  })),
];

function rightTo(rank: number): Validation {
  const left = `variables.left${rank}`;
  const [group, resource] = [0, 1].map((part) => `${left}[0].split('/')[${part}]`);
  return {
    expression: `size(${left}) == 0 || authorizer.group(${group}).resource(${resource}).namespace(request.namespace).check('create').allowed()`,
    messageExpression: `'User "' + request.userInfo.username + '" cannot create ' + ${resource} + ' in the namespace "' + request.namespace + '", and so cannot wrap them'`,
    reason: "Forbidden",
  };
}

const vouchOf = (object: string): string => `${annotationOf(object, VOUCHED_ANNOTATION)}.orValue('')`;

export const authorPolicy = {
  apiVersion: apiVersionOf(validatingAdmissionPolicies),
  kind: validatingAdmissionPolicies.kind,
  metadata: { name: AUTHOR_POLICY_NAME },
  spec: {
    failurePolicy: "Fail",
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: [appWrappers.group],
          apiVersions: [appWrappers.version],
          resources: [appWrappers.plural],
          operations: ["CREATE", "UPDATE"],
          scope: "*",
        },
      ],
    },
    // Whoever only changes a label or a finalizer needs no rights over the items.
    matchConditions: [
      {
        name: "changes-what-runs",
        expression: `oldObject == null || object.spec != oldObject.spec || ${vouchOf("object")} != ${vouchOf("oldObject")}`,
      },
    ],
    variables,
    validations: [
      ...unknownFieldsExpressions().map((fault) => ({ expression: `${fault} == ''`, messageExpression: fault })),
      ...ranks.map(rightTo),
      {
        expression: `size(variables.left${MOST_RESOURCES}) == 0`,
        message: `spec.resources.GenericItems may hold at most ${MOST_RESOURCES} different kinds`,
      },
    ],
  },
} satisfies ValidatingAdmissionPolicy;

export const authorPolicyBinding: ValidatingAdmissionPolicyBinding = {
  apiVersion: apiVersionOf(validatingAdmissionPolicyBindings),
  kind: validatingAdmissionPolicyBindings.kind,
  metadata: { name: AUTHOR_POLICY_NAME },
  spec: { policyName: AUTHOR_POLICY_NAME, validationActions: ["Deny"] },
};
