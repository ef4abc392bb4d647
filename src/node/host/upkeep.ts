/** Keeps what the cluster knows of this machine in step with its GPUs and its container engine. */
import { existsSync } from "node:fs";
import { ENGINE_LABEL, HOST_KEY } from "../../api/berth/names.ts";
import { messageOf } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { nodes } from "../../api/resources.ts";
import type { Cluster } from "../../client/cluster.ts";
import type { Runtime } from "../../client/runtime.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import { GPU_LABEL_KEYS, GPU_RESOURCE } from "../../model/node-kinds.ts";
import { askEngine, type EngineInfo } from "./containers/engine.ts";
import type { GpuPool } from "./gpus/pool.ts";
import { publishGpus } from "./gpus/publish.ts";
import { NOT_INSTALLED, type Survey } from "./gpus/survey.ts";
import { type Machine, nodeOf } from "./machine.ts";

const SURVEY_PERIOD_MS = 30_000;
const ENGINE_RETRY_MS = 60_000;

/** Changes only what the machine finds out about itself, since the rest is its administrator's. */
async function refreshNode(cluster: Cluster, machine: Machine): Promise<void> {
  const wanted = nodeOf(machine);
  const { metadata, spec, status } = await cluster.get(nodes, { name: machine.name });
  const stale = [ENGINE_LABEL, ...GPU_LABEL_KEYS].filter(
    (key) => metadata.labels?.[key] !== wanted.metadata.labels?.[key],
  );
  const own = wanted.spec?.taints?.filter(({ key }) => key === HOST_KEY) ?? [];
  const others = spec?.taints?.filter(({ key }) => key !== HOST_KEY) ?? [];
  if (stale.length > 0 || own.length + others.length !== (spec?.taints?.length ?? 0)) {
    const labels = Object.fromEntries(stale.map((key) => [key, wanted.metadata.labels?.[key] ?? null]));
    const body = {
      metadata: { labels, resourceVersion: metadata.resourceVersion },
      spec: { taints: [...own, ...others] },
    };
    await cluster.patch(nodes, metadata, { type: "merge", body });
  }
  const count = { [GPU_RESOURCE]: wanted.status?.capacity?.[GPU_RESOURCE] ?? null };
  if (jsonEqual(count, { [GPU_RESOURCE]: status?.capacity?.[GPU_RESOURCE] ?? null })) return;
  const body = { status: { capacity: count, allocatable: count } };
  await cluster.patch(nodes, metadata, { type: "merge", body }, { subresource: "status" });
}

/** docker's client is often there with nothing behind it, and nobody should wait to hear that. */
export function isLikelyToAnswer(paths: readonly string[]): boolean {
  return paths.some(
    (path) => path.endsWith("podman") || process.env.DOCKER_HOST !== undefined || existsSync("/var/run/docker.sock"),
  );
}

export interface Upkeep {
  readonly machine: Machine;
  readonly gpuPool: GpuPool;
  readonly survey: () => Promise<Survey>;
  readonly enginePaths: readonly string[];
}

/** Gives a function that surveys the GPUs now. It reports each fault once. */
export function surveyor({ reportError }: Runtime, { machine, gpuPool, survey }: Upkeep): () => Promise<Survey> {
  let lastFault: string | undefined = NOT_INSTALLED;
  return async () => {
    const found = await survey();
    if (found.fault !== undefined && found.fault !== lastFault)
      reportError("counting GPUs, so those that did not answer get no work", new Error(found.fault));
    lastFault = found.fault;
    gpuPool.update(found);
    machine.gpus = gpuPool.all;
    return found;
  };
}

/** Resolves once the GPUs of the first survey have been published. */
export async function startUpkeep(
  runtime: Runtime,
  upkeep: Upkeep,
  surveyNow: () => Promise<Survey>,
  first: Survey,
): Promise<void> {
  const { cluster, clock, signal, reportError } = runtime;
  const { machine, enginePaths } = upkeep;
  const publish = (): Promise<void> => publishGpus(cluster, machine.name, machine.gpus);
  const queue: WorkQueue = new WorkQueue(runtime, {
    name: "this machine's",
    async reconcile(part) {
      if (part === "node") return refreshNode(cluster, machine);
      await surveyNow();
      await publish();
      queue.add("node");
      return { wakeAtMs: clock.nowMs() + SURVEY_PERIOD_MS };
    },
  });

  /** Outside the queue, since nothing that waits for the cluster to settle should wait for this. */
  async function findEngine(isFirst: boolean): Promise<void> {
    const faults: string[] = [];
    let engine: EngineInfo | undefined;
    for (const path of enginePaths)
      engine ??= await askEngine(path, signal).catch((error: unknown) => void faults.push(messageOf(error)));
    if (signal.aborted) return;
    if (!engine && isFirst && machine.settings.engine !== "auto")
      reportError("this machine runs no containers", new Error(faults.join("; ")));
    machine.engine = engine;
    machine.awaitsEngine = false;
    queue.add("node");
    // docker's daemon may start after Berth does.
    if (!engine) setTimeout(() => void findEngine(false), ENGINE_RETRY_MS).unref();
  }

  queue.add("node");
  if (enginePaths.length > 0) void findEngine(true);
  if (machine.gpus.length === 0 && (first.fault ?? NOT_INSTALLED) === NOT_INSTALLED) return;
  queue.addAt("GPUs", clock.nowMs() + SURVEY_PERIOD_MS);
  await publish();
}
