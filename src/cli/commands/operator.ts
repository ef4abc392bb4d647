import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { appWrappers, SCHEDULER_NAME } from "../../api/berth/index.ts";
import { isNotFound } from "../../api/errors.ts";
import { createRuntime } from "../../client/create-runtime.ts";
import { currentContext, type Kubeconfig, loadKubeconfig } from "../../client/kubeconfig.ts";
import type { Runtime } from "../../client/runtime.ts";
import { startDispatcher } from "../../dispatch/index.ts";
import { followAuthorPolicy } from "../../dispatch/wrapper-authors.ts";
import { serveHealthProbe, serveUsualHealthProbe } from "../health-probe.ts";
import { Election } from "../leader-election.ts";
import { type QueueFlags, queueSettingsOf } from "../queue-flags.ts";
import { withRemoteRuntime } from "../session.ts";
import { interruption } from "../signals.ts";
import { say } from "../terminal.ts";

interface OperatorOptions extends QueueFlags {
  readonly master?: string;
  readonly trustWrapperAuthors?: boolean;
  readonly kubeconfig?: string;
  readonly leaderElect: boolean;
  readonly leaderElectResourceNamespace: string;
}

const LEASE_NAME = "berth-operator";

async function requireCrds({ cluster }: Runtime): Promise<void> {
  await cluster
    .list(appWrappers, { namespace: "default", fieldSelector: "metadata.name=none" })
    .catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
      throw new Error("the cluster lacks Berth's CRDs; run `berth install --crds | kubectl apply --server-side -f -`");
    });
}

function withServer(config: Kubeconfig, server: string | undefined): Kubeconfig {
  if (!server) return config;
  if (!/^https?:\/\//.test(server) || !URL.canParse(server))
    throw new Error(`--master is "${server}"; it must be a URL such as https://127.0.0.1:6443`);
  return {
    ...config,
    clusters: config.clusters?.map(({ name, cluster }) => ({ name, cluster: { ...cluster, server } })),
  };
}

export async function operator(options: OperatorOptions): Promise<void> {
  const settings = queueSettingsOf(options);
  const config = withServer(await loadKubeconfig(options.kubeconfig || undefined), options.master);
  await withRemoteRuntime(config, async (connection) => {
    await requireCrds(connection);
    const probe = options.healthProbeListenAddr;
    if (probe === undefined) await serveUsualHealthProbe(connection.signal);
    else if (probe) await serveHealthProbe(probe, connection.signal);
    const stopping = new AbortController();
    const runtime = createRuntime({ ...connection, signal: stopping.signal });
    const interrupted = interruption().then(() => stopping.abort());
    const lease = { namespace: options.leaderElectResourceNamespace, name: LEASE_NAME };
    const election = options.leaderElect ? new Election(runtime, lease, `${hostname()}_${randomUUID()}`) : undefined;
    try {
      await election?.win((leader) => say(`standing by while ${leader} leads`));
      if (!stopping.signal.aborted) {
        const authors = options.trustWrapperAuthors ? undefined : await followAuthorPolicy(runtime);
        say(`dispatching on ${currentContext(config).cluster.server}`);
        startDispatcher(runtime, { schedulerNames: [SCHEDULER_NAME], settings, authors });
      }
      await (election?.hold() ?? interrupted);
      if (!stopping.signal.aborted)
        throw new Error(`lost the lease ${LEASE_NAME}; exiting so that only one operator dispatches`);
    } finally {
      stopping.abort();
    }
    // Writes under way must land before a successor reads the cluster.
    await runtime.activity.settle();
    await election?.resign();
  });
}
