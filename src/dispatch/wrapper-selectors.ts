import type { AppWrapper } from "../api/berth/app-wrapper.ts";
import { jsonEqual } from "../api/json.ts";
import type { KubeObject, Stored } from "../api/object.ts";
import { compileLabelSelector, isEmptySelector, type LabelMatcher } from "../api/selector.ts";
import type { LabelSelector } from "../api/types/meta-v1.ts";
import { isWrapperFinished } from "../model/wrapper.ts";

interface Claim {
  readonly selector: LabelSelector;
  readonly matches: LabelMatcher;
}

/** An empty selector, which generated clients write, would take in the whole namespace. */
function selectorOf(wrapper: AppWrapper | undefined): LabelSelector | undefined {
  const selector = wrapper?.spec?.selector;
  return wrapper && selector && !isEmptySelector(selector) && !isWrapperFinished(wrapper) ? selector : undefined;
}

/** `spec.selector` gives a wrapper the pods that lack its label, as when an operator makes them from no template. */
export class WrapperSelectors {
  /** By namespace, and then by the wrapper's uid. */
  private readonly claims = new Map<string, Map<string, Claim>>();

  /** `wrapper` is absent once it has gone. Returns whether pods of its namespace may have changed hands. */
  update({ namespace = "", uid }: Stored["metadata"], wrapper: AppWrapper | undefined): boolean {
    const selector = selectorOf(wrapper);
    if (jsonEqual(this.claims.get(namespace)?.get(uid)?.selector, selector)) return false;
    const claims = this.claims.get(namespace) ?? new Map<string, Claim>();
    if (selector) claims.set(uid, { selector, matches: compileLabelSelector(selector) });
    else claims.delete(uid);
    if (claims.size > 0) this.claims.set(namespace, claims);
    else this.claims.delete(namespace);
    return true;
  }

  /** The uid of the first wrapper that selects the pod. */
  claimantOf({ metadata }: KubeObject): string | undefined {
    const claims = this.claims.get(metadata.namespace ?? "");
    if (claims) for (const [uid, { matches }] of claims) if (matches(metadata.labels)) return uid;
    return undefined;
  }
}
