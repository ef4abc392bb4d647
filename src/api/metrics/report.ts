/** What nodes tell the server about usage. */
import type { Stored } from "../object.ts";
import type { Node, Pod } from "../types/core-v1.ts";

export interface Load {
  readonly cpuNanocores: number;
  readonly memoryBytes: number;
}

export interface Sample {
  readonly atMs: number;
  /** CPU is the mean over this long before `atMs`. */
  readonly windowMs: number;
}

export interface PodReport extends Sample {
  /** By name. */
  readonly containers: ReadonlyMap<string, Load>;
  /** Quantities by the metric's name. */
  readonly custom?: ReadonlyMap<string, string>;
}

export type NodeReport = Sample & Load;

/** Each gives one result for each object, in order; `undefined` where there is nothing to report. */
export interface UsageSource {
  /** The pods are running. `warnings` takes what the asker should know about those that report nothing. */
  ofPods(pods: readonly Stored<Pod>[], warnings: string[]): Promise<readonly (PodReport | undefined)[]>;
  ofNodes(nodes: readonly Stored<Node>[]): Promise<readonly (NodeReport | undefined)[]>;
}

export const IDLE: Load = { cpuNanocores: 0, memoryBytes: 0 };

export function totalLoad(loads: Iterable<Load>): Load {
  const total = { ...IDLE };
  for (const { cpuNanocores, memoryBytes } of loads) {
    total.cpuNanocores += cpuNanocores;
    total.memoryBytes += memoryBytes;
  }
  return total;
}
