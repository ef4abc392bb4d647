import { DEFAULT_QUEUE, QUEUE_LABEL } from "../api/berth/names.ts";
import type { KubeObject } from "../api/object.ts";
import type { Shape } from "./shape.ts";

export interface PodSet {
  readonly shape: Shape;
  readonly count: number;
}

/** A place in the queue. */
export interface Standing {
  readonly queue: string;
  readonly priority: number;
  readonly arrivalMs: number;
}

/** The unit of admission. Every way of submitting work is an adapter onto it. */
export interface Workload extends Standing {
  /** The pods that need room at once. */
  readonly podSets: readonly PodSet[];
  /** Why it cannot be admitted, however much room there is. */
  readonly obstacle?: string | undefined;
}

/** Negative if `a` goes first. */
export function compareStanding(a: Standing, b: Standing): number {
  return b.priority - a.priority || a.arrivalMs - b.arrivalMs;
}

/** A requeued workload arrives anew. No stated time can move it ahead of its creation. */
export function standingOf({ metadata }: KubeObject, priority: number, requeuedAt?: string): Standing {
  return {
    queue: metadata.labels?.[QUEUE_LABEL] || DEFAULT_QUEUE,
    priority,
    arrivalMs: Math.max(Date.parse(metadata.creationTimestamp ?? "") || 0, Date.parse(requeuedAt ?? "") || 0),
  };
}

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
