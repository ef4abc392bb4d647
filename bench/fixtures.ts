import { setTimeout as sleep } from "node:timers/promises";
import type { Daemon } from "../harness/process.ts";
import type { Client } from "./client.ts";

export const GPU = "nvidia.com/gpu";
export const PODS = "/api/v1/namespaces/bench/pods";
export const ZONE = "topology.kubernetes.io/zone";
export const WIDTH = 64;
const NODE = { cpus: 64, gpus: 8 };

export type QueueKind = "berth" | "appwrapper" | "kueue";

/** What a workload is given: an empty cluster with the namespace `bench`. */
export interface Trial {
  readonly api: Client;
  readonly schedulerName: string;
  readonly queue: QueueKind;
  /** The indexes below `count`, scaled. */
  readonly scaled: (count: number) => number[];
  /** Seeded, so both sides get the same mix. */
  readonly pick: <T>(choices: readonly [T, ...T[]]) => T;
  /** If present, the backlog is built first and the scheduler is timed from its start. */
  readonly launch?: () => Daemon;
}

export interface Figures {
  /** Higher is better; the ratio compares this. */
  readonly rate: number;
  readonly [name: string]: number;
}

export interface BenchPod {
  readonly metadata: { readonly name: string; readonly resourceVersion?: string; readonly labels: { gang?: string } };
  readonly spec: {
    readonly nodeName?: string;
    readonly containers: [{ readonly resources: { readonly requests: Record<string, string> } }];
  };
  readonly status: { readonly phase: string; readonly resourceClaimStatuses?: readonly object[] };
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, i) => i);
export const round = (value: number): number => Number(value.toPrecision(4));
export const indexIn = (name = ""): number => Number(name.slice(name.lastIndexOf("-") + 1));

export function audit(holds: boolean, fault: string): void {
  if (!holds) throw new Error(`audit failed: ${fault}`);
}

export async function until(condition: () => boolean | Promise<boolean>): Promise<void> {
  while (!(await condition())) await sleep(10);
}

export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const remaining = items.values();
  const lane = async (): Promise<void> => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(range(WIDTH).map(lane));
}

export async function perSecond<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await inParallel(items, work);
  return round(items.length / ((performance.now() - startMs) / 1000));
}

/** The rate of doing as much of each kind of work. */
export function harmonicMean(rates: readonly number[]): number {
  return round(rates.length / rates.reduce((sum, rate) => sum + 1 / rate, 0));
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return round((performance.now() - startMs) / 1000);
}

export function podSpec(schedulerName: string, requests: Record<string, string>, extra?: object): object {
  const containers = [{ name: "main", image: "example.com/train:1", resources: { requests, limits: requests } }];
  return { schedulerName, restartPolicy: "Never", containers, ...extra };
}

export function pod(name: string, spec: object): object {
  return { apiVersion: "v1", kind: "Pod", metadata: { name, labels: { app: "bench" } }, spec };
}

export function createNodes(api: Client, indexes: readonly number[]): Promise<void> {
  const size = { cpu: `${NODE.cpus}`, memory: "512Gi", pods: "110", [GPU]: `${NODE.gpus}` };
  return inParallel(indexes, async (i) => {
    const name = `node-${i}`;
    await api.call("POST", "/api/v1/nodes", {
      metadata: { name, labels: { "kubernetes.io/hostname": name, [ZONE]: `zone-${i % 4}` } },
      status: { capacity: size, allocatable: size, conditions: [{ type: "Ready", status: "True" }] },
    });
    await api.patch(`/api/v1/nodes/${name}`, { spec: { taints: null } });
  });
}

export interface Bindings {
  readonly nodeOf: Map<string, string>;
  lastMs: number;
}

/** Follows bindings, and fails the moment that a node holds more than it has. */
export async function watchBindings(api: Client, onBound?: (pod: BenchPod) => void): Promise<Bindings> {
  const seen: Bindings = { nodeOf: new Map(), lastMs: 0 };
  const used = new Map<string, typeof NODE>();
  const finished = new Set<string>();
  const charge = (node: string, { spec }: BenchPod, sign: number): void => {
    const { requests } = spec.containers[0].resources;
    const held = used.get(node) ?? { cpus: 0, gpus: 0 };
    held.cpus += sign * Number(requests.cpu);
    held.gpus += sign * Number(requests[GPU] ?? 0);
    audit(held.cpus <= NODE.cpus && held.gpus <= NODE.gpus, `${node} holds ${held.cpus} CPUs and ${held.gpus} GPUs`);
    used.set(node, held);
  };
  await api.watch<BenchPod>(PODS, (type, object) => {
    const [name, node] = [object.metadata.name, object.spec.nodeName];
    if (!node) return;
    if (!seen.nodeOf.has(name)) {
      seen.nodeOf.set(name, node);
      seen.lastMs = performance.now();
      charge(node, object, 1);
      onBound?.(object);
    }
    if ((type === "DELETED" || object.status.phase === "Succeeded") && !finished.has(name)) {
      finished.add(name);
      charge(node, object, -1);
    }
  });
  return seen;
}
