import { systemClock, type Clock } from "../api/clock.ts";
import { builtInKinds } from "../api/kinds/index.ts";
import { DEFAULT_KUBE_VERSION, type KubeVersion } from "../api/kube-version.ts";
import { lazy } from "../api/lazy.ts";
import { LOOPBACK } from "../api/network/address.ts";
import type { Cluster } from "../client/cluster.ts";
import { certificateKubeconfig, type Kubeconfig } from "../client/kubeconfig.ts";
import { createRuntime } from "../client/create-runtime.ts";
import type { ReportError, Runtime } from "../client/runtime.ts";
import { CHECKED_BY_SERVER } from "../dispatch/wrapper-authors.ts";
import type { JobKind } from "../model/job-kinds/table.ts";
import type { QueueSettings } from "../model/queue-settings.ts";
import type { NodeSettings } from "../node/host/machine.ts";
import { loadCredentials, readCredentials, type Credentials } from "../server/access/credentials.ts";
import { SERVER_USER } from "../server/access/users.ts";
import { startApiServer, type ApiServer } from "../server/api-server.ts";
import { standardExtensions } from "../server/extensions.ts";
import { addressesBehind, hostnames } from "../server/http/addresses.ts";
import type { Reply } from "../server/http/exchange.ts";
import { serveHttp } from "../server/http/index.ts";
import { LocalCluster } from "../server/local-cluster.ts";
import type { ServiceOptions } from "../server/services/index.ts";
import { turnstile } from "../server/turns.ts";
import { usageApis } from "../server/usage/index.ts";
import { FIRST_VERSION, memoryJournal, type Journal } from "../store/journal.ts";
import { Store } from "../store/store.ts";
import { Machines } from "./machines.ts";
import { nodeLogs, nodeStreams } from "./node-logs.ts";
import { nodeUsage } from "./node-usage.ts";
import { selectParts } from "./parts.ts";

export interface ControlPlaneOptions extends ServiceOptions {
  /** Without one, nothing is kept. */
  readonly dataDir?: string;
  /** Takes the place of the data folder's. */
  readonly journal?: Journal;
  /** Puts objects in the store before the server first looks at it. */
  readonly preload?: (store: Store) => void;
  /** Zero, the default, takes any free one. */
  readonly port?: number;
  /** Where to listen besides loopback, in canonical form. */
  readonly bindAddress?: string;
  /** Such as `*,-nodelifecycle`. The default is all. */
  readonly controllers?: string;
  /** Also serve extensions/v1beta1. */
  readonly oldApi?: boolean;
  readonly hostNode?: boolean;
  readonly nodeSettings?: NodeSettings;
  /** How long a node may be silent before it counts as lost. */
  readonly nodeGraceMs?: number;
  /** How many finished Jobs are kept. */
  readonly keptJobs?: number;
  /** A data folder keeps the one that it was made with. */
  readonly kubeVersion?: KubeVersion;
  readonly queueSettings?: QueueSettings;
  readonly jobKinds?: readonly JobKind[] | undefined;
  /** If given, AppWrappers are sent to these clusters. */
  readonly agents?: ReadonlyMap<string, Cluster> | undefined;
  readonly clock?: Clock;
  readonly reportError: ReportError;
}

export interface ControlPlane {
  /** In process, with every right. */
  readonly cluster: Cluster;
  readonly runtime: Runtime;
  readonly server: ApiServer;
  readonly credentials: Credentials;
  readonly url: string;
  readonly machines: Machines;
  scrapeMetrics(this: void): Promise<Reply>;
  /** The administrator's. */
  readonly kubeconfig: Kubeconfig;
  /** Resolves once the parts are past the steps of their start that would hold calls up. */
  readonly warm: Promise<unknown>;
  /** Resolves when no write is under way and no part has work to do now. */
  settle(): Promise<void>;
  stop(): Promise<void>;
}

async function openJournal(
  dataDir: string | undefined,
  kubeVersion: KubeVersion,
  reportError: ReportError,
): Promise<Journal> {
  if (dataDir === undefined) return memoryJournal;
  const { openDataFolder } = await import("../store/data-folder.ts");
  let hasCredentials = false;
  const journal = await openDataFolder(dataDir, kubeVersion, () => (hasCredentials = !!readCredentials(dataDir)));
  if (!hasCredentials && journal.savedVersion > FIRST_VERSION)
    reportError("the data folder has no credentials", "new ones are issued, and the old ones no longer work");
  return journal;
}

/** Wires all that `berth up` runs: the store, the API server, the controllers, the dispatcher and the nodes. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { dataDir, port = 0, kubeVersion = DEFAULT_KUBE_VERSION, clock = systemClock, reportError } = options;
  const { bindAddress = LOOPBACK, nodeSettings } = options;
  const publicAddresses = addressesBehind(bindAddress, nodeSettings?.address);
  const parts = selectParts(options.controllers ?? "*");
  const journal = options.journal ?? (await openJournal(dataDir, kubeVersion, reportError));
  const stopping = new AbortController();
  const { signal } = stopping;
  const closers = [(): Promise<void> => journal.close()];
  const stop = lazy(async () => {
    stopping.abort();
    for (const close of closers.toReversed()) await close();
  });

  try {
    const store = new Store(journal, { clock });
    closers[0] = () => store.close();
    options.preload?.(store);
    await store.durable();
    const credentials = await loadCredentials(
      dataDir,
      bindAddress === LOOPBACK ? [] : [...publicAddresses, ...hostnames()],
    );
    let isStarting = true;
    const machines = new Machines();
    const oldApi = options.oldApi ? (await import("../server/legacy/index.ts")).oldApi : undefined;
    const server: ApiServer = await startApiServer({
      store,
      kubeVersion,
      kinds: builtInKinds,
      extensions: [
        ...standardExtensions({ ...options, isStarting: () => isStarting }, oldApi),
        usageApis(nodeUsage(machines, () => runtime)),
      ],
      clock,
      signal,
      readLogs: nodeLogs(machines, () => server.context.state),
      reportError,
      openStream: nodeStreams(machines, () => server.context.state),
      tokenKey: credentials.tokenKey,
    });
    const cluster: Cluster = server.context.clusterAs();
    const onConnection = machines.receive(server.context.state);
    const listener = await serveHttp(server, {
      port,
      bindAddress,
      publicAddresses,
      credentials,
      onConnection,
      reportError,
    });
    closers.push(() => listener.close());

    const runtime: Runtime = createRuntime({
      cluster: new LocalCluster(
        server.backend,
        SERVER_USER,
        undefined,
        turnstile(() => store.isLarge),
      ),
      clock,
      signal,
      reportError,
    });
    if (options.hostNode) {
      const { startHostNode } = await import("../node/host/index.ts");
      if (dataDir) await (await import("../node/host/own-name.ts")).requireOwnName(cluster, dataDir);
      const settings = { ...nodeSettings, address: nodeSettings?.address ?? publicAddresses[0] };
      machines.own = await startHostNode(runtime, { dataDir, settings });
    }
    isStarting = false;
    const warm = Promise.all(parts.map(async (start) => start(runtime, server.context, credentials, options)));
    if (options.agents) {
      const { dispatchToClusters } = await import("../operator/clusters/index.ts");
      await dispatchToClusters(runtime, { agents: options.agents, authors: CHECKED_BY_SERVER });
    }

    const settle = async (): Promise<void> => {
      do {
        await store.durable().catch(() => {});
        await runtime.activity.settle();
      } while (store.hasPendingWrites);
    };
    const kubeconfig = certificateKubeconfig(
      { server: listener.url, "certificate-authority-data": btoa(credentials.authority.cert) },
      "berth-admin",
      credentials.admin,
    );
    const { url, scrapeMetrics } = listener;
    return { cluster, runtime, server, credentials, url, machines, scrapeMetrics, kubeconfig, warm, settle, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
