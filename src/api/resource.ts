import { isJsonObject } from "./json.ts";
import type { KubeObject } from "./object.ts";

/** All that a client needs to address one version of one kind. */
export interface Resource<T extends KubeObject = KubeObject> {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Never set: it carries the object's type. */
  readonly objectType?: T;
}

export function apiVersionOf({ group, version }: Pick<Resource, "group" | "version">): string {
  return group ? `${group}/${version}` : version;
}

export function parseApiVersion(apiVersion: string): Pick<Resource, "group" | "version"> {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

/** `pods` or `jobs.batch`: the name of a resource across its versions. */
export function qualifiedName({ group, plural }: Pick<Resource, "group" | "plural">): string {
  return group ? `${plural}.${group}` : plural;
}

/** Tells a resource from an object of one, for a function that may be given either first. */
export function isResource(value: unknown): value is Resource {
  return isJsonObject(value) && typeof value.plural === "string" && !("metadata" in value);
}

/** Names a custom resource, with the type of its objects. */
export function defineResource<T extends KubeObject>(resource: Omit<Resource, "objectType">): Resource<T> {
  const missing = (["group", "version", "kind", "plural", "namespaced"] as const).find(
    (name) => resource[name] === undefined,
  );
  if (missing) throw new TypeError(`a resource needs "${missing}"`);
  return resource;
}
