import { containersOf, handlersOf } from "./containers.ts";
import { DEFAULT_CAPABILITIES } from "./pod-security.ts";
import type { Container, PodSecurityContext, PodSpec, SecurityContext } from "./types/core-v1.ts";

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
      "capabilities.add": context?.capabilities?.add?.some((name) => !DEFAULT_CAPABILITIES.includes(name)),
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
