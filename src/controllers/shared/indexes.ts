import { controllerOf, keyOf, type KubeObject } from "../../api/object.ts";
import { isActive } from "../../api/pod-phase.ts";
import type { Pod } from "../../api/types/core-v1.ts";

export function byNamespace(object: KubeObject): string | undefined {
  return object.metadata.namespace;
}

export function byControllerUid(object: KubeObject): string | undefined {
  return controllerOf(object)?.uid;
}

export function byNode(pod: Pod): string | undefined {
  return pod.spec.nodeName || undefined;
}

/** The key of a name in the same namespace as `object`. */
export function keyBeside(object: KubeObject, name: string): string {
  return keyOf({ namespace: object.metadata.namespace, name });
}

export function byControllerUidWhileActive(pod: Pod): string | undefined {
  return isActive(pod) ? byControllerUid(pod) : undefined;
}
