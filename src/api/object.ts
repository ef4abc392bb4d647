import type { ObjectMeta, OwnerReference } from "./types/meta-v1.ts";

export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
}

/** An object as a server returns it. It may be shared by reference, so it is never changed. */
export type Stored<T extends KubeObject = KubeObject> = T & {
  readonly metadata: {
    readonly name: string;
    readonly uid: string;
    readonly resourceVersion: string;
    readonly creationTimestamp: string;
  };
};

/** A value that its holder has just built and may still change. */
export type Draft<T> = { -readonly [K in keyof T]: unknown extends T[K] ? T[K] : Draft<T[K]> };

/** The characters of generated names. No vowels, so that no word is spelt. */
export const NAME_ALPHABET = "bcdfghjklmnpqrstvwxz2456789";

/** Names one object of a known resource. An object's `metadata` serves as one. */
export interface ObjectName {
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function keyOf({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function parseKey(key: string): ObjectName {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}
