import type { JsonObject } from "../../api/json.ts";
import type { NodeSelector, PodSpec } from "../../api/types/core-v1.ts";
import type { ClaimModel, ClaimUse } from "./claim.ts";

/** Limits a pod to some nodes. */
export interface NodeRule {
  readonly selector: NodeSelector;
  /** Why any other node is ruled out, in words that follow "3 nodes are". */
  readonly cause: string;
}

/** What a claim's spec comes to, given the classes and parameters that it names. */
export interface ClaimMeaning {
  readonly claim: ClaimModel;
  readonly rule?: NodeRule | undefined;
  /** Present if a driver allocates it, and Berth only names the node. */
  readonly delegation?: { readonly driver: string; readonly isImmediate: boolean } | undefined;
}

/** What a pod's claims add to its shape. */
export interface ClaimsReading {
  readonly uses: readonly ClaimUse[];
  readonly rules: readonly NodeRule[];
  readonly obstacle?: string | undefined;
}

/** Reads the claims of pods that do not exist yet. `companions` will be created with them, and may be their claims. */
export type TemplateClaims = (namespace: string, spec: PodSpec, companions: readonly JsonObject[]) => ClaimsReading;
