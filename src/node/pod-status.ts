/** What every kind of node reports about its pods, and how. */
import { isSidecar } from "../api/containers.ts";
import { badRequest, ignoreNotFound } from "../api/errors.ts";
import { jsonEqual } from "../api/json.ts";
import type { Stored } from "../api/object.ts";
import { pods } from "../api/resources.ts";
import type { Container, ContainerState, ContainerStatus, Pod, PodCondition, PodStatus } from "../api/types/core-v1.ts";
import type { Cluster } from "../client/cluster.ts";

export const DEADLINE_EXCEEDED = {
  reason: "DeadlineExceeded",
  message: "Pod was active on the node longer than the specified deadline",
};

export function deadlineMs({ spec }: Pod, startedAtMs: number): number {
  return startedAtMs + Number(spec.activeDeadlineSeconds ?? Infinity) * 1000;
}

export function containerStatus(
  { name, image = "" }: Container,
  state: ContainerState,
  restartCount = 0,
  lastState: ContainerState = {},
): ContainerStatus {
  const isRunning = state.running !== undefined;
  return { name, state, lastState, ready: isRunning, restartCount, image, imageID: "", started: isRunning };
}

/** An init container that has done its work counts as ready. */
export function asInitStatus(status: ContainerStatus): ContainerStatus {
  return status.state?.terminated?.exitCode === 0 ? { ...status, ready: true } : status;
}

function conditionsOf(pod: Pod, status: PodStatus, now: string): PodCondition[] {
  const conditions = [...(status.conditions ?? [])];
  const set = (type: string, holds: boolean, reasonIfNot?: string): void => {
    const index = conditions.findIndex((condition) => condition.type === type);
    const [old, value, reason] = [conditions[index], holds ? "True" : "False", holds ? undefined : reasonIfNot];
    if (old?.status === value && old.reason === reason) return;
    const lastTransitionTime = old?.status === value ? old.lastTransitionTime : now;
    conditions[index < 0 ? conditions.length : index] = { type, status: value, lastTransitionTime, reason };
  };
  const isTrue = (type: string): boolean => conditions.some((c) => c.type === type && c.status === "True");
  const { initContainerStatuses = [], containerStatuses = [], phase } = status;
  const isDoneOrUp = ({ ready, started }: ContainerStatus, i: number): boolean =>
    ready || (started === true && isSidecar(pod.spec.initContainers?.[i] ?? {}));
  const isInitialized = isTrue("Initialized") || initContainerStatuses.every(isDoneOrUp);
  const areReady =
    phase === "Running" &&
    containerStatuses.every(({ ready }) => ready) &&
    initContainerStatuses.every(({ ready }) => ready);
  const whyNot = phase === "Succeeded" ? "PodCompleted" : phase === "Failed" ? "PodFailed" : "ContainersNotReady";
  const areGatesOpen = pod.spec.readinessGates?.every(({ conditionType }) => isTrue(conditionType)) ?? true;
  set("PodReadyToStartContainers", phase === "Pending" || phase === "Running");
  set("Initialized", isInitialized, "ContainersNotInitialized");
  set("Ready", areReady && areGatesOpen, areReady ? "ReadinessGatesNotReady" : whyNot);
  set("ContainersReady", areReady, whyNot);
  set("PodScheduled", true);
  return conditions;
}

/** Lays the node's findings over the stored status, derives the conditions, and writes only if that changes anything. */
export async function reportStatus(
  cluster: Cluster,
  pod: Stored<Pod>,
  findings: PodStatus,
  now: string,
): Promise<void> {
  const merged = { ...pod.status, ...findings, observedGeneration: pod.metadata.generation };
  const status = { ...merged, conditions: conditionsOf(pod, merged, now) };
  if (jsonEqual(status, pod.status)) return;
  await cluster
    .update(pods, { ...pod, status }, { subresource: "status", fieldManager: "kubelet" })
    .catch(ignoreNotFound);
}

export function addresses(hostIP: string, podIP: string | undefined): PodStatus {
  return { hostIP, hostIPs: [{ ip: hostIP }], podIP, podIPs: podIP === undefined ? undefined : [{ ip: podIP }] };
}

/** Once nothing of a pod runs, a graceful deletion may finish. */
export async function confirmDeletion(cluster: Cluster, { metadata }: Stored<Pod>): Promise<void> {
  if (!metadata.deletionTimestamp || metadata.deletionGracePeriodSeconds === 0) return;
  const options = { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } };
  await cluster.delete(pods, metadata, options).catch(ignoreNotFound);
}

/** The server has checked the name, and fills it in where a pod has only one container. */
export function loggedContainer({ spec }: Pod, asked: string | undefined): string {
  return asked ?? spec.containers[0]?.name ?? "";
}

export function noPreviousLog({ metadata }: Pod, container: string): Error {
  return badRequest(`previous terminated container "${container}" in pod "${metadata.name}" not found`);
}
