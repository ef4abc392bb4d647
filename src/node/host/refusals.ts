import { TOKEN_VOLUME_PREFIX } from "../../api/kinds/core/pod/token-volume.ts";
import type { Container, Pod, VolumeMount } from "../../api/types/core-v1.ts";

/** The server adds this mount to a pod that a webhook then sends here; no user asked for it. */
const isTokenMount = ({ name }: VolumeMount): boolean => name.startsWith(TOKEN_VOLUME_PREFIX);

/** A false flag or an empty list asks for nothing, except where false is the restriction. */
function isAsked(name: string, value: unknown): boolean {
  if (value === undefined) return false;
  if (name === "allowPrivilegeEscalation" || name === "hostUsers") return value === false;
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : value !== false;
}

function askedIn(path: string, fields: object = {}): string[] {
  return Object.entries(fields).flatMap(([name, value]) => (isAsked(name, value) ? [`${path}.${name}`] : []));
}

function askedOfContainer(container: Container, path: string): string[] {
  const { volumeDevices, livenessProbe, readinessProbe, startupProbe, lifecycle, restartPolicyRules, stdin, tty } =
    container;
  const volumeMounts = container.volumeMounts?.filter((mount) => !isTokenMount(mount));
  return [
    ...askedIn(path, { volumeMounts, volumeDevices, livenessProbe, readinessProbe, startupProbe }),
    ...askedIn(path, { lifecycle, restartPolicyRules, stdin, tty }),
    ...askedIn(`${path}.securityContext`, container.securityContext),
    ...(container.env ?? []).flatMap(({ valueFrom }, i) =>
      askedIn(`${path}.env[${i}].valueFrom`, { fileKeyRef: valueFrom?.fileKeyRef }),
    ),
  ];
}

/** Why the pod cannot run as host processes, naming each field at fault. */
export function refusalOf({ spec }: Pod): string | undefined {
  const { hostAliases, dnsConfig, hostUsers } = spec;
  const containers = (["initContainers", "containers"] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, i) => ({ container, path: `spec.${list}[${i}]` })),
  );
  const fields = [
    ...askedIn("spec", { hostAliases, dnsConfig, hostUsers }),
    ...askedIn("spec.securityContext", spec.securityContext),
    ...containers.flatMap(({ container, path }) => askedOfContainer(container, path)),
  ];
  if (fields.length > 0) return `a host process cannot honour ${fields.join(", ")}; remove from the pod to run it here`;
  const idle = containers.find(({ container }) => !container.command?.length);
  return idle && `${idle.path}.command is required: a host process has no image to take an entrypoint from`;
}
