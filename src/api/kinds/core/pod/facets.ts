/** The subresources that change a running pod's spec. */
import { isSidecar } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";
import type { Facet } from "../../../kind.ts";
import type { Draft } from "../../../object.ts";
import { qosClassOf } from "../../../pod-resources.ts";
import type { Container, Pod, PodSpec } from "../../../types/core-v1.ts";
import { semanticallyEqual } from "../semantic-equality.ts";
import { isMirrorPod, validatePodAnnotations } from "./annotations.ts";
import { runnableSpec, validatePodSpec } from "./spec.ts";

export function validateSpecAndAnnotations({ metadata, spec }: Pod, at: FieldPath, oldSpec?: PodSpec): void {
  validatePodAnnotations(metadata.annotations, spec, at.child("metadata").child("annotations"));
  if (spec === oldSpec) return;
  const specAt = at.child("spec");
  validatePodSpec(spec, metadata.name ?? "", specAt);
  runnableSpec(spec, specAt);
}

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
    if (isMirrorPod(pod)) return at.forbidden("static pods do not support ephemeral containers");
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

function areSameContainers(list: readonly Container[] = [], old: readonly Container[] = []): boolean {
  return list.length === old.length && list.every(({ name }, i) => name === old[i]?.name);
}

/** A list with other containers than before is taken whole, for validation to refuse. */
function resized(incoming: readonly Container[] = [], old: readonly Container[] = []): readonly Container[] {
  if (!areSameContainers(incoming, old)) return incoming;
  return old.map((container, i) => ({
    ...container,
    resources: incoming[i]?.resources,
    resizePolicy: incoming[i]?.resizePolicy,
  }));
}

function withoutResizable({ resources = {}, ...container }: Container): Container {
  const [requests, limits] = [resources.requests, resources.limits].map((list) =>
    Object.fromEntries(Object.entries(list ?? {}).filter(([name]) => name !== "cpu" && name !== "memory")),
  );
  return { ...container, resources: { ...resources, requests, limits } };
}

function validateNothingRemoved(container: Container, old: Container | undefined, at: FieldPath): void {
  for (const side of ["requests", "limits"] as const)
    if (Object.keys(old?.resources?.[side] ?? {}).some((name) => container.resources?.[side]?.[name] === undefined))
      at.child("resources").child(side).forbidden(`resource ${side} cannot be removed`);
}

function validateSameContainers(spec: PodSpec, old: PodSpec, at: FieldPath): boolean {
  const changed = RESIZABLE_LISTS.filter((list) => !areSameContainers(spec[list], old[list]));
  for (const list of changed) {
    const [now = [], before = []] = [spec[list], old[list]];
    if (now.length !== before.length) at.child(list).forbidden(`${list} may not be added or removed on resize`);
    else
      for (const [i, { name }] of now.entries())
        if (name !== before[i]?.name)
          at.child(list).at(i).child("name").forbidden(`${list} may not be renamed or reordered on resize`);
  }
  return changed.length === 0;
}

function validateOnlyResized(spec: PodSpec, old: PodSpec, at: FieldPath): void {
  for (const list of RESIZABLE_LISTS) {
    spec[list]?.forEach((container, i) => {
      const previous = old[list]?.[i] ?? container;
      if (list === "initContainers" && !isSidecar(container)) {
        if (!semanticallyEqual(container, previous))
          at.forbidden("resources for non-sidecar init containers are immutable");
        return;
      }
      validateNothingRemoved(container, previous, at.child(list).at(i));
      if (!semanticallyEqual(withoutResizable(container), withoutResizable(previous)))
        at.forbidden(
          `only cpu and memory resources${list === "containers" ? "" : " for sidecar containers"} are mutable`,
        );
    });
  }
}

function resizeRefusal(old: Pod): string | undefined {
  if (isMirrorPod(old)) return "static pods cannot be resized";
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
    if (qosClass !== old.status?.qosClass)
      specAt.invalid(qosClass, "Pod QOS Class may not change as a result of resizing");
    const running = old.status?.containerStatuses?.find((status) => status.state?.running);
    if (running && !running.resources) specAt.forbidden("Pod running on node without support for resize");

    if (validateSameContainers(pod.spec, old.spec, specAt)) validateOnlyResized(pod.spec, old.spec, specAt);
  },
};
