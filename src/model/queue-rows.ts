import { extended } from "../api/json.ts";
import { lazy } from "../api/lazy.ts";
import type { KubeObject } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { compareStanding, type Workload } from "./workload.ts";

/** `Starting` is admitted, with no pod running yet. */
export type QueueState = "Waiting" | "Starting" | "Running" | "Completed" | "Failed";

export interface QueueRow {
  /** Its uid, or for a gang of pods `namespace/name`. */
  readonly id: string;
  readonly namespace: string;
  readonly name: string;
  /** `AppWrapper`, `Job`, `Gang`, `Pod`, or a custom kind such as `JobSet`. */
  readonly kind: string;
  readonly queue: string;
  readonly priority: number;
  readonly pods: number;
  /** Over all its pods. */
  readonly gpus: number;
  readonly state: QueueState;
  /** Empty if there is nothing to say. */
  readonly reason: string;
  readonly ageMs: number;
  /** The pods that exist for it now. */
  readonly podNames: readonly string[];
}

/** A row, with what it was read from. It holds for as long as those objects do. */
export interface QueueItem {
  readonly row: Omit<QueueRow, "ageMs" | "podNames">;
  readonly workload: Workload;
  readonly resource: Resource;
  /** For a gang, its first pod. */
  readonly object: KubeObject;
  readonly members: readonly Pod[];
}

export const createdMsOf = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? "") || 0;

export const rowAt = ({ row, object, members }: QueueItem, nowMs: number): QueueRow =>
  extended(row, {
    ageMs: Math.max(0, nowMs - createdMsOf(object)),
    podNames: members.map(({ metadata }) => metadata.name ?? ""),
  });

const STATE_ORDER: Record<QueueState, number> = { Running: 0, Starting: 1, Waiting: 2, Completed: 3, Failed: 3 };

export const hasEnded = ({ state }: Pick<QueueRow, "state">): boolean => state === "Completed" || state === "Failed";

/** Reasons that the end of other work does not remove. */
const LASTING =
  /can never|would not fit even if|no node (has any|is allowed|can run)|does not exist|is not open to|asks to run for|no usable PriorityClass/;
export const isLasting = (reason: string): boolean => LASTING.test(reason);

/** Puts `job-2` before `job-10`. */
export const nameOrder = lazy(() => new Intl.Collator("en", { numeric: true }));

/** Those that run, then those that wait in queue order, then those that have ended. */
export function compareItems(a: QueueItem, b: QueueItem): number {
  const field = a.row.namespace === b.row.namespace ? "name" : "namespace";
  return (
    STATE_ORDER[a.row.state] - STATE_ORDER[b.row.state] ||
    compareStanding(a.workload, b.workload) ||
    nameOrder().compare(a.row[field], b.row[field])
  );
}
