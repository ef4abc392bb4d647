import { unlessEmpty } from "../../api/collections.ts";
import { isConflict, messageOf } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { approximateValue } from "../../api/quantity.ts";
import { parseApiVersion, type Resource } from "../../api/resource.ts";
import { horizontalPodAutoscalers } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { Scale } from "../../api/types/autoscaling-v1.ts";
import type { HorizontalPodAutoscaler, HPAScalingRules } from "../../api/types/autoscaling-v2.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Next } from "../../client/work-queue.ts";
import { Catalog } from "../shared/catalog.ts";
import { reconcileEach } from "../shared/controller.ts";
import { writeStatus } from "../shared/writes.ts";
import { consult, type Failure } from "./metrics.ts";
import { Pace } from "./pace.ts";
import { Territories } from "./territories.ts";
import { Verdict } from "./verdict.ts";

const PERIOD_MS = 15_000;
const DEFAULT_TOLERANCE = 0.1;

interface Decision {
  readonly replicas: number;
  readonly why: string;
}

interface Memory {
  /** As of the last pass. */
  spec?: HorizontalPodAutoscaler["spec"];
  dueAtMs: number;
  pace?: Pace;
}

const toleranceOf = (rules: HPAScalingRules | undefined): number =>
  rules?.tolerance === undefined ? DEFAULT_TOLERANCE : approximateValue(rules.tolerance);

/** Sizes each HorizontalPodAutoscaler's target to its metrics: every 15 seconds, and at once when its spec changes. */
export function startAutoscaler(runtime: Runtime): void {
  const { cluster, clock, informers } = runtime;
  const catalog = Catalog.of(runtime);
  const recorder = new EventRecorder(runtime, "horizontal-pod-autoscaler");
  const territories = new Territories(informers);
  const autoscalers = informers.of(horizontalPodAutoscalers);
  /** By uid. */
  const memories = new Map<string, Memory>();
  autoscalers.subscribe((autoscaler, old) => {
    if (old === undefined || old.metadata.uid === autoscaler?.metadata.uid) return;
    memories.delete(old.metadata.uid);
    territories.release(old);
  });
  reconcileEach(runtime, {
    name: "autoscaler",
    resource: horizontalPodAutoscalers,
    after: [catalog.synced, territories.synced],
    reconcile,
  });

  async function reconcile(autoscaler: Stored<HorizontalPodAutoscaler>): Promise<Next> {
    const { metadata, spec } = autoscaler;
    const memory = memories.get(metadata.uid) ?? { dueAtMs: 0 };
    memories.set(metadata.uid, memory);
    // Its own status must not set it off again, or it would grow faster than its limits allow.
    if (clock.nowMs() < memory.dueAtMs && jsonEqual(memory.spec, spec)) return { wakeAtMs: memory.dueAtMs };
    const verdict = new Verdict(autoscaler, clock.nowMs());
    await resize(verdict, memory);
    memory.spec = spec;
    memory.dueAtMs = clock.nowMs() + PERIOD_MS;
    // Measuring takes time, in which someone may have edited the autoscaler.
    const latest = autoscalers.get(keyOf(metadata));
    if (latest?.metadata.uid === metadata.uid)
      await writeStatus(runtime, horizontalPodAutoscalers, latest, verdict.status);
    return { wakeAtMs: memory.dueAtMs };
  }

  function warn({ autoscaler }: Verdict, { reason, message }: Failure): void {
    recorder.warning(horizontalPodAutoscalers, autoscaler, reason, message);
  }

  function scalable({ spec: { scaleTargetRef } }: HorizontalPodAutoscaler): Resource {
    const { apiVersion = "", kind } = scaleTargetRef;
    const mirror = catalog.ofKind(parseApiVersion(apiVersion).group, kind);
    if (mirror === undefined) throw new Error(`no kind "${kind}" is served in apiVersion "${apiVersion}"`);
    if (!mirror.resource.subresources.includes("scale")) throw new Error(`${mirror.name} has no scale subresource`);
    if (!mirror.resource.namespaced) throw new Error(`${mirror.name} is not in a namespace`);
    return mirror.resource;
  }

  async function scaleOf(autoscaler: HorizontalPodAutoscaler, body?: Scale): Promise<Scale> {
    const target = { namespace: autoscaler.metadata.namespace, name: autoscaler.spec.scaleTargetRef.name };
    return cluster.call(scalable(autoscaler), target, { method: body ? "PUT" : "GET", subresource: "scale", body });
  }

  async function resize(verdict: Verdict, memory: Memory): Promise<void> {
    const { autoscaler, nowMs } = verdict;
    let scale: Scale;
    try {
      scale = await scaleOf(autoscaler);
    } catch (error) {
      const message = `cannot read the target's scale: ${messageOf(error)}`;
      territories.release(autoscaler);
      warn(verdict, { reason: "FailedGetScale", message });
      return verdict.say("AbleToScale", false, "FailedGetScale", message);
    }
    verdict.say("AbleToScale", true, "SucceededGetScale", "the target's scale was read");
    const current = scale.spec?.replicas ?? 0;
    const pace = (memory.pace ??= new Pace(current, nowMs));
    verdict.set({ currentReplicas: current || undefined, currentMetrics: undefined });
    const decision = await decide(verdict, scale, pace);
    if (decision === undefined) return;
    const { replicas, why } = decision;
    if (replicas === current) return verdict.set({ desiredReplicas: replicas });

    const message = `New size: ${replicas}; reason: ${why}`;
    try {
      await write(autoscaler, scale, replicas);
    } catch (error) {
      warn(verdict, { reason: "FailedRescale", message: `${message}; error: ${messageOf(error)}` });
      return verdict.say("AbleToScale", false, "FailedUpdateScale", `cannot resize the target: ${messageOf(error)}`);
    }
    pace.noteChange(replicas - current, nowMs);
    recorder.normal(horizontalPodAutoscalers, autoscaler, "SuccessfulRescale", message);
    verdict.say("AbleToScale", true, "SucceededRescale", `the target was resized to ${replicas}`);
    verdict.set({ desiredReplicas: replicas, lastScaleTime: formatTime(nowMs) });
  }

  /** A target's status changes often, which is no reason to lose a period. A count that someone else set is. */
  async function write(autoscaler: HorizontalPodAutoscaler, scale: Scale, replicas: number): Promise<void> {
    await scaleOf(autoscaler, { ...scale, spec: { replicas } }).catch(async (error: unknown) => {
      const fresh = isConflict(error) ? await scaleOf(autoscaler) : undefined;
      if (fresh === undefined || fresh.spec?.replicas !== scale.spec?.replicas) throw error;
      await scaleOf(autoscaler, { ...fresh, spec: { replicas } });
    });
  }

  /** Gives nothing if the metrics allow no decision. */
  async function decide(verdict: Verdict, scale: Scale, pace: Pace): Promise<Decision | undefined> {
    const { autoscaler, nowMs } = verdict;
    const { minReplicas = 1, maxReplicas, metrics = [], behavior } = autoscaler.spec;
    const current = scale.spec?.replicas ?? 0;
    if (current === 0) {
      verdict.say("ScalingActive", false, "ScalingDisabled", "the target has no replicas, which turns scaling off");
      return { replicas: 0, why: "" };
    }
    if (current > maxReplicas) return { replicas: maxReplicas, why: "the count was above maxReplicas" };
    if (current < minReplicas) return { replicas: minReplicas, why: "the count was below minReplicas" };

    const labelSelector = scale.status?.selector ?? "";
    const pods = territories.claim(autoscaler, labelSelector);
    if ("reason" in pods) {
      warn(verdict, pods);
      verdict.say("ScalingActive", false, pods.reason, pods.message);
      return undefined;
    }
    const tolerance = { up: toleranceOf(behavior?.scaleUp), down: toleranceOf(behavior?.scaleDown) };
    const { namespace } = autoscaler.metadata;
    const results = await consult(cluster, metrics, {
      namespace,
      labelSelector,
      pods,
      replicas: current,
      tolerance,
      nowMs,
    });
    // Clients match these to the spec's metrics by position.
    verdict.set({
      currentMetrics: unlessEmpty(results.map((result) => ("status" in result ? result.status : { type: "" }))),
    });
    const failures = results.filter((result) => "reason" in result);
    for (const failure of failures) warn(verdict, failure);
    const [largest] = results.filter((result) => "status" in result).sort((a, b) => b.replicas - a.replicas);
    const [failure] = failures;
    // The metric that cannot be read may be the one that needs the pods.
    if (failure && (largest === undefined || largest.replicas < current)) {
      const message = `${failures.length} of ${results.length} metrics failed; ${failure.message}`;
      warn(verdict, { reason: "FailedComputeMetricsReplicas", message });
      verdict.say("ScalingActive", false, failure.reason, failure.message);
      return undefined;
    }
    if (largest === undefined) return undefined;
    verdict.say("ScalingActive", true, "ValidMetricFound", `the count follows the ${largest.title}`);
    const step = pace.step(autoscaler.spec, current, largest.replicas, nowMs);
    verdict.explain(step);
    const why = step.replicas > current ? `${largest.title} above target` : "All metrics below target";
    return { replicas: step.replicas, why };
  }
}
