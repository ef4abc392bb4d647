import type { KubeObject, Stored } from "../../api/object.ts";
import type { AnyClaim } from "../../api/pod-claims.ts";
import type { Resource } from "../../api/resource.ts";
import type { Informer } from "../../client/informer.ts";
import type { Allocation, Backing, Given } from "../../model/devices/claim.ts";
import type { SliceModel, TaintRule } from "../../model/devices/device.ts";
import type { ClaimMeaning } from "../../model/devices/reading.ts";
import type { Selectors } from "../../model/devices/selectors.ts";
import type { BindingDelay } from "../../model/devices/v1-results.ts";

export type ClaimTemplate<C extends AnyClaim> = KubeObject & { readonly spec: { readonly spec: C["spec"] } };

/** A mirror of which only the coming and going of objects matters. */
export interface Watched {
  readonly size: number;
  readonly synced: Informer<KubeObject>["synced"];
  subscribe(listener: (object: Stored | undefined, old: Stored | undefined) => void): unknown;
}

/** All that differs between the two generations of resource.k8s.io. */
export interface Dialect<C extends AnyClaim = AnyClaim> {
  readonly claims: Resource<C>;
  readonly templateResource: Resource<ClaimTemplate<C>>;
  readonly templates: Watched & { get(key: string): ClaimTemplate<C> | undefined };
  readonly slices: Watched;
  /** Classes, parameters and taint rules. */
  readonly definitions: readonly Watched[];
  readonly finalizer: string;
  readonly mostConsumers: number;
  /** Drivers may allocate claims themselves, through PodSchedulingContexts. */
  readonly negotiates: boolean;
  followSlices(selectors: Selectors, onSlice: (name: string, slice: SliceModel | undefined) => void): void;
  backings(): ReadonlyMap<string, Backing>;
  taintRules(): readonly TaintRule[];
  /** Returns why it cannot be read, if it cannot. */
  meaningOf(namespace: string, spec: C["spec"]): ClaimMeaning | string;
  allocationOf(claim: C): Allocation | undefined;
  /** Why it can take no further pod, other than a full list. */
  barOf(claim: C): string | undefined;
  bindingDelayOf(claim: C): BindingDelay | undefined;
  /** Undefined if what it was planned from has gone. */
  allocated(claim: C, given: readonly Given[], node: string): C | undefined;
  /** With no consumers, and without its devices or with its driver asked to take them back. */
  deallocated(claim: C): C;
}
