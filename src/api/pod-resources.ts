import { declaredContainers, isSidecar } from "./containers.ts";
import {
  addQuantities,
  compareQuantities,
  parseQuantity,
  type Quantity,
  quantitySign,
  ZERO_QUANTITY,
} from "./quantity.ts";
import type { PodSpec, ResourceRequirements } from "./types/core-v1.ts";

export type ResourceList = Readonly<Record<string, string>>;
/** Exact amounts by resource name. */
export type ResourceTotals = Map<string, Quantity>;
type Side = "requests" | "limits";
type Sized = Pick<PodSpec, "containers" | "initContainers" | "overhead" | "resources">;

export function isHugePages(name: string): boolean {
  return name.startsWith("hugepages-");
}

/** A name outside `kubernetes.io`, such as `nvidia.com/gpu`. */
export function isExtendedResource(name: string): boolean {
  return name.includes("/") && !name.includes("kubernetes.io/") && !name.startsWith("requests.");
}

/** What `spec.resources` may set for the pod as a whole. */
export function isPodLevelResource(name: string): boolean {
  return name === "cpu" || name === "memory" || isHugePages(name);
}

function addResource(totals: ResourceTotals, name: string, amount: Quantity): void {
  const sum = totals.get(name);
  totals.set(name, sum ? addQuantities(sum, amount) : amount);
}

export function addResources(totals: ResourceTotals, list: ResourceList | undefined): ResourceTotals {
  for (const name in list) addResource(totals, name, parseQuantity(list[name] ?? "0"));
  return totals;
}

function raiseTo(totals: ResourceTotals, floor: ResourceTotals): void {
  for (const [name, amount] of floor) {
    const current = totals.get(name);
    if (current === undefined || compareQuantities(amount, current) > 0) totals.set(name, amount);
  }
}

/** A limit stands in for a missing request. Pods are defaulted so, but templates are not. */
function listOf(resources: ResourceRequirements | undefined, side: Side): ResourceList | undefined {
  return side === "requests" && resources?.limits ? { ...resources.limits, ...resources.requests } : resources?.[side];
}

/** The most that the containers need at any one time: each init container runs beside the sidecars before it. */
export function containerTotals({ containers, initContainers }: Sized, side: Side): ResourceTotals {
  const totals: ResourceTotals = new Map();
  const initPeak: ResourceTotals = new Map();
  for (const container of initContainers ?? []) {
    const list = listOf(container.resources, side);
    if (isSidecar(container)) addResources(totals, list);
    else
      raiseTo(
        initPeak,
        addResources(new Map(Object.keys(list ?? {}).map((name) => [name, totals.get(name) ?? ZERO_QUANTITY])), list),
      );
  }
  for (const container of containers ?? []) addResources(totals, listOf(container.resources, side));
  raiseTo(totals, initPeak);
  return totals;
}

function overrideWith(totals: ResourceTotals, podLevel: ResourceList | undefined): void {
  for (const name in podLevel) if (isPodLevelResource(name)) totals.set(name, parseQuantity(podLevel[name] ?? "0"));
}

/** What a node must have free for the pod. A template gives the same answer as the pod made from it. */
export function podRequests(spec: Sized): ResourceTotals {
  const totals = containerTotals(spec, "requests");
  for (const [name, limit] of Object.entries(spec.resources?.limits ?? {}))
    if (isHugePages(name) || (isPodLevelResource(name) && !totals.has(name))) totals.set(name, parseQuantity(limit));
  overrideWith(totals, spec.resources?.requests);
  return addResources(totals, spec.overhead);
}

/** Overhead is added only to resources that have a limit. */
export function podLimits(spec: Sized): ResourceTotals {
  const totals = containerTotals(spec, "limits");
  overrideWith(totals, spec.resources?.limits);
  for (const [name, amount] of Object.entries(spec.overhead ?? {}))
    if (totals.has(name)) addResource(totals, name, parseQuantity(amount));
  return totals;
}

export type QosClass = "Guaranteed" | "Burstable" | "BestEffort";

const aboveZero = (amount: string | undefined): string | undefined =>
  amount !== undefined && quantitySign(amount) > 0 ? amount : undefined;

/** Of a defaulted pod. Only CPU and memory count, and pod-level resources replace the containers'. */
export function qosClassOf(spec: Sized): QosClass {
  const holders = spec.resources ? [spec] : declaredContainers(spec);
  let asksForAny = false;
  let isGuaranteed = true;
  for (const { resources } of holders) {
    for (const name of ["cpu", "memory"]) {
      const request = aboveZero(resources?.requests?.[name]);
      const limit = aboveZero(resources?.limits?.[name]);
      if (request || limit) asksForAny = true;
      if (!request || !limit || compareQuantities(request, limit) !== 0) isGuaranteed = false;
    }
  }
  return !asksForAny ? "BestEffort" : isGuaranteed ? "Guaranteed" : "Burstable";
}
