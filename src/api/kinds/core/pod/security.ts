import type * as v1 from "../../../types/core-v1.ts";
import { dnsSubdomain } from "../../../validation/names.ts";
import { all, between, each, fields, must, oneOf, required, type Rule, uniqueBy } from "../../../validation/rules.ts";
import { descendingPath } from "../shared-rules.ts";

export const unixId = between(0, 2 ** 31 - 1);
const profileType = oneOf("Localhost", "RuntimeDefault", "Unconfined");

const seccompProfile = fields<v1.SeccompProfile>(
  { type: required(profileType, "type is required when seccompProfile is set") },
  ({ type, localhostProfile }, at) => {
    const here = at.child("localhostProfile");
    if (type !== "Localhost") {
      if (localhostProfile !== undefined)
        here.invalid(localhostProfile, "can only be set when seccomp type is Localhost");
    } else if (localhostProfile === undefined) here.required("must be set when seccomp type is Localhost");
    else descendingPath(localhostProfile, here);
  },
);

export const appArmorProfile = fields<v1.AppArmorProfile>(
  { type: required(profileType, "type is required when appArmorProfile is set") },
  ({ type, localhostProfile: name }, at) => {
    const here = at.child("localhostProfile");
    if (type === "RuntimeDefault" || type === "Unconfined") {
      if (name !== undefined) here.invalid(name, "can only be set when AppArmor type is Localhost");
    } else if (type === "Localhost") {
      if (!name) here.required("must be set when AppArmor type is Localhost");
      else if (name.trim() !== name) here.invalid(name, "must not be padded with whitespace");
      else if (name.length > 4095) here.tooLong(4095);
    }
  },
);

const NETBIOS_DOMAIN = /^[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}$/;
const DNS_DOMAIN = /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?(?:\.[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?)*$/i;

function windowsUserFault(name: string): string | undefined {
  const parts = name.split("\\");
  const user = parts.at(-1) ?? "";
  const domain = parts.length === 2 ? (parts[0] ?? "") : "";
  if (name === "") return "should not be an empty string";
  if (/\p{Cc}/u.test(name)) return "should not contain control characters";
  if (parts.length > 2) return "should not contain more than one backslash";
  if (domain.length >= 256) return "must have a domain of under 256 characters";
  if (parts.length === 2 && !NETBIOS_DOMAIN.test(domain) && !DNS_DOMAIN.test(domain))
    return "must have a domain in NetBIOS or DNS form";
  if (user.length === 0 || user.length > 104) return "must have a user of 1 to 104 characters";
  if (/^[. ]+$/.test(user)) return "must have a user that is not only periods and spaces";
  return /["/:;|=,+*?<>@[\]]/.test(user) ? 'must have a user without any of "/\\:;|=,+*?<>@[]' : undefined;
}

const windowsOptions = fields<v1.WindowsSecurityContextOptions>({
  gmsaCredentialSpecName: dnsSubdomain,
  gmsaCredentialSpec: (spec, at) => {
    if (spec === "") at.invalid(spec, "gmsaCredentialSpec cannot be an empty string");
    else if (spec.length > 64 * 1024) at.invalid("", "gmsaCredentialSpec size must be under 64 KiB");
  },
  runAsUserName: (name, at) => {
    const fault = windowsUserFault(name);
    if (fault) at.invalid(name, `runAsUserName ${fault}`);
  },
});

const common = { runAsUser: unixId, runAsGroup: unixId, seccompProfile, appArmorProfile, windowsOptions };

export const containerSecurity = fields<v1.SecurityContext>(
  { ...common, procMount: oneOf("Default", "Unmasked") },
  (context, at) => {
    if (context.allowPrivilegeEscalation !== false) return;
    const refuse = (other: string): void =>
      at.invalid(context, `cannot set \`allowPrivilegeEscalation\` to false and ${other}`);
    if (context.privileged) refuse("`privileged` to true");
    if (context.capabilities?.add?.includes("CAP_SYS_ADMIN")) refuse("`capabilities.Add` CAP_SYS_ADMIN");
  },
);

const SYSCTL = "([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
const SYSCTL_PATTERN = new RegExp(`^${SYSCTL}$`);
const sysctlName = must<string>(
  (name) => name.length <= 253 && SYSCTL_PATTERN.test(name),
  `must have at most 253 characters and match regex ${SYSCTL}`,
);

export const podSecurity = fields<v1.PodSecurityContext>({
  ...common,
  fsGroup: unixId,
  supplementalGroups: each(unixId),
  sysctls: all<readonly v1.Sysctl[]>(each(fields({ name: required(sysctlName) })), uniqueBy("name")),
  fsGroupChangePolicy: oneOf("Always", "OnRootMismatch"),
  supplementalGroupsPolicy: oneOf("Merge", "Strict"),
  seLinuxChangePolicy: oneOf("Recursive"),
});

const NAMESPACED_SYSCTLS = [
  { shared: "hostNetwork", pattern: /^net[./]/ },
  {
    shared: "hostIPC",
    pattern: /^(kernel[./](sem$|shm(all|max|mni|_rmid_forced)?$|msg(max|mnb|mni)?$)|fs[./]mqueue[./])/,
  },
] as const;

/** What a pod that shares one of the host's namespaces may not also ask for. */
export const hostNamespaces: Rule<v1.PodSpec> = (spec, at) => {
  if (spec.shareProcessNamespace && spec.hostPID)
    at.child("securityContext")
      .child("shareProcessNamespace")
      .invalid(true, "ShareProcessNamespace and HostPID cannot both be enabled");
  spec.securityContext?.sysctls?.forEach(({ name }, i) => {
    for (const { shared, pattern } of NAMESPACED_SYSCTLS)
      if (spec[shared] && pattern.test(name))
        at.child("securityContext")
          .child("sysctls")
          .at(i)
          .child("name")
          .invalid(name, `may not be specified when '${shared}' is true`);
  });
  if (spec.hostUsers !== false) return;
  const paths = { hostNetwork: "hostNetwork", hostPID: "HostPID", hostIPC: "HostIPC" };
  for (const shared of ["hostNetwork", "hostPID", "hostIPC"] as const)
    if (spec[shared]) at.child(paths[shared]).forbidden("when `hostUsers` is false");
};
