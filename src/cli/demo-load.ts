/** Keeps the demo's fleet busy while its page is up, so that there is something to see. */
import { setTimeout as pause } from "node:timers/promises";
import { ESTIMATE_ANNOTATION, QUEUE_LABEL, RUN_FOR_ANNOTATION, SCHEDULER_NAME } from "../api/berth/names.ts";
import { queues } from "../api/berth/queue.ts";
import { jobs } from "../api/resources.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { GPU_RESOURCE } from "../model/node-kinds.ts";

export type Gang = readonly [name: string, pods: number, gpusEach: number, seconds: number];

const TEAMS = ["language", "speech", "vision"];
const GUARANTEED_GPUS = 16;
const MOST_WAITING = 6;
const SLOWER = 15;
const KEPT_SECONDS = 900;

export function jobOf([name, pods, gpus, seconds]: Gang, queue: string, priorityClassName?: string): Job {
  const containers = [{ name: "main", image: "simulated", resources: { limits: { [GPU_RESOURCE]: `${gpus}` } } }];
  const template = {
    metadata: { annotations: { [RUN_FOR_ANNOTATION]: `${seconds}s` } },
    spec: { schedulerName: SCHEDULER_NAME, restartPolicy: "Never", priorityClassName, containers },
  };
  return {
    metadata: {
      namespace: "default",
      name,
      labels: { [QUEUE_LABEL]: queue },
      annotations: { [ESTIMATE_ANNOTATION]: `${seconds}s` },
    },
    spec: { suspend: true, parallelism: pods, completions: pods, ttlSecondsAfterFinished: KEPT_SECONDS, template },
  };
}

export async function keepBusy({ cluster }: Runtime, gangs: readonly Gang[], signal: AbortSignal): Promise<void> {
  const spec = { guarantee: { [GPU_RESOURCE]: GUARANTEED_GPUS }, reclaim: false };
  for (const name of TEAMS) await cluster.create(queues, { metadata: { name }, spec });
  for (let made = 0; !signal.aborted; await pause(500)) {
    const waiting = (await cluster.list(jobs)).items.filter((job) => job.spec.suspend).length;
    const [gang, team] = [gangs[made % gangs.length], TEAMS[made % TEAMS.length]];
    if (waiting >= MOST_WAITING || !gang || !team) continue;
    const [name, pods, gpus, seconds] = gang;
    await cluster.create(jobs, jobOf([`${name}-${++made}`, pods, gpus, seconds * SLOWER], team));
  }
}
