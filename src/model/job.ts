import { AFTER_ANNOTATION, AFTER_FAULT_ANNOTATION, REQUEUED_AT_ANNOTATION } from "../api/berth/names.ts";
import { extended } from "../api/json.ts";
import { countIndexes, indexRangesIn } from "../api/kinds/batch/index-ranges.ts";
import type { Job } from "../api/types/batch-v1.ts";
import { withChosenClass } from "./chosen-priority.ts";
import { schedulerOf } from "./pod.ts";
import { type Classes, readTemplate } from "./template.ts";
import { foreignLocalityFault, localityOf } from "./topology/locality.ts";
import { annotatedObstacleIn, millisecondsOf, standingOf, type Workload } from "./workload.ts";

const OUTCOMES = new Map<string, "Completed" | "Failed">([
  ["Complete", "Completed"],
  ["SuccessCriteriaMet", "Completed"],
  ["Failed", "Failed"],
  ["FailureTarget", "Failed"],
]);

/** Known as soon as the Job is sure to start no more pods. */
export function outcomeOf({ status }: Job): "Completed" | "Failed" | undefined {
  const last = status?.conditions?.find((condition) => condition.status === "True" && OUTCOMES.has(condition.type));
  return last && OUTCOMES.get(last.type);
}

/** How many pods the Job will run at once from now on. Its pods show a success before its status does. */
export function slotsWantedBy(job: Job, succeededPods = 0): number {
  const { spec, status } = job;
  if (outcomeOf(job)) return 0;
  const parallelism = spec?.parallelism ?? 1;
  const counted = (status?.succeeded ?? 0) + (status?.uncountedTerminatedPods?.succeeded?.length ?? 0);
  const succeeded = Math.max(counted, succeededPods);
  // Without a number of completions, the first success stops new pods.
  if (spec?.completions === undefined) return succeeded > 0 ? 0 : parallelism;
  return Math.max(
    0,
    Math.min(parallelism, spec.completions - succeeded - countIndexes(indexRangesIn(status?.failedIndexes))),
  );
}

/** Its own deadline, or its pods' deadline for each wave of them, whichever is less. Retries can make the latter longer. */
function timeLimitOf({ spec }: Job): number | undefined {
  const waves = Math.ceil((spec.completions ?? 1) / (spec.parallelism || 1));
  const ofPods = (millisecondsOf(spec.template.spec?.activeDeadlineSeconds) ?? Infinity) * Math.max(waves, 1);
  const limitMs = Math.min(millisecondsOf(spec.activeDeadlineSeconds) ?? Infinity, ofPods);
  return limitMs < Infinity ? limitMs : undefined;
}

/** The names of the Jobs that have yet to complete before this one may start. */
export function awaitedBy({ metadata }: Job): string[] {
  return metadata.annotations?.[AFTER_ANNOTATION]?.match(/[^,\s]+/g) ?? [];
}

function dependencyOf(job: Job): string | undefined {
  const [first, ...others] = awaitedBy(job);
  const fault = job.metadata.annotations?.[AFTER_FAULT_ANNOTATION];
  if (first === undefined) return undefined;
  if (fault) return `it is to run after others, but ${fault}`;
  return `it is to run after job ${first}${others.length > 0 ? " and others" : ""}`;
}

export function jobWorkloadOf(
  job: Job,
  classes: Classes,
  schedulerNames: readonly string[],
  succeededPods = 0,
): Workload {
  const { metadata } = job.spec.template;
  const spec = job.spec.template.spec ?? { containers: [] };
  const { shape, identity, priority, className, neverPreempts, missingClass, unsupported } = readTemplate(
    spec,
    classes,
    job.metadata.namespace,
    [],
    metadata?.labels,
  );
  const locality = localityOf([job.metadata.annotations, metadata?.annotations]);
  const scheduler = schedulerOf(spec);
  const standing = standingOf(job, "Job", priority, job.metadata.annotations?.[REQUEUED_AT_ANNOTATION]);
  const workload = extended(standing, {
    podClasses: [className],
    limitMs: timeLimitOf(job),
    neverPreempts,
    podSets: [{ shape, identity, count: slotsWantedBy(job, succeededPods) }],
    locality,
    // Another scheduler honours its pods' rules itself.
    obstacle:
      dependencyOf(job) ??
      missingClass ??
      annotatedObstacleIn(job) ??
      (schedulerNames.includes(scheduler) ? unsupported : foreignLocalityFault(locality, scheduler)),
  });
  return withChosenClass(job, classes, workload);
}
