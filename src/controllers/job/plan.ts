import type { Stored } from "../../api/object.ts";
import { isActive } from "../../api/pod-phase.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Container, Pod } from "../../api/types/core-v1.ts";
import { COMPLETION_INDEX } from "../../api/well-known.ts";
import { BURST } from "../shared/pod-control.ts";
import { cheapestFirst, isTerminating } from "../shared/pod-state.ts";
import { endedAtMs, retryAtMs, type Streak } from "./backoff.ts";
import { rulingOn } from "./failure-policy.ts";
import {
  countIn,
  INDEX_FAILURES,
  INDEX_IGNORED_FAILURES,
  indexOf,
  isIndexed,
  TRACKING_FINALIZER,
  waitsForPodsToEnd,
} from "./state.ts";
import { type Tally, triesBefore } from "./tally.ts";

const LONGEST_NAME_PREFIX = 58;

function wantedActive(job: Job, tally: Tally, active: number): number {
  const { suspend, completions, parallelism = 1 } = job.spec ?? {};
  if (suspend) return 0;
  if (completions === undefined) return tally.succeeded > 0 ? active : parallelism;
  return Math.max(0, Math.min(parallelism, completions - tally.succeeded));
}

/** Active pods that the Job has no use for: beyond its parallelism, or of an index that is not theirs to run. */
export function surplusPods(job: Job, pods: readonly Stored<Pod>[], tally: Tally): Stored<Pod>[] {
  const active = pods.filter(isActive);
  const wanted = wantedActive(job, tally, active.length);
  const indexes = new Set(isIndexed(job) ? active.map((pod) => indexOf(job, pod)) : []);
  const hasMisfits = isIndexed(job) && (indexes.has(undefined) || indexes.size < active.length);
  if (active.length <= wanted && !hasMisfits) return [];
  indexes.delete(undefined);
  const kept = cheapestFirst(active)
    .reverse()
    .filter((pod) => !isIndexed(job) || indexes.delete(indexOf(job, pod)));
  const spared = new Set(kept.slice(0, wanted));
  return active.filter((pod) => !spared.has(pod)).slice(0, BURST);
}

export interface Shortfall {
  readonly pods: readonly Pod[];
  /** When pods that are backing off fall due. */
  readonly dueAtMs: readonly number[];
}

export interface Situation {
  readonly job: Stored<Job>;
  readonly pods: readonly Stored<Pod>[];
  readonly tally: Tally;
  readonly streak: Streak;
  readonly nowMs: number;
}

/** The pods to create now, made from `base`. */
export function missingPods({ job, pods, tally, streak, nowMs }: Situation, base: Pod): Shortfall {
  const occupying = pods.filter((pod) => isActive(pod) || (waitsForPodsToEnd(job) && isTerminating(pod)));
  const count = Math.min(wantedActive(job, tally, pods.filter(isActive).length) - occupying.length, BURST);
  if (count <= 0) return { pods: [], dueAtMs: [] };
  if (job.spec?.backoffLimitPerIndex === undefined && retryAtMs(streak) > nowMs)
    return { pods: [], dueAtMs: [retryAtMs(streak)] };
  const finalizers = [...new Set(base.metadata.finalizers).add(TRACKING_FINALIZER)];
  const tracked = { ...base, metadata: { ...base.metadata, finalizers } };
  if (!isIndexed(job)) return { pods: Array.from({ length: count }, () => tracked), dueAtMs: [] };

  const taken = new Set(occupying.map((pod) => indexOf(job, pod)));
  const due: Pod[] = [];
  const dueAtMs: number[] = [];
  for (const index of tally.completedIndexes.union(tally.failedIndexes).missing(job.spec?.completions ?? 0)) {
    if (taken.has(index)) continue;
    const failed = tally.lastFailures.get(index);
    const atMs = failed ? retryAtMs({ failures: triesBefore(failed) + 1, lastEndedMs: endedAtMs(failed) }) : 0;
    if (atMs > nowMs) dueAtMs.push(atMs);
    else due.push(indexedPod(job, tracked, index, failed));
    if (due.length + dueAtMs.length === count) break;
  }
  return { pods: due, dueAtMs };
}

function indexedPod(job: Stored<Job>, { metadata, spec }: Pod, index: number, failed: Stored<Pod> | undefined): Pod {
  const { name } = job.metadata;
  const suffix = `-${index}-`;
  return {
    metadata: {
      ...metadata,
      generateName: name.slice(0, LONGEST_NAME_PREFIX - suffix.length) + suffix,
      labels: { ...metadata.labels, [COMPLETION_INDEX]: `${index}` },
      annotations: { ...metadata.annotations, [COMPLETION_INDEX]: `${index}`, ...failureCounts(job, failed) },
    },
    spec: {
      ...spec,
      hostname: `${name}-${index}`,
      initContainers: spec.initContainers?.map(withIndexVariable),
      containers: spec.containers.map(withIndexVariable),
    },
  };
}

function failureCounts(job: Job, failed: Stored<Pod> | undefined): Record<string, string> {
  if (job.spec?.backoffLimitPerIndex === undefined) return {};
  if (failed === undefined) return { [INDEX_FAILURES]: "0" };
  const isIgnored = rulingOn(job, failed).action === "Ignore";
  const counted = (countIn(failed, INDEX_FAILURES) ?? 0) + Number(!isIgnored);
  const ignored = (countIn(failed, INDEX_IGNORED_FAILURES) ?? 0) + Number(isIgnored);
  return { [INDEX_FAILURES]: `${counted}`, ...(ignored > 0 && { [INDEX_IGNORED_FAILURES]: `${ignored}` }) };
}

function withIndexVariable(container: Container): Container {
  const { env = [] } = container;
  const name = "JOB_COMPLETION_INDEX";
  if (env.some((variable) => variable.name === name)) return container;
  const valueFrom = { fieldRef: { fieldPath: `metadata.labels['${COMPLETION_INDEX}']` } };
  return { ...container, env: [...env, { name, valueFrom }] };
}
