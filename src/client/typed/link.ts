import type { CallOptions, Cluster } from "../cluster.ts";
import type { Runtime } from "../runtime.ts";

/** What a client stands on: a server over HTTP, or one in this process. Its signal aborts when the client closes. */
export interface Link extends Omit<Runtime, "cluster" | "informers"> {
  /** The objects that it returns belong to the caller. */
  clusterWith(options: CallOptions): Cluster;
}
