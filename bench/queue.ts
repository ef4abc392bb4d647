// What one arrival or one completion costs the engine, with a long queue on a large, full fleet.
import { program } from "commander";
import { Engine } from "../src/engine/engine.ts";
import { Heap } from "../src/engine/heap.ts";
import { POLICIES } from "../src/engine/queue/policy.ts";
import { amountsOf } from "../src/model/amounts.ts";
import { GPU_RESOURCE } from "../src/model/node-kinds.ts";
import { queueAccountsOf } from "../src/model/quota.ts";
import { type Shape, shapeOf } from "../src/model/shape.ts";

const { scale, events, preemption } = program
  .name("npm run bench:queue --")
  .option("--scale <x>", "multiply the nodes, the queues and what waits", Number, 1)
  .option("--events <n>", "completions to time, each followed by arrivals", Number, 5000)
  .option("--preemption", "mix priorities and guarantees, and let both evict")
  .parse()
  .opts<{ scale: number; events: number; preemption?: boolean }>();
const [nodeCount, queueCount, waiting] = [5000 * scale, 1000 * scale, 50_000 * scale];

let seed = 1;
const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const below = (count: number): number => Math.floor(random() * count);

function gpuShape(gpus: number): Shape {
  const requests = { cpu: `${gpus * 4}`, memory: `${gpus * 32}Gi`, [GPU_RESOURCE]: `${gpus}` };
  return shapeOf({ containers: [{ name: "main", resources: { requests } }] });
}

/** Pods, GPUs for each, and how often in 20. */
const MIX = [
  [1, 1, 8],
  [1, 2, 3],
  [1, 4, 3],
  [1, 8, 3],
  [2, 8, 1],
  [4, 8, 1],
  [8, 8, 1],
].flatMap(([count = 1, gpus = 1, times = 1]) =>
  Array.from({ length: times }, () => [{ count, shape: gpuShape(gpus) }]),
);

const engine = new Engine({
  policy: { ...POLICIES.default, preemptsForQuota: !!preemption, preemptsForRoom: !!preemption },
});
const allocatable = amountsOf(Object.entries({ cpu: "64", memory: "512Gi", pods: "110", [GPU_RESOURCE]: "8" }));
for (let i = 0; i < nodeCount; i++) engine.setNode({ name: `n${i}`, labels: {}, taints: [], allocatable });
const departments = Math.ceil(queueCount / 50);
engine.setAccounts(
  queueAccountsOf([
    ...Array.from({ length: departments }, (_, i) => ({
      metadata: { name: `d${i}` },
      spec: { limit: { [GPU_RESOURCE]: 2400 } },
    })),
    ...Array.from({ length: queueCount }, (_, i) => ({
      metadata: { name: `q${i}` },
      spec: {
        parent: `d${i % departments}`,
        weight: 1 + below(3),
        limit: { [GPU_RESOURCE]: 128 },
        guarantee: preemption ? { [GPU_RESOURCE]: 16 } : undefined,
      },
    })),
  ]),
);

interface Job {
  readonly id: string;
  readonly workload: Parameters<Engine["setWorkload"]>[1];
  readonly runMs: number;
  endMs: number;
}

const jobs = new Map<string, Job>();
const running = new Heap<Job>((a, b) => a.endMs - b.endMs);
let [nowMs, serial, started, evictions, queued] = [0, 0, 0, 0, 0];

function makeJob(): Job {
  const runMs = Math.round(60_000 * 600 ** random());
  const estimateMs = random() < 0.8 ? Math.round(runMs * (1 + 2 * random())) : undefined;
  const priority = preemption && random() < 0.05 ? 1 : 0;
  const podSets = MIX[below(MIX.length)] ?? [];
  const workload = { queue: `q${below(queueCount)}`, priority, arrivalMs: nowMs, estimateMs, podSets };
  const job = { id: `j${serial++}`, workload, runMs, endMs: 0 };
  jobs.set(job.id, job);
  queued++;
  return job;
}

function decide(): void {
  const { admitted, evicted } = engine.decide();
  for (const job of admitted.flatMap((id) => jobs.get(id) ?? [])) {
    job.endMs = nowMs + job.runMs;
    running.put(job);
    started++;
    queued--;
  }
  for (const job of evicted.flatMap((id) => jobs.get(id) ?? [])) {
    running.delete(job);
    engine.removeWorkload(job.id);
    engine.setWorkload(job.id, job.workload);
    evictions++;
    queued++;
  }
  if (evicted.length > 0) decide();
}

function timed(samples: number[], event: () => void): void {
  const startMs = performance.now();
  event();
  decide();
  samples.push(performance.now() - startMs);
}

while (queued < waiting) {
  for (let i = queued; i < waiting; i++) {
    const { id, workload } = makeJob();
    engine.setWorkload(id, workload);
  }
  decide();
}

const [completions, arrivals]: [number[], number[]] = [[], []];
const startedBefore = started;
for (let job = running.first; job !== undefined && completions.length < events; job = running.first) {
  const { id, endMs } = job;
  running.delete(job);
  jobs.delete(id);
  timed(completions, () => {
    engine.setTime((nowMs = endMs));
    engine.removeWorkload(id);
  });
  while (queued < waiting) {
    const fresh = makeJob();
    timed(arrivals, () => engine.setWorkload(fresh.id, fresh.workload));
  }
}

function figuresOf(samples: number[]): Record<string, number> {
  samples.sort((a, b) => a - b);
  const rounded = (ms = 0): number => Number(ms.toFixed(3));
  const at = (fraction: number): number => rounded(samples[Math.floor(fraction * (samples.length - 1))]);
  return {
    medianMs: at(0.5),
    p99Ms: at(0.99),
    meanMs: rounded(samples.reduce((sum, ms) => sum + ms, 0) / samples.length),
  };
}

const surveyStartMs = performance.now();
const places = engine.survey();
const surveyMs = Math.round(performance.now() - surveyStartMs);
const gpusInUse = engine.books.statements().reduce((sum, { path, gpus }) => sum + (path.length === 1 ? gpus : 0), 0);
console.log({
  nodes: nodeCount,
  queues: queueCount,
  waiting: places.length,
  started: started - startedBefore,
  evictions,
  allocatedPercent: Number(((100 * gpusInUse) / (8 * nodeCount)).toFixed(1)),
  arrival: figuresOf(arrivals),
  completion: figuresOf(completions),
  surveyMs,
});
