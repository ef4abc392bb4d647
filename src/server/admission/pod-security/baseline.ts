/** The baseline Pod Security Standard: no known way to escalate privilege. */
import { HOST_RUNTIME_CLASS } from "../../../api/berth/names.ts";
import { compareText } from "../../../api/compare.ts";
import { allContainers, handlersOf } from "../../../api/containers.ts";
import { APP_ARMOR_PREFIX, POD_SECCOMP, SECCOMP_PREFIX } from "../../../api/kinds/core/pod/annotations.ts";
import { DEFAULT_CAPABILITIES, SAFE_SYSCTLS, SELINUX_TYPES } from "../../../api/pod-security.ts";
import type { Container } from "../../../api/types/core-v1.ts";
import {
  addedCapabilities,
  containersWhere,
  demand,
  findSettings,
  isConfining,
  naming,
  plural,
  quoted,
  sortedSet,
  unconfinedSeccomp,
  violation,
  type Check,
} from "./check.ts";

const isAllowed = (since: ReadonlyMap<string, number>, name: string, minor: number): boolean =>
  since.has(name) && minor >= (since.get(name) ?? 0);

const isConfiningAnnotation = (value: string): boolean => value === "runtime/default" || value.startsWith("localhost/");

const appArmor: Check = ({ spec, annotations }) => {
  const found = findSettings(spec, ({ appArmorProfile }) =>
    appArmorProfile && !isConfining(appArmorProfile.type) ? [appArmorProfile.type] : [],
  );
  const annotated = Object.entries(annotations)
    .filter(([key, value]) => key.startsWith(APP_ARMOR_PREFIX) && value !== "" && !isConfiningAnnotation(value))
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const setters = [...(found?.setters ?? []), ...(annotated.length > 0 ? [plural(annotated, "annotation")] : [])];
  const values = [...(found?.values ?? []), ...annotated.sort()];
  return violation(plural(values, "forbidden AppArmor profile"), [
    values.length > 0 && `${setters.join(" and ")} must not set AppArmor profile type to ${quoted(values)}`,
  ]);
};

const capabilities: Check = ({ spec }) =>
  violation("non-default capabilities", [addedCapabilities(spec, DEFAULT_CAPABILITIES)]);

const hostNamespaces: Check = ({ spec }) =>
  violation(
    "host namespaces",
    (["hostNetwork", "hostPID", "hostIPC"] as const).map((field) => spec[field] && `${field}=true`),
    ", ",
  );

/** Such a pod shares every namespace of the host, and its files too. */
const hostProcess: Check = ({ spec }) =>
  violation("host process", [spec.runtimeClassName === HOST_RUNTIME_CLASS && `runtimeClassName=${HOST_RUNTIME_CLASS}`]);

const hostPaths: Check = ({ spec }) => {
  const volumes = spec.volumes?.filter(({ hostPath }) => hostPath) ?? [];
  return violation("hostPath volumes", [volumes.length > 0 && naming("volume", volumes)]);
};

const hostPorts: Check = ({ spec }) => {
  const portsOf = ({ ports = [] }: Container): string[] =>
    ports.flatMap(({ hostPort }) => (hostPort ? `${hostPort}` : []));
  const containers = allContainers(spec).filter((container) => portsOf(container).length > 0);
  const ports = sortedSet(containers.flatMap(portsOf));
  return violation("hostPort", [
    demand(containers, `${plural(containers, "uses", "use")} ${plural(ports, "hostPort")} ${ports.join(", ")}`),
  ]);
};

function probedHosts(container: Container): string[] {
  return handlersOf(container).flatMap(([, handler]) =>
    [handler?.httpGet?.host, handler?.tcpSocket?.host].flatMap((host) => host || []),
  );
}

const probeHosts: Check = ({ spec, minor }) => {
  const containers = allContainers(spec).filter((container) => minor >= 34 && probedHosts(container).length > 0);
  const hosts = sortedSet(containers.flatMap(probedHosts));
  const uses = `${plural(containers, "uses", "use")} ${plural(hosts, "probe or lifecycle host")} ${quoted(hosts)}`;
  return violation("probe or lifecycle host", [
    demand(
      containers.toSorted((a, b) => compareText(a.name, b.name)),
      uses,
    ),
  ]);
};

const privileged: Check = ({ spec }) =>
  violation("privileged", [
    demand(
      containersWhere(spec, (context) => context.privileged),
      "must not set securityContext.privileged=true",
    ),
  ]);

const procMount: Check = ({ spec }) => {
  const found = findSettings(spec, ({ procMount: type = "Default" }) => (type === "Default" ? [] : [type]));
  return violation("procMount", [
    found && `${found.setters.join()} must not set securityContext.procMount to ${quoted(found.values)}`,
  ]);
};

const seLinux: Check = ({ spec, minor }) => {
  const badTypes = findSettings(spec, ({ seLinuxOptions: { type = "" } = {} }) =>
    isAllowed(SELINUX_TYPES, type, minor) ? [] : [type],
  )?.values;
  const found = findSettings(spec, ({ seLinuxOptions: { type = "", user, role } = {} }) =>
    Object.entries({ type: badTypes?.includes(type), user, role }).flatMap(([field, isSet]) => (isSet ? field : [])),
  );
  const faults = [
    badTypes && `${plural(badTypes, "type")} ${quoted(badTypes)}`,
    ...["user", "role"].map((field) => found?.values.includes(field) && `${field} may not be set`),
  ].filter(Boolean);
  return violation("seLinuxOptions", [
    found && `${found.setters.join(" and ")} set forbidden securityContext.seLinuxOptions: ${faults.join("; ")}`,
  ]);
};

/** Before 1.19 the profile was an annotation. */
const seccomp: Check = ({ spec, annotations, minor }) => {
  if (minor >= 19) return unconfinedSeccomp(spec);
  const keys = [POD_SECCOMP, ...allContainers(spec).map(({ name }) => SECCOMP_PREFIX + name)];
  const bad = Object.entries(annotations)
    .filter(([key, value]) => keys.includes(key) && value !== "docker/default" && !isConfiningAnnotation(value))
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return violation("seccompProfile", [
    bad.length > 0 && `forbidden ${plural(bad, "annotation")} ${bad.sort().join(", ")}`,
  ]);
};

const sysctls: Check = ({ spec, minor }) =>
  violation(
    "forbidden sysctls",
    spec.securityContext?.sysctls?.map(({ name }) => !isAllowed(SAFE_SYSCTLS, name, minor) && name) ?? [],
    ", ",
  );

const windowsHostProcess: Check = ({ spec }) => {
  const found = findSettings(spec, ({ windowsOptions }) => (windowsOptions?.hostProcess ? ["true"] : []));
  return violation("hostProcess", [
    found && `${found.setters.join(" and ")} must not set securityContext.windowsOptions.hostProcess=true`,
  ]);
};

/** In the order in which Kubernetes reports them. */
export const baselineChecks = {
  appArmor,
  capabilities,
  hostNamespaces,
  hostProcess,
  hostPaths,
  hostPorts,
  probeHosts,
  privileged,
  procMount,
  seLinux,
  seccomp,
  sysctls,
  windowsHostProcess,
};
