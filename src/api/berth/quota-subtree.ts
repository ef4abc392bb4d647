import type { Resource } from "../resource.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";
import type { Quantities } from "./queue.ts";

/** Names the tree that a QuotaSubtree is part of. */
export const TREE_LABEL = "tree";

/** Sibling nodes of one of MCAD's quota trees. */
export interface QuotaSubtree {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  readonly spec?: QuotaSubtreeSpec;
  readonly status?: QuotaSubtreeStatus;
}

export interface QuotaSubtreeSpec {
  /** A node, not a QuotaSubtree. Without one, the single child is the root. */
  readonly parent?: string;
  readonly parentNamespace?: string;
  readonly children?: readonly QuotaChild[];
}

export interface QuotaChild {
  readonly name?: string;
  readonly namespace?: string;
  readonly path?: string;
  readonly quotas?: { readonly requests?: Quantities; readonly hardLimit?: boolean; readonly disabled?: boolean };
}

export interface QuotaSubtreeStatus {
  readonly totalAllocation?: QuotaAllocation;
  readonly children?: readonly QuotaAllocation[];
}

export interface QuotaAllocation {
  readonly name?: string;
  readonly namespace?: string;
  readonly path?: string;
  readonly allocated?: { readonly requests?: Quantities };
}

export const quotaSubtrees: Resource<QuotaSubtree> = {
  group: "quota.codeflare.dev",
  version: "v1alpha1",
  kind: "QuotaSubtree",
  plural: "quotasubtrees",
  namespaced: true,
};
