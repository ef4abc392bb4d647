import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { HOST_RUNTIME_CLASS } from "../../api/berth/names.ts";
import { messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { containerTotals, isSidecar } from "../../api/pod-resources.ts";
import { wholeValue } from "../../api/quantity.ts";
import { formatTime } from "../../api/time.ts";
import type {
  Container,
  ContainerStateWaiting,
  ContainerStatus,
  Pod,
  PodSpec,
  PodStatus,
} from "../../api/types/core-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import { GPU_RESOURCE } from "../../model/node-kinds.ts";
import { isPodFinished } from "../../model/pod.ts";
import type { ClaimGate } from "../claims.ts";
import { addresses, asInitStatus, DEADLINE_EXCEEDED, deadlineMs } from "../pod-status.ts";
import { ContainerRuns } from "./container-runs.ts";
import type { GpuPool } from "./gpus.ts";
import { resolveLaunch } from "./launch.ts";
import type { Machine } from "./machine.ts";
import { PodPorts } from "./ports.ts";
import { processTrees } from "./process-table.ts";
import { refusalOf } from "./refusals.ts";
import type { Run, RunContext } from "./run.ts";
import { readRecord, writeRecord } from "./state-files.ts";

export interface PodContext extends RunContext {
  readonly cluster: Cluster;
  readonly machine: Machine;
  readonly gpuPool: GpuPool;
  readonly claims: ClaimGate;
  readonly takenPorts: Set<number>;
}

interface PodRecord {
  /** Set, with the GPUs, when the node accepts the pod. */
  readonly startedAtMs?: number;
  readonly gpus?: readonly string[];
  /** Set once the pod is being stopped; nothing starts after that. */
  readonly killAtMs?: number;
  readonly failure?: { readonly reason: string; readonly message: string };
}

const RETRY_MS = 1000;
const DEFAULT_GRACE_SECONDS = 30;
/** What the kubelet allows even a pod that was deleted by force. */
const SHORTEST_GRACE_SECONDS = 2;
const NO_CONTAINER_RUNTIME = {
  reason: "NoContainerRuntime",
  message: `this node runs no container images; set runtimeClassName: ${HOST_RUNTIME_CLASS} to run the command as a process`,
};

function gpusAskedBy(spec: PodSpec): number {
  return wholeValue(containerTotals(spec, "limits").get(GPU_RESOURCE) ?? "0");
}

/** The processes of one pod, and their files. */
export class HostPod {
  readonly dir: string;
  readonly ports: PodPorts;
  private readonly context: PodContext;
  private readonly containers = new Map<string, ContainerRuns>();
  private record: PodRecord;
  private holdsGpus = false;
  private obstacle: ContainerStateWaiting | undefined;

  /** Adopts whatever an earlier Berth left in the folder. */
  constructor(dir: string, context: PodContext) {
    this.dir = dir;
    this.context = context;
    mkdirSync(join(dir, "work"), { recursive: true, mode: 0o700 });
    this.record = readRecord<PodRecord>(join(dir, "pod.json")) ?? {};
    this.ports = new PodPorts(dir, {
      taken: context.takenPorts,
      processIds: () => [...processTrees([...this.liveGroups().values()]).values()].flatMap((tree) => [...tree.keys()]),
      onDrained: context.onEnd,
    });
    const found = readdirSync(dir).flatMap((file) => {
      const [, name, attempt] = /^([^.]+)\.(\d+)\.json$/.exec(file) ?? [];
      return name === undefined ? [] : [{ name, attempt: Number(attempt) }];
    });
    for (const { name, attempt } of found.sort((a, b) => a.attempt - b.attempt)) this.runsOf(name).adopt(attempt);
    if (this.record.killAtMs === undefined || this.isRunning) this.holdGpus();
  }

  get isRunning(): boolean {
    return this.liveRuns().length > 0;
  }

  liveRuns(): Run[] {
    return [...this.containers.values()].flatMap(({ current, isRunning }) => (current && isRunning ? [current] : []));
  }

  /** The process group of each running container, by its name. */
  liveGroups(): Map<string, number> {
    const groups = new Map<string, number>();
    for (const [name, { current, isRunning }] of this.containers)
      if (isRunning && current?.record.shim) groups.set(name, current.record.shim.group);
    return groups;
  }

  runsOf(name: string): ContainerRuns {
    let runs = this.containers.get(name);
    if (runs === undefined) this.containers.set(name, (runs = new ContainerRuns(this.dir, name, this.context)));
    return runs;
  }

  /** Starts and stops what the pod, or its absence, calls for. Returns when to look again, which may be never. */
  async advance(pod: Stored<Pod> | undefined): Promise<number> {
    if (pod === undefined) return this.stop(SHORTEST_GRACE_SECONDS);
    const { metadata, spec, status } = pod;
    for (const reported of [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]) {
      this.runsOf(reported.name).catchUpWith(reported);
    }
    const drainsUntilMs = metadata.deletionTimestamp && this.ports.drain(pod, this.nowMs());
    if (drainsUntilMs) return drainsUntilMs;
    const isWanted = !metadata.deletionTimestamp && !isPodFinished(pod) && this.record.killAtMs === undefined;
    if (isWanted) {
      if (this.record.startedAtMs === undefined) this.accept(pod);
      const { startedAtMs, failure } = this.record;
      if (startedAtMs === undefined) return this.obstacle === NO_CONTAINER_RUNTIME ? Infinity : this.nowMs() + RETRY_MS;
      const limitMs = deadlineMs(pod, startedAtMs);
      if (failure === undefined && !this.isDone(pod)) {
        if (this.nowMs() >= limitMs) this.save({ failure: DEADLINE_EXCEEDED });
        else {
          const wakeAtMs = await this.startDue(pod);
          if (!this.isDone(pod)) return Math.min(wakeAtMs, limitMs);
        }
      }
    }
    const grace = metadata.deletionGracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
    return this.stop(Math.max(Number(grace), SHORTEST_GRACE_SECONDS), spec.initContainers?.filter(isSidecar));
  }

  status(pod: Pod): PodStatus {
    const { initContainers, containers } = pod.spec;
    const { startedAtMs, killAtMs, failure } = this.record;
    const { address } = this.context.machine;
    const notYet = this.obstacle ?? { reason: initContainers?.length ? "PodInitializing" : "ContainerCreating" };
    const statusOf = (container: Container): ContainerStatus => {
      const policy = killAtMs === undefined ? this.policyOf(pod, container) : "Never";
      return this.runsOf(container.name).status(container, policy, notYet);
    };
    const mains = containers.map(({ name }) => this.runsOf(name));
    let phase = mains.every(({ current }) => current) ? "Running" : "Pending";
    if (killAtMs !== undefined && !this.isRunning) {
      phase = !failure && mains.every(({ hasSucceeded }) => hasSucceeded) ? "Succeeded" : "Failed";
    }
    return {
      phase,
      ...failure,
      ...addresses(address, address),
      startTime: startedAtMs === undefined ? undefined : formatTime(startedAtMs),
      initContainerStatuses: initContainers?.map((container) => asInitStatus(statusOf(container))),
      containerStatuses: containers.map(statusOf),
    };
  }

  private accept(pod: Stored<Pod>): void {
    if (pod.spec.runtimeClassName !== HOST_RUNTIME_CLASS) return void (this.obstacle = NO_CONTAINER_RUNTIME);
    const { gpuPool } = this.context;
    const startedAtMs = this.nowMs();
    const refusal = refusalOf(pod);
    if (refusal) return this.save({ startedAtMs, failure: { reason: "UnsupportedOnHost", message: refusal } });
    this.obstacle = this.context.claims.obstacleTo(pod);
    if (this.obstacle) return;
    const count = gpusAskedBy(pod.spec);
    if (count > gpuPool.size) {
      const message = `the pod asks for ${count} GPUs, and this machine has ${gpuPool.size}`;
      return this.save({ startedAtMs, failure: { reason: `OutOf${GPU_RESOURCE}`, message } });
    }
    const gpus = gpuPool.findFree(count);
    this.obstacle = gpus
      ? undefined
      : { reason: "WaitingForGpus", message: "another pod's processes still hold the GPUs" };
    if (gpus === undefined) return;
    this.save({ startedAtMs, gpus });
    this.holdGpus();
  }

  private holdGpus(): void {
    this.context.gpuPool.hold(this.record.gpus ?? []);
    this.holdsGpus = true;
  }

  private policyOf({ spec }: Pod, container: Container): string {
    const policy = container.restartPolicy ?? spec.restartPolicy ?? "Always";
    const runsOnce = spec.initContainers?.includes(container) && !isSidecar(container);
    return runsOnce && policy === "Always" ? "OnFailure" : policy;
  }

  /** Every main container has ended for good, or an init container has failed for good. */
  private isDone(pod: Pod): boolean {
    const isOver = (container: Container): boolean => {
      const runs = this.runsOf(container.name);
      return !runs.isRunning && runs.dueAtMs(this.policyOf(pod, container)) === undefined;
    };
    const { initContainers = [], containers } = pod.spec;
    return (
      containers.every(isOver) || initContainers.some((init) => isOver(init) && !this.runsOf(init.name).hasSucceeded)
    );
  }

  private async startDue(pod: Stored<Pod>): Promise<number> {
    const { initContainers = [], containers } = pod.spec;
    let wakeAtMs = Infinity;
    let spareGpus = this.record.gpus ?? [];
    for (const container of [...initContainers, ...containers]) {
      const runs = this.runsOf(container.name);
      const count = gpusAskedBy({ containers: [container] });
      wakeAtMs = Math.min(wakeAtMs, await this.startIfDue(pod, container, spareGpus.slice(0, count)));
      const isInit = initContainers.includes(container);
      // An init container's GPUs pass to those after it.
      if (!isInit || isSidecar(container)) spareGpus = spareGpus.slice(count);
      const hasStarted = runs.current !== undefined && runs.current.outcome?.reason !== "StartError";
      if (isInit && !(isSidecar(container) ? hasStarted : runs.hasSucceeded)) break;
    }
    return wakeAtMs;
  }

  private async startIfDue(pod: Stored<Pod>, container: Container, gpus: readonly string[]): Promise<number> {
    const runs = this.runsOf(container.name);
    const dueAtMs = (): number => runs.dueAtMs(this.policyOf(pod, container)) ?? Infinity;
    if (dueAtMs() > this.nowMs()) return dueAtMs();
    const { cluster, machine, signal } = this.context;
    const scratchDir = join(this.dir, "work");
    await this.ports.assign(pod);
    const portVariables = this.ports.variablesOf(container);
    const launch = await resolveLaunch({ cluster, machine, pod, container, gpus, scratchDir, portVariables }).catch(
      (error: unknown) => {
        runs.obstacle = { reason: "CreateContainerConfigError", message: messageOf(error) };
      },
    );
    if (launch === undefined || signal.aborted) return this.nowMs() + RETRY_MS;
    runs.start(launch);
    return dueAtMs();
  }

  /** Sidecars are told last. The GPUs are free only when every process has gone. */
  private stop(graceSeconds: number, sidecars: readonly Container[] = []): number {
    const killAtMs = Math.min(this.record.killAtMs ?? Infinity, this.nowMs() + graceSeconds * 1000);
    if (killAtMs !== this.record.killAtMs) this.save({ killAtMs });
    const live = this.liveRuns();
    if (live.length === 0) {
      if (this.holdsGpus) this.context.gpuPool.release(this.record.gpus ?? []);
      this.holdsGpus = false;
      this.ports.release();
    } else if (this.nowMs() >= killAtMs) {
      for (const run of live) run.kill();
    } else {
      const first = live.filter((run) => !sidecars.some(({ name }) => this.runsOf(name).current === run));
      for (const run of first.length > 0 ? first : live) run.terminate();
      return killAtMs;
    }
    return Infinity;
  }

  private nowMs(): number {
    return this.context.clock.nowMs();
  }

  private save(change: PodRecord): void {
    const record = { ...this.record, ...change };
    // A pod must stop even on a full disk, but must not start on one.
    if (change.killAtMs !== undefined) this.record = record;
    writeRecord(join(this.dir, "pod.json"), record);
    this.record = record;
  }
}
