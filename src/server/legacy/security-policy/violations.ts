/** What a policy holds against a pod. */
import { HOST_RUNTIME_CLASS } from "../../../api/berth/names.ts";
import { visitContainers } from "../../../api/containers.ts";
import { type FieldFault, FieldPath } from "../../../api/field-path.ts";
import { ANY } from "../../../api/legacy/security-policy/kind.ts";
import { profileRules } from "../../../api/legacy/security-policy/profiles.ts";
import { SAFE_SYSCTLS } from "../../../api/pod-security.ts";
import type { Container, Pod, PodSpec, SecurityContext, SELinuxOptions } from "../../../api/types/core-v1.ts";
import type * as old from "../../../api/types/extensions-v1beta1.ts";
import { profilesOf } from "./profiles.ts";
import { checkVolumes } from "./volumes.ts";

type Policy = old.PodSecurityPolicySpec;

const isWithin = (ranges: readonly old.IDRange[] = [], id: number): boolean =>
  ranges.some(({ min, max }) => min <= id && id <= max);
const describe = (ranges: readonly old.IDRange[] = []): string =>
  `[${ranges.map(({ min, max }) => `{${min} ${max}}`).join(" ")}]`;

function checkIds(strategy: old.FSGroupStrategyOptions | undefined, ids: readonly number[], at: FieldPath): void {
  if (strategy?.rule !== "MustRunAs" && strategy?.rule !== "MayRunAs") return;
  if (ids.length === 0 && strategy.rule === "MustRunAs") at.required();
  for (const id of ids)
    if (!isWithin(strategy.ranges, id)) at.invalid(id, `must be in the ranges: ${describe(strategy.ranges)}`);
}

const listed = (id: number | undefined): number[] => (id === undefined ? [] : [id]);

/** The categories of a level may come in any order. */
const normalLevel = (level = ""): string =>
  level.replace(/:(.*)/, (_, all: string) => `:${all.split(",").sort().join()}`);

function checkSeLinux({ seLinux }: Policy, given: SELinuxOptions | undefined, at: FieldPath): void {
  if (seLinux.rule !== "MustRunAs") return;
  if (!given) return at.required();
  for (const part of ["level", "role", "type", "user"] as const) {
    const wanted = seLinux.seLinuxOptions?.[part] ?? "";
    if (normalLevel(given[part]) !== normalLevel(wanted))
      at.child(part).invalid(given[part] ?? "", `must be ${wanted}`);
  }
}

const matchesSysctl = (patterns: readonly string[] = [], name: string): boolean =>
  patterns
    .map((pattern) => pattern.replaceAll("/", "."))
    .some((pattern) => (pattern.endsWith(ANY) ? name.startsWith(pattern.slice(0, -1)) : pattern === name));

function checkSysctls(policy: Policy, { securityContext }: PodSpec, at: FieldPath): void {
  securityContext?.sysctls?.forEach((sysctl, index) => {
    const name = sysctl.name.replaceAll("/", ".");
    if (matchesSysctl(policy.forbiddenSysctls, name)) at.at(index).forbidden(`sysctl "${name}" is not allowed`);
    else if (!SAFE_SYSCTLS.has(name) && !matchesSysctl(policy.allowedUnsafeSysctls, name))
      at.at(index).forbidden(`unsafe sysctl "${name}" is not allowed`);
  });
}

function checkRuntimeClass({ runtimeClass, privileged }: Policy, { runtimeClassName }: PodSpec, at: FieldPath): void {
  const allowed = runtimeClass?.allowedRuntimeClassNames ?? [];
  if (runtimeClassName === undefined || allowed.includes(runtimeClassName)) return;
  if (runtimeClass && !allowed.includes(ANY)) at.invalid(runtimeClassName, `must be one of [${allowed.join(" ")}]`);
  // No other rule of a policy can confine a host process.
  else if (runtimeClassName === HOST_RUNTIME_CLASS && !privileged)
    at.invalid(runtimeClassName, "Host processes need a policy that is privileged, or that names this class");
}

const HOST_NAMESPACES = { hostNetwork: "network", hostPID: "PID", hostIPC: "IPC" } as const;

function checkPod(policy: Policy, spec: PodSpec, at: FieldPath): void {
  const { securityContext: context = {} } = spec;
  const here = at.child("securityContext");
  checkIds(policy.fsGroup, listed(context.fsGroup), here.child("fsGroup"));
  checkIds(policy.supplementalGroups, context.supplementalGroups ?? [], here.child("supplementalGroups"));
  checkSeLinux(policy, context.seLinuxOptions, here.child("seLinuxOptions"));
  for (const field of ["hostNetwork", "hostPID", "hostIPC"] as const)
    if (spec[field] && !policy[field])
      here.child(field).invalid(true, `Host ${HOST_NAMESPACES[field]} is not allowed to be used`);
  checkSysctls(policy, spec, here.child("sysctls"));
  checkVolumes(policy, spec, at);
  checkRuntimeClass(policy, spec, at.child("runtimeClassName"));
}

function checkUser({ runAsUser: strategy }: Policy, { runAsUser, runAsNonRoot }: SecurityContext, at: FieldPath): void {
  if (strategy.rule !== "MustRunAsNonRoot") return checkIds(strategy, listed(runAsUser), at.child("runAsUser"));
  if (runAsNonRoot === false) at.child("runAsNonRoot").invalid(false, "must be true");
  else if (runAsUser === 0) at.child("runAsUser").invalid(0, "running with the root UID is forbidden");
  else if (runAsUser === undefined && !runAsNonRoot) at.child("runAsNonRoot").required("must be true");
}

function checkCapabilities(policy: Policy, { capabilities }: SecurityContext, at: FieldPath): void {
  const { add = [], drop = [] } = capabilities ?? {};
  const allowed = [...(policy.allowedCapabilities ?? []), ...(policy.defaultAddCapabilities ?? [])];
  for (const name of add)
    if (!allowed.includes(name) && !allowed.includes(ANY)) at.child("add").invalid(name, "capability may not be added");
  for (const name of policy.requiredDropCapabilities ?? [])
    if (!drop.includes(name)) at.child("drop").invalid(drop, `${name} is required to be dropped but was not found`);
}

function checkProfiles(policy: old.PodSecurityPolicy, pod: Pod, container: Container, at: FieldPath): void {
  const { seccomp = "", appArmor = "" } = profilesOf(pod, container);
  const { allowed: seccomps = [""] } = profileRules(policy, "seccomp");
  if (!seccomps.includes(ANY) && !seccomps.includes(seccomp))
    at.child("seccompProfile").forbidden(
      seccomps.some(Boolean)
        ? `${seccomp} is not an allowed seccomp profile. Valid values are ${seccomps.join(",")}`
        : "seccomp may not be set",
    );
  const { allowed: appArmors } = profileRules(policy, "appArmor");
  if (appArmors && !appArmors.includes(appArmor))
    at.child("appArmorProfile").forbidden(
      appArmor ? `${appArmor} is not an allowed profile. Allowed values: ${appArmors.join(",")}` : "must be set",
    );
}

function checkContainer(policy: Policy, pod: Pod, container: Container, root: FieldPath): void {
  const context: SecurityContext = { ...pod.spec.securityContext, ...container.securityContext };
  const at = root.child("securityContext");
  checkUser(policy, context, at);
  checkIds(policy.runAsGroup, listed(context.runAsGroup), at.child("runAsGroup"));
  checkSeLinux(policy, context.seLinuxOptions, at.child("seLinuxOptions"));
  if (context.privileged && !policy.privileged)
    at.child("privileged").invalid(true, "Privileged containers are not allowed");
  if (context.windowsOptions?.hostProcess && !policy.privileged)
    at.child("windowsOptions").child("hostProcess").invalid(true, "Privileged containers are not allowed");
  const { procMount = "Default", readOnlyRootFilesystem, allowPrivilegeEscalation } = context;
  if (!(policy.allowedProcMountTypes ?? ["Default"]).includes(procMount))
    at.child("procMount").invalid(procMount, "ProcMountType is not allowed");
  checkCapabilities(policy, context, at.child("capabilities"));
  for (const { hostPort } of container.ports ?? [])
    if (hostPort && !isWithin(policy.hostPorts, hostPort))
      root
        .child("hostPort")
        .invalid(
          hostPort,
          `Host port ${hostPort} is not allowed to be used. Allowed ports: ${describe(policy.hostPorts)}`,
        );
  if (policy.readOnlyRootFilesystem && !readOnlyRootFilesystem)
    at.child("readOnlyRootFilesystem").invalid(readOnlyRootFilesystem, "ReadOnlyRootFilesystem must be set to true");
  if (!policy.allowPrivilegeEscalation && allowPrivilegeEscalation !== false)
    at.child("allowPrivilegeEscalation").invalid(
      allowPrivilegeEscalation,
      "Allowing privilege escalation for containers is not allowed",
    );
}

export function violationsOf(pod: Pod, policy: old.PodSecurityPolicy): readonly FieldFault[] {
  const at = FieldPath.root().child("spec");
  checkPod(policy.spec, pod.spec, at);
  visitContainers(pod.spec, at, (container, here) => {
    checkContainer(policy.spec, pod, container, here);
    checkProfiles(policy, pod, container, here.child("securityContext"));
  });
  return at.faults;
}
