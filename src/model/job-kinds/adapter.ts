import { QUEUE_LABEL, REQUEUED_AT_ANNOTATION } from "../../api/berth/names.ts";
import { messageOf } from "../../api/errors.ts";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import { controllerOf, type KubeObject } from "../../api/object.ts";
import { parseApiVersion, type Resource } from "../../api/resource.ts";
import { jobs } from "../../api/resources.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import { withChosenClass } from "../chosen-priority.ts";
import { jobWorkloadOf, outcomeOf } from "../job.ts";
import { schedulerOf } from "../pod.ts";
import { type Classes, readTemplate } from "../template.ts";
import { foreignLocalityFault, localityOf } from "../topology/locality.ts";
import { textMapOf } from "../topology/template-metadata.ts";
import { annotatedObstacleIn, standingOf, type Workload } from "../workload.ts";
import { isWrapped } from "../wrapped-item.ts";
import { podSpecOf } from "../wrapper.ts";
import { findAll, type Found, rootOf, valueAt } from "./paths.ts";
import { type Factor, type JobKind, type PodSetRule, resourceOf } from "./table.ts";

/** A kind that is held and released through a field that suspends it. */
export interface JobAdapter<T extends KubeObject = KubeObject> {
  readonly resource: Resource<T>;
  readonly suspendPath: string;
  /** Each pod's `spec`, and where it is. */
  podSpecsOf(job: T): Found[];
  /** Why it must not be suspended. */
  faultOf(job: T): string | undefined;
  outcomeOf(job: T): "Completed" | "Failed" | undefined;
  workloadOf(job: T, classes: Classes, schedulerNames: readonly string[], succeededPods?: number): Workload;
}

export const batchJobAdapter: JobAdapter<Job> = {
  resource: jobs,
  suspendPath: "spec.suspend",
  podSpecsOf: (job) => findAll(rootOf(job), "spec.template.spec"),
  faultOf: () => undefined,
  outcomeOf,
  workloadOf: jobWorkloadOf,
};

export function schedulerAt({ value }: Found): string {
  const schedulerName = valueAt(value, "schedulerName");
  return schedulerOf(typeof schedulerName === "string" ? { containers: [], schedulerName } : undefined);
}

/** What a wrapper or a job of one of these kinds has made is queued as part of it, whatever its labels. */
export function isQueuedAlone(object: KubeObject, kinds: readonly JobKind[]): boolean {
  if (object.metadata.labels?.[QUEUE_LABEL] === undefined || isWrapped(object)) return false;
  const owner = controllerOf(object);
  return (
    !owner || !kinds.some(({ group, kind }) => kind === owner.kind && group === parseApiVersion(owner.apiVersion).group)
  );
}

function numberAt(group: Found, path: string | undefined): number | undefined {
  const [found] = path === undefined ? [] : findAll(group, path);
  if (found === undefined) return undefined;
  const { steps, value } = found;
  if (typeof value === "number" && Number.isInteger(value) && value >= 0) return value;
  throw new Error(`${steps.join(".")} must be a whole number`);
}

function factorOf(group: Found, factor: Factor): number {
  if (typeof factor === "string") return factorOf(group, { path: factor });
  const stated = numberAt(group, factor.path) ?? factor.default ?? 1;
  return Math.min(Math.max(stated, numberAt(group, factor.atLeast) ?? 0), numberAt(group, factor.atMost) ?? Infinity);
}

interface Group {
  readonly rule: PodSetRule;
  readonly group: Found;
  readonly spec: Found;
}

function groupsOf({ podSets }: JobKind, job: KubeObject): Group[] {
  return podSets.flatMap((rule) =>
    findAll(rootOf(job), rule.at).flatMap((group) =>
      findAll(group, `${rule.template}.spec`)
        .filter(({ value }) => isJsonObject(value))
        .map((spec) => ({ rule, group, spec })),
    ),
  );
}

function countOf({ rule: { count = [], unless }, group }: Group): number {
  if (unless !== undefined && valueAt(group.value, unless) === true) return 0;
  return count.reduce((product, factor) => product * factorOf(group, factor), 1);
}

function demandOf(kind: JobKind, job: KubeObject, classes: Classes, schedulerNames: readonly string[]): Workload {
  let obstacle = annotatedObstacleIn(job);
  const groups = groupsOf(kind, job);
  const templateOf = ({ rule, group }: Group): unknown => valueAt(group.value, rule.template);
  const locality = localityOf([
    job.metadata.annotations,
    ...groups.map((group) => textMapOf(templateOf(group), "annotations")),
  ]);
  const sets = groups.map((group) => {
    const spec = podSpecOf({ spec: group.spec.value });
    const reading = readTemplate(spec, classes, job.metadata.namespace, [], textMapOf(templateOf(group), "labels"));
    const scheduler = schedulerOf(spec);
    obstacle ??=
      reading.missingClass ??
      (schedulerNames.includes(scheduler) ? reading.unsupported : foreignLocalityFault(locality, scheduler));
    return { ...reading, count: countOf(group) };
  });
  if (sets.length === 0) throw new Error(`it has no pod template at ${kind.podSets.map(({ at }) => at).join(" or ")}`);
  const priority = sets.reduce((highest, set) => Math.max(highest, set.priority), -Infinity);
  const standing = standingOf(job, kind.kind, priority, job.metadata.annotations?.[REQUEUED_AT_ANNOTATION]);
  return {
    ...standing,
    podClasses: sets.map((set) => set.className),
    neverPreempts: sets.some((set) => set.neverPreempts),
    podSets: sets.filter(({ count }) => count > 0).map(({ shape, identity, count }) => ({ shape, identity, count })),
    locality,
    obstacle,
  };
}

function outcomesOf({ outcome }: JobKind, job: KubeObject): unknown[] {
  if (outcome !== undefined) return [valueAt(job, outcome)];
  const conditions = findAll(rootOf(job), "status.conditions.*").map(({ value }) => value);
  return conditions.filter(isJsonObject).flatMap(({ type, status }: JsonObject) => (status === "True" ? [type] : []));
}

export function adapterFor(kind: JobKind): JobAdapter {
  const faultOf = (job: KubeObject): string | undefined => {
    const unset = kind.requires?.find((path) => valueAt(job, path) !== true);
    return unset && `a ${kind.kind} can be queued only if ${unset} is true`;
  };
  return {
    resource: resourceOf(kind),
    suspendPath: kind.suspend,
    podSpecsOf: (job) => groupsOf(kind, job).map(({ spec }) => spec),
    faultOf,
    outcomeOf(job) {
      const shown = outcomesOf(kind, job);
      if (kind.failed.some((name) => shown.includes(name))) return "Failed";
      return kind.succeeded.some((name) => shown.includes(name)) ? "Completed" : undefined;
    },
    workloadOf(job, classes, schedulerNames) {
      try {
        const workload = withChosenClass(job, classes, demandOf(kind, job, classes, schedulerNames));
        return { ...workload, obstacle: faultOf(job) ?? workload.obstacle };
      } catch (error) {
        return {
          ...standingOf(job, kind.kind, 0),
          podSets: [],
          obstacle: `its pods cannot be read: ${messageOf(error)}`,
        };
      }
    },
  };
}
