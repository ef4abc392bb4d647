import { readdirSync } from "node:fs";
import { RENDEZVOUS_CONDITION } from "../../api/berth/names.ts";
import { declaredContainers, isSidecar, reportedStatuses } from "../../api/containers.ts";
import { messageOf } from "../../api/errors.ts";
import { controllerOf, type Stored } from "../../api/object.ts";
import { isActive } from "../../api/pod-phase.ts";
import { pods } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Container, ContainerStateWaiting, ContainerStatus, Pod, PodStatus } from "../../api/types/core-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import type { EventRecorder } from "../../client/events.ts";
import { addresses, asInitStatus, DEADLINE_EXCEEDED, deadlineMs } from "../pod-status.ts";
import { awaitsRendezvous, isFirstMember } from "../rendezvous.ts";
import { accept, type Gatekeeping } from "./acceptance.ts";
import { ContainerRuns } from "./container-runs.ts";
import { ContainerRunner } from "./containers/container-runner.ts";
import { Engine } from "./containers/engine.ts";
import { type Given, resolveGiven, type Sources } from "./environment.ts";
import type { Target } from "./handlers.ts";
import { Obstacle, Refusal } from "./obstacle.ts";
import { PodFolder } from "./pod-folder.ts";
import { PodPorts } from "./ports.ts";
import { ProcessRunner } from "./process-runner.ts";
import { processTrees } from "./process-table.ts";
import { takeFreePort } from "./rendezvous-port.ts";
import type { Run, RunContext } from "./run.ts";
import type { Runner } from "./runner.ts";
import type { Entrance } from "./streams.ts";
import { SHORTEST_GRACE_SECONDS, Supervisor } from "./supervisor.ts";
import { startVisit } from "./visit.ts";

export interface PodContext extends RunContext, Gatekeeping {
  readonly cluster: Cluster;
  readonly events: EventRecorder;
  readonly takenPorts: Set<number>;
  readonly onGpusFreed: () => void;
}

const RETRY_MS = 1000;
const DEFAULT_GRACE_SECONDS = 30;

const graceSecondsOf = ({ metadata, spec }: Pod): number =>
  Number(metadata.deletionGracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS);

function waitingFor(error: unknown): ContainerStateWaiting {
  return { reason: error instanceof Obstacle ? error.reason : "CreateContainerConfigError", message: messageOf(error) };
}

function asObstacle(error: unknown): never {
  throw new Obstacle("CreateContainerConfigError", messageOf(error));
}

/** The life of one pod on this machine, whether it runs as processes or as containers. */
export class HostPod {
  readonly folder: PodFolder;
  readonly ports: PodPorts;
  private readonly context: PodContext;
  private readonly containers = new Map<string, ContainerRuns>();
  private readonly targets = new WeakMap<Run, Promise<Target>>();
  /** Ends the work, such as a pull, that only serves to start containers. */
  private readonly starting = new AbortController();
  private hasGivenBack = false;
  private runner: Runner | undefined;
  private obstacle: ContainerStateWaiting | undefined;

  /** Adopts whatever an earlier Berth left in the folder. */
  constructor(dir: string, context: PodContext) {
    this.folder = new PodFolder(dir);
    this.context = context;
    this.ports = new PodPorts(dir, {
      taken: context.takenPorts,
      ownAddress: async () => this.runner?.confirmedAddress?.([...this.liveRuns().values()][0]),
      processIds: () => [...processTrees([...this.liveRuns().values()]).values()].flatMap((tree) => [...tree.keys()]),
      onDrained: context.onChange,
    });
    const found = readdirSync(dir).flatMap((file) => {
      const [, name, attempt] = /^([^.]+)\.(\d+)\.json$/.exec(file) ?? [];
      return name === undefined ? [] : [{ name, attempt: Number(attempt) }];
    });
    for (const { name, attempt } of found.sort((a, b) => a.attempt - b.attempt)) this.runsOf(name).adopt(attempt);
    const { grant, port } = this.folder.record;
    if (this.isOver) return;
    context.gpuPool.hold(this.folder.uid, grant?.holds ?? []);
    if (port !== undefined) context.takenPorts.add(port);
  }

  get isRunning(): boolean {
    return [...this.containers.values()].some(({ isRunning }) => isRunning);
  }

  /** It has been stopped, and nothing of it runs. */
  get isOver(): boolean {
    return this.folder.record.killAtMs !== undefined && !this.isRunning;
  }

  /** Once it has one. */
  get address(): string | undefined {
    return this.runner?.address;
  }

  /** By the name of the container. */
  liveRuns(): Map<string, Run> {
    return new Map(
      [...this.containers].flatMap(([name, { current, isRunning }]) => (current && isRunning ? [[name, current]] : [])),
    );
  }

  runsOf(name: string): ContainerRuns {
    let runs = this.containers.get(name);
    if (runs === undefined) this.containers.set(name, (runs = new ContainerRuns(this.folder.dir, name, this.context)));
    return runs;
  }

  /** Starts and stops what the pod, or its absence, calls for. Returns when to look again, which may be never. */
  async advance(pod: Stored<Pod> | undefined): Promise<number> {
    if (pod === undefined) return this.stop(SHORTEST_GRACE_SECONDS);
    const { folder } = this;
    for (const reported of reportedStatuses(pod)) this.runsOf(reported.name).catchUpWith(reported);
    for (const container of declaredContainers(pod.spec)) this.supervise(pod, container);
    const drainsUntilMs = pod.metadata.deletionTimestamp && this.ports.drain(pod, this.nowMs());
    if (drainsUntilMs) return drainsUntilMs;
    const isWanted = isActive(pod) && folder.record.killAtMs === undefined;
    if (isWanted) {
      if (folder.record.startedAtMs === undefined) await this.accept(pod);
      const { startedAtMs, failure } = folder.record;
      if (startedAtMs === undefined) return this.nowMs() + RETRY_MS;
      const limitMs = deadlineMs(pod, startedAtMs);
      if (failure === undefined && !this.isDone(pod)) {
        if (this.nowMs() >= limitMs) folder.save({ failure: DEADLINE_EXCEEDED });
        else {
          const wakeAtMs = await this.startDue(pod);
          if (!this.isDone(pod)) return Math.min(wakeAtMs, limitMs);
        }
      }
    }
    return this.stop(Math.max(graceSecondsOf(pod), SHORTEST_GRACE_SECONDS), pod.spec.initContainers?.filter(isSidecar));
  }

  status(pod: Stored<Pod>): PodStatus {
    const { initContainers, containers } = pod.spec;
    const { startedAtMs, killAtMs, failure, port } = this.folder.record;
    const notYet = this.obstacle ?? { reason: initContainers?.length ? "PodInitializing" : "ContainerCreating" };
    const statusOf = (container: Container): ContainerStatus => {
      const policy = killAtMs === undefined ? this.policyOf(pod, container) : "Never";
      return this.runsOf(container.name).status(container, policy, notYet);
    };
    const mains = containers.map(({ name }) => this.runsOf(name));
    const hasBegun = ({ current, previous, isRunning, supervisor }: ContainerRuns): boolean =>
      current !== undefined && (previous !== undefined || !isRunning || supervisor?.hasBegun !== false);
    let phase = mains.every(hasBegun) ? "Running" : "Pending";
    if (this.isOver) phase = !failure && mains.every(({ hasSucceeded }) => hasSucceeded) ? "Succeeded" : "Failed";
    const conditions = pod.status?.conditions ?? [];
    const isOfferNew = port !== undefined && !conditions.some(({ type }) => type === RENDEZVOUS_CONDITION);
    return {
      phase,
      ...failure,
      ...addresses(this.context.machine.address, this.address ?? pod.status?.podIP),
      ...(isOfferNew && {
        conditions: [...conditions, { type: RENDEZVOUS_CONDITION, status: "True", message: `${port}` }],
      }),
      startTime: startedAtMs === undefined ? undefined : formatTime(startedAtMs),
      initContainerStatuses: initContainers?.map((container) => asInitStatus(statusOf(container))),
      containerStatuses: containers.map(statusOf),
    };
  }

  /** Nothing unless the container runs. */
  async entrance(name: string): Promise<Entrance | undefined> {
    const run = this.liveRuns().get(name);
    return (run && this.targets.get(run))?.catch(() => undefined);
  }

  /** Berth is stopping. */
  leave(): void {
    this.starting.abort();
  }

  private async accept(pod: Stored<Pod>): Promise<void> {
    const { folder, context } = this;
    this.obstacle = undefined;
    try {
      const decisions = await accept(pod, context);
      if (context.signal.aborted) return;
      folder.save({ ...decisions, startedAtMs: this.nowMs() });
    } catch (error) {
      if (!(error instanceof Obstacle)) throw error;
      // Its controller would replace a failed pod at once, and without end.
      const isReplaced = pod.spec.restartPolicy === "Always" && controllerOf(pod) !== undefined;
      if (!(error instanceof Refusal) || isReplaced) this.obstacle = waitingFor(error);
      else folder.save({ startedAtMs: this.nowMs(), failure: { reason: error.reason, message: error.message } });
    }
  }

  private runnerFor(pod: Pod): Runner {
    const { folder, context } = this;
    const { engine } = folder.record;
    const { address } = context.machine;
    return (this.runner ??= engine
      ? new ContainerRunner(folder, new Engine(engine), pod, address, { ...context, signal: this.starting.signal })
      : new ProcessRunner(folder, pod, address));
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
    const { folder } = this;
    this.obstacle = undefined;
    if (awaitsRendezvous(pod)) {
      if (isFirstMember(pod) && folder.record.port === undefined)
        folder.save({ port: await takeFreePort(this.context.takenPorts) });
      this.obstacle = { reason: "WaitingForRendezvous" };
      return Infinity;
    }
    const all = declaredContainers(pod.spec);
    // What has let a later container start does not hold the others up again.
    const reached = all.findLastIndex(({ name }) => this.runsOf(name).current);
    let wakeAtMs = Infinity;
    for (const [position, container] of all.entries()) {
      const runs = this.runsOf(container.name);
      wakeAtMs = Math.min(wakeAtMs, await this.startIfDue(pod, container));
      const isInit = !pod.spec.containers.includes(container);
      const isHooked = !runs.isRunning || runs.supervisor?.hasBegun;
      const letsOthersStart = isInit
        ? isSidecar(container)
          ? runs.supervisor?.isStarted
          : runs.hasSucceeded
        : isHooked;
      if (position >= reached && !letsOthersStart) break;
    }
    return wakeAtMs;
  }

  private async startIfDue(pod: Stored<Pod>, container: Container): Promise<number> {
    const runs = this.runsOf(container.name);
    const dueAtMs = (): number => runs.dueAtMs(this.policyOf(pod, container)) ?? Infinity;
    if (dueAtMs() > this.nowMs()) return dueAtMs();
    const runner = this.runnerFor(pod);
    const start = { sources: this.sourcesOf(pod), container, attempt: runs.nextAttempt, gpus: this.gpusOf(container) };
    try {
      if (!this.folder.record.engine) await this.ports.assign(pod);
      await runner.prepare(start);
      const given = await this.resolve(pod, container);
      const plan = await runner.plan(start, given);
      if (this.context.signal.aborted) return Infinity;
      runs.start(plan);
      this.supervise(pod, container, given);
      return dueAtMs();
    } catch (error) {
      runs.obstacle = waitingFor(error);
      return this.nowMs() + RETRY_MS;
    }
  }

  private sourcesOf(pod: Stored<Pod>): Sources {
    return { cluster: this.context.cluster, machine: this.context.machine, pod, address: this.address };
  }

  private gpusOf({ name }: Container): readonly string[] {
    return this.folder.record.grant?.visible.find(([container]) => container === name)?.[1] ?? [];
  }

  private resolve(pod: Stored<Pod>, container: Container): Promise<Given> {
    return resolveGiven(
      this.sourcesOf(pod),
      container,
      this.gpusOf(container),
      this.folder.record.engine ? [] : this.ports.variablesOf(container),
    );
  }

  /** Variables are never written to disk, so those of an adopted run are resolved again when first needed. */
  private supervise(pod: Stored<Pod>, container: Container, given?: Given): void {
    const { context } = this;
    const runs = this.runsOf(container.name);
    const run = runs.current;
    if (run === undefined || !runs.isRunning || runs.supervisor) return;
    const runner = this.runnerFor(pod);
    const target = runner
      .enter(run, container, async () => (given ??= await this.resolve(pod, container).catch(asObstacle)))
      .then((enter): Target => ({
        run,
        container,
        clock: context.clock,
        dial: (port) => this.ports.dial(port),
        account: run.record.container ? undefined : this.folder.record.account,
        async visit(argv, { stdin, tty }, signal) {
          return startVisit(
            context.shells,
            await enter(argv, { hasInput: stdin, hasTerminal: tty }),
            run.record.shim?.tag,
            signal,
          );
        },
      }));
    this.targets.set(run, target);
    runs.supervisor = new Supervisor(run, context, {
      target,
      container,
      graceSeconds: graceSecondsOf(pod),
      reported: reportedStatuses(pod).find(
        ({ name, restartCount }) => name === container.name && restartCount === run.record.attempt,
      ),
      warn: (reason, message) => context.events.warning(pods, pod, reason, message),
    });
  }

  /** Sidecars are told last, one by one in reverse. The GPUs are free only when every process has gone. */
  private stop(graceSeconds: number, sidecars: readonly Container[] = []): number {
    const { folder, context } = this;
    this.starting.abort();
    const killAtMs = Math.min(folder.record.killAtMs ?? Infinity, this.nowMs() + graceSeconds * 1000);
    if (killAtMs !== folder.record.killAtMs) folder.save({ killAtMs });
    const live = [...this.liveRuns()];
    if (live.length === 0) this.giveBack();
    const turnOf = (name: string): number =>
      sidecars.length - (sidecars.findIndex((each) => each.name === name) + 1 || sidecars.length + 1);
    const turn = Math.min(...live.map(([name]) => turnOf(name)));
    for (const [name, run] of live) {
      if (turnOf(name) > turn && this.nowMs() < killAtMs) continue;
      (this.runsOf(name).supervisor ??= new Supervisor(run, context, undefined)).stop(killAtMs);
    }
    return live.length > 0 && this.nowMs() < killAtMs ? killAtMs : Infinity;
  }

  private giveBack(): void {
    const { folder, context } = this;
    if (this.hasGivenBack) return;
    this.hasGivenBack = true;
    this.ports.release();
    context.takenPorts.delete(folder.record.port ?? 0);
    if (context.gpuPool.release(folder.uid)) context.onGpusFreed();
  }

  private nowMs(): number {
    return this.context.clock.nowMs();
  }
}
