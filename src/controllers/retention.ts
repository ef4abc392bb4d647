import type { KubeObject, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { Runtime } from "../client/runtime.ts";
import { type Next, WorkQueue } from "../client/work-queue.ts";
import { allOf } from "./shared/controller.ts";
import { deleteUnchanged, isDeleting } from "./shared/writes.ts";

/** However many follow it, whoever waits for an object has this long to read it. */
const SHORTEST_STAY_MS = 300_000;
const SWEEP_INTERVAL_MS = 30_000;

interface Retention<T extends KubeObject> {
  readonly resource: Resource<T>;
  readonly most: number;
  /** Infinity if it has not ended, and undefined if it is not for this rule to count or delete. */
  readonly endedMsOf: (object: Stored<T>) => number | undefined;
  /** The objects of a group go together, as if all had ended with the last. */
  readonly groupOf?: (object: Stored<T>) => string | undefined;
  /** What ended before this time is spared. It is asked for only when there is something to delete. */
  readonly sinceMs?: () => Promise<number>;
}

interface Group {
  endedMs: number;
  readonly members: Stored[];
}

/** Deletes each object after which `most` others have ended. */
export function keepLatest<T extends KubeObject>(
  runtime: Runtime,
  { resource, most, endedMsOf, groupOf, sinceMs }: Retention<T>,
): void {
  const { informers, clock } = runtime;
  const mirror = informers.of(resource);

  function endedGroupsLatestFirst(): Group[] {
    const groups = new Map<string, Group>();
    for (const object of mirror.values()) {
      const endedMs = isDeleting(object) ? undefined : endedMsOf(object);
      if (endedMs === undefined) continue;
      const id = groupOf?.(object) ?? object.metadata.uid;
      const group = groups.get(id) ?? { endedMs, members: [] };
      group.endedMs = Math.max(group.endedMs, endedMs);
      group.members.push(object);
      groups.set(id, group);
    }
    return [...groups.values()].filter(({ endedMs }) => endedMs < Infinity).sort((a, b) => b.endedMs - a.endedMs);
  }

  async function reconcile(): Promise<Next> {
    let later = 0;
    const beyond = endedGroupsLatestFirst().filter(({ members }) => (later += members.length) - members.length >= most);
    const firstMs = beyond.length > 0 && sinceMs ? await sinceMs() : -Infinity;
    const surplus = beyond.filter(({ endedMs }) => endedMs >= firstMs);
    const nowMs = clock.nowMs();
    const due = surplus.filter(({ endedMs }) => endedMs + SHORTEST_STAY_MS <= nowMs);
    const options = { propagationPolicy: "Background" };
    await allOf(due.flatMap(({ members }) => members.map((each) => deleteUnchanged(runtime, resource, each, options))));
    return due.length < surplus.length ? { wakeAtMs: nowMs + SWEEP_INTERVAL_MS } : undefined;
  }

  const queue = new WorkQueue(runtime, { name: `retention of ${resource.plural}`, after: [mirror.synced], reconcile });
  mirror.subscribe(() => mirror.size > most && queue.addAt("", clock.nowMs() + SWEEP_INTERVAL_MS));
}
