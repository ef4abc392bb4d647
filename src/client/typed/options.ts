import type { ObjectName } from "../../api/object.ts";
import type { Preconditions } from "../../api/types/meta-v1.ts";
import type { CallOptions, Selection } from "../cluster.ts";

export interface ClientOptions extends Pick<CallOptions, "fieldValidation"> {
  /** For calls on one object that name none. The default is the kubeconfig's. */
  readonly namespace?: string | undefined;
  /** Who owns the fields that this client writes. The default is `berth-client`. */
  readonly fieldManager?: string | undefined;
  /** By default each of the server's warnings becomes one warning of the process. */
  readonly onWarning?: (text: string) => void;
  /** Receives the failures that are retried: those of reconcilers and watches. By default they are printed. */
  readonly onError?: (error: unknown, doing: string) => void;
}

/** A name in the client's namespace, or a name and a namespace. An object's `metadata` serves. */
export type Name = string | ObjectName;

export interface RequestOptions {
  readonly signal?: AbortSignal | undefined;
}

export interface ListOptions extends Selection, RequestOptions {}

export interface WatchOptions extends ListOptions {
  readonly resourceVersion?: string | undefined;
}

export interface WriteOptions extends RequestOptions, Pick<ClientOptions, "fieldManager" | "fieldValidation"> {
  readonly dryRun?: boolean | undefined;
  /** One that takes the object itself, such as `status` or `resize`. */
  readonly subresource?: string;
}

export interface ApplyOptions extends WriteOptions {
  /** Takes fields from other managers, where a `ConflictError` would be thrown. */
  readonly force?: boolean | undefined;
}

export interface DeleteOptions extends RequestOptions {
  readonly dryRun?: boolean | undefined;
  readonly gracePeriodSeconds?: number;
  readonly preconditions?: Preconditions;
  readonly propagationPolicy?: "Background" | "Foreground" | "Orphan";
}

/** Part of a `T`, in which `null` removes a field. */
export type PatchBody<T> = unknown extends T
  ? unknown
  : T extends readonly (infer Item)[]
    ? readonly PatchBody<Item>[]
    : T extends object
      ? string extends keyof T
        ? Readonly<Record<string, PatchBody<T[string & keyof T]> | null>>
        : { readonly [Name in keyof T]?: PatchBody<T[Name]> | null | undefined } & {
            readonly [directive: `$${string}`]: unknown;
          }
      : T | (string extends T ? Date : never);

export type JsonPatchOperation =
  | { readonly op: "add" | "replace" | "test"; readonly path: string; readonly value: unknown }
  | { readonly op: "move" | "copy"; readonly path: string; readonly from: string }
  | { readonly op: "remove"; readonly path: string };

export type Patch<T> =
  | { readonly type: "merge" | "strategic"; readonly body: PatchBody<T> }
  | { readonly type: "json"; readonly body: readonly JsonPatchOperation[] };
