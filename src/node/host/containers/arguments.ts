/** A pod, as the flags that podman and docker share. */
import { isSidecar, limitOf } from "../../../api/containers.ts";
import { hostAndPort } from "../../../api/network/address.ts";
import { milliValue, wholeValue } from "../../../api/quantity.ts";
import type { Container, Pod, PodSpec } from "../../../api/types/core-v1.ts";
import type { Account } from "../accounts.ts";

export interface Bind {
  readonly source: string;
  readonly target: string;
  readonly isReadOnly: boolean;
  /** Berth made it, so it may be labelled for SELinux. */
  readonly isOwn: boolean;
}

export interface Setting {
  readonly isPodman: boolean;
  readonly spec: PodSpec;
  readonly container: Container;
  readonly binds: readonly Bind[];
  readonly gpus: readonly string[];
  /** The image's own. */
  readonly user: string;
  /** Holds the container to what this account may do. */
  readonly account: (Account & { readonly groups: readonly number[] }) | undefined;
}

const IMAGE = /^[a-z0-9][\w.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$/i;
/** Names that the engine's own client acts on, or that a file of variables cannot hold. */
const UNSAFE_FOR_CLIENT =
  /^(LD_|GCONV|GLIBC|MALLOC|LOC|NLS|GO|_|CONTAINER|PODMAN|DOCKER|STORAGE|REGISTR|BUILDAH|XDG_|DBUS|SSL_|SSH_|BASH|HOSTALIASES|RES_|TMP|(PATH|HOME|ENV)$)|_PROXY$|[^\w.-]/i;
const LONGEST_LINE_BYTES = 60_000;

type Value = string | number | false | undefined;
const flag = (name: string, value: Value): string[] =>
  value === undefined || value === false || value === "" ? [] : [`--${name}=${value}`];
const each = (name: string, values: readonly Value[] = []): string[] => values.flatMap((value) => flag(name, value));

/** Kubernetes takes a name without a registry to be Docker Hub's. Nothing for a malformed one. */
export function fullImageName(image: string): string | undefined {
  if (!IMAGE.test(image)) return undefined;
  const [first = "", second] = image.split("/");
  if (second !== undefined && (/[.:]/.test(first) || first === "localhost")) return image;
  return `docker.io/${second === undefined ? "library/" : ""}${image}`;
}

/** Containers that run side by side share a network, which something must hold while each restarts. */
export function needsSandbox({ hostNetwork, containers, initContainers = [] }: PodSpec): boolean {
  const quotesAddress = ({ env = [] }: Container): boolean =>
    env.some(({ valueFrom }) => valueFrom?.fieldRef?.fieldPath.startsWith("status.podIP"));
  return (
    !hostNetwork &&
    (containers.length > 1 || initContainers.some(isSidecar) || [...containers, ...initContainers].some(quotesAddress))
  );
}

/** For whatever holds the pod's network. */
export function networkFlags({ metadata, spec }: Pod): string[] {
  const { hostNetwork, hostname = metadata.name?.slice(0, 63), hostAliases = [], dnsConfig, securityContext } = spec;
  const ports = hostNetwork ? [] : spec.containers.flatMap((container) => container.ports ?? []);
  return [
    ...(hostNetwork ? ["--network=host"] : flag("hostname", hostname)),
    ...hostAliases.flatMap(({ ip, hostnames }) =>
      each(
        "add-host",
        hostnames?.map((name) => `${name}:${ip}`),
      ),
    ),
    ...each("dns", dnsConfig?.nameservers),
    ...each("dns-search", dnsConfig?.searches),
    ...each(
      "dns-option",
      dnsConfig?.options?.map(({ name, value }) => (value ? `${name}:${value}` : name)),
    ),
    ...each(
      "sysctl",
      securityContext?.sysctls?.map(({ name, value }) => `${name}=${value}`),
    ),
    ...ports.flatMap(({ hostIP, hostPort, containerPort, protocol = "TCP" }) => {
      if (!hostPort) return [];
      return flag(
        "publish",
        `${hostIP ? hostAndPort(hostIP, hostPort) : hostPort}:${containerPort}/${protocol.toLowerCase()}`,
      );
    }),
  ];
}

function identityFlags({ spec, container, user, account }: Setting): string[] {
  const context = { ...spec.securityContext, ...container.securityContext };
  if (account) {
    const limits = ["--cap-drop=ALL", "--security-opt=no-new-privileges"];
    return [`--user=${account.uid}:${account.gid}`, ...each("group-add", account.groups), ...limits];
  }
  const { runAsUser, runAsGroup, runAsNonRoot, fsGroup, supplementalGroups = [], capabilities } = context;
  const uid = `${runAsUser ?? (user.split(":")[0] || 0)}`;
  if (runAsNonRoot && (uid === "root" || Number(uid) === 0))
    throw new Error("container has runAsNonRoot and image will run as root");
  if (runAsNonRoot && !/^\d+$/.test(uid))
    throw new Error(
      `container has runAsNonRoot and image has non-numeric user (${uid}), cannot verify user is non-root`,
    );
  return [
    ...flag("user", runAsGroup === undefined ? runAsUser : `${uid}:${runAsGroup}`),
    ...each("group-add", [fsGroup, ...supplementalGroups]),
    ...each("cap-drop", capabilities?.drop),
    ...each("cap-add", capabilities?.add),
    ...flag("security-opt", context.allowPrivilegeEscalation === false && "no-new-privileges"),
  ];
}

function bindFlag({ source, target, isReadOnly, isOwn }: Bind): string {
  // The colon would let a path add options of its own.
  for (const path of [source, target])
    if (path.includes(":")) throw new Error(`cannot mount at or from ${path}, as it holds a colon`);
  if (!source.startsWith("/")) throw new Error(`hostPath ${source} is not absolute`);
  return `--volume=${source}:${target.replace(/^\/*/, "/")}:${isReadOnly ? "ro" : "rw"}${isOwn ? ",z" : ""}`;
}

/** All but the name, the network, the environment and the command. */
export function containerFlags(setting: Setting): string[] {
  const { isPodman, spec, container, binds, gpus } = setting;
  const { privileged, readOnlyRootFilesystem, seccompProfile, appArmorProfile } = {
    ...spec.securityContext,
    ...container.securityContext,
  };
  const memoryBytes = wholeValue(limitOf(spec, container, "memory") ?? "0") || undefined;
  const cpus = milliValue(limitOf(spec, container, "cpu") ?? "0") / 1000;
  return [
    // Berth keeps the log.
    "--log-driver=none",
    "--pull=never",
    "--no-healthcheck",
    ...(isPodman ? ["--http-proxy=false"] : []),
    ...flag("interactive", container.stdin && "true"),
    ...flag("tty", container.tty && "true"),
    ...flag("workdir", container.workingDir),
    ...flag("memory", memoryBytes),
    ...flag("memory-swap", memoryBytes),
    ...flag("cpus", cpus > 0 && Math.max(cpus, 0.01)),
    ...flag("privileged", privileged && "true"),
    ...flag("read-only", readOnlyRootFilesystem && "true"),
    ...flag("pid", spec.hostPID && "host"),
    ...flag("ipc", spec.hostIPC && "host"),
    ...flag("security-opt", seccompProfile?.type === "Unconfined" && "seccomp=unconfined"),
    ...flag(
      "security-opt",
      appArmorProfile &&
        appArmorProfile.type !== "RuntimeDefault" &&
        `apparmor=${appArmorProfile.localhostProfile ?? "unconfined"}`,
    ),
    ...identityFlags(setting),
    ...binds.map(bindFlag),
    ...(isPodman
      ? each(
          "device",
          gpus.map((uuid) => `nvidia.com/gpu=${uuid}`),
        )
      : flag("gpus", gpus.length > 0 && `"device=${gpus.join(",")}"`)),
  ];
}

/** Values stay off the command line: they go in a file, or if that cannot hold them, through the client's environment. */
export function splitEnvironment(env: ReadonlyMap<string, string>): { file: string; passed: Record<string, string> } {
  const fitsFile = ([name, value]: [string, string]): boolean =>
    /^[^\s#]+$/.test(name) && !/[\r\n]/.test(value) && Buffer.byteLength(value) < LONGEST_LINE_BYTES;
  const passed = [...env].filter((entry) => !fitsFile(entry));
  const [unsafe] = passed.find(([name]) => UNSAFE_FOR_CLIENT.test(name)) ?? [];
  if (unsafe)
    throw new Error(`variable ${unsafe} cannot be given to a container: under that name, it must be one short line`);
  const lines = [...env].filter(fitsFile).map(([name, value]) => `${name}=${value}\n`);
  return { file: lines.join(""), passed: Object.fromEntries(passed) };
}
