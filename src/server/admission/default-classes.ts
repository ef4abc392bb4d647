import type { KubeObject } from "../../api/object.ts";
import { storageClassNameOf } from "../../api/quota-usage.ts";
import type { Resource } from "../../api/resource.ts";
import { ingressClasses, ingresses, persistentVolumeClaims, storageClasses } from "../../api/resources.ts";
import type { PersistentVolumeClaim } from "../../api/types/core-v1.ts";
import type { Ingress } from "../../api/types/networking-v1.ts";
import { definePlugin, type Attempt, type Extension, type LatestState } from "../extension.ts";
import { byName, newObject } from "./shared.ts";

/** The newest class that one of the annotations marks as the default. */
function defaultOf(state: LatestState, classes: Resource<KubeObject>, ...marks: string[]): string | undefined {
  return [...state.list(classes)]
    .filter(({ metadata }) => marks.some((mark) => metadata.annotations?.[mark] === "true"))
    .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp) || byName(a, b))[0]
    ?.metadata.name;
}

export const defaultStorageClass: Extension = ({ state }) => {
  const marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
  function mutate(attempt: Attempt<PersistentVolumeClaim>): void {
    const claim = newObject(attempt);
    if (claim?.spec && storageClassNameOf(claim) === undefined)
      claim.spec.storageClassName = defaultOf(state, storageClasses, ...marks);
  }
  return { admission: [definePlugin<PersistentVolumeClaim>({ resources: [persistentVolumeClaims], mutate })] };
};

export const defaultIngressClass: Extension = ({ state }) => {
  function mutate(attempt: Attempt<Ingress>): void {
    const ingress = newObject(attempt);
    if (ingress?.spec && ingress.metadata.annotations?.["kubernetes.io/ingress.class"] === undefined)
      ingress.spec.ingressClassName ??= defaultOf(state, ingressClasses, "ingressclass.kubernetes.io/is-default-class");
  }
  return { admission: [definePlugin<Ingress>({ resources: [ingresses], mutate })] };
};
