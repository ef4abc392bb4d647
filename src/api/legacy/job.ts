import { decodeValue } from "../codec/decode.ts";
import { stringifyJson } from "../codec/json.ts";
import { schemaNamed } from "../facts/index.ts";
import { getOwn, isJsonObject } from "../json.ts";
import { jobs, jobsV1beta1 } from "../resources.ts";
import type { Job, JobSpec } from "../types/batch-v1.ts";
import type * as old from "../types/extensions-v1beta1.ts";
import { annotated, type Conversion, readAnnotation, UNLIMITED } from "./conversion.ts";
import { defaultSelection } from "./workloads.ts";

/** Holds, as JSON, the members of today's spec that the old Job has no field for. */
const NEWER_FIELDS = "berth.dev/newer-fields";

/** What an old Job means by having none of these. */
const IMPLIED: Readonly<Record<string, unknown>> = {
  backoffLimit: UNLIMITED,
  completionMode: "NonIndexed",
  suspend: false,
  podReplacementPolicy: "TerminatingOrFailed",
};

function split(spec: JobSpec): { readonly shared: old.JobSpec; readonly newer: Partial<JobSpec> } {
  const { parallelism, completions, activeDeadlineSeconds, selector, manualSelector, template, ...others } = spec;
  const autoSelector = manualSelector ? undefined : true;
  return {
    shared: { parallelism, completions, activeDeadlineSeconds, selector, autoSelector, template },
    newer: Object.fromEntries(Object.entries(others).filter(([name, value]) => value !== getOwn(IMPLIED, name))),
  };
}

function readNewer(value: unknown): Partial<JobSpec> {
  return split(decodeValue(schemaNamed("io.k8s.api.batch.v1.JobSpec"), value) as JobSpec).newer;
}

function sharedStatus({ status = {} }: Pick<Job, "status">): old.JobStatus {
  const { conditions, startTime, completionTime, active, succeeded, failed } = status;
  return { conditions, startTime, completionTime, active, succeeded, failed };
}

export const jobConversion: Conversion<old.Job, Job> = {
  old: jobsV1beta1,
  today: jobs,
  defaults(job) {
    if (!job.spec.autoSelector) defaultSelection(job);
  },
  toToday({ spec: { autoSelector, ...spec }, ...job }, stored) {
    const newer = readAnnotation(job.metadata, NEWER_FIELDS, readNewer);
    const manualSelector = !autoSelector && isJsonObject(spec.selector) ? true : undefined;
    return {
      ...job,
      metadata: annotated(job.metadata, { [NEWER_FIELDS]: undefined }),
      spec: { manualSelector, backoffLimit: UNLIMITED, ...newer, ...spec },
      status: stored ? { ...stored.status, ...sharedStatus(job) } : job.status,
    };
  },
  fromToday(job) {
    const { shared, newer } = split(job.spec);
    const text = stringifyJson(newer);
    const metadata = annotated(job.metadata, { [NEWER_FIELDS]: text === "{}" ? undefined : text });
    return { ...job, metadata, spec: shared, status: sharedStatus(job) };
  },
  moves: [["spec.autoSelector", "spec.manualSelector"]],
};
