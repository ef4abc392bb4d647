import type { KubeObject, ObjectName, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { DeleteOptions } from "../api/types/meta-v1.ts";

export interface Selection {
  /** Absent means every namespace. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface ObjectList<T extends KubeObject> {
  readonly items: readonly Stored<T>[];
  readonly resourceVersion: string;
}

export interface WatchOptions extends Selection {
  /** Changes after this version are delivered. */
  readonly resourceVersion: string;
  readonly signal: AbortSignal;
}

export interface WatchEvent<T extends KubeObject> {
  /** A bookmark's object holds only a resourceVersion. */
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: Stored<T>;
}

/** What a caller adds to each request of a `Cluster` that is made for it. */
export interface CallOptions {
  readonly signal?: AbortSignal;
  /** What the server does about an unknown field in a write. */
  readonly fieldValidation?: "Ignore" | "Warn" | "Strict";
  readonly onWarning?: (text: string) => void;
}

export interface WriteOptions {
  /** A subresource that reads and writes the object itself, such as `status`. */
  readonly subresource?: string;
  /** For a new claim whose `spec` is that of a stored template. In process it is then shared, and not checked again. */
  readonly hasStoredSpec?: boolean;
  /** For an update, even of the status: a finalizer to add with it. Only for a cluster that `canAddFinalizer`. */
  readonly addedFinalizer?: string;
  readonly fieldManager?: string;
  readonly dryRun?: boolean;
}

/** A `metadata.resourceVersion` or `metadata.uid` in the body makes the patch conditional on it. */
export type Patch =
  | { readonly type: "merge" | "strategic"; readonly body: object }
  | { readonly type: "json"; readonly body: readonly object[] }
  | { readonly type: "apply"; readonly body: object; readonly force?: boolean };

export const PATCH_MEDIA_TYPES = {
  json: "application/json-patch+json",
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  apply: "application/apply-patch+yaml",
} as const satisfies Record<Patch["type"], string>;

export const DEFAULT_FIELD_MANAGER = "berth";

export interface SubresourceCall {
  readonly method: "GET" | "POST" | "PUT";
  /** Empty to POST a review, such as a SubjectAccessReview. */
  readonly subresource: string;
  readonly body?: object;
  /** For a subresource that reports on many objects, as a custom metric does. */
  readonly labelSelector?: string;
}

export interface LogOptions {
  readonly container?: string;
  readonly follow?: boolean;
  readonly previous?: boolean;
  readonly timestamps?: boolean;
  readonly tailLines?: number;
  readonly limitBytes?: number;
  readonly sinceSeconds?: number;
  readonly sinceTime?: string;
  /** Berth's own: skips this much of what the command has written, so that a reader can resume. */
  readonly offsetBytes?: number;
  readonly signal?: AbortSignal;
}

export interface ServedResource extends Resource {
  readonly verbs: readonly string[];
  readonly subresources: readonly string[];
  /** No other served version of this resource is preferred to this one. */
  readonly isPreferred: boolean;
}

/**
 * A Kubernetes API server: the embedded one, called in process, or any other, over HTTP.
 * Refusals are `ApiError`s. Objects passed in are never changed, and objects returned must not be.
 */
export interface Cluster {
  /** See `WriteOptions`. Over HTTP there is no way to ask for it. */
  readonly canAddFinalizer?: boolean;
  get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<Stored<T>>;
  list<T extends KubeObject>(resource: Resource<T>, selection?: Selection): Promise<ObjectList<T>>;
  /** Resolves when the signal aborts or the server ends the stream; rejects with `Expired` if the version is too old. */
  watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void>;
  create<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>, options?: WriteOptions): Promise<Stored<T>>;
  update<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>, options?: WriteOptions): Promise<Stored<T>>;
  patch<T extends KubeObject>(
    resource: Resource<T>,
    name: ObjectName,
    patch: Patch,
    options?: WriteOptions,
  ): Promise<Stored<T>>;
  delete(resource: Resource, name: ObjectName, options?: DeleteOptions): Promise<void>;
  deleteCollection(resource: Resource, selection: Selection, options?: DeleteOptions): Promise<void>;
  /** Calls a subresource whose body is of another kind: `binding`, `eviction`, `scale`, `token`. */
  call<Reply>(resource: Resource, name: ObjectName, call: SubresourceCall): Promise<Reply>;
  logs(pod: ObjectName, options?: LogOptions): AsyncIterable<Uint8Array>;
  /** Every resource served now, in every version. With `group`, those of other groups may be left out. */
  discover(group?: string): Promise<readonly ServedResource[]>;
}
