import { keyOf, type KubeObject, type Stored } from "../../api/object.ts";
import { compileLabelSelector, type LabelMatcher } from "../../api/selector.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import type { Informer, Indexer } from "../../client/informer.ts";
import type { WorkQueue } from "../../client/work-queue.ts";

export const filingOf = (namespace: string, key: string, value: string): string => `${namespace} ${key}=${value}`;

function filingsOf({ metadata: { namespace = "" } }: KubeObject, labels: LabelSelector["matchLabels"] = {}): string[] {
  return [...Object.entries(labels).map(([key, value]) => filingOf(namespace, key, value)), namespace];
}

/** Files an object under each of its labels, and under its namespace. */
export function byLabel(object: KubeObject): string[] {
  return filingsOf(object, object.metadata.labels);
}

/**
 * Joins objects that carry a selector to the objects that they select, in both directions, by label indexes.
 * The indexes are built on first need, so a cluster without selectors does not pay for them.
 */
export class Selection<S extends KubeObject, T extends KubeObject> {
  private readonly selectors: Informer<S>;
  private readonly targets: Informer<T>;
  private readonly selectorOf: (object: S) => LabelSelector | undefined;
  private readonly targetIndexer: Indexer<T>;
  private readonly matchers = new WeakMap<S, LabelMatcher>();

  /** An absent selector selects nothing. `targetIndexer` is `byLabel`, or a version that leaves some objects out. */
  constructor(
    selectors: Informer<S>,
    targets: Informer<T>,
    selectorOf: (object: S) => LabelSelector | undefined,
    targetIndexer: Indexer<T> = byLabel,
  ) {
    this.selectors = selectors;
    this.targets = targets;
    this.selectorOf = selectorOf;
    this.targetIndexer = targetIndexer;
  }

  selects(object: S, target: T): boolean {
    let matches = this.matchers.get(object);
    if (matches === undefined) this.matchers.set(object, (matches = compileLabelSelector(this.selectorOf(object))));
    return matches(target.metadata.labels);
  }

  selectedBy(object: S): Stored<T>[] {
    const selector = this.selectorOf(object);
    if (selector === undefined) return [];
    const index = this.targets.index(this.targetIndexer);
    const fewest = filingsOf(object, selector.matchLabels)
      .map((filing) => index.get(filing))
      .reduce((a, b) => (b.size < a.size ? b : a));
    return [...fewest.values()].filter((target) => this.selects(object, target));
  }

  selecting(target: T): Stored<S>[] {
    const index = this.selectors.index(this.byOneRequiredLabel);
    const found: Stored<S>[] = [];
    for (const filing of index.isEmpty() ? [] : byLabel(target))
      for (const object of index.get(filing).values()) if (this.selects(object, target)) found.push(object);
    return found;
  }

  /** Queues whatever selects a target, or did, whenever the target changes. */
  wakeOnChange(queue: WorkQueue): void {
    this.targets.subscribe((target, old) => {
      if (this.selectors.index(this.byOneRequiredLabel).isEmpty()) return;
      for (const version of target?.metadata.labels === old?.metadata.labels ? [target ?? old] : [target, old])
        for (const object of version ? this.selecting(version) : []) queue.add(keyOf(object.metadata));
    });
  }

  private readonly byOneRequiredLabel = (object: S): string | undefined => {
    const selector = this.selectorOf(object);
    return selector && filingsOf(object, selector.matchLabels)[0];
  };
}
