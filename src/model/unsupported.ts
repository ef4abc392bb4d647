import type { Container, PodSpec } from "../api/types/core-v1.ts";

const bindsHostPort = (containers: readonly Container[] | undefined, hostNetwork = false): boolean =>
  containers?.some(({ ports }) => ports?.some((port) => hostNetwork || port.hostPort)) ?? false;

const UNSUPPORTED: readonly { readonly feature: string; readonly isUsedBy: (spec: PodSpec) => unknown }[] = [
  {
    feature: "required pod affinity",
    isUsedBy: ({ affinity }) => affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length,
  },
  {
    feature: "required pod anti-affinity",
    isUsedBy: ({ affinity }) => affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length,
  },
  {
    feature: "topology spread with DoNotSchedule",
    isUsedBy: (spec) => spec.topologySpreadConstraints?.some((spread) => spread.whenUnsatisfiable !== "ScheduleAnyway"),
  },
  {
    feature: "host ports",
    isUsedBy: ({ containers, initContainers, hostNetwork }) =>
      bindsHostPort(containers, hostNetwork) || bindsHostPort(initContainers, hostNetwork),
  },
  {
    feature: "persistent volume claims",
    isUsedBy: (spec) => spec.volumes?.some((volume) => volume.persistentVolumeClaim ?? volume.ephemeral),
  },
  {
    feature: "attached disks",
    isUsedBy: (spec) =>
      spec.volumes?.some((v) => v.gcePersistentDisk ?? v.awsElasticBlockStore ?? v.azureDisk ?? v.iscsi ?? v.rbd),
  },
];

/** A rule that limits where a pod may run is honoured, or the pod waits. It is never ignored. */
export function unsupportedIn(spec: PodSpec): string | undefined {
  const used = UNSUPPORTED.filter(({ isUsedBy }) => isUsedBy(spec)).map(({ feature }) => feature);
  return used.length > 0 ? `uses ${used.join(" and ")}, which Berth cannot honour yet` : undefined;
}
