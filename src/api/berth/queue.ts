import type { Resource } from "../resource.ts";
import type { Condition, ObjectMeta } from "../types/meta-v1.ts";

/** Amounts by resource name. A definition lets a whole number stand without quotes. */
export type Quantities = Readonly<Record<string, string | number>>;

/** A share of the cluster. Work chooses one with the label `berth.dev/queue`. */
export interface Queue {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  readonly spec?: QueueSpec;
  readonly status?: QueueStatus;
}

/** Times are Go durations, such as `90s` or `168h`. */
export interface QueueSpec {
  readonly parent?: string;
  readonly guarantee?: Quantities;
  readonly limit?: Quantities;
  /** Absent means 1. */
  readonly weight?: number;
  /** Absent means all. */
  readonly namespaces?: readonly string[];
  readonly budget?: { readonly gpuHours: number; readonly period: string };
  readonly defaultRunTime?: string;
  readonly maxRunTime?: string;
  readonly minRunTime?: string;
  /** Whether borrowers are preempted to give it its guarantee. Absent means true. */
  readonly reclaim?: boolean;
}

export interface QueueStatus {
  readonly used?: Quantities;
  readonly borrowed?: Quantities;
  readonly admitted?: number;
  readonly waiting?: number;
  /** Spent in the budget's current period. */
  readonly gpuHours?: number;
  readonly periodStart?: string;
  readonly conditions?: readonly Condition[];
}

export const queues: Resource<Queue> = {
  group: "berth.dev",
  version: "v1alpha1",
  kind: "Queue",
  plural: "queues",
  namespaced: false,
};
