import type { KubeObject, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { events, jobs } from "../api/resources.ts";
import type { Event } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { endOf } from "./job/state.ts";
import { keepLatest } from "./retention.ts";
import { reconcileEach } from "./shared/controller.ts";
import { deleteUnchanged, isDeleting } from "./shared/writes.ts";

const EVENT_LIFETIME_MS = 3_600_000;
const KEPT_EVENTS = 4000;

function deleteWhenExpired<T extends KubeObject>(
  runtime: Runtime,
  resource: Resource<T>,
  expiryMsOf: (object: Stored<T>) => number | undefined,
  propagationPolicy?: "Foreground",
): void {
  reconcileEach(runtime, {
    name: `expiry of ${resource.kind}`,
    resource,
    concerns: (object) => !isDeleting(object) && expiryMsOf(object) !== undefined,
    async reconcile(object) {
      const wakeAtMs = expiryMsOf(object) ?? Infinity;
      if (runtime.clock.nowMs() < wakeAtMs) return { wakeAtMs };
      return deleteUnchanged(runtime, resource, object, { propagationPolicy });
    },
  });
}

export function startTtlAfterFinished(runtime: Runtime): void {
  deleteWhenExpired(
    runtime,
    jobs,
    (job) => {
      const seconds = job.spec?.ttlSecondsAfterFinished;
      const endedAt = seconds === undefined ? undefined : endOf(job)?.lastTransitionTime;
      return endedAt === undefined ? undefined : Date.parse(endedAt) + (seconds ?? 0) * 1000;
    },
    "Foreground",
  );
}

/** An Event goes an hour after it was last written, or sooner if many follow. After a restart, its own times stand in. */
export function startEventExpiry(runtime: Runtime): void {
  const writtenAtMs = new WeakMap<object, number>();
  runtime.informers.of(events).subscribe((event, old) => {
    if (event !== undefined && old !== undefined) writtenAtMs.set(event, runtime.clock.nowMs());
  });
  const writtenMsOf = (event: Stored<Event>): number => {
    const { metadata, lastTimestamp, series } = event;
    const claimedMs = Date.parse(series?.lastObservedTime ?? lastTimestamp ?? metadata.creationTimestamp);
    if (!writtenAtMs.has(event))
      writtenAtMs.set(
        event,
        Math.min(Math.max(claimedMs, Date.parse(metadata.creationTimestamp)), runtime.clock.nowMs()),
      );
    return writtenAtMs.get(event) ?? 0;
  };
  deleteWhenExpired(runtime, events, (event) => writtenMsOf(event) + EVENT_LIFETIME_MS);
  keepLatest(runtime, { resource: events, most: KEPT_EVENTS, endedMsOf: writtenMsOf });
}
