import { withCondition } from "../api/conditions.ts";
import { ignoreNotFound, messageOf } from "../api/errors.ts";
import type { Stored } from "../api/object.ts";
import { namespaces } from "../api/resources.ts";
import type { Namespace, NamespaceCondition } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { AlreadyReported } from "../client/work-queue.ts";
import { Catalog, type Mirror } from "./shared/catalog.ts";
import { allOf, reconcileEach } from "./shared/controller.ts";
import { byNamespace } from "./shared/indexes.ts";
import { deleteObject, isDeleting, writeStatus } from "./shared/writes.ts";

const FINALIZER = "kubernetes";
const MANY_OBJECTS = 256;
const RECOUNT_MS = 1000;

function awaitsEmptying(namespace: Namespace | undefined): boolean {
  return namespace !== undefined && isDeleting(namespace) && (namespace.spec?.finalizers?.includes(FINALIZER) ?? false);
}

/** Empties each namespace that is being deleted, and then lets it go. */
export function startNamespaceController(runtime: Runtime): void {
  const catalog = Catalog.of(runtime);
  const known = runtime.informers.of(namespaces);
  const queue = reconcileEach(runtime, {
    name: "namespace",
    resource: namespaces,
    after: [catalog.synced],
    concerns: awaitsEmptying,
    reconcile: (namespace) => empty(runtime, catalog, namespace),
  });
  catalog.subscribe(({ informer }, object, old) => {
    const name = (object ?? old)?.metadata.namespace;
    if (name === undefined || !awaitsEmptying(known.get(name))) return;
    // While many objects are ending, a pass after each would count them all only to put a new number in the status.
    const canWait = (!object || isDeleting(object)) && informer.index(byNamespace).get(name).size > MANY_OBJECTS;
    if (canWait) queue.addAt(name, runtime.clock.nowMs() + RECOUNT_MS);
    else queue.add(name);
  });
}

async function empty(runtime: Runtime, catalog: Catalog, namespace: Stored<Namespace>): Promise<void> {
  const { name } = namespace.metadata;
  const mirrors = [...catalog.mirrors()].filter(({ resource }) => resource.namespaced);
  const contentOf = ({ informer }: Mirror): Stored[] =>
    informer.size === 0 ? [] : [...informer.index(byNamespace).get(name).values()];
  const errors: unknown[] = catalog
    .unlisted()
    .filter(({ resource }) => resource.namespaced)
    .map((mirror) => `${mirror.name} cannot be listed`);
  const deleteAll = (mirror: Mirror): Promise<unknown> => {
    const doomed = contentOf(mirror).filter((object) => !isDeleting(object));
    const options = { propagationPolicy: "Background" };
    return allOf(doomed.map((object) => deleteObject(runtime, mirror.resource, object, options))).catch(
      (error: unknown) => errors.push(error),
    );
  };
  // Pods go first, so that none outlives the network policies and accounts that confine it.
  const podMirrors = mirrors.filter((mirror) => mirror.name === "pods");
  await Promise.all(podMirrors.map(deleteAll));
  const hasPods = podMirrors.some((mirror) => contentOf(mirror).length > 0);
  if (!hasPods) await Promise.all(mirrors.map(deleteAll));

  const remaining = (hasPods ? podMirrors : mirrors).flatMap((mirror) =>
    contentOf(mirror).map((object) => ({ resource: `${mirror.resource.plural}.${mirror.resource.group}`, object })),
  );
  const conditions = conditionsFor(remaining, errors).reduce(
    (all, condition) => withCondition(all, condition, runtime.clock.nowMs()),
    namespace.status?.conditions,
  );
  const latest = await writeStatus(runtime, namespaces, namespace, { phase: "Terminating", conditions });
  if (errors.length > 0) throw new AlreadyReported();
  if (remaining.length > 0) return;
  const spec = { finalizers: latest.spec?.finalizers?.filter((finalizer) => finalizer !== FINALIZER) };
  await runtime.cluster.update(namespaces, { ...latest, spec }, { subresource: "finalize" }).catch(ignoreNotFound);
}

function conditionsFor(
  remaining: readonly { readonly resource: string; readonly object: Stored }[],
  errors: readonly unknown[],
): NamespaceCondition[] {
  const resources = summarize(
    remaining.map(({ resource }) => resource),
    "has",
  );
  const finalizers = summarize(
    remaining.flatMap(({ object }) => object.metadata.finalizers ?? []),
    "in",
  );
  const fine = (reason: string, message: string): Omit<NamespaceCondition, "type"> => ({
    status: "False",
    reason,
    message,
  });
  const stuck = (reason: string, message: string): Omit<NamespaceCondition, "type"> => ({
    status: "True",
    reason,
    message,
  });
  return [
    {
      type: "NamespaceDeletionDiscoveryFailure",
      ...fine("ResourcesDiscovered", "All resources successfully discovered"),
    },
    {
      type: "NamespaceDeletionGroupVersionParsingFailure",
      ...fine("ParsedGroupVersions", "All legacy kube types successfully parsed"),
    },
    {
      type: "NamespaceDeletionContentFailure",
      ...(errors.length > 0
        ? stuck(
            "ContentDeletionFailed",
            `Failed to delete all resource types: ${[...new Set(errors.map(messageOf))].join(", ")}`,
          )
        : fine("ContentDeleted", "All content successfully deleted, may be waiting on finalization")),
    },
    {
      type: "NamespaceContentRemaining",
      ...(resources
        ? stuck("SomeResourcesRemain", `Some resources are remaining: ${resources}`)
        : fine("ContentRemoved", "All content successfully removed")),
    },
    {
      type: "NamespaceFinalizersRemaining",
      ...(finalizers
        ? stuck("SomeFinalizersRemain", `Some content in the namespace has finalizers remaining: ${finalizers}`)
        : fine("ContentHasNoFinalizers", "All content-preserving finalizers finished")),
    },
  ];
}

function summarize(names: readonly string[], verb: string): string {
  const counts = new Map<string, number>();
  for (const name of names.toSorted()) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => `${name} ${verb} ${count} resource instances`).join(", ");
}
