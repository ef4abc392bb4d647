import { DEVICES_ANNOTATION } from "../api/berth/names.ts";
import { compileTaintRule, type RuledDevice } from "../api/device-taint-rules.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { isActive } from "../api/pod-phase.ts";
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

/** Those behind its extended resources, where it has no claim for them. A pool's name may have slashes in it. */
function countedDevicesOf({ metadata }: Pod): RuledDevice[] {
  return (metadata.annotations?.[DEVICES_ANNOTATION]?.split(",") ?? []).map((id) => {
    const [driver = "", ...path] = id.split("/");
    return { driver, pool: path.slice(0, -1).join("/"), device: path.at(-1) ?? "" };
  });
}
const podsByPool = (pod: Pod): string[] => countedDevicesOf(pod).map(({ driver, pool }) => poolKey(driver, pool));

interface Use extends RuledDevice {
  readonly tolerations?: readonly v1.DeviceToleration[];
}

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

  function deviceOf(result: RuledDevice): v1.Device | undefined {
    const pool = [...slices.index(slicesByPool).get(poolKey(result.driver, result.pool)).values()];
    const latest = pool.reduce((highest, { spec }) => Math.max(highest, Number(spec.pool.generation)), 0);
    return pool.flatMap(
      ({ spec }) =>
        (Number(spec.pool.generation) === latest && spec.devices?.find(({ name }) => name === result.device)) || [],
    )[0];
  }

  async function evict(pod: Stored<Pod>, { driver, pool, device }: RuledDevice, taint: v1.DeviceTaint): Promise<void> {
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

  async function evictIfDue(uses: readonly Use[], users: () => Stored<Pod>[]): Promise<Next> {
    const passes = evictingRules.size > 0 ? await loadDeviceTest?.() : undefined;
    const threats = uses.flatMap((result) => {
      const device = deviceOf(result);
      const isPassed = (expression: string): boolean => Boolean(device && passes?.(expression, result.driver, device));
      const ruled = [...evictingRules.values()]
        .filter((rule) => compileTaintRule(rule, classes)(result, isPassed))
        .map(({ spec }) => spec.taint);
      const taints = [...(device?.taints ?? []).filter(evicts), ...ruled];
      return taints.map((taint) => ({ result, taint, atMs: evictsAtMs(taint, result.tolerations ?? []) }));
    });
    const [first] = threats.filter(({ atMs }) => atMs < Infinity).sort((a, b) => a.atMs - b.atMs);
    if (!first) return undefined;
    if (clock.nowMs() < first.atMs) return { wakeAtMs: first.atMs };
    const running = users().filter((pod) => pod.spec.nodeName && isActive(pod));
    await allOf(running.map((pod) => evict(pod, first.result, first.taint)));
    return undefined;
  }

  const consumersOf = (claim: Stored<v1.ResourceClaim>): Stored<Pod>[] =>
    (claim.status?.reservedFor ?? []).flatMap(({ name, uid }) => {
      const pod = knownPods.get(keyBeside(claim, name));
      return pod?.metadata.uid === uid ? [pod] : [];
    });

  const queue = reconcileEach(runtime, {
    name: "device taints of claim",
    resource: resourceClaims,
    reads: [pods, resourceSlices, deviceTaintRules, deviceClasses],
    concerns: (claim) => isAnyTainted() && claim.status?.reservedFor !== undefined,
    reconcile: (claim) =>
      evictIfDue(
        resultsOf(claim).map((result) => ({ ...result, tolerations: tolerationsOf(claim, result) })),
        () => consumersOf(claim),
      ),
  });
  const podQueue = reconcileEach(runtime, {
    name: "device taints of pod",
    resource: pods,
    reads: [resourceSlices, deviceTaintRules, deviceClasses],
    concerns: (pod) => isAnyTainted() && pod.metadata.annotations?.[DEVICES_ANNOTATION] !== undefined && isActive(pod),
    reconcile: (pod) => evictIfDue(countedDevicesOf(pod), () => [pod]),
  });
  const wake = (affected: Iterable<Stored>, into = queue): void => {
    for (const { metadata } of affected) into.add(keyOf(metadata));
  };
  /** Without a pool, everywhere. */
  const wakeUsers = (pool?: string): void => {
    wake((pool ? claims.index(claimsByPool).get(pool) : claims).values());
    wake((pool ? knownPods.index(podsByPool).get(pool) : knownPods).values(), podQueue);
  };
  slices.subscribe((slice, old) => {
    if (old) taintedSlices.delete(old.metadata.name);
    if (slice && hasEvictingTaint(slice)) taintedSlices.add(slice.metadata.name);
    const changed = slice ?? old;
    if (changed && isAnyTainted()) wakeUsers(slicesByPool(changed));
  });
  rules.subscribe((rule, old) => {
    if (old) evictingRules.delete(old.metadata.name);
    if (!rule || !evicts(rule.spec.taint)) return;
    evictingRules.set(rule.metadata.name, rule);
    const { driver, pool } = rule.spec.deviceSelector ?? {};
    wakeUsers(driver && pool && poolKey(driver, pool));
  });
  classes.subscribe((deviceClass) => {
    if (
      deviceClass &&
      [...evictingRules.values()].some(({ spec }) => spec.deviceSelector?.deviceClassName === deviceClass.metadata.name)
    )
      wakeUsers();
  });
  knownPods.subscribe((pod, old) => {
    if (isAnyTainted() && pod?.spec.nodeName && !old?.spec.nodeName)
      wake(claims.index(byConsumerUid).get(pod.metadata.uid).values());
  });
}
