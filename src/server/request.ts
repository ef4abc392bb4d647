import type { Kind } from "../api/kind.ts";

export interface User {
  readonly name: string;
  readonly uid?: string;
  readonly groups: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

/** One call on a resource, whether it came over HTTP or in process. */
export interface ApiRequest {
  readonly user: User;
  readonly kind: Kind;
  /** Empty for a cluster-scoped kind, and for a read across namespaces. */
  readonly namespace: string;
  /** Empty for a collection. */
  readonly name: string;
  readonly subresource: string;
  readonly dryRun: boolean;
  readonly fieldManager: string;
  readonly fieldValidation: "Ignore" | "Warn" | "Strict";
  /** Paths that the body's text gave twice. */
  readonly duplicateFields?: string[];
  /** Collects the reply's `Warning` headers. */
  readonly warnings: string[];
}

/** What a user asks to do, as an authorizer sees it: a verb on a resource, or on a plain path. */
export type Access =
  | {
      readonly verb: string;
      readonly group: string;
      readonly resource: string;
      readonly subresource: string;
      readonly namespace: string;
      readonly name: string;
    }
  | { readonly verb: string; readonly path: string };

export interface Authorizer {
  allows(user: User, access: Access): boolean;
}
