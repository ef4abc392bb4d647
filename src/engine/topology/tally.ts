import { getOwn } from "../../api/json.ts";
import { EACH_NODE, WHOLE_CLUSTER } from "../../model/topology/rules.ts";
import type { Host } from "../inventory.ts";
import type { Counts } from "./groups.ts";

/** Undefined if the node lacks the label. */
export function domainOf({ name, model }: Host, topologyKey: string): string | undefined {
  return topologyKey === EACH_NODE ? name : topologyKey === WHOLE_CLUSTER ? "" : getOwn(model?.labels, topologyKey);
}

/** Pods by domain, for the length of one placement. */
export class Tally {
  total = 0;
  readonly topologyKey: string;
  /** With `counted`, it has an entry for each of their domains, even an empty one. */
  readonly byDomain = new Map<string, number>();
  private lowest: number | undefined;
  private readonly counted: ReadonlySet<Host> | undefined;

  constructor(topologyKey: string, counts: Counts | undefined, counted?: ReadonlySet<Host>) {
    this.topologyKey = topologyKey;
    this.counted = counted;
    for (const host of counted ?? []) this.add(host, 0);
    for (const [host, count] of counts ?? []) this.add(host, count);
  }

  get least(): number {
    if (this.lowest !== undefined) return this.lowest;
    this.lowest = Infinity;
    for (const count of this.byDomain.values()) this.lowest = Math.min(this.lowest, count);
    return this.lowest;
  }

  /** Undefined if the node is in no domain. */
  at(host: Host): number | undefined {
    const domain = domainOf(host, this.topologyKey);
    return domain === undefined ? undefined : (this.byDomain.get(domain) ?? 0);
  }

  add(host: Host, pods: number): void {
    const domain = this.counted?.has(host) === false ? undefined : domainOf(host, this.topologyKey);
    if (domain === undefined) return;
    this.byDomain.set(domain, (this.byDomain.get(domain) ?? 0) + pods);
    this.total += pods;
    this.lowest = undefined;
  }
}
