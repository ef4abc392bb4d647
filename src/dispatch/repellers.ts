import { compileLabelSelector } from "../api/selector.ts";
import type { Pod, PodAffinityTerm } from "../api/types/core-v1.ts";
import { isPodFinished } from "../model/pod.ts";

interface Rule {
  readonly selects: (pod: Pod) => boolean;
  /** The bound pods that state it, as `namespace/name`. */
  readonly holders: Set<string>;
}

/** Only a bound, unfinished pod keeps others away. */
function termsOf(pod: Pod | undefined): readonly PodAffinityTerm[] {
  const terms = pod?.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return terms && pod.spec.nodeName && !isPodFinished(pod) ? terms : [];
}

/** A namespace selector is taken to match every namespace: waiting is safe, and binding is not. */
function ruleOf({ labelSelector, namespaces = [], namespaceSelector }: PodAffinityTerm, own: string): Rule {
  const matches = compileLabelSelector(labelSelector);
  const scope = namespaces.length > 0 ? namespaces : [own];
  return {
    selects: ({ metadata }) =>
      (namespaceSelector !== undefined || scope.includes(metadata.namespace ?? "")) && matches(metadata.labels),
    holders: new Set(),
  };
}

/** Required anti-affinity works both ways: a pod that somebody else has placed may forbid ours to come near. */
export class Repellers {
  private readonly rules = new Map<string, Rule>();

  /** Returns whether a rule has come or gone. */
  update(pod: Pod | undefined, old: Pod | undefined): boolean {
    const [terms, oldTerms] = [termsOf(pod), termsOf(old)];
    // A pod's terms never change, so only their coming into force and their end matter.
    if (terms.length === oldTerms.length) return false;
    const { namespace = "", name } = (pod ?? old)?.metadata ?? {};
    const before = this.rules.size;
    for (const term of [...terms, ...oldTerms]) {
      const key = JSON.stringify([namespace, term]);
      const rule = this.rules.get(key) ?? ruleOf(term, namespace);
      rule.holders[terms.length > 0 ? "add" : "delete"](`${namespace}/${name}`);
      if (rule.holders.size > 0) this.rules.set(key, rule);
      else this.rules.delete(key);
    }
    return this.rules.size !== before;
  }

  obstacleTo(pod: Pod): string | undefined {
    for (const { selects, holders } of this.rules.values()) {
      if (!selects(pod)) continue;
      const [holder] = holders;
      return `is selected by the required anti-affinity of pod ${holder}, which Berth cannot honour yet`;
    }
    return undefined;
  }
}
