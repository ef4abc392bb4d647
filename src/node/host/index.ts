import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { pods } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import { Informer } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import type { NodeAccess } from "../access.ts";
import { ClaimGate } from "../claims.ts";
import { confirmDeletion, reportStatus } from "../pod-status.ts";
import { accessTo } from "./access.ts";
import { engineCandidates } from "./containers/engine.ts";
import { GpuPool } from "./gpus/pool.ts";
import { type Gpu, type Survey, surveyGpus } from "./gpus/survey.ts";
import { HostPod } from "./host-pod.ts";
import { Janitor } from "./janitor.ts";
import { DEFAULT_ROTATION, type Rotation } from "./log-writer.ts";
import { describeMachine, type NodeSettings, stateDirIn } from "./machine.ts";
import { enforceMemoryLimits } from "./memory-guard.ts";
import { Meter } from "./meter.ts";
import { registerMachine } from "./registration.ts";
import type { Run } from "./run.ts";
import { Shells } from "./shell.ts";
import { isLikelyToAnswer, startUpkeep, surveyor } from "./upkeep.ts";

export interface HostNodeOptions {
  /** Processes outlive Berth, and are adopted from here at its next start. Without one, they end with it. */
  readonly dataDir: string | undefined;
  /** By default, what nvidia-smi reports. */
  readonly gpus?: readonly Gpu[] | (() => Promise<Survey>);
  readonly rotation?: Rotation;
  readonly settings?: NodeSettings;
  /** A joined machine writes only its own objects. A removed one writes none, and only ends what it still runs. */
  readonly role?: "server" | "joined" | "removed";
}

export interface HostNode extends NodeAccess {
  readonly name: string;
}

/** Real time, as processes know no other. */
const POLL_MS = 250;
const LONGEST_POLL_MS = 2000;

/** Makes this machine a node that runs `runtimeClassName: host` pods as processes, and others as containers. */
export async function startHostNode(runtime: Runtime, options: HostNodeOptions): Promise<HostNode> {
  const { dataDir, gpus, settings, role = "server", rotation = DEFAULT_ROTATION } = options;
  const { cluster, clock, signal, reportError } = runtime;
  const isEphemeral = dataDir === undefined;
  const stateDir = isEphemeral ? mkdtempSync(join(tmpdir(), "berth-node-")) : stateDirIn(dataDir);
  const podsDir = join(stateDir, "pods");
  mkdirSync(podsDir, { recursive: true, mode: 0o700 });
  const machine = describeMachine(stateDir, settings);
  const gpuPool = new GpuPool(stateDir);
  const survey = typeof gpus === "object" ? async () => ({ gpus, cards: [] }) : (gpus ?? surveyGpus);
  const upkeep = { machine, gpuPool, survey, enginePaths: engineCandidates(settings?.engine ?? "none") };
  machine.awaitsEngine = isLikelyToAnswer(upkeep.enginePaths);
  const surveyNow = surveyor(runtime, upkeep);
  const firstSurvey = await surveyNow();
  const claims = new ClaimGate(runtime, ({ metadata }) => queue.add(metadata.uid));
  const mirror = new Informer(runtime, pods, { fieldSelector: `spec.nodeName=${machine.name}` });
  /** By uid, since a name can be reused while its processes are still dying. */
  const bound = new Map<string, Stored<Pod>>();
  const hosted = new Map<string, HostPod>();
  const running = new Set<HostPod>();
  const shared = {
    ...runtime,
    machine,
    gpuPool,
    claims,
    isEphemeral,
    rotation,
    shells: new Shells(),
    events: new EventRecorder(runtime, "kubelet"),
    takenPorts: new Set<number>(),
    onGpusFreed() {
      for (const [uid, pod] of bound) if (pod.status?.phase === "Pending") queue.add(uid);
    },
  };

  const janitor = isEphemeral ? new Janitor(shared.shells, stateDir) : undefined;

  function hostPod(uid: string): HostPod {
    let found = hosted.get(uid);
    if (found === undefined)
      hosted.set(uid, (found = new HostPod(join(podsDir, uid), { ...shared, onChange: () => queue.add(uid) })));
    return found;
  }

  async function reconcile(uid: string): Promise<Next> {
    const pod = bound.get(uid);
    if (pod === undefined && !hosted.has(uid)) return;
    const processes = hostPod(uid);
    running.add(processes);
    if (!processes.isOver) janitor?.summon();
    const wakeAtMs = await processes.advance(pod);
    if (signal.aborted) return;
    // Set before writing, so that a server that refuses writes cannot put off a kill.
    if (wakeAtMs < Infinity) queue.addAt(uid, wakeAtMs);
    const { isOver } = processes;
    if (isOver) running.delete(processes);
    if (running.size === 0) janitor?.dismiss();
    if (pod && !isPodFinished(pod)) await reportStatus(cluster, pod, processes.status(pod), formatTime(clock.nowMs()));
    if (!isOver) return;
    if (pod === undefined) {
      await processes.folder.remove();
      hosted.delete(uid);
      queue.forget(uid);
    } else if (isPodFinished(pod)) {
      await confirmDeletion(cluster, pod);
      await processes.folder.release();
    }
  }

  const queue = new WorkQueue(runtime, { name: "host pod", after: [mirror.synced], reconcile });
  for (const entry of readdirSync(podsDir, { withFileTypes: true })) {
    if (!entry.isDirectory()) continue;
    hostPod(entry.name);
    queue.add(entry.name);
  }
  mirror.subscribe((pod, old) => {
    const { metadata, spec } = pod ?? old ?? {};
    if (metadata === undefined || spec?.nodeName !== machine.name) return;
    if (pod) bound.set(metadata.uid, pod);
    else bound.delete(metadata.uid);
    queue.add(metadata.uid);
  });

  const liveRuns = (): Run[] => [...running].flatMap((processes) => [...processes.liveRuns().values()]);
  async function poll(): Promise<void> {
    const startMs = performance.now();
    try {
      for (const run of liveRuns()) run.poll();
      await enforceMemoryLimits(liveRuns());
    } catch (error) {
      if (!signal.aborted) reportError("watching over processes", error);
    }
    // Among thousands of processes a look takes long, and must not take over the machine.
    const pauseMs = Math.min(Math.max(POLL_MS, 10 * (performance.now() - startMs)), LONGEST_POLL_MS);
    if (!signal.aborted) polling = setTimeout(() => void poll(), pauseMs).unref();
  }
  let polling = setTimeout(() => void poll(), POLL_MS).unref();
  signal.addEventListener("abort", () => {
    clearTimeout(polling);
    for (const processes of running) processes.leave();
    if (!isEphemeral) return;
    janitor?.dismiss();
    for (const run of liveRuns()) run.kill();
    for (const { folder } of hosted.values()) folder.abandon();
    rmSync(stateDir, { recursive: true, force: true, maxRetries: 3 });
  });
  if (role !== "removed") {
    await registerMachine(runtime, machine, role === "joined");
    await startUpkeep(runtime, upkeep, surveyNow, firstSurvey);
  }

  return { name: machine.name, ...accessTo(hosted, new Meter(liveRuns), runtime) };
}
