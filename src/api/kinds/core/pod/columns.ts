import { hasCondition } from "../../../conditions.ts";
import { isSidecar } from "../../../containers.ts";
import { ageOf } from "../../../duration.ts";
import type { Column, TableRowCondition } from "../../../kind.ts";
import { isPodFinished } from "../../../pod-phase.ts";
import type { ContainerStateTerminated, ContainerStatus, Pod } from "../../../types/core-v1.ts";
import { ageColumn, nameColumn, orNone } from "../columns.ts";

function endingOf({ reason, signal, exitCode }: ContainerStateTerminated): string {
  return reason || (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);
}

interface Progress {
  /** The init containers up to and including the one that is holding the pod up. */
  readonly reached: readonly ContainerStatus[];
  readonly sidecars: readonly ContainerStatus[];
  /** Set while an init container is holding the pod up. */
  readonly initStatus: string | undefined;
  readonly containersCount: boolean;
}

function progressOf(pod: Pod): Progress {
  const { initContainers = [] } = pod.spec;
  const statuses = pod.status?.initContainerStatuses ?? [];
  const sidecarNames = new Set(initContainers.filter(isSidecar).map(({ name }) => name));
  const index = statuses.findIndex(
    ({ name, state, started }) => state?.terminated?.exitCode !== 0 && !(sidecarNames.has(name) && started),
  );
  const reached = index < 0 ? statuses : statuses.slice(0, index + 1);
  const { terminated, waiting } = statuses[index]?.state ?? {};
  const waitingFor = waiting?.reason === "PodInitializing" ? undefined : waiting?.reason;
  const obstacle = terminated ? endingOf(terminated) : waitingFor || `${index}/${initContainers.length}`;
  return {
    reached,
    sidecars: reached.filter(({ name }) => sidecarNames.has(name)),
    initStatus: index < 0 ? undefined : `Init:${obstacle}`,
    containersCount: index < 0 || hasCondition(pod, "Initialized"),
  };
}

const isServing = ({ ready, state }: ContainerStatus): boolean => ready && state?.running !== undefined;

function containersStatus(pod: Pod): string | undefined {
  const statuses = pod.status?.containerStatuses ?? [];
  const troubleOf = ({ state }: ContainerStatus): string | undefined =>
    state?.waiting?.reason || (state?.terminated && endingOf(state.terminated));
  const first = statuses.map(troubleOf).find(Boolean);
  if (first !== "Completed" || !statuses.some(isServing)) return first;
  return hasCondition(pod, "Ready") ? "Running" : "NotReady";
}

/** The one word that kubectl shows for a pod. */
function podStatusWord(pod: Pod): string {
  const { phase = "", reason, conditions } = pod.status ?? {};
  if (pod.metadata.deletionTimestamp) {
    if (reason === "NodeLost") return "Unknown";
    if (!isPodFinished(pod)) return "Terminating";
  }
  const { initStatus, containersCount } = progressOf(pod);
  const isGated = conditions?.some((c) => c.type === "PodScheduled" && c.reason === "SchedulingGated");
  return (containersCount && containersStatus(pod)) || initStatus || (isGated ? "SchedulingGated" : reason || phase);
}

function readyCell(pod: Pod): string {
  const { sidecars, containersCount } = progressOf(pod);
  const serving = containersCount ? (pod.status?.containerStatuses?.filter(isServing).length ?? 0) : 0;
  const total = pod.spec.containers.length + (pod.spec.initContainers?.filter(isSidecar).length ?? 0);
  return `${serving + sidecars.filter(({ started, ready }) => started && ready).length}/${total}`;
}

function restartsCell(pod: Pod, nowMs: number): string {
  const { reached, sidecars, containersCount } = progressOf(pod);
  const counted = containersCount ? [...sidecars, ...(pod.status?.containerStatuses ?? [])] : reached;
  const restarts = counted.reduce((sum, { restartCount }) => sum + restartCount, 0);
  const last = counted
    .map(({ lastState }) => lastState?.terminated?.finishedAt ?? "")
    .sort()
    .at(-1);
  return restarts > 0 && last ? `${restarts} (${ageOf(last, nowMs)} ago)` : String(restarts);
}

function gatesCell(pod: Pod): string {
  const gates = pod.spec.readinessGates ?? [];
  if (gates.length === 0) return "<none>";
  return `${gates.filter(({ conditionType }) => hasCondition(pod, conditionType)).length}/${gates.length}`;
}

export const podColumns: readonly Column<Pod>[] = [
  nameColumn,
  { name: "Ready", value: readyCell },
  { name: "Status", value: podStatusWord },
  { name: "Restarts", value: restartsCell },
  ageColumn,
  { name: "IP", priority: 1, value: ({ status }) => orNone(status?.podIP) },
  { name: "Node", priority: 1, value: ({ spec }) => orNone(spec.nodeName) },
  { name: "Nominated Node", priority: 1, value: ({ status }) => orNone(status?.nominatedNodeName) },
  { name: "Readiness Gates", priority: 1, value: gatesCell },
];

export function podRowConditions(pod: Pod): readonly TableRowCondition[] | undefined {
  if (!isPodFinished(pod)) return undefined;
  const reason = pod.status?.phase ?? "";
  const message = reason === "Failed" ? "The pod failed." : "The pod has completed successfully.";
  return [{ type: "Completed", status: "True", reason, message }];
}
