import type { Duplex } from "node:stream";
import type { NodeReport, PodReport } from "../api/metrics/report.ts";
import type { Stored } from "../api/object.ts";
import type { Frames, StreamOptions } from "../api/pod-streams.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { LogOptions } from "../client/cluster.ts";

/** What the server asks of a machine: its own directly, and any other over the link that the agent has opened. */
export interface NodeAccess {
  readLogs(pod: Stored<Pod>, options: LogOptions): AsyncIterable<Uint8Array>;
  /** `exec` or `attach`. Both directions are plain frames, so they can be carried over any connection. */
  openStream(pod: Stored<Pod>, options: StreamOptions, input: Frames): Frames;
  /** Of the whole machine. */
  usage(): Promise<NodeReport>;
  /** By uid, for those that have a running container. */
  podUsage(pods: readonly Stored<Pod>[]): Promise<ReadonlyMap<string, PodReport>>;
  /** Opens a connection to a port as the pod's spec numbers it. Rejects unless that pod itself listens there. */
  connect(podUid: string, port: number): Promise<Duplex>;
}
