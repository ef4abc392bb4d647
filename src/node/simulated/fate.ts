import { EXIT_CODE_ANNOTATION, RUN_FOR_ANNOTATION } from "../../api/berth/names.ts";
import { isSidecar } from "../../api/containers.ts";
import { parseDurationMs } from "../../api/duration.ts";
import { formatTime } from "../../api/time.ts";
import type { ContainerState, ContainerStateWaiting, Pod, PodStatus } from "../../api/types/core-v1.ts";
import { asInitStatus, containerStatus, DEADLINE_EXCEEDED, deadlineMs } from "../pod-status.ts";

/** When and how a simulated pod ends. */
export interface Fate {
  readonly atMs: number;
  readonly exitCode: number;
  readonly reason?: string;
  readonly message?: string;
}

const TERMINATED_CODE = 143;

export function fateOf(pod: Pod, startedAtMs: number, nowMs: number): Fate {
  const runFor = pod.metadata.annotations?.[RUN_FOR_ANNOTATION];
  const runForMs = runFor === undefined ? Infinity : parseDurationMs(runFor);
  if (runForMs === undefined || runForMs < 0) {
    const message = `annotation ${RUN_FOR_ANNOTATION}: ${JSON.stringify(runFor)} is not a duration such as 90s or 1h30m`;
    return { atMs: nowMs, exitCode: 1, reason: "InvalidRunFor", message };
  }
  const code = pod.metadata.annotations?.[EXIT_CODE_ANNOTATION] ?? "0";
  if (!/^\d+$/.test(code) || Number(code) > 255) {
    const message = `annotation ${EXIT_CODE_ANNOTATION}: ${JSON.stringify(code)} is not a number from 0 to 255`;
    return { atMs: nowMs, exitCode: 1, reason: "InvalidExitCode", message };
  }
  const limitMs = deadlineMs(pod, startedAtMs);
  const fate: Fate =
    limitMs < startedAtMs + runForMs
      ? { atMs: limitMs, exitCode: TERMINATED_CODE, ...DEADLINE_EXCEEDED }
      : { atMs: startedAtMs + runForMs, exitCode: Number(code) };
  return pod.metadata.deletionTimestamp && nowMs < fate.atMs ? { atMs: nowMs, exitCode: TERMINATED_CODE } : fate;
}

/** Running, or ended as `end` says. Init containers take no time. */
export function simulatedStatus({ spec }: Pod, startedAt: string, end: Fate | undefined): PodStatus {
  const terminated = (exitCode: number, finishedAt: string): ContainerState => ({
    terminated: { exitCode, reason: exitCode === 0 ? "Completed" : "Error", startedAt, finishedAt },
  });
  const state = end ? terminated(end.exitCode, formatTime(end.atMs)) : { running: { startedAt } };
  return {
    phase: end === undefined ? "Running" : end.exitCode === 0 ? "Succeeded" : "Failed",
    ...(end?.reason !== undefined && { reason: end.reason, message: end.message }),
    startTime: startedAt,
    initContainerStatuses: spec.initContainers?.map((container) =>
      asInitStatus(containerStatus(container, isSidecar(container) ? state : terminated(0, startedAt))),
    ),
    containerStatuses: spec.containers.map((container) => containerStatus(container, state)),
  };
}

export function waitingStatus({ spec }: Pod, waiting: ContainerStateWaiting): PodStatus {
  return {
    phase: "Pending",
    initContainerStatuses: spec.initContainers?.map((container) => containerStatus(container, { waiting })),
    containerStatuses: spec.containers.map((container) => containerStatus(container, { waiting })),
  };
}
