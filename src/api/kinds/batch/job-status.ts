/** What a Job's controller, ours or another, may write in its status. */
import type { FieldPath } from "../../field-path.ts";
import { firstSharedIndex, readIndexRanges } from "./index-ranges.ts";
import { jsonEqual } from "../../json.ts";
import type { Job, JobSpec, JobStatus, UncountedTerminatedPods } from "../../types/batch-v1.ts";
import { fields, isBlank, nonNegative, type Rule } from "../../validation/rules.ts";
import { isIndexed } from "./job-spec.ts";

export function hasCondition(status: JobStatus | undefined, type: string, value = "True"): boolean {
  return status?.conditions?.some((condition) => condition.type === type && condition.status === value) ?? false;
}

const isFinished = (status: JobStatus): boolean => hasCondition(status, "Complete") || hasCondition(status, "Failed");

const uncountedPods: Rule<UncountedTerminatedPods> = (pods, at) => {
  const seen = new Set<string>();
  for (const outcome of ["succeeded", "failed"] as const)
    pods[outcome]?.forEach((uid, i) => {
      if (uid === "") at.child(outcome).at(i).invalid(uid, "must not be empty");
      else if (seen.has(uid)) at.child(outcome).at(i).duplicate(uid);
      seen.add(uid);
    });
};

const counters = fields<JobStatus>({
  active: nonNegative,
  succeeded: nonNegative,
  failed: nonNegative,
  ready: nonNegative,
  terminating: nonNegative,
  uncountedTerminatedPods: uncountedPods,
});

const EXCLUSIVE_CONDITIONS = [
  ["Complete", "Failed"],
  ["Complete", "FailureTarget"],
  ["SuccessCriteriaMet", "Failed"],
  ["SuccessCriteriaMet", "FailureTarget"],
] as const;

/** Each outcome, and the condition that announces it while pods still terminate. */
const OUTCOMES = [
  ["Failed", "FailureTarget"],
  ["Complete", "SuccessCriteriaMet"],
] as const;

function validateConditions(status: JobStatus, old: JobStatus, at: FieldPath): void {
  const refuse = (detail: string): void => at.report("FieldValueInvalid", "Invalid value", detail);
  for (const [one, other] of EXCLUSIVE_CONDITIONS)
    if (hasCondition(status, one) && hasCondition(status, other))
      refuse(`cannot set ${one}=True and ${other}=true conditions`);
  for (const [outcome, interim] of OUTCOMES)
    if (hasCondition(status, outcome) && !hasCondition(status, interim))
      refuse(`cannot set ${outcome}=True condition without the ${interim}=true condition`);
  for (const type of OUTCOMES.flat())
    if (hasCondition(old, type) && !hasCondition(status, type))
      refuse(`cannot disable the terminal ${type}=True condition`);
}

function validateTimes(status: JobStatus, old: JobStatus, spec: JobSpec, at: FieldPath): void {
  const { startTime, completionTime } = status;
  if (completionTime) {
    const here = at.child("completionTime");
    if (!hasCondition(status, "Complete"))
      here.invalid(completionTime, "cannot set completionTime when there is no Complete=True condition");
    if (startTime && completionTime < startTime) here.invalid(completionTime, "must be equal to or after `startTime`");
    if (old.completionTime && old.completionTime !== completionTime) here.invalid(completionTime, "field is immutable");
  } else if (hasCondition(status, "Complete"))
    at.child("completionTime").required("completionTime is required for Complete jobs");

  if (!startTime && isFinished(status) && !(spec.suspend && spec.completions === 0)) {
    if (old.startTime || !isFinished(old)) at.child("startTime").required("startTime is required for finished job");
  }
  const isResuming = hasCondition(old, "Suspended") && hasCondition(status, "Suspended", "False");
  if (old.startTime && old.startTime !== startTime && !spec.suspend && !isResuming)
    at.child("startTime").required("startTime cannot be removed for unsuspended job");
}

function validateCounts(status: JobStatus, old: JobStatus, spec: JobSpec, at: FieldPath): void {
  const { active = 0, ready = 0, failed = 0, succeeded = 0, uncountedTerminatedPods: uncounted } = status;
  if (ready > active && status.ready !== undefined)
    at.child("ready").invalid(ready, "cannot set more ready pods than active");
  if (failed < (old.failed ?? 0)) at.child("failed").invalid(failed, "cannot decrease the failed counter");
  const canScaleDown = isIndexed(spec) && spec.completions === spec.parallelism;
  if (succeeded < (old.succeeded ?? 0) && !canScaleDown)
    at.child("succeeded").invalid(succeeded, "cannot decrease the succeeded counter");

  if (!isFinished(status)) return;
  for (const name of ["active", "terminating"] as const)
    if ((status[name] ?? 0) > 0) at.child(name).invalid(status[name], `${name}>0 is invalid for finished job`);
  if (!isBlank(uncounted?.succeeded) || !isBlank(uncounted?.failed))
    at.child("uncountedTerminatedPods").invalid(uncounted, "must be empty for finished job");
}

/** Only a list that changed is checked: after a scale-down the stored one may name indexes that are gone. */
function validateIndexes(status: JobStatus, old: JobStatus, spec: JobSpec, at: FieldPath): void {
  const { completedIndexes = "", failedIndexes } = status;
  const completedChanged = completedIndexes !== (old.completedIndexes ?? "");
  const failedChanged = failedIndexes !== old.failedIndexes;
  if (!completedChanged && !failedChanged) return;
  const [atCompleted, atFailed] = [at.child("completedIndexes"), at.child("failedIndexes")];
  const countsFailures = spec.backoffLimitPerIndex !== undefined;

  if (completedChanged && completedIndexes && !isIndexed(spec))
    atCompleted.invalid(completedIndexes, "cannot set non-empty completedIndexes when non-indexed completion mode");
  if (failedChanged && failedIndexes !== undefined && !countsFailures)
    atFailed.invalid(failedIndexes, "cannot set non-null failedIndexes when backoffLimitPerIndex is null");
  if (spec.completions === undefined) return;

  const completed = readIndexRanges(completedIndexes, spec.completions);
  const failed = readIndexRanges(failedIndexes ?? "", spec.completions);
  if (typeof completed === "string" && completedChanged)
    atCompleted.invalid(completedIndexes, `error parsing completedIndexes: ${completed}`);
  if (typeof failed === "string" && failedChanged && countsFailures)
    atFailed.invalid(failedIndexes, `error parsing failedIndexes: ${failed}`);
  if (typeof completed === "string" || typeof failed === "string") return;
  const shared = firstSharedIndex(completed, failed);
  if (shared !== undefined)
    atFailed.invalid(failedIndexes, `failedIndexes and completedIndexes overlap at index: ${shared}`);
}

export function validateJobStatus({ spec, status = {} }: Job, { status: old = {} }: Job, root: FieldPath): void {
  const at = root.child("status");
  counters(status, at);
  if (!jsonEqual(status.conditions, old.conditions)) validateConditions(status, old, at.child("conditions"));
  validateTimes(status, old, spec, at);
  validateCounts(status, old, spec, at);
  validateIndexes(status, old, spec, at);
}
