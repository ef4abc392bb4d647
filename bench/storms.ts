// What storms of preemption, and pods with affinity rules, cost the engine on a fleet that runs 30 pods on each node.
import { Argument, program } from "commander";
import type { PodSpec } from "../src/api/types/core-v1.ts";
import { Engine } from "../src/engine/engine.ts";
import { POLICIES } from "../src/engine/queue/policy.ts";
import { amountsOf } from "../src/model/amounts.ts";
import type { PodModel } from "../src/model/pod.ts";
import { queueAccountsOf } from "../src/model/quota.ts";
import { shapeOf } from "../src/model/shape.ts";
import type { Workload } from "../src/model/workload.ts";
import { GPU, range, round, ZONE } from "./fixtures.ts";
import { KINDS } from "./workloads/affinity.ts";

const STORMS = ["pods", "gangs", "reclaim", "hopeless", "affinity", "affinity-gangs", "one-spread", "racks"] as const;
type Storm = (typeof STORMS)[number];

program
  .name("npm run bench:storms --")
  .addArgument(new Argument("[storms...]", "by default all").choices(STORMS))
  .option("--scale <x>", "multiply the nodes, and what arrives", Number, 1)
  .parse();
const { scale } = program.opts<{ scale: number }>();
const NODES = Math.ceil(5000 * scale);
const PODS_PER_NODE = 30;
const QUEUES = 20;
const HOUR_MS = 3_600_000;
const GRACE_MS = 30_000;
/** As many as the dispatcher asks for at a time. */
const ATTEMPTS_PER_PASS = 500;

let seed = 1;
const below = (count: number): number => (seed = (seed * 48_271) % 2_147_483_647) % count;

function specOf(gpus: number, rules?: object): PodSpec {
  const requests: Record<string, string> =
    gpus > 0 ? { cpu: `${gpus * 4}`, [GPU]: `${gpus}` } : { cpu: "1", memory: `${1 + below(2)}Gi` };
  return { containers: [{ name: "main", resources: { requests } }], ...rules };
}

class Fleet {
  readonly engine = new Engine({ policy: { ...POLICIES.default, preemptsForQuota: true, preemptsForRoom: true } });
  readonly waiting = new Set<string>();
  private nowMs = 24 * HOUR_MS;
  private readonly residents = new Map<string, { readonly gpus: number; readonly startedMs: number }>();

  /** With `hasPeers`, a GPU of each node is held at a priority that nothing exceeds. */
  constructor(hasPeers: boolean) {
    const { engine } = this;
    const allocatable = amountsOf(Object.entries({ cpu: "96", memory: "512Gi", pods: "110", [GPU]: "8" }));
    const owner = { metadata: { name: "owner" }, spec: { guarantee: { [GPU]: 4 * NODES } } };
    const borrowers = range(QUEUES).map((i) => ({
      metadata: { name: `q${i}` },
      spec: { guarantee: { [GPU]: Math.floor(NODES / QUEUES) } },
    }));
    engine.setTime(this.nowMs);
    engine.setAccounts(queueAccountsOf([owner, ...borrowers]));
    for (const i of range(NODES)) {
      const node = `node-${i}`;
      const labels = { "kubernetes.io/hostname": node, [ZONE]: `zone-${i % 4}`, rack: `rack-${i >> 4}` };
      engine.setNode({ name: node, labels, taints: [], allocatable });
      for (let j = 0, free = 8; j < PODS_PER_NODE; j++) {
        const gpus = Math.min(2 ** Math.max(below(4) - 1, 0), free);
        const startedMs = below(this.nowMs);
        free -= gpus;
        this.residents.set(`${node}-${j}`, { gpus, startedMs });
        engine.setPod(`${node}-${j}`, {
          queue: `q${below(QUEUES)}`,
          priority: hasPeers && j === 0 ? 1 : 0,
          arrivalMs: 0,
          shape: shapeOf(specOf(gpus)),
          startedAt: new Date(startedMs).toISOString(),
          node,
        });
      }
    }
    engine.decide();
  }

  /** A gang if it has several pods. */
  submit(spec: PodSpec, count: number, { group = "", ...more }: Partial<Workload> & { group?: string } = {}): void {
    const id = `new-${this.waiting.size}`;
    const identity: PodModel["identity"] = { namespace: "bench", labels: { group } };
    const standing = { queue: "default", priority: 0, arrivalMs: this.nowMs, ...more };
    const shape = shapeOf(spec, identity);
    if (count > 1) this.engine.setWorkload(id, { ...standing, podSets: [{ shape, count, identity }] });
    else this.engine.setPod(id, { ...standing, shape, identity });
    this.waiting.add(id);
  }

  /** Decides in passes as the dispatcher does, until all have started or an hour has gone by. */
  settle(): Record<string, number> {
    const { engine, waiting, nowMs: beganMs } = this;
    const asked = waiting.size;
    const leaving: { readonly id: string; readonly goneMs: number }[] = [];
    let [totalMs, longestMs, surveyMs, victims, lostMs] = [0, 0, 0, 0, 0];
    for (;;) {
      const startMs = performance.now();
      const { admitted, pods, evicted, isComplete, wakeAtMs } = engine.decide(ATTEMPTS_PER_PASS);
      totalMs += performance.now() - startMs;
      longestMs = Math.max(longestMs, performance.now() - startMs);
      for (const id of [...admitted, ...[...pods].filter((pod) => engine.nodeOf(pod))]) waiting.delete(id);
      for (const id of evicted) {
        const { gpus = 0, startedMs = 0 } = this.residents.get(id) ?? {};
        victims++;
        lostMs += gpus * (this.nowMs - startedMs);
        leaving.push({ id, goneMs: this.nowMs + GRACE_MS });
      }
      if (!isComplete) continue;
      if (surveyMs === 0) surveyMs = -performance.now() + (engine.survey(), performance.now());
      const nextMs = Math.min(wakeAtMs, leaving[0]?.goneMs ?? Infinity);
      if (waiting.size === 0 || nextMs > beganMs + HOUR_MS) break;
      engine.setTime((this.nowMs = nextMs));
      while (leaving[0] !== undefined && leaving[0].goneMs <= nextMs) engine.removePod(leaving.shift()?.id ?? "");
    }
    return {
      asked,
      started: asked - waiting.size,
      msEach: round(totalMs / asked),
      longestPassMs: Math.round(longestMs),
      surveyMs: Math.round(surveyMs),
      virtualSeconds: (this.nowMs - beganMs) / 1000,
      victims,
      lostGpuHours: Math.round(lostMs / HOUR_MS),
    };
  }
}

function submitGroups(fleet: Fleet, areGangs: boolean): void {
  for (const i of range(NODES / 10)) {
    const { pods, rules } = KINDS[i % KINDS.length] ?? KINDS[0];
    const [spec, group] = [specOf(0, rules(`g${i}`, `g${i - 1}`)), `g${i}`];
    for (const _ of range(areGangs ? 1 : pods)) fleet.submit(spec, areGangs ? pods : 1, { group });
  }
}

const RAISE: Record<Storm, (fleet: Fleet) => void> = {
  pods: (fleet) => range(NODES / 2).forEach(() => fleet.submit(specOf(2 ** below(4)), 1, { priority: 1 })),
  gangs: (fleet) => range(NODES / 25).forEach(() => fleet.submit(specOf(8), 2 << below(4), { priority: 1 })),
  reclaim: (fleet) =>
    range(NODES / 5).forEach(() => fleet.submit(specOf(2 ** below(4)), 1 + below(4), { queue: "owner" })),
  hopeless: (fleet) => range(10).forEach((i) => fleet.submit(specOf(8), 1 + i, { priority: 1 })),
  affinity: (fleet) => submitGroups(fleet, false),
  "affinity-gangs": (fleet) => submitGroups(fleet, true),
  "one-spread"(fleet) {
    const spec = specOf(0, KINDS[4]?.rules("web", ""));
    range(2 * NODES).forEach(() => fleet.submit(spec, 1, { group: "web" }));
  },
  racks: (fleet) =>
    range(NODES / 25).forEach(() => fleet.submit(specOf(0), 64, { locality: { required: ["rack"], preferred: [] } })),
};

for (const storm of STORMS.filter((name) => program.args.length === 0 || program.args.includes(name))) {
  const fleet = new Fleet(storm === "hopeless");
  RAISE[storm](fleet);
  console.log(storm, JSON.stringify(fleet.settle()));
}
