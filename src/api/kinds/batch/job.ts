import { formatAge } from "../../duration.ts";
import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { extended, getOwn } from "../../json.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { jobs } from "../../resources.ts";
import { compileLabelSelector, type Labels } from "../../selector.ts";
import type { Job, JobSpec } from "../../types/batch-v1.ts";
import type { PodTemplateSpec } from "../../types/core-v1.ts";
import { dnsLabel } from "../../validation/names.ts";
import { immutable, immutableFields } from "../../validation/rules.ts";
import { JOB_NAME_LABEL, JOB_UID_LABEL } from "../../well-known.ts";
import { specChanged } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { containerColumns } from "../core/pod-template.ts";
import { semanticallyEqual } from "../core/semantic-equality.ts";
import { podNameWarnings, selectorColumn, validateSelection } from "../workload.ts";
import { defaultJobTemplateSpec, isIndexed, jobSpecWarnings, validateJobTemplateSpec } from "./job-spec.ts";
import { hasCondition, validateJobStatus } from "./job-status.ts";

const MAX_INT32 = 2 ** 31 - 1;

export const hasNone = (labels: Labels | undefined): boolean =>
  labels === undefined || Object.keys(labels).length === 0;

function defaults({ metadata, spec }: Draft<Job>): void {
  if (spec.parallelism === undefined) spec.completions ??= 1;
  spec.parallelism ??= 1;
  spec.backoffLimit ??= spec.backoffLimitPerIndex === undefined ? 6 : MAX_INT32;
  spec.manualSelector ??= false;
  spec.completionMode ??= "NonIndexed";
  spec.suspend ??= false;
  spec.podReplacementPolicy ??= spec.podFailurePolicy ? "Failed" : "TerminatingOrFailed";
  const podLabels = spec.template.metadata?.labels;
  if (podLabels && hasNone(metadata.labels)) metadata.labels = podLabels;
  defaultJobTemplateSpec(spec);
}

function identityLabels({ metadata: { uid = "", name = "" } }: Job): Labels {
  return { [JOB_UID_LABEL]: uid, [JOB_NAME_LABEL]: name, "controller-uid": uid, "job-name": name };
}

/** A label that the user set is kept, so that validation can refuse it. */
function generateSelector(job: Draft<Job>): void {
  const { metadata, spec } = job;
  const pod = (spec.template.metadata ??= {});
  const inheritsLabels = hasNone(metadata.labels) || metadata.labels === pod.labels;
  pod.labels = { ...identityLabels(job), ...pod.labels };
  if (inheritsLabels) metadata.labels = { ...pod.labels };
  spec.selector = {
    ...spec.selector,
    matchLabels: { [JOB_UID_LABEL]: metadata.uid ?? "", ...spec.selector?.matchLabels },
  };
}

function validateGeneratedSelector(job: Job, at: FieldPath, isWellFormed: boolean, old: Job | undefined): void {
  const { selector, template } = job.spec;
  const expected = identityLabels(job);
  for (const key in expected) {
    const value = getOwn(template.metadata?.labels, key);
    if (value === expected[key]) continue;
    // A Job made without the prefixed labels is not asked for them later.
    if (old && key.includes("/") && getOwn(old.spec.template.metadata?.labels, key) === undefined) continue;
    const here = at.child("template").child("metadata").child("labels").at(key);
    if (value === undefined) here.required(`must be '${expected[key]}'`);
    else here.invalid(template.metadata?.labels, `must be '${expected[key]}'`);
  }
  if (isWellFormed && !compileLabelSelector(selector)(expected))
    at.child("selector").invalid(selector, "`selector` not auto-generated");
}

function validate(job: Job, root: FieldPath, old: Job | undefined): void {
  const { metadata, spec } = job;
  if (spec === old?.spec) return;
  const at = root.child("spec");
  validateJobTemplateSpec(spec, at, old?.spec);
  if (!spec.selector) at.child("selector").required();
  const isWellFormed = validateSelection(spec, at);
  if (spec.selector && !spec.manualSelector) validateGeneratedSelector(job, at, isWellFormed, old);

  if (!isIndexed(spec) || (spec.completions ?? 0) <= 0) return;
  const hostname = `${metadata.name ?? ""}-${(spec.completions ?? 0) - 1}`;
  if (!dnsLabel.test(hostname))
    root
      .child("metadata")
      .child("name")
      .invalid(metadata.name, `will not able to create pod with invalid DNS label: ${hostname}`);
}

/** A queue may steer a Job that it has not yet released; this is what remains fixed. */
function withoutSchedulingDirectives({ metadata, spec }: PodTemplateSpec): PodTemplateSpec {
  const affinity = { ...spec.affinity, nodeAffinity: undefined };
  return {
    metadata: extended(metadata, { labels: undefined, annotations: undefined }),
    spec: extended(spec, { affinity, nodeSelector: undefined, tolerations: undefined, schedulingGates: undefined }),
  };
}

const IMMUTABLE: readonly (keyof JobSpec)[] = [
  "selector",
  "completionMode",
  "podFailurePolicy",
  "backoffLimitPerIndex",
  "successPolicy",
];

function validateUpdate({ spec }: Job, { spec: old, status }: Job, root: FieldPath): void {
  if (spec === old) return;
  const at = root.child("spec");
  immutableFields(spec, old, at, IMMUTABLE);
  if (spec.managedBy !== old.managedBy) at.child("managedBy").invalid(spec.managedBy, "field is immutable");

  if (!isIndexed(spec)) immutable(spec.completions, old.completions, at.child("completions"));
  else if (![undefined, old.completions, spec.parallelism].includes(spec.completions))
    at.child("completions").invalid(spec.completions, "can only be modified in tandem with spec.parallelism");

  const fixedPartOf = ({ template }: JobSpec): PodTemplateSpec =>
    old.suspend && !status?.startTime ? withoutSchedulingDirectives(template) : template;
  if (!semanticallyEqual(fixedPartOf(spec), fixedPartOf(old)))
    at.child("template").invalid(spec.template, "field is immutable");
}

function describeState({ metadata, status }: Job): string {
  const firstTrue = (...types: string[]): string | undefined => types.find((type) => hasCondition(status, type));
  const ongoing = metadata.deletionTimestamp
    ? "Terminating"
    : firstTrue("Suspended", "FailureTarget", "SuccessCriteriaMet");
  return firstTrue("Complete", "Failed") ?? ongoing ?? "Running";
}

function describeCompletions({ spec: { completions, parallelism = 0 }, status }: Job): string {
  return `${status?.succeeded ?? 0}/${completions ?? (parallelism > 1 ? `1 of ${parallelism}` : 1)}`;
}

function describeDuration({ status }: Job, nowMs: number): string {
  if (!status?.startTime) return "";
  return formatAge((status.completionTime ? Date.parse(status.completionTime) : nowMs) - Date.parse(status.startTime));
}

export const jobKind = defineKind<Job>({
  ...builtIn(jobs),
  defaults,
  prepareCreate(job) {
    if (!job.spec.manualSelector) generateSelector(job);
  },
  validate,
  validateUpdate,
  warnings: (job, old) =>
    old && !specChanged(job, old) ? [] : [...podNameWarnings(job, old), ...jobSpecWarnings(job.spec, "spec")],
  changesGeneration: specChanged,
  orphansByDefault: true,
  facets: { status: statusFacet(validateJobStatus) },
  selectableFields: { "status.successful": (job) => String(job.status?.succeeded ?? 0) },
  columns: [
    nameColumn,
    { name: "Status", value: describeState },
    { name: "Completions", value: describeCompletions },
    { name: "Duration", value: describeDuration },
    ageColumn,
    ...containerColumns<Job>((job) => job.spec.template),
    selectorColumn((job) => job.spec.selector),
  ],
});
