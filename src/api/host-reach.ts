import type {
  Container,
  LifecycleHandler,
  PodSecurityContext,
  PodSpec,
  Probe,
  SecurityContext,
} from "./types/core-v1.ts";

/** What docker and containerd give every container. */
const USUAL_CAPABILITIES = new Set(
  "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT".split(
    " ",
  ),
);

/** Each container, with its place in the pod. */
export function containersOf(spec: PodSpec): { readonly container: Container; readonly path: string }[] {
  return (["initContainers", "containers"] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, i) => ({ container, path: `spec.${list}[${i}]` })),
  );
}

export type Handler = Probe & LifecycleHandler;

/** A container's probes and hooks, by the name of their field. */
export function handlersOf({
  livenessProbe,
  readinessProbe,
  startupProbe,
  lifecycle,
}: Container): [string, Handler | undefined][] {
  const [postStart, preStop] = [lifecycle?.postStart, lifecycle?.preStop];
  return Object.entries({
    livenessProbe,
    readinessProbe,
    startupProbe,
    "lifecycle.postStart": postStart,
    "lifecycle.preStop": preStop,
  });
}

const named = (path: string, fields: Record<string, unknown>): string[] =>
  Object.entries(fields).flatMap(([name, isUsed]) => (isUsed ? [`${path}.${name}`] : []));

function loosenedProfiles(context: PodSecurityContext | SecurityContext | undefined): Record<string, unknown> {
  const { seccompProfile, appArmorProfile, seLinuxOptions } = context ?? {};
  return {
    seccompProfile: seccompProfile && seccompProfile.type !== "RuntimeDefault",
    appArmorProfile: appArmorProfile && appArmorProfile.type !== "RuntimeDefault",
    seLinuxOptions: Object.keys(seLinuxOptions ?? {}).length > 0,
  };
}

function reachOfContainer(container: Container, path: string): string[] {
  const { securityContext: context, ports = [] } = container;
  return [
    ...named(`${path}.securityContext`, {
      privileged: context?.privileged,
      "capabilities.add": context?.capabilities?.add?.some((name) => !USUAL_CAPABILITIES.has(name)),
      procMount: context?.procMount === "Unmasked",
      ...loosenedProfiles(context),
    }),
    ...ports.flatMap(({ hostPort }, i) => named(`${path}.ports[${i}]`, { hostPort })),
    // The node makes these requests itself, from the machine's own network.
    ...handlersOf(container).flatMap(([name, handler]) =>
      named(`${path}.${name}`, { "httpGet.host": handler?.httpGet?.host, "tcpSocket.host": handler?.tcpSocket?.host }),
    ),
  ];
}

/** The fields by which a pod's containers could reach the machine that runs them. */
export function hostReachOf(spec: PodSpec): string[] {
  const { hostNetwork, hostPID, hostIPC, securityContext, volumes = [] } = spec;
  return [
    ...named("spec", { hostNetwork, hostPID, hostIPC }),
    ...named("spec.securityContext", {
      sysctls: securityContext?.sysctls?.length,
      ...loosenedProfiles(securityContext),
    }),
    ...volumes.flatMap(({ hostPath }, i) => named(`spec.volumes[${i}]`, { hostPath })),
    ...containersOf(spec).flatMap(({ container, path }) => reachOfContainer(container, path)),
  ];
}
