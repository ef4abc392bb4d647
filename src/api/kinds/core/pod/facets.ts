/** The subresources that change a running pod's spec. */
import type { FieldPath } from "../../../field-path.ts";
import type { Facet } from "../../../kind.ts";
import type { Draft } from "../../../object.ts";
import { isSidecar, qosClassOf } from "../../../pod-resources.ts";
import type { Container, Pod, PodSpec } from "../../../types/core-v1.ts";
import { semanticallyEqual } from "../semantic-equality.ts";
import { MIRROR, validatePodAnnotations } from "./annotations.ts";
import { runnableSpec, validatePodSpec } from "./spec.ts";

export function validateSpecAndAnnotations({ metadata, spec }: Pod, at: FieldPath, oldSpec?: PodSpec): void {
  validatePodAnnotations(metadata.annotations, spec, at.child("metadata").child("annotations"));
  if (spec === oldSpec) return;
  const specAt = at.child("spec");
  validatePodSpec(spec, metadata.name ?? "", specAt);
  runnableSpec(spec, specAt);
}

const isStatic = (pod: Pod): boolean => pod.metadata.annotations?.[MIRROR] !== undefined;

/** These subresources leave the labels, annotations and the rest of the metadata as they were. */
function withSpec(incoming: Pod, old: Pod, changes: Partial<PodSpec>): Draft<Pod> {
  const { resourceVersion, managedFields } = incoming.metadata;
  const metadata = { ...old.metadata, resourceVersion, managedFields };
  return { ...old, metadata, spec: { ...old.spec, ...changes } } as Draft<Pod>;
}

export const ephemeralContainersFacet: Facet<Pod> = {
  writesSpec: true,
  merge: (incoming, old) => withSpec(incoming, old, { ephemeralContainers: incoming.spec.ephemeralContainers }),
  validate(pod, old, at) {
    if (isStatic(pod)) return at.forbidden("static pods do not support ephemeral containers");
    validateSpecAndAnnotations(pod, at);
    const listAt = at.child("spec").child("ephemeralContainers");
    const byName = new Map(pod.spec.ephemeralContainers?.map((container) => [container.name, container]));
    for (const existing of old.spec.ephemeralContainers ?? []) {
      const now = byName.get(existing.name);
      if (!semanticallyEqual(now, existing))
        listAt.forbidden(`existing ephemeral containers "${existing.name}" may not be ${now ? "changed" : "removed"}`);
    }
  },
};

const RESIZABLE_LISTS = ["containers", "initContainers"] as const;

/** A list with other containers than before is taken whole, for validation to refuse. */
function resized(incoming: readonly Container[] = [], old: readonly Container[] = []): readonly Container[] {
  if (incoming.length !== old.length) return incoming;
  return old.map((container, i) => {
    const { name = "", resources, resizePolicy } = incoming[i] ?? {};
    return { ...container, name, resources, resizePolicy };
  });
}

function withoutResizable({ resources = {}, ...container }: Container): Container {
  const [requests, limits] = [resources.requests, resources.limits].map((list) =>
    Object.fromEntries(Object.entries(list ?? {}).filter(([name]) => name !== "cpu" && name !== "memory")),
  );
  return { ...container, resizePolicy: undefined, resources: { ...resources, requests, limits } };
}

function validateNothingRemoved(container: Container, old: Container | undefined, at: FieldPath): void {
  for (const side of ["requests", "limits"] as const)
    if (Object.keys(old?.resources?.[side] ?? {}).some((name) => container.resources?.[side]?.[name] === undefined))
      at.child("resources").child(side).forbidden(`resource ${side} cannot be removed`);
}

function resizeRefusal(old: Pod): string | undefined {
  if (isStatic(old)) return "static pods cannot be resized";
  if (old.spec.os?.name === "windows") return "windows pods cannot be resized";
  return undefined;
}

export const resizeFacet: Facet<Pod> = {
  writesSpec: true,
  merge(incoming, old) {
    const initContainers = resized(incoming.spec.initContainers, old.spec.initContainers);
    return withSpec(incoming, old, {
      containers: resized(incoming.spec.containers, old.spec.containers),
      initContainers: initContainers.length > 0 ? initContainers : undefined,
    });
  },
  validate(pod, old, at) {
    const refusal = resizeRefusal(old);
    if (refusal) return at.forbidden(refusal);
    const specAt = at.child("spec");
    if (pod.spec.resources) return specAt.forbidden("pods with pod-level resources cannot be resized");
    validateSpecAndAnnotations(pod, at);
    const qosClass = qosClassOf(pod.spec);
    if (qosClass !== old.status?.qosClass) specAt.invalid(qosClass, "Pod QOS Class may not change as a result of resizing");
    const running = old.status?.containerStatuses?.find((status) => status.state?.running);
    if (running && !running.resources) specAt.forbidden("Pod running on node without support for resize");

    for (const list of RESIZABLE_LISTS) {
      const containers = pod.spec[list] ?? [];
      const before = old.spec[list] ?? [];
      if (containers.length !== before.length) {
        specAt.child(list).forbidden(`${list} may not be added or removed on resize`);
        continue;
      }
      containers.forEach((container, i) => {
        const previous = before[i] ?? container;
        const here = specAt.child(list).at(i);
        if (container.name !== previous.name) here.child("name").forbidden(`${list} may not be renamed or reordered on resize`);
        const isResizable = list === "containers" || isSidecar(container);
        if (isResizable) validateNothingRemoved(container, previous, here);
        else if (!semanticallyEqual(container.resources, previous.resources))
          specAt.forbidden("resources for non-sidecar init containers are immutable");
        if (!semanticallyEqual(withoutResizable(container), withoutResizable(previous)))
          specAt.forbidden("only cpu and memory resources are mutable");
      });
    }
  },
};
