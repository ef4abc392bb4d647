/** What the page and its server say to each other. Times are milliseconds since 1970, by the server's clock. */
import type { GpuTotals, NodeRow } from "../model/node-rows.ts";
import type { QueueRow, QueueState } from "../model/queue-rows.ts";

export type { GpuUse, NodeRow } from "../model/node-rows.ts";
export type { Order } from "../dispatch/steering.ts";

export interface Summary {
  readonly cluster: string;
  readonly gpus: GpuTotals;
  readonly nodes: number;
  readonly jobs: Readonly<Record<QueueState, number>>;
  /** In order of name, which decides their colours. */
  readonly queues: readonly string[];
  /** What the viewer's rights leave out. */
  readonly notices: readonly string[];
}

export interface Frame<View> {
  readonly summary: Summary;
  readonly view: View;
}

export interface JobLine extends Omit<QueueRow, "ageMs" | "podNames"> {
  readonly createdMs: number;
  readonly position?: number | undefined;
  /** For one that waits, both are expected. For one that runs, the end is. */
  readonly startMs?: number | undefined;
  readonly endMs?: number | undefined;
  readonly isHeld: boolean;
  /** It would wait even if all else ended. */
  readonly isBlocked: boolean;
  readonly isReserved: boolean;
  /** It started ahead of older work for which room is being gathered. */
  readonly isBackfill: boolean;
}

/** The queue's place in the summary, or -1, and how much of the GPU it holds. */
export type Band = readonly [queue: number, fraction: number];

/** No more of a node than is drawn. */
export interface Tile extends Pick<NodeRow, "name" | "state" | "vacancy"> {
  readonly gpus: readonly (readonly Band[])[];
  /** Of a node without GPUs: its pods, and the part of its CPU that they ask for. */
  readonly load?: { readonly pods: number; readonly cpu: number } | undefined;
}

export interface FleetView {
  /** The nodes that match the search. */
  readonly groups: readonly { readonly model: string; readonly tiles: readonly Tile[] }[];
  /** Those that hold a GPU there. */
  readonly queues: readonly string[];
  readonly chosen?: NodeRow | undefined;
}

export interface QueueView {
  /** How many match the filter. */
  readonly total: number;
  readonly offset: number;
  readonly lines: readonly JobLine[];
  readonly timeline: readonly JobLine[];
}

export interface QuotaLine {
  readonly name: string;
  readonly depth: number;
  /** These two and the hours are not known of a QuotaSubtree. */
  readonly running?: number;
  readonly waiting?: number;
  /** GPUs, with the queues below it. */
  readonly used: number;
  readonly guarantee?: number | undefined;
  readonly limit?: number | undefined;
  readonly gpuHours?: number;
  readonly budget?: { readonly gpuHours: number; readonly spentGpuHours: number } | undefined;
  /** Its other resources, and any fault, in words. */
  readonly notes: readonly string[];
}

export interface History {
  readonly fromMs: number;
  readonly toMs: number;
  /** Mean GPUs in use in each of equal steps. */
  readonly series: readonly { readonly queue: string; readonly gpus: readonly number[] }[];
}

export interface QuotaView {
  readonly lines: readonly QuotaLine[];
  readonly history: History;
}

export interface PodLine {
  readonly name: string;
  readonly phase: string;
  readonly node: string;
  readonly restarts: number;
  readonly devices: readonly string[];
  readonly containers: readonly string[];
}

export interface EventLine {
  readonly atMs: number;
  readonly isWarning: boolean;
  readonly about: string;
  readonly reason: string;
  readonly message: string;
}

export interface JobView {
  readonly line: JobLine;
  readonly user?: string | undefined;
  readonly requeues: number;
  readonly behind: readonly JobLine[];
  readonly podCount: number;
  readonly pods: readonly PodLine[];
  readonly events: readonly EventLine[];
  /** Empty if its priority cannot be changed. */
  readonly classes: readonly { readonly name: string; readonly value: number }[];
}
