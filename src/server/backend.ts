import type { Clock } from "../api/clock.ts";
import type { Kind } from "../api/kind.ts";
import type { KubeVersion } from "../api/kube-version.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Stored } from "../api/object.ts";
import type { Frames, StreamOptions } from "../api/pod-streams.ts";
import type { LogOptions } from "../client/cluster.ts";
import type { Store } from "../store/store.ts";
import type { Table } from "../store/table.ts";
import type { AdmissionChain } from "./admission/chain.ts";
import type { KindRegistry } from "./kind-registry.ts";
import type { Authorizer } from "./request.ts";
import { tableNameOf } from "./table-name.ts";

/** Reads a bound pod's logs from its node. `options.container` is set. */
export type ReadLogs = (pod: Stored<Pod>, options: LogOptions) => AsyncIterable<Uint8Array>;

/** Runs a command in a bound pod, or attaches to it. It takes the client's frames, and gives those for the client. */
export type OpenStream = (pod: Stored<Pod>, options: StreamOptions, input: Frames) => Frames;

/** What the verbs work on. Both edges, HTTP and in process, call the same verbs. */
export interface Backend {
  readonly store: Store;
  readonly kinds: KindRegistry;
  readonly kubeVersion: KubeVersion;
  readonly admission: AdmissionChain;
  readonly authorizer: Authorizer;
  readonly clock: Clock;
  readonly readLogs: ReadLogs;
  readonly openStream: OpenStream;
}

export function tableOf({ store }: Pick<Backend, "store">, kind: Kind): Table {
  return store.table(tableNameOf(kind));
}
