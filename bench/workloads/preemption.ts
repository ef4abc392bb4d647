import { audit, type BenchPod, createNodes, type Figures, GPU, pod, PODS, podSpec, type Trial } from "../fixtures.ts";
import { timeScheduling } from "./scheduling.ts";

const GPUS_PER_NODE = 8;
const PRIORITIES = { low: 1, high: 1000 };

/** 500 nodes whose every GPU is held at low priority, and then urgent pods that ask for half of all the GPUs. */
export async function preemptionWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled, pick, schedulerName } = trial;
  const nodes = scaled(500);
  await createNodes(api, nodes);
  for (const [name, value] of Object.entries(PRIORITIES))
    await api.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", { metadata: { name }, value });
  const gpusOf = new Map<string, number>();
  const gpuPod = (priorityClassName: string, gpus: number, nodeName?: string): object => {
    const name = `${priorityClassName}-${gpusOf.size}`;
    gpusOf.set(name, gpus);
    // With no kubelet, only a pod without a grace period ever goes.
    const extra = { priorityClassName, nodeName, terminationGracePeriodSeconds: 0 };
    return pod(name, podSpec(schedulerName, { cpu: `${4 * gpus}`, [GPU]: `${gpus}` }, extra));
  };
  const residents: object[] = [];
  for (const node of nodes) {
    for (let free = GPUS_PER_NODE, gpus = 0; free > 0; free -= gpus) {
      gpus = Math.min(pick([1, 1, 2, 4]), free);
      residents.push(gpuPod("low", gpus, `node-${node}`));
    }
  }
  // However these are spread, some node is left with half of its GPUs for the last.
  const urgent: object[] = [];
  let asked = 0;
  for (let gpus = 1; asked + gpus <= (nodes.length * GPUS_PER_NODE) / 2; gpus = pick([1, 2, 4])) {
    urgent.push(gpuPod("high", gpus));
    asked += gpus;
  }
  const victims: string[] = [];
  await api.watch<BenchPod>(PODS, (type, { metadata: { name } }) => {
    if (type !== "DELETED") return;
    audit(name.startsWith("low"), `${name} was evicted by its equal`);
    victims.push(name);
  });
  const { figures } = await timeScheduling(trial, urgent, { residents });
  const evictedGpus = victims.reduce((sum, name) => sum + (gpusOf.get(name) ?? 0), 0);
  return { ...figures, victims: victims.length, askedGpus: asked, evictedGpus };
}
