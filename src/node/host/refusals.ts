import { isAbsolute, normalize } from "node:path";
import { containersOf, declaredContainers, handlersOf } from "../../api/containers.ts";
import { hostReachOf } from "../../api/host-reach.ts";
import type { Container, PodSpec } from "../../api/types/core-v1.ts";
import type { Account } from "./accounts.ts";
import { Refusal } from "./obstacle.ts";
import { mountedVolumes, mountsOf } from "./volumes.ts";

/** A false flag or an empty list asks for nothing, except where false is the restriction. */
function isAsked(name: string, value: unknown): boolean {
  if (value === undefined) return false;
  if (name === "allowPrivilegeEscalation" || name === "hostUsers") return value === false;
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : value !== false;
}

function askedIn(path: string, fields: object = {}): string[] {
  return Object.entries(fields).flatMap(([name, value]) => (isAsked(name, value) ? [`${path}.${name}`] : []));
}

/** What neither a process nor a container gets. */
function neverHonoured(spec: PodSpec): string[] {
  const mounted = new Set(mountedVolumes(spec).map(({ name }) => name));
  return [
    ...askedIn("spec", { hostUsers: spec.hostUsers }),
    ...(spec.volumes ?? []).flatMap(({ name, ...volume }, i) => {
      if (!mounted.has(name)) return [];
      const { emptyDir: _e, configMap: _c, secret: _s, downwardAPI: _d, hostPath: _h, projected, ...others } = volume;
      return [
        ...Object.keys(others).map((kind) => `spec.volumes[${i}].${kind}`),
        ...(projected?.sources ?? []).flatMap(({ configMap: _m, secret: _t, downwardAPI: _a, ...rest }, j) =>
          askedIn(`spec.volumes[${i}].projected.sources[${j}]`, rest),
        ),
      ];
    }),
    ...containersOf(spec).flatMap(({ container, path }) => [
      ...askedIn(path, {
        volumeDevices: container.volumeDevices,
        restartPolicyRules: container.restartPolicyRules,
        "lifecycle.stopSignal": container.lifecycle?.stopSignal,
      }),
      ...(container.env ?? []).flatMap(({ valueFrom }, i) =>
        askedIn(`${path}.env[${i}].valueFrom`, { fileKeyRef: valueFrom?.fileKeyRef }),
      ),
      ...(container.volumeMounts ?? []).flatMap(
        ({ name, subPath, subPathExpr, mountPropagation, recursiveReadOnly }, i) => {
          // Another container could swap the path for a link to the machine's own files.
          const isWritable = spec.volumes?.some((volume) => volume.name === name && volume.emptyDir);
          return askedIn(`${path}.volumeMounts[${i}]`, {
            subPath: isWritable && Boolean(subPath),
            subPathExpr,
            mountPropagation: (mountPropagation ?? "None") !== "None",
            recursiveReadOnly: recursiveReadOnly === "Enabled",
          });
        },
      ),
    ]),
  ];
}

/** A volume becomes a link in the pod's own folder, so its path must lie there and mean one thing. */
function unlinkableMounts(spec: PodSpec, container: Container, path: string): string[] {
  const all = declaredContainers(spec).flatMap(mountsOf);
  return mountsOf(container).flatMap((mount) => {
    const at = `${path}.volumeMounts[${container.volumeMounts?.indexOf(mount)}]`;
    const place = normalize(`${mount.mountPath}/`);
    const { emptyDir, hostPath } = spec.volumes?.find(({ name }) => name === mount.name) ?? {};
    if (isAbsolute(place) || /^\.\.?\//.test(place) || container.workingDir)
      return [`${at}.mountPath (only a relative path works, and only without workingDir)`];
    const overlaps = all.some((other) => {
      const isSame =
        other.name === mount.name && other.subPath === mount.subPath && other.mountPath === mount.mountPath;
      return !isSame && place.startsWith(normalize(`${other.mountPath}/`));
    });
    if (overlaps) return [`${at}.mountPath (it lies in another mount)`];
    return mount.readOnly && (emptyDir ?? hostPath) ? [`${at}.readOnly`] : [];
  });
}

function refuse(subject: string, fields: readonly string[]): void {
  if (fields.length === 0) return;
  throw new Refusal(
    "UnsupportedOnHost",
    `${subject} cannot honour ${fields.join(", ")}; remove from the pod to run it here`,
  );
}

/** Throws if the pod cannot run as host processes, naming each field at fault. */
export function checkProcesses(spec: PodSpec): void {
  const { hostAliases, dnsConfig } = spec;
  const containers = containersOf(spec);
  refuse("a host process", [
    ...neverHonoured(spec),
    ...askedIn("spec", { hostAliases, dnsConfig }),
    ...askedIn("spec.securityContext", spec.securityContext),
    ...containers.flatMap(({ container, path }) => [
      ...askedIn(`${path}.securityContext`, container.securityContext),
      ...unlinkableMounts(spec, container, path),
    ]),
  ]);
  const idle = containers.find(({ container }) => !container.command?.length);
  if (idle)
    throw new Refusal(
      "UnsupportedOnHost",
      `${idle.path}.command is required: a host process has no image to take an entrypoint from`,
    );
}

/** The same for containers. `account` is the submitter's, if the pod reaches the host and they do not own the node. */
export function checkContainers(spec: PodSpec, account: Account | undefined, isRootless: boolean): void {
  const containers = containersOf(spec);
  const contexts = [
    { path: "spec.securityContext", context: spec.securityContext },
    ...containers.map(({ container, path }) => ({
      path: `${path}.securityContext`,
      context: container.securityContext,
    })),
  ];
  refuse("a container here", [
    ...neverHonoured(spec),
    ...askedIn("spec", { shareProcessNamespace: spec.shareProcessNamespace }),
    ...contexts.flatMap(({ path, context }) =>
      askedIn(path, {
        seLinuxOptions: context?.seLinuxOptions,
        windowsOptions: context?.windowsOptions,
        "seccompProfile.localhostProfile": context?.seccompProfile?.localhostProfile,
      }),
    ),
    ...containers.flatMap(({ container, path }) =>
      askedIn(`${path}.securityContext`, { procMount: container.securityContext?.procMount === "Unmasked" }),
    ),
  ]);
  if (isRootless && !spec.hostNetwork) {
    const fields = containers.flatMap(({ container, path }) =>
      handlersOf(container).flatMap(([name, { httpGet, tcpSocket, grpc } = {}]) =>
        askedIn(`${path}.${name}`, { httpGet, tcpSocket, grpc }),
      ),
    );
    refuse("a rootless container without hostNetwork has no address that the node can reach, so it", fields);
  }
  if (account === undefined) return;
  // These give no more than the account has anyway.
  const beyond = hostReachOf(spec).filter((field) => !/\.(hostNetwork|hostPath|host)$/.test(field));
  const identities = contexts.flatMap(({ path, context: { runAsUser = account.uid, runAsGroup = account.gid } = {} }) =>
    askedIn(path, { runAsUser: runAsUser !== account.uid, runAsGroup: runAsGroup !== account.gid }),
  );
  const { fsGroup, supplementalGroups } = spec.securityContext ?? {};
  refuse(`a container that reaches the host runs as ${account.name}, so it`, [
    ...beyond,
    ...identities,
    ...askedIn("spec.securityContext", { fsGroup, supplementalGroups }),
  ]);
}
