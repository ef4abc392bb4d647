import type { FieldPath } from "../../field-path.ts";
import { setOwn } from "../../json.ts";
import { isExtendedResource, isHugePages, type ResourceList } from "../../pod-resources.ts";
import { isWholeQuantity, quantitySign, roundUpToMilli } from "../../quantity.ts";
import { qualifiedName } from "../../validation/names.ts";
import { must, type Rule } from "../../validation/rules.ts";

export function defaultResourceList(list: Record<string, string> | undefined): void {
  for (const name in list) {
    const amount = list[name] ?? "0";
    const rounded = roundUpToMilli(amount);
    if (rounded !== amount) setOwn(list, name, rounded);
  }
}

const CONTAINER_RESOURCES = ["cpu", "memory", "ephemeral-storage"];
const OBJECT_COUNT_RESOURCES = [
  "pods",
  "resourcequotas",
  "services",
  "services.nodeports",
  "services.loadbalancers",
  "replicationcontrollers",
  "secrets",
  "configmaps",
  "persistentvolumeclaims",
];
const QUOTA_RESOURCES = new Set([
  ...CONTAINER_RESOURCES.flatMap((name) => [name, `requests.${name}`, `limits.${name}`]),
  ...OBJECT_COUNT_RESOURCES,
  "requests.storage",
]);

export function isStandardQuotaResource(name: string): boolean {
  return QUOTA_RESOURCES.has(name) || isHugePages(name) || name.startsWith("requests.hugepages-");
}

export function isNativeResource(name: string): boolean {
  return !name.includes("/") || name.includes("kubernetes.io/");
}

/** Its request may be below its limit. */
export function allowsOvercommit(name: string): boolean {
  return isNativeResource(name) && !isHugePages(name);
}

/** A quota on the resource must have a valid name too. */
export function isValidExtendedResource(name: string): boolean {
  return isExtendedResource(name) && qualifiedName.test(`requests.${name}`);
}

export const resourceName: Rule<string> = (name, at) => {
  if (!qualifiedName.test(name)) qualifiedName(name, at);
  else if (!name.includes("/") && name !== "storage" && !isStandardQuotaResource(name))
    at.invalid(name, "must be a standard resource type or fully qualified");
};

export const containerResourceName: Rule<string> = (name, at) => {
  if (CONTAINER_RESOURCES.includes(name)) return;
  resourceName(name, at);
  if (!name.includes("/")) {
    if (!isHugePages(name)) at.invalid(name, "must be a standard resource for containers");
  } else if (!isNativeResource(name) && !isValidExtendedResource(name))
    at.invalid(name, "doesn't follow extended resource name standard");
};

export const nonNegativeQuantity = must<string>(
  (amount) => quantitySign(amount) >= 0,
  "must be greater than or equal to 0",
);
export const positiveQuantity = must<string>((amount) => quantitySign(amount) > 0, "must be greater than zero");

/** An amount may not be negative, nor a fraction of something that is counted. */
export function resourceAmount(name: string, amount: string, at: FieldPath): void {
  nonNegativeQuantity(amount, at);
  if (!isWholeQuantity(amount) && (OBJECT_COUNT_RESOURCES.includes(name) || isValidExtendedResource(name)))
    at.invalid(amount, "must be an integer");
}

export function resourceList(nameRule: Rule<string>): Rule<ResourceList> {
  return (list, at) => {
    for (const name in list) {
      const here = at.at(name);
      nameRule(name, here);
      resourceAmount(name, list[name] ?? "0", here);
    }
  };
}
