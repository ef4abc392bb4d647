/** What a Job's spec shares with a CronJob's template of one. */
import { declaredContainers } from "../../containers.ts";
import type { FieldPath } from "../../field-path.ts";
import { countIndexes, readIndexRanges } from "./index-ranges.ts";
import type { Draft } from "../../object.ts";
import type {
  JobSpec,
  PodFailurePolicyOnExitCodesRequirement,
  PodFailurePolicyOnPodConditionsPattern,
  PodFailurePolicyRule,
  SuccessPolicyRule,
} from "../../types/batch-v1.ts";
import { domainPrefixedPath, qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  atMost,
  check,
  each,
  fields,
  isBlank,
  maxBytes,
  maxItems,
  must,
  nonNegative,
  oneOf,
  required,
  type Rule,
  unique,
} from "../../validation/rules.ts";
import { defaultPodTemplate, podTemplateWarnings, validatePodTemplate } from "../core/pod-template.ts";

/** These bound the length of the index lists in the status. */
const MAX_INDEXES = 100_000;
const MAX_INDEXES_OF_HUGE_JOB = 10_000;
const MAX_POLICY_RULES = 20;

export const isIndexed = (spec: JobSpec): boolean => spec.completionMode === "Indexed";
const isHuge = (spec: JobSpec): boolean => (spec.completions ?? 0) > MAX_INDEXES;

export function defaultJobTemplateSpec(spec: Draft<JobSpec>): void {
  for (const rule of spec.podFailurePolicy?.rules ?? [])
    for (const pattern of rule.onPodConditions ?? []) pattern.status ||= "True";
  defaultPodTemplate(spec.template);
}

const exitCodes = fields<PodFailurePolicyOnExitCodesRequirement>(
  {
    operator: required(oneOf("In", "NotIn"), 'valid values: ["In" "NotIn"]'),
    values: absentAs(
      [],
      all<readonly number[]>(
        must((codes) => codes.length > 0, "at least one value is required"),
        maxItems(255),
        unique,
        must((codes) => codes.every((code, i) => code >= (codes[i - 1] ?? code)), "must be ordered"),
      ),
    ),
  },
  ({ operator, values }, at) => {
    if (operator === "In")
      check(each(must((code) => code !== 0, "must not be 0 for the In operator")), values, at.child("values"));
  },
);

const conditionPattern = fields<PodFailurePolicyOnPodConditionsPattern>({
  type: absentAs("", qualifiedName),
  status: required(oneOf("False", "True", "Unknown")),
});

const failureRule = fields<PodFailurePolicyRule>(
  {
    action: required(oneOf("Count", "FailIndex", "FailJob", "Ignore")),
    onExitCodes: exitCodes,
    onPodConditions: all(maxItems(20), each(conditionPattern)),
  },
  (rule, at) => {
    if (isBlank(rule.onExitCodes) !== isBlank(rule.onPodConditions)) return;
    at.report("FieldValueInvalid", "Invalid value", "exactly one of OnExitCodes and OnPodConditions is required");
  },
);

function failureRules({
  backoffLimitPerIndex,
  template: { spec: pod },
}: JobSpec): Rule<readonly PodFailurePolicyRule[]> {
  const containers = new Set(declaredContainers(pod).map(({ name }) => name));
  const fitsJob = fields<PodFailurePolicyRule>({
    action: must(
      (action) => action !== "FailIndex" || backoffLimitPerIndex !== undefined,
      "requires the backoffLimitPerIndex to be set",
    ),
    onExitCodes: fields({
      containerName: must(
        (name) => containers.has(name),
        "must be one of the container or initContainer names in the pod template",
      ),
    }),
  });
  return all(maxItems(MAX_POLICY_RULES), each(all(failureRule, fitsJob)));
}

function successRules(completions: number): Rule<readonly SuccessPolicyRule[]> {
  const rule = fields<SuccessPolicyRule>(
    {
      succeededIndexes: maxBytes(64 * 1024),
      succeededCount: all(
        nonNegative,
        atMost(completions, `must be less than or equal to ${completions} (the number of specified completions)`),
      ),
    },
    ({ succeededIndexes, succeededCount }, at) => {
      if (succeededIndexes === undefined) {
        if (succeededCount === undefined)
          at.required("at least one of succeededCount or succeededIndexes must be specified");
        return;
      }
      const ranges = readIndexRanges(succeededIndexes, completions);
      if (typeof ranges === "string")
        at.child("succeededIndexes").invalid(succeededIndexes, `error parsing succeededIndexes: ${ranges}`);
      const listed = typeof ranges === "string" ? 0 : countIndexes(ranges);
      const detail = `must be less than or equal to ${listed} (the number of indexes in succeededIndexes)`;
      check(atMost(listed, detail), succeededCount, at.child("succeededCount"));
    },
  );
  return required(all(maxItems(MAX_POLICY_RULES), each(rule)), "a successPolicy needs at least one rule");
}

const indexedLimits = fields<JobSpec>(
  {
    completions: required(undefined, "when completion mode is Indexed"),
    parallelism: atMost(MAX_INDEXES, `must be less than or equal to ${MAX_INDEXES} when completion mode is Indexed`),
    maxFailedIndexes: atMost(MAX_INDEXES),
  },
  ({ completions = Infinity, maxFailedIndexes, successPolicy }, at) => {
    check(
      atMost(completions, "must be less than or equal to completions"),
      maxFailedIndexes,
      at.child("maxFailedIndexes"),
    );
    if (successPolicy) check(successRules(completions), successPolicy.rules, at.child("successPolicy").child("rules"));
  },
);

const withinHugeLimit = atMost(
  MAX_INDEXES_OF_HUGE_JOB,
  `must be less than or equal to ${MAX_INDEXES_OF_HUGE_JOB} when completions are above ${MAX_INDEXES} and used with backoff limit per index`,
);

const hugeLimits = fields<JobSpec>({
  parallelism: withinHugeLimit,
  maxFailedIndexes: required(withinHugeLimit, `must be specified when completions is above ${MAX_INDEXES}`),
});

const needsIndexes = must<unknown>(() => false, "requires indexed completion mode");
const noPerIndexFields = fields<JobSpec>({ backoffLimitPerIndex: needsIndexes, maxFailedIndexes: needsIndexes });

function validateCompletionMode(spec: JobSpec, at: FieldPath): void {
  if (spec.maxFailedIndexes !== undefined && spec.backoffLimitPerIndex === undefined)
    at.child("backoffLimitPerIndex").required("when maxFailedIndexes is specified");
  if (isIndexed(spec)) {
    indexedLimits(spec, at);
    if (isHuge(spec) && spec.backoffLimitPerIndex !== undefined) hugeLimits(spec, at);
    return;
  }
  if ((spec.completionMode ?? "NonIndexed") === "NonIndexed") noPerIndexFields(spec, at);
  if (spec.successPolicy) needsIndexes(spec.successPolicy, at.child("successPolicy"));
}

const anyReplacement = oneOf("Failed", "TerminatingOrFailed");

function validateFailureHandling(spec: JobSpec, at: FieldPath): void {
  const { podFailurePolicy, podReplacementPolicy } = spec;
  if (podFailurePolicy) check(failureRules(spec), podFailurePolicy.rules, at.child("podFailurePolicy").child("rules"));
  check(podFailurePolicy ? oneOf("Failed") : anyReplacement, podReplacementPolicy, at.child("podReplacementPolicy"));

  const { restartPolicy } = spec.template.spec;
  if (restartPolicy === "Never") return;
  const here = at.child("template").child("spec").child("restartPolicy");
  // A template that names no policy has been defaulted to Always.
  if (restartPolicy === "Always") here.required('valid values: "OnFailure", "Never"');
  else if (restartPolicy !== "OnFailure") here.notSupported(restartPolicy, ["OnFailure", "Never"]);
  else if (podFailurePolicy)
    here.invalid(restartPolicy, 'only "Never" is supported when podFailurePolicy is specified');
}

/** All but the pod template itself and the selector. */
const jobSettings = fields<JobSpec>(
  {
    parallelism: nonNegative,
    completions: nonNegative,
    activeDeadlineSeconds: nonNegative,
    backoffLimit: nonNegative,
    ttlSecondsAfterFinished: nonNegative,
    backoffLimitPerIndex: nonNegative,
    maxFailedIndexes: nonNegative,
    managedBy: all(domainPrefixedPath, maxBytes(63)),
    completionMode: oneOf("NonIndexed", "Indexed"),
  },
  validateCompletionMode,
  validateFailureHandling,
);

export function validateJobTemplateSpec(spec: JobSpec, at: FieldPath, old: JobSpec | undefined): void {
  jobSettings(spec, at);
  if (spec.template !== old?.template) validatePodTemplate(spec.template, at.child("template"));
}

export function jobSpecWarnings(spec: JobSpec, path: string): string[] {
  const warnings = [...podTemplateWarnings(spec.template, `${path}.template`)];
  if (isIndexed(spec) && isHuge(spec) && (spec.parallelism ?? 0) > MAX_INDEXES_OF_HUGE_JOB)
    warnings.unshift(
      `${path}: In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, Kubernetes might not be able to track completedIndexes when a big number of indexes fail`,
    );
  return warnings;
}
