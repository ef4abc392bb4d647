/** References from a container's environment or a volume to the pod's own fields. */
import { compareQuantities, formatQuantity, parseQuantity } from "../../../quantity.ts";
import type { ObjectFieldSelector, ResourceFieldSelector } from "../../../types/core-v1.ts";
import { qualifiedName } from "../../../validation/names.ts";
import type { Rule } from "../../../validation/rules.ts";

const METADATA_PATHS = ["metadata.name", "metadata.namespace", "metadata.uid"];
const MAP_PATHS = ["metadata.annotations", "metadata.labels"];
const RUNTIME_PATHS = [
  "spec.nodeName",
  "spec.serviceAccountName",
  "status.hostIP",
  "status.hostIPs",
  "status.podIP",
  "status.podIPs",
];
const KNOWN_PATHS = [
  ...METADATA_PATHS,
  ...MAP_PATHS,
  ...RUNTIME_PATHS,
  "spec.restartPolicy",
  "spec.schedulerName",
  "status.phase",
];

function fieldRef(supported: readonly string[]): Rule<ObjectFieldSelector> {
  return ({ apiVersion, fieldPath }, at) => {
    const pathAt = at.child("fieldPath");
    if (!fieldPath) return pathAt.required();
    const refuse = (cause: string): void => pathAt.invalid(fieldPath, `error converting fieldPath: ${cause}`);
    if (apiVersion !== "v1") return refuse(`unsupported pod version: ${apiVersion}`);
    const [, map, key = ""] = (fieldPath.endsWith("']") && /^(.+?)\['(.*)'\]$/s.exec(fieldPath)) || [];
    const path = fieldPath === "spec.host" ? "spec.nodeName" : fieldPath;
    if (map === "metadata.labels") qualifiedName(key, at);
    else if (map === "metadata.annotations") qualifiedName(key.toLowerCase(), at);
    else if (map !== undefined) refuse(`field label does not support subscript: ${fieldPath}`);
    else if (!KNOWN_PATHS.includes(path)) refuse(`field label not supported: ${fieldPath}`);
    else if (!supported.includes(path)) pathAt.notSupported(path, supported);
  };
}

export const envFieldRef = fieldRef([...METADATA_PATHS, ...RUNTIME_PATHS]);
export const volumeFieldRef = fieldRef([...MAP_PATHS, ...METADATA_PATHS]);

const RESOURCES = ["limits", "requests"].flatMap((side) =>
  ["cpu", "ephemeral-storage", "memory"].map((name) => `${side}.${name}`),
);
const CPU_DIVISORS = ["1m", "1"];
const BYTE_DIVISORS = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

export const envResourceRef: Rule<ResourceFieldSelector> = ({ resource, divisor = "0" }, at) => {
  if (!resource) return at.child("resource").required();
  if (!RESOURCES.includes(resource) && !/^(limits|requests)\.hugepages-/.test(resource))
    return at.child("resource").notSupported(resource, RESOURCES);
  const allowed = resource.endsWith(".cpu") ? CPU_DIVISORS : BYTE_DIVISORS;
  if (compareQuantities(divisor, "0") !== 0 && !allowed.includes(formatQuantity(parseQuantity(divisor))))
    at.child("divisor").invalid(
      resource,
      `only divisor's values ${allowed.join(", ")} are supported with this resource`,
    );
};

export const volumeResourceRef: Rule<ResourceFieldSelector> = (ref, at) =>
  ref.containerName ? envResourceRef(ref, at) : at.child("containerName").required();
