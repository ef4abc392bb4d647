import { ARRAY_LABEL } from "../api/berth/names.ts";
import { ignoreNotFound } from "../api/errors.ts";
import { keyOf } from "../api/object.ts";
import { configMaps, jobs } from "../api/resources.ts";
import { formatTime } from "../api/time.ts";
import type { Runtime } from "../client/runtime.ts";
import { endOf } from "./job/state.ts";
import type { ControllerOptions } from "./options.ts";
import { keepLatest } from "./retention.ts";

const DEFAULT_KEPT_JOBS = 1000;
const RECORD = { namespace: "kube-system", name: "berth-retention" };

/** A Job with an owner or a `ttlSecondsAfterFinished` has a rule of its own. */
export function startJobRetention(runtime: Runtime, { keptJobs }: ControllerOptions = {}): void {
  const { cluster, clock } = runtime;
  const startedAt = formatTime(clock.nowMs());

  /** Jobs from before the first run that had too many may have been stored to be kept, so only the flag reaches them. */
  async function firstRunMs(): Promise<number> {
    const record =
      (await cluster.get(configMaps, RECORD).catch(ignoreNotFound)) ??
      (await cluster.create(configMaps, { metadata: RECORD, data: { since: startedAt } }));
    return Date.parse(record.data?.since ?? "") || Date.parse(startedAt);
  }

  keepLatest(runtime, {
    resource: jobs,
    most: keptJobs ?? DEFAULT_KEPT_JOBS,
    sinceMs: keptJobs === undefined ? firstRunMs : undefined,
    endedMsOf(job) {
      if (job.metadata.ownerReferences?.length || job.spec?.ttlSecondsAfterFinished !== undefined) return undefined;
      const endedAt = endOf(job)?.lastTransitionTime;
      return endedAt ? Date.parse(endedAt) : Infinity;
    },
    groupOf({ metadata: { namespace, labels } }) {
      const name = labels?.[ARRAY_LABEL];
      return name === undefined ? undefined : keyOf({ namespace, name });
    },
  });
}
