import { systemClock } from "../api/clock.ts";
import { messageOf } from "../api/errors.ts";
import { createRuntime } from "../client/create-runtime.ts";
import { currentContext, type Kubeconfig, loadKubeconfig } from "../client/kubeconfig.ts";
import { connect } from "../client/remote.ts";
import type { Runtime } from "../client/runtime.ts";
import { Failure, isUnreachable } from "./exit-codes.ts";
import { findLocalServer } from "./local-servers.ts";
import { reportError } from "./terminal.ts";
import type { Scope } from "./workloads.ts";

export interface ClientOptions {
  readonly kubeconfig?: string;
  readonly namespace?: string;
}

export interface Session extends Scope {
  readonly namespace: string;
  readonly runtime: Runtime;
  readonly config: Kubeconfig;
}

/** Whatever `work` started on the runtime stops when it is done. */
export async function withRemoteRuntime(config: Kubeconfig, work: (runtime: Runtime) => Promise<void>): Promise<void> {
  const cluster = connect(config);
  const stopping = new AbortController();
  try {
    await work(createRuntime({ cluster, clock: systemClock, signal: stopping.signal, reportError }));
  } catch (error) {
    if (!isUnreachable(error)) throw error;
    const { server } = currentContext(config).cluster;
    throw new Failure(
      "unreachable",
      `cannot reach ${server} (${messageOf(error)}); check that the server runs and the kubeconfig is current`,
    );
  } finally {
    stopping.abort();
    cluster.close();
  }
}

/** Connects a client command to the local `berth up`, or to the cluster that it names. */
export async function withSession(options: ClientOptions, work: (session: Session) => Promise<void>): Promise<void> {
  const config = await loadKubeconfig(options.kubeconfig ?? (await findLocalServer()));
  const namespace = options.namespace ?? currentContext(config).namespace;
  const isEmbedded = config["current-context"] === "berth";
  await withRemoteRuntime(config, (runtime) =>
    work({ cluster: runtime.cluster, runtime, namespace, isEmbedded, config }),
  );
}
