import { getOwn } from "./json.ts";
import { attributesClassesOf, storageClassNameOf } from "./kinds/core/volume/storage-class.ts";
import { V1_LIMITS } from "./kinds/resource/limits.ts";
import type { KubeObject } from "./object.ts";
import { podAffinityTermsOf } from "./pod-affinity.ts";
import { isPodFinished } from "./pod-phase.ts";
import {
  addResources,
  isExtendedResource,
  isHugePages,
  podLimits,
  podRequests,
  qosClassOf,
  type ResourceTotals,
} from "./pod-resources.ts";
import { compareQuantities, parseQuantity, quantityOf, wholeValue } from "./quantity.ts";
import { qualifiedName, type Resource } from "./resource.ts";
import { compileValueTest } from "./selector.ts";
import type {
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  ScopedResourceSelectorRequirement,
  Service,
} from "./types/core-v1.ts";
import type { ResourceClaim } from "./types/resource-v1.ts";

type Named = Pick<Resource, "group" | "plural">;

const ONE = quantityOf(1);
const COMPUTE = new Set(["cpu", "memory", "ephemeral-storage"]);
/** Besides `count/NAME`, these are counted under their bare names. */
const COUNTED_BY_NAME = new Set([
  "configmaps",
  "persistentvolumeclaims",
  "pods",
  "replicationcontrollers",
  "resourcequotas",
  "secrets",
  "services",
]);
const STORAGE_CLASS = ".storageclass.storage.k8s.io/";
const DEVICE_CLASS = ".deviceclass.resource.k8s.io/devices";
const CLAIMS = "resourceclaims.resource.k8s.io";
/** A request for all matching devices is charged the most that a claim can hold. */
const MOST_DEVICES = V1_LIMITS.allocationResultsMaxSize;

/** The qualified name of the resource whose objects use an entry of `spec.hard`, if any do. */
export function resourceChargedTo(entry: string): string | undefined {
  if (entry.startsWith("count/")) return entry.slice("count/".length);
  if (COUNTED_BY_NAME.has(entry)) return entry;
  if (entry === "services.nodeports" || entry === "services.loadbalancers") return "services";
  if (entry === "requests.storage" || entry.includes(STORAGE_CLASS)) return "persistentvolumeclaims";
  if (entry.endsWith(DEVICE_CLASS)) return CLAIMS;
  const name = entry.replace(/^(requests|limits)\./, "");
  if (COMPUTE.has(name)) return "pods";
  if (entry.startsWith("limits.")) return undefined;
  return isHugePages(name) || (name !== entry && isExtendedResource(name)) ? "pods" : undefined;
}

/** What one object uses, by the names of `spec.hard`. */
export function quotaUsageOf(resource: Named, object: KubeObject, nowMs: number): ResourceTotals {
  const name = qualifiedName(resource);
  const usage: ResourceTotals = new Map([[`count/${name}`, ONE]]);
  if (name === "pods" && nowMs >= podChargeEndsAtMs(object as Pod)) return usage;
  if (COUNTED_BY_NAME.has(name)) usage.set(name, ONE);
  if (name === "pods") addPod(usage, object as Pod);
  else if (name === "services") addService(usage, object);
  else if (name === "persistentvolumeclaims") addVolumeClaim(usage, object);
  else if (name === CLAIMS) addDeviceClaim(usage, object as ResourceClaim);
  return usage;
}

/** A pod is charged until it ends, or until its deletion is overdue, as it is when its node is lost. */
export function podChargeEndsAtMs(pod: Pod): number {
  if (isPodFinished(pod)) return -Infinity;
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  return deletionTimestamp ? Date.parse(deletionTimestamp) + Number(deletionGracePeriodSeconds) * 1000 : Infinity;
}

function addPod(usage: ResourceTotals, { spec }: Pod): void {
  for (const [name, amount] of podRequests(spec)) {
    const hasBareName = COMPUTE.has(name) || isHugePages(name);
    if (hasBareName) usage.set(name, amount);
    if (hasBareName || isExtendedResource(name)) usage.set(`requests.${name}`, amount);
  }
  for (const [name, amount] of podLimits(spec)) if (COMPUTE.has(name)) usage.set(`limits.${name}`, amount);
}

function addService(usage: ResourceTotals, { spec = {} }: Service): void {
  const { type, ports = [], allocateLoadBalancerNodePorts = true } = spec;
  if (type !== "NodePort" && type !== "LoadBalancer") return;
  const isEveryPortExposed = type === "NodePort" || allocateLoadBalancerNodePorts;
  usage.set("services.nodeports", quantityOf(ports.filter((port) => isEveryPortExposed || port.nodePort).length));
  if (type === "LoadBalancer") usage.set("services.loadbalancers", ONE);
}

function addVolumeClaim(usage: ResourceTotals, claim: PersistentVolumeClaim): void {
  const { spec, status } = claim;
  const requested = spec?.resources?.requests?.storage ?? "0";
  const allocated = status?.allocatedResources?.storage ?? "0";
  const size = parseQuantity(compareQuantities(allocated, requested) > 0 ? allocated : requested);
  const storage = size.nanos % ONE.nanos === 0n ? size : quantityOf(wholeValue(size), size.format);
  usage.set("requests.storage", storage);
  const className = storageClassNameOf(claim);
  if (!className) return;
  usage.set(`${className}${STORAGE_CLASS}persistentvolumeclaims`, ONE);
  usage.set(`${className}${STORAGE_CLASS}requests.storage`, storage);
}

function addDeviceClaim(usage: ResourceTotals, { spec }: ResourceClaim): void {
  for (const { exactly, firstAvailable = [] } of spec.devices?.requests ?? []) {
    // Any one alternative may be chosen, so each class is charged its largest.
    const largest: Record<string, string> = {};
    for (const { deviceClassName, allocationMode, count = 1 } of exactly ? [exactly] : firstAvailable) {
      const entry = deviceClassName + DEVICE_CLASS;
      const devices = allocationMode === "All" ? MOST_DEVICES : count;
      largest[entry] = `${Math.max(Number(devices), Number(getOwn(largest, entry) ?? 0))}`;
    }
    addResources(usage, largest);
  }
}

const scopesOf = (spec: ResourceQuota["spec"]): ScopedResourceSelectorRequirement[] => [
  ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: "Exists" })),
  ...(spec?.scopeSelector?.matchExpressions ?? []),
];

export const priorityScopesOf = ({ spec }: ResourceQuota): ScopedResourceSelectorRequirement[] =>
  scopesOf(spec).filter(({ scopeName }) => scopeName === "PriorityClass");

/** Whether pods of that class, or of none, can be within the quota's scopes. */
export const coversPriorityClass = (quota: ResourceQuota, className: string | undefined): boolean =>
  priorityScopesOf(quota).every((scope) => valueTestOf(scope)(className));

/** Whether the object is within every scope of the quota. */
export function isInQuotaScope({ spec }: ResourceQuota, resource: Named, object: KubeObject): boolean {
  const name = qualifiedName(resource);
  return scopesOf(spec).every((scope) =>
    name === "pods"
      ? isPodInScope(object as Pod, scope)
      : name === "persistentvolumeclaims" && isVolumeClaimInScope(object, scope),
  );
}

function isPodInScope({ spec }: Pod, scope: ScopedResourceSelectorRequirement): boolean {
  switch (scope.scopeName) {
    case "Terminating":
    case "NotTerminating":
      return (spec.activeDeadlineSeconds !== undefined) === (scope.scopeName === "Terminating");
    case "BestEffort":
    case "NotBestEffort":
      return (qosClassOf(spec) === "BestEffort") === (scope.scopeName === "BestEffort");
    case "PriorityClass":
      return valueTestOf(scope)(spec.priorityClassName || undefined);
    case "CrossNamespacePodAffinity":
      return podAffinityTermsOf(spec).some(
        (term) => Boolean(term.namespaces?.length) || term.namespaceSelector !== undefined,
      );
    default:
      return false;
  }
}

function isVolumeClaimInScope(claim: PersistentVolumeClaim, scope: ScopedResourceSelectorRequirement): boolean {
  if (scope.scopeName !== "VolumeAttributesClass") return false;
  const classes = attributesClassesOf(claim);
  return (classes.length > 0 ? classes : [undefined]).some(valueTestOf(scope));
}

function valueTestOf({ scopeName, operator, values }: ScopedResourceSelectorRequirement): (value?: string) => boolean {
  return compileValueTest({ key: scopeName, operator, values });
}
