import type { Clock } from "../api/clock.ts";
import type { Kind } from "../api/kind.ts";
import type { KubeVersion } from "../api/kube-version.ts";
import type { Draft, KubeObject, ObjectName, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { ObjectSchema } from "../api/schema.ts";
import type { Cluster } from "../client/cluster.ts";
import type { ReportError } from "../client/runtime.ts";
import type { Tokens } from "./access/tokens.ts";
import type { ApiRequest, Authorizer, User } from "./request.ts";

/** Stored objects as a writer sees them: accepted writes count at once, even before they are durable. */
export interface LatestState {
  get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Stored<T> | undefined;
  /** In no particular order. With a namespace, it costs only that namespace's objects. */
  list<T extends KubeObject>(resource: Resource<T>, namespace?: string): Iterable<Stored<T>>;
  /** Reports what exists as additions, then each change in the tick that accepts it, and its undoing if the commit fails. */
  observe<T extends KubeObject>(
    resource: Resource<T>,
    listener: (object: Stored<T> | undefined, old: Stored<T> | undefined) => void,
  ): void;
}

/** The kinds being served. */
export interface Kinds {
  find(group: string, version: string, plural: string): Kind | undefined;
  all(): readonly Kind[];
  /** Every version, in any group, through which the kind's objects can be reached. */
  equivalentsOf(kind: Kind): readonly Kind[];
  /** Serves exactly these versions of a resource, the preferred one first. Watches on replaced versions end. */
  serve(resource: Pick<Resource, "group" | "plural">, versions: readonly Kind[]): void;
}

/** What the server lends to its extensions. */
export interface ServerContext {
  readonly state: LatestState;
  readonly kinds: Kinds;
  readonly kubeVersion: KubeVersion;
  readonly clock: Clock;
  readonly authorizer: Authorizer;
  readonly tokens: Pick<Tokens, "sign" | "signForSecret" | "check">;
  /** Aborts when the server stops. */
  readonly signal: AbortSignal;
  /** For work in the background, which has no request to refuse. */
  readonly reportError: ReportError;
  /** How many commits have failed, as on a full disk. */
  lostCommits(this: void): number;
  /** The whole pipeline, in process, with the user's rights; by default the server's own. */
  clusterAs(this: void, user?: User): Cluster;
}

export type Operation = "CREATE" | "UPDATE" | "DELETE";

/** A write under review. For a POST to a subresource, `object` is the body (a Binding, an Eviction). */
export interface Attempt<T extends KubeObject = KubeObject> {
  readonly request: ApiRequest;
  readonly operation: Operation;
  /**
   * Absent for a deletion. In an update, a `spec` or `status` that is `old`'s by reference must be replaced,
   * not changed. Only `mutate` and `assign` may change or replace the object.
   */
  object: Draft<T> | undefined;
  readonly old: Stored<T> | undefined;
  /** The deletion's options. */
  readonly options?: object;
  /** Present if the objects are not of the request's kind, but a Scale, a Binding or the like. */
  readonly bodyType?: Action["body"];
  /** A webhook has changed the object, so the `mutate` phase runs once more. */
  needsSecondRound?: boolean;
}

/** The phases run in this order, and each refuses by throwing an `ApiError`. Return a promise only if there is I/O to wait for. */
export interface AdmissionPlugin<T extends KubeObject = KubeObject> {
  /** The stored resources that it reviews, subresources included. Absent means all. */
  readonly resources?: readonly Resource<T>[];
  /** Before the server has set a name, uid or status. */
  mutate?(attempt: Attempt<T>): void | Promise<void>;
  /** After the kind's `prepare` hook and before validation: hands out addresses and the like. */
  assign?(attempt: Attempt<T>): void;
  validate?(attempt: Attempt<T>): void | Promise<void>;
  /** In the same tick as the write, so no other write can come between: quota, uniqueness. */
  guard?(attempt: Attempt<T>): void;
}

/** Lets a plugin for particular resources stand in a list with others; the chain gives it only their objects. */
export function definePlugin<T extends KubeObject>(
  plugin: AdmissionPlugin<T> & { readonly resources: object },
): AdmissionPlugin {
  return plugin as unknown as AdmissionPlugin;
}

/**
 * A POST that stores no object of its own: a subresource such as `pods/eviction`, or, with no subresource,
 * a review such as TokenReview, whose kind the server then serves for `create` alone.
 */
export interface Action<Body extends KubeObject = KubeObject> {
  readonly resource: Resource;
  readonly subresource?: string;
  readonly body: {
    readonly resource: Pick<Resource<Body>, "group" | "version" | "kind">;
    readonly schema: ObjectSchema;
  };
  /** Runs after authorization, decoding and admission. The result is sent with code 201. */
  run(request: ApiRequest, body: Body): object | Promise<object>;
}

/** Tests a stored object against the request's namespace and selectors. */
export type IsWanted = (source: Stored) => boolean;

/** A read-only resource that is worked out for each request, from stored objects of the same names and labels. */
export interface Computed<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  /** Serves `list`, and `get` if the request has a name. */
  objects?(request: ApiRequest, isWanted: IsWanted): Promise<readonly T[]>;
  /** Serves `get` on a subresource of any name. */
  report?(request: ApiRequest, isWanted: IsWanted): Promise<T>;
}

/** A feature of the server, such as quota or custom resources. */
export type Extension = (context: ServerContext) => {
  readonly admission?: readonly AdmissionPlugin[];
  readonly actions?: readonly Action[];
  readonly computed?: readonly Computed[];
  /** Runs once all extensions are in place, and before the first request. They start together, in order. */
  start?(): Promise<void>;
};
