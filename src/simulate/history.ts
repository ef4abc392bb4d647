/** A cluster's own ended work, as a trace. */
import { sumOf } from "../api/collections.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { hasEnded, type QueueItem } from "../model/queue-rows.ts";
import { type Skipped, Skips, type TraceJob } from "./trace.ts";

type Stamp = string | null | undefined;

const timesOf = (stamps: readonly Stamp[]): number[] => stamps.flatMap((stamp) => (stamp ? Date.parse(stamp) : []));

const endsOf = ({ status }: Pod): Stamp[] =>
  status?.containerStatuses?.map(({ state }) => state?.terminated?.finishedAt) ?? [];

/** From its pods, or from a Job's own status once they have gone. */
function runMsOf(members: readonly Pod[], job: Job | undefined): number | undefined {
  const ofPods = [timesOf(members.map(({ status }) => status?.startTime)), timesOf(members.flatMap(endsOf))];
  const { startTime, conditions = [] } = job?.status ?? {};
  const ofJob = [timesOf([startTime]), timesOf(conditions.map(({ lastTransitionTime }) => lastTransitionTime))];
  const [starts, ends] = [ofPods, ofJob].find((times) => times.every(({ length }) => length > 0)) ?? [];
  if (starts === undefined || ends === undefined) return undefined;
  // Objects record whole seconds.
  return Math.max(ends.reduce((a, b) => Math.max(a, b)) - starts.reduce((a, b) => Math.min(a, b)), 1000);
}

export function historyOf(
  items: readonly QueueItem[],
  allJobs: readonly Job[],
): { jobs: TraceJob[]; skipped: Skipped[] } {
  const jobsByUid = new Map(allJobs.map((job) => [job.metadata.uid, job]));
  const skips = new Skips();
  const jobs = items.flatMap(({ row, workload, object, members }): TraceJob[] => {
    const id = `${row.namespace}/${row.name}`;
    const runMs = hasEnded(row) ? runMsOf(members, jobsByUid.get(row.id)) : undefined;
    if (runMs === undefined) {
      skips.add(hasEnded(row) ? "no record of when it ran" : "it has not ended", id);
      return [];
    }
    const { queue, user, priority, limitMs, estimateMs, podSets } = workload;
    const total = (resource: string): number =>
      sumOf(podSets, ({ shape, count }) => count * (shape.requests.get(resource) ?? 0));
    const demand = { pods: row.pods, gpus: row.gpus, cpus: total("cpu") / 1000, memoryBytes: total("memory") };
    const submitMs = Date.parse(object.metadata.creationTimestamp ?? "") || 0;
    return [{ id, submitMs, runMs, limitMs, estimateMs, queue, user, priority, ...demand }];
  });
  return { jobs: jobs.sort((a, b) => a.submitMs - b.submitMs), skipped: skips.all };
}
