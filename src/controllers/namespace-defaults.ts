import { isAlreadyExists } from "../api/errors.ts";
import { jsonEqual } from "../api/json.ts";
import { keyOf, type KubeObject, type Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { configMaps, namespaces, serviceAccounts } from "../api/resources.ts";
import { ROOT_CA_CONFIG_MAP } from "../api/well-known.ts";
import type { Runtime } from "../client/runtime.ts";
import type { ControllerOptions } from "./options.ts";
import { reconcileEach } from "./shared/controller.ts";
import { ignoreTerminatingNamespace, isDeleting } from "./shared/writes.ts";

/** Keeps one object in every namespace. `repair` returns the object as it should be, if it is not. */
function keepInEveryNamespace<T extends KubeObject>(
  runtime: Runtime,
  resource: Resource<T>,
  wanted: NoInfer<T> & { readonly metadata: { readonly name: string } },
  repair?: (found: Stored<T>) => T | undefined,
): void {
  const { cluster, informers } = runtime;
  const { name } = wanted.metadata;
  const queue = reconcileEach(runtime, {
    name: `${name} of namespace`,
    resource: namespaces,
    reads: [resource],
    concerns: (namespace) => !isDeleting(namespace),
    async reconcile({ metadata: { name: namespace } }) {
      const found = informers.of(resource).get(keyOf({ namespace, name }));
      const repaired = found && repair?.(found);
      if (repaired !== undefined) await cluster.update(resource, repaired);
      if (found !== undefined) return;
      await cluster
        .create(resource, { ...wanted, metadata: { ...wanted.metadata, namespace } })
        .catch((error: unknown) => isAlreadyExists(error) || ignoreTerminatingNamespace(error));
    },
  });
  informers.of(resource).subscribe((_, old) => {
    if (old?.metadata.name === name) queue.add(old.metadata.namespace ?? "");
  });
}

export function startServiceAccountController(runtime: Runtime): void {
  keepInEveryNamespace(runtime, serviceAccounts, { metadata: { name: "default" } });
}

export function startRootCaPublisher(runtime: Runtime, { rootCa }: ControllerOptions = {}): void {
  if (rootCa === undefined) return;
  const data = { "ca.crt": rootCa };
  const annotations = {
    "kubernetes.io/description": "The certificate with which to verify this cluster's API server.",
  };
  keepInEveryNamespace(runtime, configMaps, { metadata: { name: ROOT_CA_CONFIG_MAP, annotations }, data }, (found) =>
    jsonEqual(found.data, data) ? undefined : { ...found, data },
  );
}
