/** A PodSecurityPolicy has no successor. The nearest thing is a namespace held to a Pod Security level. */
import { stringifyJson } from "../../codec/json.ts";
import { DEFAULT_CAPABILITIES, SAFE_SYSCTLS, SELINUX_TYPES } from "../../pod-security.ts";
import type { Namespace } from "../../types/core-v1.ts";
import type { PodSecurityPolicy } from "../../types/extensions-v1beta1.ts";
import { isBlank } from "../../validation/rules.ts";
import { ANY } from "./kind.ts";
import { profileRules } from "./profiles.ts";

export const ENFORCE_LABEL = "pod-security.kubernetes.io/enforce";
const FORMER_POLICY = "berth.dev/pod-security-policy";
const RESTRICTED_VOLUMES =
  "configMap csi downwardAPI emptyDir ephemeral none persistentVolumeClaim projected secret".split(" ");

export type Level = "privileged" | "baseline" | "restricted";

const capabilitiesOf = ({ spec }: PodSecurityPolicy): string[] => [
  ...(spec.allowedCapabilities ?? []),
  ...(spec.defaultAddCapabilities ?? []),
];
const mayBeUnconfined = (profiles: readonly string[]): boolean =>
  profiles.includes(ANY) || profiles.includes("unconfined");
const named = (conditions: Readonly<Record<string, unknown>>): string[] =>
  Object.entries(conditions).flatMap(([name, holds]) => (holds ? [name] : []));

/** The strictest level that admits what the policy does. */
export function levelOf(policy: PodSecurityPolicy): Level {
  const { spec } = policy;
  const { volumes = [], runAsUser } = spec;
  const capabilities = capabilitiesOf(policy);
  const isPrivileged =
    spec.privileged ||
    spec.hostNetwork ||
    spec.hostPID ||
    spec.hostIPC ||
    spec.hostPorts?.some(({ max }) => max > 0) ||
    volumes.some((type) => type === ANY || type === "hostPath") ||
    spec.allowedUnsafeSysctls?.some((name) => !SAFE_SYSCTLS.has(name)) ||
    spec.allowedProcMountTypes?.includes("Unmasked") ||
    capabilities.some((name) => !DEFAULT_CAPABILITIES.includes(name));
  if (isPrivileged) return "privileged";

  const { allowed: seccomps = [] } = profileRules(policy, "seccomp");
  const isRestricted =
    (runAsUser.rule === "MustRunAsNonRoot" ||
      (runAsUser.rule === "MustRunAs" && runAsUser.ranges?.every(({ min }) => min > 0))) &&
    spec.allowPrivilegeEscalation === false &&
    spec.requiredDropCapabilities?.includes("ALL") &&
    capabilities.every((name) => name === "NET_BIND_SERVICE") &&
    seccomps.length > 0 &&
    !mayBeUnconfined(seccomps) &&
    volumes.every((type) => RESTRICTED_VOLUMES.includes(type));
  return isRestricted ? "restricted" : "baseline";
}

/** What the policy demanded or filled in, and its level does not. */
export function lostRules(policy: PodSecurityPolicy): string[] {
  const { spec } = policy;
  const level = levelOf(policy);
  const hasRule = (strategy: { readonly rule?: string } | undefined): boolean =>
    strategy?.rule !== undefined && strategy.rule !== "RunAsAny";
  const isOpen = level === "privileged";
  const isLoose = level !== "restricted";
  return named({
    privileged: isOpen && !spec.privileged,
    hostNetwork: isOpen && !spec.hostNetwork,
    hostPID: isOpen && !spec.hostPID,
    hostIPC: isOpen && !spec.hostIPC,
    hostPorts: isOpen && !spec.hostPorts?.some(({ min, max }) => min <= 1 && max >= 65535),
    allowedCapabilities: isLoose && !spec.allowedCapabilities?.includes(ANY),
    defaultAddCapabilities: !isBlank(spec.defaultAddCapabilities),
    requiredDropCapabilities: isLoose && !isBlank(spec.requiredDropCapabilities),
    allowPrivilegeEscalation: isLoose && spec.allowPrivilegeEscalation === false,
    defaultAllowPrivilegeEscalation: spec.defaultAllowPrivilegeEscalation !== undefined,
    volumes: !spec.volumes?.includes(ANY),
    runAsUser: hasRule(spec.runAsUser) && (isLoose || spec.runAsUser.rule === "MustRunAs"),
    runAsGroup: hasRule(spec.runAsGroup),
    fsGroup: hasRule(spec.fsGroup),
    supplementalGroups: hasRule(spec.supplementalGroups),
    seLinux: hasRule(spec.seLinux),
    readOnlyRootFilesystem: spec.readOnlyRootFilesystem,
    allowedHostPaths: !isBlank(spec.allowedHostPaths),
    allowedFlexVolumes: !isBlank(spec.allowedFlexVolumes),
    allowedCSIDrivers: !isBlank(spec.allowedCSIDrivers),
    forbiddenSysctls: !isBlank(spec.forbiddenSysctls),
    runtimeClass: spec.runtimeClass,
  });
}

/** What the policy let a pod ask for, and its level refuses. */
export function newlyRefused(policy: PodSecurityPolicy): string[] {
  if (levelOf(policy) === "privileged") return [];
  const { rule, seLinuxOptions: { user, role, type = "" } = {} } = policy.spec.seLinux;
  return named({
    "SELinux users, roles and most types": rule !== "MustRunAs" || user || role || !SELINUX_TYPES.has(type),
    "unconfined seccomp": mayBeUnconfined(profileRules(policy, "seccomp").allowed ?? []),
    "unconfined AppArmor": mayBeUnconfined(profileRules(policy, "appArmor").allowed ?? [ANY]),
  });
}

/** `policy` is decoded, and `written` is its spec as the manifest had it, which is kept for the record. */
export function namespaceFor(policy: PodSecurityPolicy, written: unknown): Namespace {
  const { name = "", labels, annotations } = policy.metadata;
  return {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: {
      name: `psp-${name.replaceAll(".", "-")}`.slice(0, 63).replace(/-+$/, ""),
      labels: { ...labels, [ENFORCE_LABEL]: levelOf(policy) },
      annotations: { ...annotations, [FORMER_POLICY]: stringifyJson(written ?? {}) },
    },
  };
}
