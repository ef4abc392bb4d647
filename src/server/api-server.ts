import type { Clock } from "../api/clock.ts";
import type { Kind } from "../api/kind.ts";
import { kindsOfVersion } from "../api/kinds/profile.ts";
import type { KubeVersion } from "../api/kube-version.ts";
import type { Cluster } from "../client/cluster.ts";
import type { ReportError } from "../client/runtime.ts";
import type { Store } from "../store/store.ts";
import { NodeAuthorizer } from "./access/nodes/authorizer.ts";
import { Tokens } from "./access/tokens.ts";
import { SERVER_USER } from "./access/users.ts";
import { AdmissionChain } from "./admission/chain.ts";
import type { Backend, OpenStream, ReadLogs } from "./backend.ts";
import type { Extension, ServerContext } from "./extension.ts";
import { KindRegistry } from "./kind-registry.ts";
import { latestState } from "./latest-state.ts";
import { LocalCluster } from "./local-cluster.ts";
import type { User } from "./request.ts";
import { bindingAction, bindingsAction } from "./verbs/binding.ts";

export interface ApiServerOptions {
  readonly store: Store;
  /** As Kubernetes 1.34 has them. */
  readonly kinds: readonly Kind[];
  readonly kubeVersion: KubeVersion;
  readonly extensions: readonly Extension[];
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly readLogs: ReadLogs;
  readonly reportError: ReportError;
  readonly openStream: OpenStream;
  /** The private key, in PEM, that signs service-account tokens. */
  readonly tokenKey: string;
}

export interface ApiServer {
  readonly backend: Backend;
  readonly context: ServerContext;
}

/** Assembles the request pipeline. `serveHttp` puts it on a port. */
export async function startApiServer({
  store,
  kubeVersion,
  extensions,
  clock,
  signal,
  readLogs,
  reportError,
  openStream,
  ...options
}: ApiServerOptions): Promise<ApiServer> {
  const state = latestState(store);
  const kinds = new KindRegistry(await kindsOfVersion(kubeVersion, options.kinds));
  const admission = new AdmissionChain();
  const authorizer = new NodeAuthorizer(state);
  const tokens = new Tokens(state, clock, options.tokenKey);
  const backend: Backend = { store, kinds, kubeVersion, admission, authorizer, clock, readLogs, openStream };
  const clusterAs = (user: User = SERVER_USER): Cluster => new LocalCluster(backend, user);
  const context: ServerContext = {
    state,
    kinds,
    kubeVersion,
    clock,
    authorizer,
    tokens,
    signal,
    reportError,
    lostCommits: () => store.lostCommits,
    clusterAs,
  };

  kinds.addAction(bindingAction(backend));
  kinds.addAction(bindingsAction(backend));
  const features = extensions.map((extension) => extension(context));
  for (const feature of features) {
    for (const plugin of feature.admission ?? []) admission.add(plugin);
    for (const action of feature.actions ?? []) kinds.addAction(action);
    for (const computed of feature.computed ?? []) kinds.addComputed(computed);
  }
  await Promise.all(features.map(async (feature) => feature.start?.()));
  return { backend, context };
}
