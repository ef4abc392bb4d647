import { isJsonObject, jsonEqual, type JsonObject } from "../api/json.ts";
import { keyOf } from "../api/object.ts";
import { claimEntriesOf } from "../api/pod-claims.ts";
import type { Labels } from "../api/selector.ts";
import type { PodSpec, ResourceQuota } from "../api/types/core-v1.ts";
import type { RuntimeClass } from "../api/types/node-v1.ts";
import type { PriorityClass } from "../api/types/scheduling-v1.ts";
import type { TemplateClaims } from "./devices/reading.ts";
import { type Shape, shapeOf, withClaims } from "./shape.ts";
import type { Identity } from "./topology/selection.ts";
import { readTemplateVolumes, type Storage } from "./topology/volumes.ts";
import { unsupportedIn } from "./unsupported.ts";

/** Cluster-scoped objects by name. An informer or a `Map` serves as one. */
export interface Catalog<T> {
  get(name: string): T | undefined;
  values(): Iterable<T>;
}

export interface Classes {
  readonly priority: Catalog<PriorityClass>;
  readonly runtime: Catalog<RuntimeClass>;
  readonly quotasIn?: (namespace: string) => Iterable<ResourceQuota>;
  /** Absent where devices do not matter, as in a listing. */
  readonly claims?: TemplateClaims;
  readonly storage?: { readonly forPods: Storage; readonly forTemplates: Storage };
  /** Hears the `namespace/name` of each volume claim, resource claim and claim template that a pod template names. */
  readonly onNamed?: (key: string) => void;
}

export interface TemplateReading {
  readonly shape: Shape;
  readonly identity: Identity;
  readonly priority: number;
  /** Its own PriorityClass, or the default one. */
  readonly className: string | undefined;
  readonly neverPreempts: boolean;
  /** A class that it names does not exist, so the server would refuse its pods. */
  readonly missingClass: string | undefined;
  readonly unsupported: string | undefined;
}

function defaultClassOf(classes: Classes): PriorityClass | undefined {
  let lowest: PriorityClass | undefined;
  for (const each of classes.priority.values())
    if (each.globalDefault && (each.value ?? 0) < (lowest ? (lowest.value ?? 0) : Infinity)) lowest = each;
  return lowest;
}

/** Undefined if the class that it names does not exist. */
export function priorityOf({ priorityClassName, priority }: PodSpec, classes: Classes): number | undefined {
  if (priorityClassName) return classes.priority.get(priorityClassName)?.value;
  return priority ?? defaultClassOf(classes)?.value ?? 0;
}

function withRuntimeClass(spec: PodSpec, { scheduling, overhead }: RuntimeClass): PodSpec {
  const own = spec.tolerations ?? [];
  const added = (scheduling?.tolerations ?? []).filter((toleration) => !own.some((t) => jsonEqual(t, toleration)));
  return {
    ...spec,
    nodeSelector: { ...spec.nodeSelector, ...scheduling?.nodeSelector },
    tolerations: [...own, ...added],
    overhead: spec.overhead ?? overhead?.podFixed,
  };
}

const claimsNamedIn = (spec: PodSpec): (string | undefined)[] => [
  ...(spec.volumes ?? []).map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName),
  ...claimEntriesOf(spec).map((entry) => entry.resourceClaimName || entry.resourceClaimTemplateName),
];

/** Reads a template as the pod that the server will make of it. */
export function readTemplate(
  spec: PodSpec,
  classes: Classes,
  namespace = "",
  companions: readonly JsonObject[] = [],
  labels?: Labels,
): TemplateReading {
  const runtimeClass = spec.runtimeClassName ? classes.runtime.get(spec.runtimeClassName) : undefined;
  const priority = priorityOf(spec, classes);
  let missingClass: string | undefined;
  if (priority === undefined) missingClass = `PriorityClass "${spec.priorityClassName}" does not exist`;
  if (spec.runtimeClassName && !runtimeClass) missingClass = `RuntimeClass "${spec.runtimeClassName}" does not exist`;
  const identity = { namespace, labels };
  for (const name of claimsNamedIn(spec)) if (name) classes.onNamed?.(keyOf({ namespace, name }));
  const isToCome = (name: string): boolean =>
    companions.some(
      ({ kind, metadata }) => kind === "PersistentVolumeClaim" && isJsonObject(metadata) && metadata["name"] === name,
    );
  const volumes = classes.storage && readTemplateVolumes(spec, namespace, classes.storage.forTemplates, isToCome);
  const shape = shapeOf(runtimeClass ? withRuntimeClass(spec, runtimeClass) : spec, identity, volumes);
  const claims = spec.resourceClaims?.length ? classes.claims?.(namespace, spec, companions) : undefined;
  return {
    shape: claims ? withClaims(shape, claims) : shape,
    identity,
    priority: priority ?? 0,
    className: spec.priorityClassName || defaultClassOf(classes)?.metadata.name,
    neverPreempts: (classes.priority.get(spec.priorityClassName ?? "") ?? spec).preemptionPolicy === "Never",
    missingClass,
    unsupported: unsupportedIn(spec) ?? volumes?.obstacle ?? claims?.obstacle,
  };
}
