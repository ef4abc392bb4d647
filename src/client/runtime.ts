import type { Clock } from "../api/clock.ts";
import type { Activity } from "./activity.ts";
import type { Cluster } from "./cluster.ts";
import type { Informers } from "./informer.ts";

/** Receives faults that nobody is waiting on, such as a failed reconcile. `doing` names the attempt. */
export type ReportError = (doing: string, error: unknown) => void;

/** What a long-running part (a controller, the dispatcher, a node) is given. It stops when the signal aborts. */
export interface Runtime {
  readonly cluster: Cluster;
  /** Shared by all parts in the process. */
  readonly informers: Informers;
  readonly clock: Clock;
  readonly activity: Activity;
  readonly signal: AbortSignal;
  readonly reportError: ReportError;
  /** The longest that failed work waits to be tried again. The default is 30 s. */
  readonly longestRetryMs?: number;
}
