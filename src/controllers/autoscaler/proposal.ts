/** From the readings of one metric to the number of pods that it calls for. Amounts are in thousandths. */
import { sumOf } from "../../api/collections.ts";
import { conditionOf } from "../../api/conditions.ts";
import { lastingContainers } from "../../api/containers.ts";
import { getOwn } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import { podRequests } from "../../api/pod-resources.ts";
import { milliValue } from "../../api/quantity.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { isDeleting } from "../shared/writes.ts";

/** For this long after its start, a pod's CPU counts only if it was ready throughout the measurement. */
const CPU_WARM_UP_MS = 300_000;
/** A pod whose readiness last changed this soon after its start has never been ready. */
const FIRST_READINESS_MS = 30_000;

export interface Reading {
  readonly value: number;
  /** When the measurement began. */
  readonly sinceMs: number;
}

export interface Demand {
  readonly pods: readonly Stored<Pod>[];
  /** By the pod's name. */
  readonly readings: ReadonlyMap<string, Reading>;
  readonly target:
    | { readonly average: number }
    | { readonly percent: number; readonly requestOf: (pod: Pod) => number };
  readonly isCpu: boolean;
  readonly replicas: number;
  /** How far the ratio of usage to target may lie below and above 1 with no change. */
  readonly tolerance: { readonly down: number; readonly up: number };
  readonly nowMs: number;
}

export interface Proposal {
  readonly replicas: number;
  readonly average: number;
  /** Of the requests, if the target is in those terms. */
  readonly percent?: number;
}

interface Share {
  readonly pod: Pod;
  readonly value: number;
}

function isWarmingUp(pod: Pod, { sinceMs }: Reading, nowMs: number): boolean {
  const ready = conditionOf(pod, "Ready");
  if (ready === undefined || pod.status?.startTime === undefined) return true;
  const startMs = Date.parse(pod.status.startTime);
  const changedMs = Date.parse(ready.lastTransitionTime ?? "") || 0;
  if (nowMs < startMs + CPU_WARM_UP_MS) return ready.status === "False" || sinceMs < changedMs;
  return ready.status === "False" && changedMs < startMs + FIRST_READINESS_MS;
}

function sortPods({ pods, readings, isCpu, nowMs }: Demand): { counted: Share[]; silent: Pod[]; unready: Pod[] } {
  const sorted: ReturnType<typeof sortPods> = { counted: [], silent: [], unready: [] };
  for (const pod of pods) {
    if (isDeleting(pod) || pod.status?.phase === "Failed") continue;
    const reading = readings.get(pod.metadata.name);
    if (pod.status?.phase === "Pending" || (reading && isCpu && isWarmingUp(pod, reading, nowMs)))
      sorted.unready.push(pod);
    else if (reading) sorted.counted.push({ pod, value: reading.value });
    else sorted.silent.push(pod);
  }
  return sorted;
}

/** Kubernetes drops the fractions here, and the counts must agree with its. */
function measure(shares: readonly Share[], target: Demand["target"]): Omit<Proposal, "replicas"> & { ratio: number } {
  const total = sumOf(shares, ({ value }) => value);
  const average = Math.trunc(total / shares.length);
  if ("average" in target) return { average, ratio: average / target.average };
  const requested = sumOf(shares, ({ pod }) => target.requestOf(pod));
  if (requested === 0) throw new Error("the pods request none of it, so there is no utilization");
  const percent = Math.min(Math.trunc((total * 100) / requested), 2 ** 31 - 1);
  return { average, percent, ratio: percent / target.percent };
}

/** Throws if the readings are not enough to go on. */
export function propose(demand: Demand): Proposal {
  const { target, tolerance, replicas } = demand;
  if (demand.pods.length === 0) throw new Error("the selector matches no pods");
  const { counted, silent, unready } = sortPods(demand);
  if (counted.length === 0)
    throw new Error(unready.length > 0 ? "no pod that is ready reports it yet" : "none of the pods reports it");
  // A missing request is a fault whatever the state of the pod that lacks it.
  if ("percent" in target) demand.pods.forEach(target.requestOf);
  const { ratio, ...current } = measure(counted, target);

  // Pods without a usable reading are assumed to be as unhelpful to the change as they could be.
  const busy = (pod: Pod): number =>
    "average" in target ? target.average : Math.trunc((target.requestOf(pod) * Math.max(target.percent, 100)) / 100);
  const assumed: Share[] = [];
  if (ratio < 1) for (const pod of silent) assumed.push({ pod, value: busy(pod) });
  if (ratio > 1) for (const pod of [...silent, ...unready]) assumed.push({ pod, value: 0 });
  const shares = [...counted, ...assumed];
  const cautious = measure(shares, target).ratio;
  const wanted = Math.ceil(cautious * shares.length);
  const isTolerated = cautious >= 1 - tolerance.down && cautious <= 1 + tolerance.up;
  const direction = Math.sign(ratio - 1);
  const isInDoubt = assumed.length > 0 && (direction * (cautious - 1) < 0 || direction * (wanted - replicas) < 0);
  return { ...current, replicas: isTolerated || isInDoubt ? replicas : wanted };
}

/** What one container asks for, or the pod as a whole. */
export function requestOf({ metadata, spec }: Pod, resource: string, container: string | undefined): number {
  if (container === undefined && getOwn(spec.resources?.requests, resource) !== undefined)
    return milliValue(podRequests(spec).get(resource) ?? "0");
  return sumOf(
    lastingContainers(spec).filter(({ name }) => container === undefined || name === container),
    ({ name, resources }) => {
      const request = getOwn(resources?.requests, resource);
      if (request === undefined)
        throw new Error(`missing request for ${resource} in container ${name} of Pod ${metadata.name}`);
      return milliValue(request);
    },
  );
}
