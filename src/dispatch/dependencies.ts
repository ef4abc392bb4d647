import { AFTER_ANNOTATION, AFTER_FAULT_ANNOTATION } from "../api/berth/names.ts";
import { ignoreNotFound } from "../api/errors.ts";
import { keyOf } from "../api/object.ts";
import { jobs } from "../api/resources.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import { WorkQueue } from "../client/work-queue.ts";
import { awaitedBy, outcomeOf } from "../model/job.ts";

const awaitedKeysOf = (job: Job): string[] =>
  awaitedBy(job).map((name) => keyOf({ namespace: job.metadata.namespace, name }));

/** Strikes each Job that has completed off the lists of those that wait for it, so that it can then be deleted. */
export function followDependencies(runtime: Runtime): void {
  const mirror = runtime.informers.of(jobs);
  const waiters = mirror.index(awaitedKeysOf);
  const queue = new WorkQueue(runtime, {
    name: "the dependencies of job",
    after: [mirror.synced],
    async reconcile(key) {
      const job = mirror.get(key);
      if (job === undefined) return;
      const { namespace, resourceVersion, annotations: old } = job.metadata;
      const states = awaitedBy(job).map((name) => {
        const other = mirror.get(keyOf({ namespace, name }));
        return { name, outcome: other && other !== job ? outcomeOf(other) : "Absent" };
      });
      const left = states.filter(({ outcome }) => outcome !== "Completed");
      const lost = left.find(({ outcome }) => outcome !== undefined);
      const fault = lost && `job ${lost.name} ${lost.outcome === "Failed" ? "has failed" : "does not exist"}`;
      if (left.length === states.length && fault === old?.[AFTER_FAULT_ANNOTATION]) return;
      const annotations = {
        [AFTER_ANNOTATION]: left.map(({ name }) => name).join() || null,
        [AFTER_FAULT_ANNOTATION]: fault ?? null,
      };
      const body = { metadata: { resourceVersion, annotations } };
      await runtime.cluster.patch(jobs, job.metadata, { type: "merge", body }).catch(ignoreNotFound);
    },
  });
  mirror.subscribe((job, old) => {
    const { metadata } = job ?? old ?? {};
    if (metadata === undefined) return;
    if (job?.metadata.annotations?.[AFTER_ANNOTATION] !== undefined) queue.add(keyOf(metadata));
    if (job && old && outcomeOf(job) === outcomeOf(old)) return;
    for (const key of waiters.get(keyOf(metadata)).keys()) queue.add(key);
  });
}
