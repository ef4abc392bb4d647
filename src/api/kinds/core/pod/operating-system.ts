import { visitContainers } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";
import type { PodSpec } from "../../../types/core-v1.ts";
import type { Rule } from "../../../validation/rules.ts";

const LINUX_ONLY = ["appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup"] as const;
const LINUX_ONLY_IN_SPEC = ["hostUsers", "shareProcessNamespace"] as const;
const LINUX_ONLY_IN_POD = [
  ...LINUX_ONLY,
  "fsGroup",
  "fsGroupChangePolicy",
  "sysctls",
  "supplementalGroups",
  "supplementalGroupsPolicy",
  "seLinuxChangePolicy",
] as const;
const LINUX_ONLY_IN_CONTAINER = [
  ...LINUX_ONLY,
  "capabilities",
  "readOnlyRootFilesystem",
  "privileged",
  "allowPrivilegeEscalation",
  "procMount",
] as const;

/** A pod that names its operating system may not use the other one's settings. */
export const operatingSystem: Rule<PodSpec> = (spec, at) => {
  if (!spec.os) return;
  const { name } = spec.os;
  if (!name) return at.child("os").child("name").required();
  if (name !== "linux" && name !== "windows") return at.child("os").notSupported(name, ["linux", "windows"]);

  const forbid = <T>(struct: T | undefined, members: readonly (keyof T & string)[], here: FieldPath): void => {
    for (const member of members)
      if (struct?.[member] !== undefined) here.child(member).forbidden(`cannot be set for a ${name} pod`);
  };
  const isLinux = name === "linux";
  forbid(spec.securityContext, isLinux ? ["windowsOptions"] : LINUX_ONLY_IN_POD, at.child("securityContext"));
  visitContainers(spec, at, ({ securityContext }, here) =>
    forbid(securityContext, isLinux ? ["windowsOptions"] : LINUX_ONLY_IN_CONTAINER, here.child("securityContext")),
  );
  if (!isLinux) forbid(spec, [...LINUX_ONLY_IN_SPEC, "hostPID", "hostIPC"], at);
};

/** Windows host processes: all of a pod's containers or none, and on the host's network. */
export const hostProcesses: Rule<PodSpec> = (spec, at) => {
  const ofPod = spec.securityContext?.windowsOptions?.hostProcess;
  let hasHostProcess = false;
  let hasOther = false;
  visitContainers(spec, at, ({ securityContext }, here) => {
    const own = securityContext?.windowsOptions?.hostProcess;
    if (own !== undefined && ofPod !== undefined && own !== ofPod)
      here
        .child("securityContext.windowsOptions.hostProcess")
        .invalid(own, `pod hostProcess value must be identical if both are specified, was ${ofPod}`);
    if (own ?? ofPod) hasHostProcess = true;
    else hasOther = true;
  });
  if (!hasHostProcess) return;
  if (hasOther)
    at.invalid("", "If pod contains any hostProcess containers then all containers must be HostProcess containers");
  if (!spec.hostNetwork)
    at.child("hostNetwork").invalid(false, "hostNetwork must be true if pod contains any hostProcess containers");
};
