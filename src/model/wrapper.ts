import type { AppWrapper, CustomPodResources, GenericItem } from "../api/berth/app-wrapper.ts";
import { SCHEDULER_NAME } from "../api/berth/names.ts";
import { unknownFieldsFault } from "../api/berth/unknown-fields.ts";
import { itemPathOf, itemsOf } from "../api/berth/wrapped-items.ts";
import { decodeValue } from "../api/codec/decode.ts";
import { messageOf } from "../api/errors.ts";
import { anyPodSpecSchema } from "../api/facts/pods-1.30.ts";
import { isJsonObject, type JsonObject } from "../api/json.ts";
import type { Labels } from "../api/selector.ts";
import type { PodSpec } from "../api/types/core-v1.ts";
import { amountsOf } from "./amounts.ts";
import { statedPriorityFault } from "./chosen-priority.ts";
import { constraintsOf } from "./constraints.ts";
import { schedulerOf } from "./pod.ts";
import { makeShape } from "./shape.ts";
import { type Classes, readTemplate, type TemplateReading } from "./template.ts";
import { foreignLocalityFault, localityOf } from "./topology/locality.ts";
import { labelsToCome, textMapOf } from "./topology/template-metadata.ts";
import { annotatedObstacleIn, type PodSet, standingOf, type Workload } from "./workload.ts";
import { isJobItem, isPodItem, itemNameOf, objectAt, podTemplatesIn, renderItem, textAt } from "./wrapped-item.ts";
import { runTimesOf } from "./wrapper-times.ts";

export interface ItemDemand {
  readonly podSets: readonly PodSet[];
  /** The sets come from `custompodresources`, so the real pods may differ in size and number. */
  readonly isDeclared: boolean;
}

/** All that follows from a wrapper's spec. */
export interface WrapperReading {
  readonly items: readonly ItemDemand[];
  readonly priority: number;
  readonly podClasses?: Workload["podClasses"];
  /** Priority gained per second, where priority is dynamic. */
  readonly prioritySlope: number;
  readonly neverPreempts?: boolean;
  /** All its pods are kept running by a controller, and it has no way to complete. */
  readonly isEndless?: boolean;
  /** The longest deadline among its items, if all that have pods have one. */
  readonly itemsLimitMs?: number | undefined;
  readonly obstacle?: string | undefined;
  /** Of its items and their templates. Its own can change without a new generation. */
  readonly annotations?: readonly Labels[];
  readonly foreignScheduler?: string | undefined;
  /** Why an item can never be created. */
  readonly fault?: string | undefined;
}

/** The condition that marks a wrapper's return to the queue. */
export const REQUEUE_CONDITION = "PreemptCandidate";

export function isWrapperFinished({ status }: AppWrapper): boolean {
  return status?.state === "Completed" || status?.state === "Failed" || status?.state === "Deleted";
}

export function podSpecOf(template: JsonObject): PodSpec {
  // Nothing has checked a wrapped template yet. This also turns `cpu: 1` into the text that a pod would hold.
  return decodeValue(anyPodSpecSchema(), template["spec"]) as PodSpec;
}

function countAt(spec: JsonObject, field: string, fallback: number): number {
  const count = spec[field] ?? fallback;
  if (typeof count === "number" && count >= 0 && Math.floor(count) === count) return count;
  throw new Error(`spec.${field} must be a whole number, not ${JSON.stringify(count)}`);
}

function replicasOf(item: GenericItem): number {
  const spec = objectAt(item.generictemplate, "spec");
  if (isJobItem(item)) return Math.min(countAt(spec, "parallelism", 1), countAt(spec, "completions", Infinity));
  return isPodItem(item) ? 1 : countAt(spec, "replicas", 1);
}

function declaredSet(
  { replicas, requests, limits }: CustomPodResources,
  template: TemplateReading | undefined,
): PodSet {
  const amounts = (list: CustomPodResources["limits"]): Map<string, number> =>
    amountsOf(Object.entries(list ?? {}).map(([name, quantity]) => [name, String(quantity)]));
  const merged = [...new Map([...amounts(limits), ...amounts(requests), ["pods", 1]])];
  const constraints = template?.shape.constraints ?? constraintsOf({});
  return {
    shape: makeShape(
      new Map(merged.sort(([a], [b]) => (a < b ? -1 : 1))),
      constraints,
      template?.shape.claims,
      template?.shape.topology,
    ),
    identity: template?.identity,
    count: replicas,
  };
}

function checkIdentity(wrapper: AppWrapper, object: JsonObject, taken: Set<string>): void {
  const metadata = objectAt(object, "metadata");
  for (const field of ["apiVersion", "kind"]) if (!textAt(object, field)) throw new Error(`${field} is missing`);
  if (!textAt(metadata, "name")) throw new Error("metadata.name is missing");
  const namespace = textAt(metadata, "namespace");
  if (namespace && namespace !== wrapper.metadata.namespace)
    throw new Error(`metadata.namespace is "${namespace}", but the AppWrapper is in "${wrapper.metadata.namespace}"`);
  const title = `${textAt(object, "kind")} "${textAt(metadata, "name")}"`;
  const identity = `${textAt(object, "apiVersion")} ${title}`;
  if (taken.has(identity)) throw new Error(`an earlier item is the ${title} too`);
  taken.add(identity);
}

const faulty = (fault: string): WrapperReading => ({
  items: [],
  priority: 0,
  prioritySlope: 0,
  obstacle: fault,
  fault,
});

function highest(values: readonly (number | undefined)[]): number | undefined {
  const stated = values.filter((value) => value !== undefined);
  return stated.length > 0 ? stated.reduce((a, b) => Math.max(a, b)) : undefined;
}

export function readWrapper(wrapper: AppWrapper, classes: Classes, schedulerNames: readonly string[]): WrapperReading {
  const unknown = unknownFieldsFault(wrapper);
  if (unknown !== undefined) return faulty(unknown);
  const items: ItemDemand[] = [];
  const priorities: number[] = [];
  const podClasses: (string | undefined)[] = [];
  const companions = itemsOf(wrapper)
    .map(({ generictemplate }) => generictemplate)
    .filter(isJsonObject);
  let obstacle: string | undefined;
  const annotations: Labels[] = [];
  let foreignScheduler: string | undefined;
  let neverPreempts = false;
  let isEndless = itemsOf(wrapper).every(({ completionstatus }) => !completionstatus?.trim());
  let itemsLimitMs = 0;
  const identities = new Set<string>();
  for (const [index, item] of itemsOf(wrapper).entries()) {
    try {
      const object = renderItem(wrapper, index, schedulerNames[0] ?? SCHEDULER_NAME);
      checkIdentity(wrapper, object, identities);
      const templates = podTemplatesIn(object);
      const added = labelsToCome(textAt(object, "kind"), itemNameOf(wrapper, index), wrapper.metadata.uid ?? "");
      annotations.push(...[object, ...templates].map((part) => textMapOf(part, "annotations")));
      const readings = templates.map((template) => {
        const spec = podSpecOf(template);
        const labels = { ...added, ...textMapOf(template, "labels") };
        const reading = readTemplate(spec, classes, wrapper.metadata.namespace, companions, labels);
        if (!schedulerNames.includes(schedulerOf(spec))) foreignScheduler = schedulerOf(spec);
        obstacle ??=
          reading.missingClass ?? (schedulerNames.includes(schedulerOf(spec)) ? reading.unsupported : undefined);
        priorities.push(reading.priority);
        podClasses.push(reading.className);
        neverPreempts ||= reading.neverPreempts;
        isEndless &&= !isPodItem(item) && (spec.restartPolicy || "Always") === "Always";
        return reading;
      });
      const deadline = objectAt(object, "spec")["activeDeadlineSeconds"];
      if (templates.length > 0)
        itemsLimitMs = Math.max(itemsLimitMs, typeof deadline === "number" ? deadline * 1000 : Infinity);
      const declared = item.custompodresources ?? [];
      const main =
        readings[templates.indexOf(isPodItem(item) ? object : objectAt(objectAt(object, "spec"), "template"))];
      const podSets = declared.map((set, i) => declaredSet(set, readings[readings.length === declared.length ? i : 0]));
      if (main && declared.length === 0)
        podSets.push({ shape: main.shape, identity: main.identity, count: replicasOf(item) });
      items.push({ podSets, isDeclared: declared.length > 0 });
    } catch (error) {
      return faulty(`${itemPathOf(wrapper, index)}.generictemplate: ${messageOf(error)}`);
    }
  }
  // Generated clients write a zero into every item.
  const stated = (field: "priority" | "priorityslope"): number | undefined =>
    wrapper.spec?.[field] ?? highest(itemsOf(wrapper).map((item) => item[field] || undefined));
  const own = { priority: highest(priorities) ?? 0, podClasses };
  const priority = stated("priority") ?? own.priority;
  const priorityFault = statedPriorityFault(wrapper, classes, priority, own);
  return {
    items,
    podClasses,
    obstacle: obstacle ?? priorityFault,
    annotations,
    foreignScheduler,
    priority: priorityFault ? own.priority : priority,
    prioritySlope: stated("priorityslope") ?? 0,
    neverPreempts,
    isEndless,
    itemsLimitMs: itemsLimitMs > 0 && itemsLimitMs < Infinity ? itemsLimitMs : undefined,
  };
}

function resized({ podSets, isDeclared }: ItemDemand, pods: number | undefined): readonly PodSet[] {
  if (pods === undefined) return podSets;
  let left = pods;
  return podSets.map(({ shape, identity, count: declared }) => {
    const count = isDeclared ? Math.min(declared, left) : left;
    left -= count;
    return { shape, identity, count };
  });
}

/** `podsWanted` tells, for an item that exists, how many pods it will still run at once, if that is known. */
export function wrapperWorkloadOf(
  wrapper: AppWrapper,
  {
    items,
    priority,
    podClasses,
    prioritySlope,
    neverPreempts,
    isEndless,
    itemsLimitMs,
    obstacle,
    annotations = [],
    foreignScheduler,
  }: WrapperReading,
  podsWanted: (itemIndex: number) => number | undefined = () => undefined,
): Workload {
  const requeues = (wrapper.status?.conditions ?? []).filter(({ type }) => type === REQUEUE_CONDITION);
  const requeuedAt = requeues
    .map(({ lastUpdateMicroTime = "" }) => lastUpdateMicroTime)
    .sort()
    .at(-1);
  const standing = standingOf(wrapper, "AppWrapper", priority, requeuedAt);
  const locality = localityOf([wrapper.metadata.annotations, ...annotations]);
  const { expectedMs, limitMs } = runTimesOf(wrapper);
  return {
    ...standing,
    estimateMs: expectedMs ?? standing.estimateMs ?? itemsLimitMs,
    limitMs,
    podClasses,
    prioritySlope,
    createdMs: Date.parse(wrapper.metadata.creationTimestamp ?? "") || 0,
    neverPreempts,
    isEndless,
    treeLabels: wrapper.metadata.labels ?? {},
    podSets: items.flatMap((item, index) => resized(item, podsWanted(index))),
    locality,
    obstacle:
      obstacle ??
      annotatedObstacleIn(wrapper) ??
      (foreignScheduler && foreignLocalityFault(locality, foreignScheduler)),
  };
}
