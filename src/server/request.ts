import type { Kind } from "../api/kind.ts";
import type { ClusterRoleBinding, PolicyRule, RoleBinding, Subject } from "../api/types/rbac-v1.ts";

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
  /** The view that the client addressed, where the write goes on as the stored kind. */
  readonly sentAs?: Kind;
  /** Empty for a cluster-scoped kind, and for a read across namespaces. */
  readonly namespace: string;
  /** Empty for a collection. */
  readonly name: string;
  readonly subresource: string;
  /** Added by an update, whatever its subresource. Only a caller in process can ask for it. */
  readonly addedFinalizer?: string;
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
      /** The node that a field selector confines the request to. */
      readonly selectedNode?: string;
    }
  | { readonly verb: string; readonly path: string };

/** The rules that one binding gives one of its subjects. */
export interface Grant {
  readonly binding: RoleBinding | ClusterRoleBinding;
  readonly subject: Subject;
  readonly rules: readonly PolicyRule[];
}

export interface Authorizer {
  grantFor(user: User, access: Access): Grant | undefined;
  /** All that the user holds cluster-wide and, unless it is empty, in the namespace. */
  grantsOf(user: User, namespace: string): Iterable<Grant>;
  allows(user: User, access: Access): boolean;
}
