/** The ways of going through a pod's containers. */
import type { FieldPath } from "./field-path.ts";
import type { Container, ContainerStatus, LifecycleHandler, Pod, PodSpec, Probe } from "./types/core-v1.ts";

export const CONTAINER_LISTS = ["initContainers", "containers", "ephemeralContainers"] as const;
export type ContainerList = (typeof CONTAINER_LISTS)[number];

/** An init container that keeps running beside the others. */
export function isSidecar(container: Pick<Container, "restartPolicy">): boolean {
  return container.restartPolicy === "Always";
}

export function allContainers(spec: PodSpec): Container[] {
  return CONTAINER_LISTS.flatMap((list) => spec[list] ?? []);
}

export function visitContainers(
  spec: PodSpec,
  at: FieldPath,
  visit: (container: Container, at: FieldPath, list: ContainerList) => void,
): void {
  for (const list of CONTAINER_LISTS)
    spec[list]?.forEach((container, i) => visit(container, at.child(list).at(i), list));
}

type Containers = Pick<PodSpec, "containers" | "initContainers">;

/** In the order in which they start, without the ephemeral ones. */
export function declaredContainers({ containers, initContainers }: Containers): Container[] {
  return [...(initContainers ?? []), ...(containers ?? [])];
}

/** Those that run side by side: the main ones, and then the sidecars. */
export function lastingContainers({ containers, initContainers }: Containers): Container[] {
  return [...(containers ?? []), ...(initContainers?.filter(isSidecar) ?? [])];
}

/** The declared containers, each with its place in the pod. */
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

export function reportedStatuses({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** The container's own, or else the pod's. */
export function limitOf(spec: PodSpec, container: Container, resource: "cpu" | "memory"): string | undefined {
  return container.resources?.limits?.[resource] ?? spec.resources?.limits?.[resource];
}
