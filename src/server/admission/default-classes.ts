import { compareText } from "../../api/compare.ts";
import { storageClassNameOf } from "../../api/kinds/core/volume/storage-class.ts";
import { isDefaultStorageClass } from "../../api/kinds/storage/storage-class.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { ingressClasses, ingresses, persistentVolumeClaims, storageClasses } from "../../api/resources.ts";
import type { PersistentVolumeClaim } from "../../api/types/core-v1.ts";
import type { Ingress } from "../../api/types/networking-v1.ts";
import { INGRESS_CLASS_ANNOTATION } from "../../api/well-known.ts";
import { definePlugin, type Attempt, type Extension, type LatestState } from "../extension.ts";
import { byName, newObject } from "./shared.ts";

/** The newest of the classes that are marked as the default. */
function defaultOf(
  state: LatestState,
  classes: Resource,
  isDefault: (object: KubeObject) => boolean,
): string | undefined {
  return [...state.list(classes)]
    .filter(isDefault)
    .sort((a, b) => compareText(b.metadata.creationTimestamp, a.metadata.creationTimestamp) || byName(a, b))[0]
    ?.metadata.name;
}

export const defaultStorageClass: Extension = ({ state }) => {
  function mutate(attempt: Attempt<PersistentVolumeClaim>): void {
    const claim = newObject(attempt);
    if (claim?.spec && storageClassNameOf(claim) === undefined)
      claim.spec.storageClassName = defaultOf(state, storageClasses, isDefaultStorageClass);
  }
  return { admission: [definePlugin<PersistentVolumeClaim>({ resources: [persistentVolumeClaims], mutate })] };
};

const isDefaultIngressClass = ({ metadata }: KubeObject): boolean =>
  metadata.annotations?.["ingressclass.kubernetes.io/is-default-class"] === "true";

export const defaultIngressClass: Extension = ({ state }) => {
  function mutate(attempt: Attempt<Ingress>): void {
    const ingress = newObject(attempt);
    if (ingress?.spec && ingress.metadata.annotations?.[INGRESS_CLASS_ANNOTATION] === undefined)
      ingress.spec.ingressClassName ??= defaultOf(state, ingressClasses, isDefaultIngressClass);
  }
  return { admission: [definePlugin<Ingress>({ resources: [ingresses], mutate })] };
};
