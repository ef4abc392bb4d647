/** Keeps a copy of all that the viewer may list, until the signal aborts. */
import { queues } from "../api/berth/queue.ts";
import { quotaSubtrees } from "../api/berth/quota-subtree.ts";
import { ignoreNotFound, isForbidden } from "../api/errors.ts";
import { lazy } from "../api/lazy.ts";
import type { KubeObject } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import * as api from "../api/resources.ts";
import { Activity } from "../client/activity.ts";
import type { Selection } from "../client/cluster.ts";
import { Informer } from "../client/informer.ts";
import { machinesFrom, queueListingFrom } from "../dispatch/listing.ts";
import { resourcesOf } from "../model/job-kinds/table.ts";
import type { Viewer } from "./index.ts";
import type { Contents } from "./scene.ts";

/** No object has this name, so the list only tells whether one may list. */
export const PROBE = "metadata.name=-";

/** `berth up` watches these in any case, and they are most of what is written. */
const BUSIEST: readonly Resource[] = [api.pods, api.jobs, api.nodes];

export interface Watcher {
  readonly signal: AbortSignal;
  onChange(this: void): void;
  onFault(this: void): void;
}

/** The widest selection that the viewer may list, if any. */
async function reachOf({ cluster, namespace, isNarrow }: Viewer, resource: Resource): Promise<Selection | undefined> {
  const own = resource.namespaced ? [{ namespace }] : [];
  for (const selection of isNarrow && resource.namespaced ? own : [{}, ...own]) {
    try {
      await cluster.list(resource, { ...selection, fieldSelector: PROBE }).catch(ignoreNotFound);
      return selection;
    } catch (error) {
      if (!isForbidden(error)) throw error;
    }
  }
  return undefined;
}

export async function watchContents(viewer: Viewer, { signal, onChange, onFault }: Watcher): Promise<Contents> {
  let fail: (error: unknown) => void;
  const failure = new Promise<never>((_, reject) => (fail = reject));
  const reportError = (_: string, error: unknown): void => {
    onFault();
    fail(error);
  };
  const host = { cluster: viewer.cluster, clock: viewer.clock, signal, reportError, activity: new Activity() };
  const reaches = new Map<Resource, Selection | undefined>();

  async function source<T extends KubeObject>(resource: Resource<T>): Promise<Iterable<T>> {
    const selection = await reachOf(viewer, resource);
    reaches.set(resource, selection);
    if (selection === undefined) return [];
    const shared = BUSIEST.includes(resource) ? viewer.sharedInformers?.of(resource) : undefined;
    const informer = shared ?? new Informer(host, resource, selection);
    await informer.synced;
    if (!signal.aborted) signal.addEventListener("abort", informer.subscribe(onChange));
    return { [Symbol.iterator]: () => informer.values() };
  }

  const [listing, machines, quotas, subtrees] = await Promise.race([
    Promise.all([queueListingFrom(source), machinesFrom(source), source(queues), source(quotaSubtrees)]),
    failure,
  ]);
  const isWide = reaches.get(api.pods) !== undefined && reaches.get(api.pods)?.namespace === undefined;
  // A kind that is not even installed is forbidden all the same, and no view shows a RuntimeClass.
  const optional = [...resourcesOf(listing.jobKinds), api.resourceClaimParameters, api.runtimeClasses].map(
    ({ plural }) => plural,
  );
  const hidden = [...reaches].flatMap(([{ plural }, reach]) => (reach || optional.includes(plural) ? [] : plural));
  const notices = [
    ...(reaches.get(api.pods)?.namespace
      ? [`Only the namespace ${viewer.namespace} is shown, so the fleet is not.`]
      : []),
    ...(hidden.length > 0 ? [`You may not list ${[...new Set(hidden)].sort().join(", ")}.`] : []),
  ];
  return {
    ...listing,
    // With only some of the pods in sight, busy GPUs would seem idle.
    nodes: isWide ? machines.nodes : [],
    slices: machines.slices,
    queues: quotas,
    subtrees,
    notices,
    events: lazy(() => source(api.events)),
  };
}
