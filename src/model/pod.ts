import { DEFAULT_SCHEDULER_NAME, GANG_ANNOTATION, GANG_SIZE_ANNOTATION, WRAPPER_LABEL } from "../api/berth/names.ts";
import { memberOf } from "../api/json.ts";
import { controllerOf, keyOf } from "../api/object.ts";
import { isPodFinished } from "../api/pod-phase.ts";
import type { Pod, PodCondition, PodSpec } from "../api/types/core-v1.ts";
import { type Shape, shapeOf } from "./shape.ts";
import { type Classes, priorityOf } from "./template.ts";
import { type Locality, localityOf } from "./topology/locality.ts";
import type { Identity } from "./topology/selection.ts";
import { readPodVolumes } from "./topology/volumes.ts";
import { unsupportedIn } from "./unsupported.ts";
import { annotatedObstacleIn, millisecondsOf, type Standing, standingOf } from "./workload.ts";

/** One pod that holds room or wants some. */
export interface PodModel extends Standing {
  readonly shape: Shape;
  readonly identity?: Identity | undefined;
  readonly locality?: Locality | undefined;
  /** Where it is bound. */
  readonly node?: string | undefined;
  /** It is being deleted: it holds its room until it has gone, but a new attempt cannot count on it. */
  readonly isLeaving?: boolean | undefined;
  /** When its grace period ends. */
  readonly goneByMs?: number | undefined;
  readonly startedAt?: string | undefined;
  /** A controller keeps it running for good, as for a Deployment or a DaemonSet. */
  readonly isPermanent?: boolean | undefined;
  /** Another scheduler's. Unless it is part of a workload, it is in no queue. */
  readonly isForeign?: boolean | undefined;
  /** Why it cannot be placed, however much room there is. */
  readonly obstacle?: string | undefined;
  readonly devices?: HeldDevices | undefined;
}

/** Where a bound pod's devices are recorded. */
export interface HeldDevices {
  /** In the order of the shape's claims. */
  readonly claimIds: readonly string[];
  /** For its extended resources: the claim that was made for them, or else the devices named with its binding. */
  readonly countedClaimId?: string | undefined;
  readonly named?: readonly string[] | undefined;
}

/** Neither finished nor being deleted. */
export function isPodLive(pod: Pod): boolean {
  return !isPodFinished(pod) && pod.metadata.deletionTimestamp === undefined;
}

export function isGated({ spec }: Pod): boolean {
  return (spec.schedulingGates?.length ?? 0) > 0;
}

export function schedulerOf(spec: PodSpec | undefined): string {
  return spec?.schedulerName || DEFAULT_SCHEDULER_NAME;
}

export function unschedulableConditionOf({ spec, status }: Pod): PodCondition | undefined {
  if (spec.nodeName) return undefined;
  return status?.conditions?.find((condition) => condition.type === "PodScheduled" && condition.status === "False");
}

function obstacleIn(spec: PodSpec): string | undefined {
  const gates = spec.schedulingGates?.map(({ name }) => name).join(", ");
  return gates ? `held by scheduling gates: ${gates}` : unsupportedIn(spec);
}

/** Whether two versions of a pod share all that a shape is read from. The node is no part of it. */
function sharesShape({ spec, metadata }: Pod, old: Pod): boolean {
  if (metadata.labels !== old.metadata.labels) return false;
  if (spec === old.spec) return true;
  const differs = (name: string): boolean => name !== "nodeName" && memberOf(spec, name) !== memberOf(old.spec, name);
  return !Object.keys(spec).some(differs) && !Object.keys(old.spec).some(differs);
}

/** `earlier` is a version of the same pod, with the shape that was read from it. */
export function podModelOf(
  pod: Pod,
  classes: Classes,
  earlier?: { readonly pod: Pod; readonly shape: Shape },
): PodModel {
  const { metadata, spec } = pod;
  const priority = spec.priority ?? priorityOf(spec, classes) ?? 0;
  const { queue, arrivalMs, namespace, title, user, estimateMs } = standingOf(pod, "Pod", priority);
  const node = spec.nodeName || undefined;
  const isLeaving = metadata.deletionTimestamp !== undefined;
  const volumes = classes.storage && readPodVolumes(pod, classes.storage.forPods);
  const limitMs = millisecondsOf(spec.activeDeadlineSeconds);
  return {
    queue,
    priority,
    arrivalMs,
    namespace,
    title,
    user,
    estimateMs,
    limitMs,
    neverPreempts: spec.preemptionPolicy === "Never",
    shape: earlier && !volumes && sharesShape(pod, earlier.pod) ? earlier.shape : shapeOf(spec, metadata, volumes, ""),
    identity: metadata,
    locality: metadata.annotations && localityOf([metadata.annotations]),
    node,
    startedAt: pod.status?.startTime ?? undefined,
    isLeaving,
    goneByMs: isLeaving ? Date.parse(metadata.deletionTimestamp ?? "") : undefined,
    isPermanent: spec.restartPolicy === "Always" && !estimateMs && !limitMs && controllerOf(pod) !== undefined,
    obstacle: node ? undefined : (obstacleIn(spec) ?? volumes?.obstacle ?? annotatedObstacleIn(pod)),
    // The dispatcher fills these in. Naming them keeps every model on one hidden class.
    isForeign: undefined,
    devices: undefined,
  };
}

/** What a pod may belong to, strongest claim first. */
export interface PodTies {
  /** As `wrapperKeyOf` makes it. */
  readonly wrapperKey: string | undefined;
  readonly jobUid: string | undefined;
  /** `namespace/name`. */
  readonly gangKey: string | undefined;
}

export function tiesOf(pod: Pod): PodTies {
  const { namespace, labels, annotations } = pod.metadata;
  const owner = controllerOf(pod);
  const wrapper = labels?.[WRAPPER_LABEL];
  const gang = annotations?.[GANG_ANNOTATION];
  return {
    wrapperKey: wrapper ? keyOf({ namespace, name: wrapper }) : undefined,
    jobUid: owner?.kind === "Job" && owner.apiVersion === "batch/v1" ? owner.uid : undefined,
    gangKey: gang ? keyOf({ namespace, name: gang }) : undefined,
  };
}

/** Undefined unless the annotation is a whole number above zero. */
export function gangSizeOf({ metadata }: Pod): number | undefined {
  const text = metadata.annotations?.[GANG_SIZE_ANNOTATION]?.trim() ?? "";
  return /^\d{1,9}$/.test(text) && Number(text) > 0 ? Number(text) : undefined;
}
