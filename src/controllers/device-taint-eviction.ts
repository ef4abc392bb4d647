import { compileTaintRule } from "../api/device-taint-rules.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { deviceClasses, deviceTaintRules, pods, resourceClaims, resourceSlices } from "../api/resources.ts";
import { formatTaint, tolerates } from "../api/taints.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type * as v1 from "../api/types/resource-v1.ts";
import type { DeviceTaintRule } from "../api/types/resource-v1alpha3.ts";
import { EventRecorder } from "../client/events.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import type { ControllerOptions } from "./options.ts";
import { byConsumerUid } from "./resource-claim/indexes.ts";
import { allOf, reconcileEach } from "./shared/controller.ts";
import { keyBeside } from "./shared/indexes.ts";
import { markDisrupted } from "./shared/pod-control.ts";
import { isActive } from "./shared/pod-state.ts";
import { deleteObject } from "./shared/writes.ts";

type Result = v1.DeviceRequestAllocationResult;

const evicts = ({ effect }: v1.DeviceTaint): boolean => effect === "NoExecute";
const hasEvictingTaint = (slice: v1.ResourceSlice | undefined): boolean =>
  slice?.spec.devices?.some(({ taints }) => taints?.some(evicts)) ?? false;
const resultsOf = (claim: v1.ResourceClaim): readonly Result[] => claim.status?.allocation?.devices?.results ?? [];
const poolKey = (driver: string, pool: string): string => `${driver}/${pool}`;
const slicesByPool = ({ spec }: v1.ResourceSlice): string => poolKey(spec.driver, spec.pool.name);
const claimsByPool = (claim: v1.ResourceClaim): string[] =>
  resultsOf(claim).map(({ driver, pool }) => poolKey(driver, pool));

/** Not every scheduler copies a request's tolerations into its results. */
function tolerationsOf({ spec }: v1.ResourceClaim, result: Result): readonly v1.DeviceToleration[] {
  if (result.tolerations) return result.tolerations;
  const [parent, child] = result.request.split("/");
  const request = spec.devices?.requests?.find(({ name }) => name === parent);
  return (request?.exactly ?? request?.firstAvailable?.find(({ name }) => name === child))?.tolerations ?? [];
}

/** A toleration without a limit overrules the others; of the limits, the shortest counts. */
function evictsAtMs(taint: v1.DeviceTaint, tolerations: readonly v1.DeviceToleration[]): number {
  const limits = tolerations
    .filter((one) => tolerates(one, taint))
    .map(({ tolerationSeconds }) => Number(tolerationSeconds ?? Infinity));
  if (limits.includes(Infinity)) return Infinity;
  return (
    (taint.timeAdded ? Date.parse(taint.timeAdded) : 0) +
    (limits.length > 0 ? Math.max(Math.min(...limits), 0) * 1000 : 0)
  );
}

/** Deletes the pods that use a device with a `NoExecute` taint, from its slice or from a rule, once their tolerations run out. */
export function startDeviceTaintEviction(
  runtime: Runtime,
  { kubeVersion, loadDeviceTest }: ControllerOptions = {},
): void {
  if (kubeVersion === "1.30") return;
  const { informers, clock } = runtime;
  const recorder = new EventRecorder(runtime, "device-taint-eviction-controller");
  const [knownPods, claims, slices] = [informers.of(pods), informers.of(resourceClaims), informers.of(resourceSlices)];
  const [rules, classes] = [informers.of(deviceTaintRules), informers.of(deviceClasses)];
  const taintedSlices = new Set<string>();
  const evictingRules = new Map<string, DeviceTaintRule>();
  const isAnyTainted = (): boolean => taintedSlices.size + evictingRules.size > 0;

  function deviceOf(result: Result): v1.Device | undefined {
    const pool = [...slices.index(slicesByPool).get(poolKey(result.driver, result.pool)).values()];
    const latest = pool.reduce((highest, { spec }) => Math.max(highest, Number(spec.pool.generation)), 0);
    return pool.flatMap(
      ({ spec }) =>
        (Number(spec.pool.generation) === latest && spec.devices?.find(({ name }) => name === result.device)) || [],
    )[0];
  }

  async function evict(pod: Stored<Pod>, { driver, pool, device }: Result, taint: v1.DeviceTaint): Promise<void> {
    const cause = `device ${driver}/${pool}/${device} has the taint ${formatTaint(taint)}`;
    await markDisrupted(runtime, pod, {
      reason: "DeletionByDeviceTaintManager",
      message: `Device Taint manager: deleting since ${cause}`,
    });
    recorder.normal(
      pods,
      pod,
      "DeviceTaintManagerEviction",
      `Marking for deletion Pod ${keyOf(pod.metadata)}: ${cause}`,
    );
    await deleteObject(runtime, pods, pod);
  }

  async function reconcile(claim: Stored<v1.ResourceClaim>): Promise<Next> {
    const passes = evictingRules.size > 0 ? await loadDeviceTest?.() : undefined;
    const threats = resultsOf(claim).flatMap((result) => {
      const device = deviceOf(result);
      const isPassed = (expression: string): boolean => Boolean(device && passes?.(expression, result.driver, device));
      const ruled = [...evictingRules.values()]
        .filter((rule) => compileTaintRule(rule, classes)(result, isPassed))
        .map(({ spec }) => spec.taint);
      const taints = [...(device?.taints ?? []).filter(evicts), ...ruled];
      return taints.map((taint) => ({ result, taint, atMs: evictsAtMs(taint, tolerationsOf(claim, result)) }));
    });
    const [first] = threats.filter(({ atMs }) => atMs < Infinity).sort((a, b) => a.atMs - b.atMs);
    if (!first) return undefined;
    if (clock.nowMs() < first.atMs) return { wakeAtMs: first.atMs };
    const users = (claim.status?.reservedFor ?? []).flatMap(({ name, uid }) => {
      const pod = knownPods.get(keyBeside(claim, name));
      return pod?.metadata.uid === uid && pod.spec.nodeName && isActive(pod) ? [pod] : [];
    });
    await allOf(users.map((pod) => evict(pod, first.result, first.taint)));
    return undefined;
  }

  const queue = reconcileEach(runtime, {
    name: "device taints of claim",
    resource: resourceClaims,
    reads: [pods, resourceSlices, deviceTaintRules, deviceClasses],
    concerns: (claim) => isAnyTainted() && claim.status?.reservedFor !== undefined,
    reconcile,
  });
  const wake = (affected: Iterable<Stored>): void => {
    for (const { metadata } of affected) queue.add(keyOf(metadata));
  };
  slices.subscribe((slice, old) => {
    if (old) taintedSlices.delete(old.metadata.name);
    if (slice && hasEvictingTaint(slice)) taintedSlices.add(slice.metadata.name);
    const changed = slice ?? old;
    if (changed && isAnyTainted()) wake(claims.index(claimsByPool).get(slicesByPool(changed)).values());
  });
  rules.subscribe((rule, old) => {
    if (old) evictingRules.delete(old.metadata.name);
    if (!rule || !evicts(rule.spec.taint)) return;
    evictingRules.set(rule.metadata.name, rule);
    const { driver, pool } = rule.spec.deviceSelector ?? {};
    wake((driver && pool ? claims.index(claimsByPool).get(poolKey(driver, pool)) : claims).values());
  });
  classes.subscribe((deviceClass) => {
    if (
      deviceClass &&
      [...evictingRules.values()].some(({ spec }) => spec.deviceSelector?.deviceClassName === deviceClass.metadata.name)
    )
      wake(claims.values());
  });
  knownPods.subscribe((pod, old) => {
    if (isAnyTainted() && pod?.spec.nodeName && !old?.spec.nodeName)
      wake(claims.index(byConsumerUid).get(pod.metadata.uid).values());
  });
}
