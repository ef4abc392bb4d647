import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { badRequest } from "../../api/errors.ts";
import type { Load, PodReport } from "../../api/metrics/report.ts";
import type { Stored } from "../../api/object.ts";
import { pods } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { Informer } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import { isPodFinished } from "../../model/pod.ts";
import type { NodeAccess } from "../access.ts";
import { ClaimGate } from "../claims.ts";
import { confirmDeletion, loggedContainer, noPreviousLog, reportStatus } from "../pod-status.ts";
import { inheritableDescriptors } from "./descriptors.ts";
import { discoverGpus, type Gpu, GpuPool } from "./gpus.ts";
import { HostPod } from "./host-pod.ts";
import { readLogFile, refuseTimeOptions } from "./log-file.ts";
import { describeMachine, type NodeSettings, stateDirIn } from "./machine.ts";
import { Meter } from "./meter.ts";
import { registerMachine } from "./registration.ts";
import type { Run } from "./run.ts";

export interface HostNodeOptions {
  /** Processes outlive Berth, and are adopted from here at its next start. Without one, they end with it. */
  readonly dataDir: string | undefined;
  /** By default, what nvidia-smi reports. */
  readonly gpus?: readonly Gpu[];
  readonly settings?: NodeSettings;
  /** A joined machine writes only its own objects. A removed one writes none, and only ends what it still runs. */
  readonly role?: "server" | "joined" | "removed";
}

export interface HostNode extends NodeAccess {
  readonly name: string;
}

/** Real time, as processes know no other. */
const POLL_MS = 250;

/** Makes this machine a node that runs `runtimeClassName: host` pods as processes. */
export async function startHostNode(
  runtime: Runtime,
  { dataDir, gpus, settings, role = "server" }: HostNodeOptions,
): Promise<HostNode> {
  const { cluster, clock, signal, reportError } = runtime;
  gpus ??= await discoverGpus().catch((error: unknown) => {
    reportError("counting GPUs, so this machine offers none", error);
    return [];
  });
  const isEphemeral = dataDir === undefined;
  const stateDir = isEphemeral ? mkdtempSync(join(tmpdir(), "berth-node-")) : stateDirIn(dataDir);
  const podsDir = join(stateDir, "pods");
  mkdirSync(podsDir, { recursive: true, mode: 0o700 });
  const machine = describeMachine(stateDir, gpus, settings);
  const gpuPool = new GpuPool(gpus);
  const hiddenFds = inheritableDescriptors();
  const claims = new ClaimGate(runtime, ({ metadata }) => queue.add(metadata.uid));
  const mirror = new Informer(runtime, pods, { fieldSelector: `spec.nodeName=${machine.name}` });
  /** By uid, since a name can be reused while its processes are still dying. */
  const bound = new Map<string, Stored<Pod>>();
  const hosted = new Map<string, HostPod>();
  const running = new Set<HostPod>();
  const takenPorts = new Set<number>();

  function hostPod(uid: string): HostPod {
    let found = hosted.get(uid);
    if (found === undefined) {
      const context = {
        ...runtime,
        machine,
        gpuPool,
        claims,
        isEphemeral,
        hiddenFds,
        takenPorts,
        onEnd: () => queue.add(uid),
      };
      hosted.set(uid, (found = new HostPod(join(podsDir, uid), context)));
    }
    return found;
  }

  async function reconcile(uid: string): Promise<Next> {
    const pod = bound.get(uid);
    if (pod === undefined && !hosted.has(uid)) return;
    const processes = hostPod(uid);
    running.add(processes);
    const wakeAtMs = await processes.advance(pod);
    if (signal.aborted) return;
    // Set before writing, so that a server that refuses writes cannot put off a kill.
    if (wakeAtMs < Infinity) queue.addAt(uid, wakeAtMs);
    if (!processes.isRunning) running.delete(processes);
    if (pod === undefined) {
      if (processes.isRunning) return;
      await rm(processes.dir, { recursive: true, force: true });
      hosted.delete(uid);
    } else if (!isPodFinished(pod)) await reportStatus(cluster, pod, processes.status(pod), formatTime(clock.nowMs()));
    else if (!processes.isRunning) await confirmDeletion(cluster, pod);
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

  const liveRuns = (): Run[] => [...running].flatMap((processes) => processes.liveRuns());
  const polling = setInterval(() => liveRuns().forEach((run) => run.poll()), POLL_MS).unref();
  signal.addEventListener("abort", () => {
    clearInterval(polling);
    if (!isEphemeral) return;
    for (const run of liveRuns()) run.kill();
    rmSync(stateDir, { recursive: true, force: true, maxRetries: 3 });
  });
  if (role !== "removed") await registerMachine(runtime, machine, role === "joined");

  const meter = new Meter(() => [...running].flatMap((processes) => [...processes.liveGroups().values()]));
  return {
    name: machine.name,
    connect: (uid, port) =>
      hosted.get(uid)?.ports.connect(port) ?? Promise.reject(new Error("the pod does not run here")),
    openStream() {
      throw badRequest("a host process cannot be entered");
    },
    async usage() {
      const reading = await meter.read();
      return { ...reading.machine, windowMs: reading.windowMs, atMs: clock.nowMs() };
    },
    async podUsage(asked) {
      const { groups, windowMs } = await meter.read();
      const reports = new Map<string, PodReport>();
      for (const { uid } of asked.map((pod) => pod.metadata)) {
        const containers = new Map<string, Load>();
        for (const [name, group] of hosted.get(uid)?.liveGroups() ?? []) {
          const load = groups.get(group);
          if (load) containers.set(name, load);
        }
        if (containers.size > 0) reports.set(uid, { containers, windowMs, atMs: clock.nowMs() });
      }
      return reports;
    },
    async *readLogs(pod, options) {
      refuseTimeOptions(options);
      const name = loggedContainer(pod, options.container);
      const runs = hosted.get(pod.metadata.uid)?.runsOf(name);
      const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
      const waiting = [...initContainerStatuses, ...containerStatuses].find((c) => c.name === name)?.state?.waiting;
      // While a container waits to restart, its latest run is also its previous one.
      const run = options.previous && !(waiting && runs?.current?.outcome) ? runs?.previous : runs?.current;
      if (run) {
        return yield* readLogFile(run.logPath, options, () => {
          // A follower must be able to tell a server that stopped from a command that ended.
          signal.throwIfAborted();
          return run.outcome === undefined;
        });
      }
      if (options.previous) throw noPreviousLog(pod, name);
      const subject = `container "${name}" in pod "${pod.metadata.name}"`;
      if (isPodFinished(pod)) throw badRequest(`${subject} never ran: ${pod.status?.message ?? "the pod ended first"}`);
      throw badRequest(`${subject} is waiting to start: ${waiting?.reason ?? "ContainerCreating"}`);
    },
  };
}
