import { GANG_SIZE_ANNOTATION } from "../api/berth/names.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { gangSizeOf, isPodLive, type PodModel, tiesOf } from "./pod.ts";
import { localityOf } from "./topology/locality.ts";
import { compareStanding, mergePodSets, type Workload } from "./workload.ts";

export interface GangMember {
  readonly pod: Pod;
  /** Absent once it has finished. */
  readonly model: PodModel | undefined;
}

/** Unknown if any is. */
function longest(spansMs: readonly (number | undefined)[]): number | undefined {
  const longestMs = spansMs.reduce<number>((most, spanMs) => Math.max(most, spanMs ?? Infinity), 0);
  return longestMs < Infinity ? longestMs : undefined;
}

/** Members that have run count towards the size, less any whole gangs that used the same name before. */
function presentIn(members: readonly GangMember[], live: number, size: number): number {
  const ended = (...phases: string[]): number =>
    members.filter(({ pod }) => pod.spec.nodeName && phases.includes(pod.status?.phase ?? "")).length % size;
  return live + Math.max(ended("Succeeded"), ended("Succeeded", "Failed"));
}

/**
 * The gang is its first `gang-size` live members, bound ones first; any more are placed one by one afterwards.
 * One that `isUnderWay` goes on with the members that it has left. Undefined if none is live.
 */
export function gangWorkloadOf(members: readonly GangMember[], isUnderWay: boolean): Workload | undefined {
  const live = members.flatMap(({ pod, model }) => (model && isPodLive(pod) ? [{ pod, model }] : []));
  live.sort((a, b) => Number(!a.model.node) - Number(!b.model.node) || compareStanding(a.model, b.model));
  const [first] = live;
  if (first === undefined) return undefined;
  const size = gangSizeOf(first.pod);
  const core = live.slice(0, size);
  const obstacleOf = (): string | undefined => {
    const unsized = live.find(({ pod }) => gangSizeOf(pod) === undefined);
    if (unsized || size === undefined)
      return `pod ${unsized?.pod.metadata.name} needs the annotation ${GANG_SIZE_ANNOTATION}, a whole number above zero`;
    const odd = live.find(({ pod }) => gangSizeOf(pod) !== size);
    if (odd) return `the gang's pods disagree on ${GANG_SIZE_ANNOTATION}: ${size} or ${gangSizeOf(odd.pod)}`;
    const present = presentIn(members, live.length, size);
    if (present < size && !isUnderWay) return `only ${present} of the gang's ${size} pods exist`;
    const held = core.find(({ model }) => model.obstacle !== undefined);
    return held && `pod ${held.pod.metadata.name} of the gang: ${held.model.obstacle}`;
  };
  return {
    queue: first.model.queue,
    namespace: first.model.namespace,
    title: `Gang ${tiesOf(first.pod).gangKey}`,
    user: first.model.user,
    estimateMs: longest(core.map(({ model }) => model.estimateMs ?? model.limitMs)),
    limitMs: longest(core.map(({ model }) => model.limitMs)),
    neverPreempts: core.some(({ model }) => model.neverPreempts),
    // A gang cannot ride on one member's rank.
    priority: core.reduce((lowest, { model }) => Math.min(lowest, model.priority), Infinity),
    arrivalMs: core.reduce((earliest, { model }) => Math.min(earliest, model.arrivalMs), Infinity),
    podSets: mergePodSets(core.map(({ model }) => ({ shape: model.shape, count: 1 }))),
    locality: localityOf(core.map(({ pod }) => pod.metadata.annotations)),
    obstacle: obstacleOf(),
  };
}
