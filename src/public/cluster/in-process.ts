import { plainCopy } from "../../api/input.ts";
import type { ControlPlane } from "../../cli/control-plane.ts";
import type { CallOptions, Cluster } from "../../client/cluster.ts";
import { followSignals } from "../../client/signals.ts";
import { Client } from "../../client/typed/client.ts";
import { reporterOf } from "../../client/typed/connect.ts";
import type { ClientOptions } from "../../client/typed/options.ts";
import type { Backend } from "../../server/backend.ts";
import { LocalCluster } from "../../server/local-cluster.ts";
import type { User } from "../../server/request.ts";

const copy = <T>(value: T): T => plainCopy(value) as T;

/** The pipeline as it looks over HTTP: replies are the caller's own rather than the stored objects, and warnings are heard. */
function clusterOver(
  backend: Backend,
  user: User,
  { signal, fieldValidation = "Warn", onWarning }: CallOptions,
): Cluster {
  const warnings: string[] = [];
  const local = new LocalCluster(backend, user, { fieldValidation, warnings });
  async function reply<Reply>(send: () => Promise<Reply>): Promise<Reply> {
    signal?.throwIfAborted();
    try {
      return copy(await send());
    } finally {
      for (const warning of new Set(warnings.splice(0))) onWarning?.(warning);
    }
  }
  return {
    get: (...args) => reply(() => local.get(...args)),
    list: (...args) => reply(() => local.list(...args)),
    watch: (resource, options, onEvent) => reply(() => local.watch(resource, options, (event) => onEvent(copy(event)))),
    create: (resource, object, options) =>
      reply(() =>
        // A review is created like any object, though nothing is stored.
        backend.kinds.findReview(resource.group, resource.version, resource.plural)
          ? local.call(resource, { name: "", ...object.metadata }, { method: "POST", subresource: "", body: object })
          : local.create(resource, object, options),
      ),
    update: (resource, object, options) => reply(() => local.update(resource, object, options)),
    patch: (...args) => reply(() => local.patch(...args)),
    delete: (...args) => reply(() => local.delete(...args)),
    deleteCollection: (...args) => reply(() => local.deleteCollection(...args)),
    call: (...args) => reply(() => local.call(...args)),
    logs: (...args) => local.logs(...args),
    discover: () => reply(() => local.discover()),
  };
}

/** Shares the control plane's clock and activity, so that `settle` and `advance` cover its reconcilers. */
export function inProcessClient({ runtime, server }: ControlPlane, user: User, options: ClientOptions): Client {
  const closing = followSignals(runtime.signal);
  const { signal } = closing;
  const { clock, activity } = runtime;
  const clusterWith = (call: CallOptions): Cluster => clusterOver(server.backend, user, call);
  return new Client({ clock, activity, signal, reportError: reporterOf(options), clusterWith }, options, () =>
    closing.abort(),
  );
}
