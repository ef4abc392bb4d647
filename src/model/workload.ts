import {
  DEFAULT_QUEUE,
  ESTIMATE_ANNOTATION,
  HOLD_ANNOTATION,
  QUEUE_LABEL,
  SUBMITTER_ANNOTATION,
} from "../api/berth/names.ts";
import { parseDurationMs } from "../api/duration.ts";
import { jsonEqual } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import type { Labels } from "../api/selector.ts";
import type { Shape } from "./shape.ts";
import type { Locality } from "./topology/locality.ts";
import type { Identity } from "./topology/selection.ts";

export interface PodSet {
  readonly shape: Shape;
  readonly count: number;
  /** Of the pods that are still to be made. */
  readonly identity?: Identity | undefined;
}

/** A place in the queue, and all else that decides when work starts and whom it is charged to. */
export interface Standing {
  readonly queue: string;
  readonly priority: number;
  readonly arrivalMs: number;
  readonly namespace?: string | undefined;
  /** How others are told of it, such as `Job default/train`. */
  readonly title?: string | undefined;
  readonly user?: string | undefined;
  /** Priority gained each second since `createdMs`. */
  readonly prioritySlope?: number | undefined;
  readonly createdMs?: number | undefined;
  readonly estimateMs?: number | undefined;
  /** Something other than the queue stops it after this long. */
  readonly limitMs?: number | undefined;
  /** A service: unless a run time applies to it, nothing may wait for it to end. */
  readonly isEndless?: boolean | undefined;
  readonly neverPreempts?: boolean | undefined;
  /** Present if QuotaSubtrees apply to it. The label named after a tree chooses its leaf there. */
  readonly treeLabels?: Labels | undefined;
}

export function isSameStanding(a: Standing | undefined, b: Standing | undefined): boolean {
  if (a === undefined || b === undefined) return a === b;
  return (
    a.queue === b.queue &&
    compareStanding(a, b) === 0 &&
    a.user === b.user &&
    a.prioritySlope === b.prioritySlope &&
    a.estimateMs === b.estimateMs &&
    a.limitMs === b.limitMs &&
    a.isEndless === b.isEndless &&
    a.neverPreempts === b.neverPreempts &&
    jsonEqual(a.treeLabels, b.treeLabels)
  );
}

/** The unit of admission. Every way of submitting work is an adapter onto it. */
export interface Workload extends Standing {
  /** The pods that need room at once. */
  readonly podSets: readonly PodSet[];
  readonly locality?: Locality | undefined;
  /** The PriorityClass that the pods of each template will have, if any. */
  readonly podClasses?: readonly (string | undefined)[] | undefined;
  /** Why it cannot be admitted, however much room there is. */
  readonly obstacle?: string | undefined;
}

/** Negative if `a` goes first. */
export function compareStanding(a: Standing, b: Standing): number {
  return b.priority - a.priority || a.arrivalMs - b.arrivalMs;
}

/** A requeued workload arrives anew. No stated time can move it ahead of its creation. */
export function standingOf({ metadata }: KubeObject, kind: string, priority: number, requeuedAt?: string): Standing {
  const { namespace, name, labels, annotations, creationTimestamp } = metadata;
  return {
    queue: labels?.[QUEUE_LABEL] || DEFAULT_QUEUE,
    priority,
    arrivalMs: Math.max(Date.parse(creationTimestamp ?? "") || 0, Date.parse(requeuedAt ?? "") || 0),
    namespace,
    title: `${kind} ${namespace}/${name}`,
    user: annotations?.[SUBMITTER_ANNOTATION],
    estimateMs: estimateIn(metadata),
  };
}

function estimateIn({ annotations }: KubeObject["metadata"]): number | undefined {
  const text = annotations?.[ESTIMATE_ANNOTATION];
  const estimateMs = text === undefined ? 0 : (parseDurationMs(text.trim()) ?? 0);
  return estimateMs > 0 ? estimateMs : undefined;
}

export const isOnHold = ({ metadata }: KubeObject): boolean => metadata.annotations?.[HOLD_ANNOTATION] === "true";

/** A hold, or a mistyped estimate, which would cost the work its backfill without a word. */
export function annotatedObstacleIn(object: KubeObject): string | undefined {
  if (isOnHold(object)) return "on hold; `berth release` lets it go on";
  const { metadata } = object;
  const text = metadata.annotations?.[ESTIMATE_ANNOTATION];
  if (text === undefined || estimateIn(metadata) !== undefined) return undefined;
  return `the annotation ${ESTIMATE_ANNOTATION} must be a duration such as 90m, not ${JSON.stringify(text.slice(0, 40))}`;
}

export const millisecondsOf = (seconds: number | undefined): number | undefined =>
  seconds ? Number(seconds) * 1000 : undefined;

/** One set per shape, and none that is empty. */
export function mergePodSets(podSets: Iterable<PodSet>): PodSet[] {
  const byShape = new Map<string, PodSet>();
  for (const { shape, count } of podSets)
    if (count > 0) byShape.set(shape.key, { shape, count: count + (byShape.get(shape.key)?.count ?? 0) });
  return [...byShape.values()];
}

export function podsIn(podSets: readonly PodSet[]): number {
  return podSets.reduce((sum, { count }) => sum + count, 0);
}
