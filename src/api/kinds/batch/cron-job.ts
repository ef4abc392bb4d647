import { CronError, isTimeZone, parseSchedule } from "../../cron.ts";
import { ageOf } from "../../duration.ts";
import { builtIn } from "../../facts/index.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import { cronJobs } from "../../resources.ts";
import type { CronJob, CronJobSpec, JobSpec } from "../../types/batch-v1.ts";
import { fields, must, nonNegative, oneOf, required, type Rule } from "../../validation/rules.ts";
import { specChanged } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { containerColumns } from "../core/pod-template.ts";
import { podNameWarnings, selectorColumn } from "../workload.ts";
import { defaultJobTemplateSpec, jobSpecWarnings, validateJobTemplateSpec } from "./job-spec.ts";

/** A Job's name may have 63 characters, and the controller appends 11. */
const MAX_NAME_LENGTH = 52;

const schedule: Rule<string> = (text, at) => {
  try {
    parseSchedule(text);
  } catch (error) {
    if (!(error instanceof CronError)) throw error;
    at.invalid(text, error.message);
  }
  if (text.includes("TZ")) at.invalid(text, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
};

const generatedSelector = fields<JobSpec>({
  selector: must(() => false, "`selector` will be auto-generated"),
  manualSelector: (isManual, at) => {
    if (isManual) at.notSupported(isManual, ["nil", "false"]);
  },
});

const cronJobSpec = fields<CronJobSpec>({
  schedule: required(schedule),
  startingDeadlineSeconds: nonNegative,
  timeZone: must(isTimeZone, "unknown time zone: must be a name from the IANA database, such as Europe/Paris"),
  concurrencyPolicy: oneOf("Allow", "Forbid", "Replace"),
  jobTemplate: fields({ spec: generatedSelector }),
  successfulJobsHistoryLimit: nonNegative,
  failedJobsHistoryLimit: nonNegative,
});

export const cronJobKind = defineKind<CronJob>({
  ...builtIn(cronJobs),
  defaults({ spec }) {
    spec.concurrencyPolicy ||= "Allow";
    spec.suspend ??= false;
    spec.successfulJobsHistoryLimit ??= 3;
    spec.failedJobsHistoryLimit ??= 1;
    defaultJobTemplateSpec(spec.jobTemplate.spec);
  },
  validate({ metadata: { name = "" }, spec }, root, old) {
    if (spec === old?.spec) return;
    const at = root.child("spec");
    cronJobSpec(spec, at);
    validateJobTemplateSpec(spec.jobTemplate.spec, at.child("jobTemplate").child("spec"), old?.spec.jobTemplate.spec);
    if (name.length > MAX_NAME_LENGTH)
      root.child("metadata").child("name").invalid(name, `must be no more than ${MAX_NAME_LENGTH} characters`);
  },
  warnings: (cronJob, old) =>
    old && !specChanged(cronJob, old)
      ? []
      : [...podNameWarnings(cronJob, old), ...jobSpecWarnings(cronJob.spec.jobTemplate.spec, "spec.jobTemplate.spec")],
  changesGeneration: specChanged,
  facets: { status: statusFacet() },
  columns: [
    nameColumn,
    { name: "Schedule", value: ({ spec }) => spec.schedule },
    { name: "Timezone", value: ({ spec }) => spec.timeZone ?? "<none>" },
    { name: "Suspend", type: "boolean", value: ({ spec }) => (spec.suspend ? "True" : "False") },
    { name: "Active", type: "integer", value: ({ status }) => status?.active?.length ?? 0 },
    {
      name: "Last Schedule",
      value: ({ status }, nowMs) => (status?.lastScheduleTime ? ageOf(status.lastScheduleTime, nowMs) : "<none>"),
    },
    ageColumn,
    ...containerColumns<CronJob>(({ spec }) => spec.jobTemplate.spec.template),
    selectorColumn(({ spec }) => spec.jobTemplate.spec.selector),
  ],
});
