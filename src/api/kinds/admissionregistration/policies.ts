import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { parseApiVersion } from "../../resource.ts";
import { validatingAdmissionPolicies, validatingAdmissionPolicyBindings } from "../../resources.ts";
import type {
  AuditAnnotation,
  ExpressionWarning,
  MatchResources,
  ParamKind,
  ParamRef,
  ValidatingAdmissionPolicy as Policy,
  ValidatingAdmissionPolicyBinding as Binding,
  ValidatingAdmissionPolicyBindingSpec,
  ValidatingAdmissionPolicySpec,
  ValidatingAdmissionPolicyStatus,
  Validation,
  Variable,
} from "../../types/admissionregistration-v1.ts";
import { formatLabelSelector } from "../../selector.ts";
import { conditions } from "../../validation/conditions.ts";
import { labelSelector } from "../../validation/labels.ts";
import { cIdentifier, dns1035Label, dnsSubdomain, pathSegment, qualifiedName } from "../../validation/names.ts";
import {
  all,
  check,
  each,
  fields,
  isBlank,
  maxItems,
  must,
  oneOf,
  optional,
  required,
  type Rule,
  unique,
  uniqueBy,
} from "../../validation/rules.ts";
import { specChanged, statusOnlyFacet, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { defaultMatcher, expression, failurePolicy, matchConditions, matchResources } from "./matching.ts";

const NO_AUDIT = "Berth keeps no audit log, so this has no effect";

function defaultMatchResources(match: Draft<MatchResources> | undefined): void {
  if (match) defaultMatcher(match, match.resourceRules, match.excludeResourceRules);
}

const paramKind = fields<ParamKind>({
  apiVersion: required((text, at) => {
    const { group, version } = parseApiVersion(text);
    if (group) dnsSubdomain(group, at);
    dns1035Label(version, at);
  }),
  kind: required(
    must(
      (kind) => dns1035Label.test(kind.toLowerCase()),
      "may have mixed case, but should otherwise be a DNS-1035 label",
    ),
  ),
});

const notBlank = must<string>((text) => text.trim() !== "", "must be non-empty if specified");

const validation = fields<Validation>({
  expression,
  message: optional(
    all(
      notBlank,
      must((text) => !text.trim().includes("\n"), "must not contain line breaks"),
    ),
  ),
  messageExpression: optional(notBlank),
  reason: oneOf("Forbidden", "Invalid", "RequestEntityTooLarge"),
});

const auditAnnotation = fields<AuditAnnotation>({
  valueExpression: all(expression, (text, at) => {
    if (text.trim().length > 5120) at.required("must not exceed 5120 bytes in length");
  }),
});

const policySpec = fields<ValidatingAdmissionPolicySpec>(
  {
    failurePolicy,
    paramKind,
    matchConstraints: required(fields<MatchResources>({ resourceRules: required() }, matchResources)),
    matchConditions,
    variables: each(fields<Variable>({ name: required(cIdentifier), expression })),
    validations: each(validation),
    auditAnnotations: all<readonly AuditAnnotation[]>(maxItems(20), each(auditAnnotation), uniqueBy("key")),
  },
  ({ validations, auditAnnotations }, at) => {
    if (!isBlank(validations) || !isBlank(auditAnnotations)) return;
    for (const name of ["validations", "auditAnnotations"])
      at.child(name).required("validations or auditAnnotations must contain at least one item");
  },
);

const policyStatus = fields<ValidatingAdmissionPolicyStatus>({
  typeChecking: fields({
    expressionWarnings: each(fields<ExpressionWarning>({ warning: required(), fieldRef: expression })),
  }),
  conditions,
});

export const admissionPolicyKind = defineKind<Policy>({
  ...builtIn(validatingAdmissionPolicies),
  defaults({ spec }) {
    if (spec) spec.failurePolicy ??= "Fail";
    defaultMatchResources(spec?.matchConstraints);
  },
  validate({ metadata, spec = {} }, root) {
    const at = root.child("spec");
    policySpec(spec, at);
    spec.auditAnnotations?.forEach(({ key }, i) =>
      qualifiedName(`${metadata.name ?? ""}/${key}`, at.child("auditAnnotations").at(i).child("key")),
    );
  },
  warnings: ({ spec }) => (spec?.auditAnnotations ? [`spec.auditAnnotations: ${NO_AUDIT}`] : []),
  changesGeneration: specChanged,
  requiresResourceVersion: true,
  facets: {
    status: statusOnlyFacet<Policy>(({ status }, _, at) => check(policyStatus, status, at.child("status"))),
  },
  columns: [
    nameColumn,
    { name: "Validations", type: "integer", value: ({ spec }) => spec?.validations?.length ?? 0 },
    {
      name: "ParamKind",
      value: ({ spec }) => (spec?.paramKind ? `${spec.paramKind.apiVersion}/${spec.paramKind.kind}` : "<unset>"),
    },
    ageColumn,
  ],
});

const paramRef = fields<ParamRef>(
  { name: optional(pathSegment), selector: labelSelector, parameterNotFoundAction: required(oneOf("Deny", "Allow")) },
  ({ name, selector }, at) => {
    if (!name && !selector) at.required("one of name or selector must be specified");
    if (name && selector)
      for (const member of ["name", "selector"]) at.child(member).forbidden("name and selector are mutually exclusive");
  },
);

const actions: Rule<readonly string[]> = all<readonly string[]>(
  each(oneOf("Audit", "Deny", "Warn")),
  unique,
  must((list) => !list.includes("Deny") || !list.includes("Warn"), "must not contain both Deny and Warn"),
);

function describeParamRef({ spec }: Binding): string {
  if (!spec?.paramRef) return "<unset>";
  const { name, namespace = "*", selector } = spec.paramRef;
  return name ? `${namespace}/${name}` : formatLabelSelector(selector);
}

export const admissionPolicyBindingKind = defineKind<Binding>({
  ...builtIn(validatingAdmissionPolicyBindings),
  defaults: ({ spec }) => defaultMatchResources(spec?.matchResources),
  validate: validateSpec(
    fields<ValidatingAdmissionPolicyBindingSpec>({
      policyName: required(dnsSubdomain),
      paramRef,
      matchResources,
      validationActions: required(actions, "at least one validation action is required"),
    }),
  ),
  warnings: ({ spec }) =>
    spec?.validationActions?.includes("Audit") ? [`spec.validationActions: Audit: ${NO_AUDIT}`] : [],
  changesGeneration: specChanged,
  requiresResourceVersion: true,
  columns: [
    nameColumn,
    { name: "PolicyName", value: ({ spec }) => spec?.policyName ?? "" },
    { name: "ParamRef", value: describeParamRef },
    ageColumn,
  ],
});
