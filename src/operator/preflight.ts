import { appWrappers } from "../api/berth/app-wrapper.ts";
import { isForbidden, isNotFound, messageOf } from "../api/errors.ts";
import type { Resource } from "../api/resource.ts";
import { pods } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import { prerequisitesOf } from "../dispatch/index.ts";
import type { QueueSettings } from "../model/queue-settings.ts";

/** Fails as its informer would, which only ever tries again. */
export async function tryListing(cluster: Cluster, resource: Resource): Promise<void> {
  await cluster.list(resource, {
    namespace: resource.namespaced ? "default" : undefined,
    fieldSelector: "metadata.name=-",
  });
}

/**
 * Fails if the operator could never dispatch. It must not take the Lease or become ready then, or a rolling upgrade
 * would replace the replicas that can.
 */
export async function requireInstallation(
  cluster: Cluster,
  settings: QueueSettings,
  needsCrds: boolean,
): Promise<void> {
  const check = async (resource: Resource): Promise<void> => {
    try {
      await tryListing(cluster, resource);
    } catch (error) {
      if (isForbidden(error))
        throw new Error(
          `the operator lacks a right that this version needs; run \`helm upgrade\`, or apply the output of \`berth install\` with your settings: ${messageOf(error)}`,
          { cause: error },
        );
      if (!isNotFound(error)) throw error;
      if (needsCrds && resource === appWrappers)
        throw new Error(
          "the cluster lacks Berth's CRDs; run `berth install --crds | kubectl apply --server-side -f -`",
        );
    }
  };
  await Promise.all([appWrappers, pods, ...prerequisitesOf(settings)].map(check));
}
