import type { Host } from "../inventory.ts";
import { addTo } from "../maps.ts";
import { domainOf, type Scope } from "./atlas.ts";

/** Pods by domain. A placement adds its own pods as it goes, and takes them out again before it returns. */
export class Tally {
  total = 0;
  readonly scope: Scope;
  /** Those that have any. */
  readonly byDomain = new Map<string, number>();
  private readonly domainsByCount = new Map<number, number>();

  constructor(scope: Scope) {
    this.scope = scope;
  }

  /** Over all the domains of the scope. */
  get least(): number {
    if (this.byDomain.size < this.scope.hostsByDomain.size) return 0;
    let least = Infinity;
    for (const count of this.domainsByCount.keys()) least = Math.min(least, count);
    return least;
  }

  get most(): number {
    let most = 0;
    for (const count of this.domainsByCount.keys()) most = Math.max(most, count);
    return most;
  }

  /** Undefined if the node is in no domain. */
  at(host: Host): number | undefined {
    const domain = domainOf(host, this.scope.topologyKey);
    return domain === undefined ? undefined : (this.byDomain.get(domain) ?? 0);
  }

  /** The nodes of the domains that have any pods; undefined if they are more than `most`. */
  hostsNear(most: number): Host[] | undefined {
    if (this.byDomain.size > most) return undefined;
    const near: Host[] = [];
    for (const domain of this.byDomain.keys()) {
      const hosts = this.scope.hostsByDomain.get(domain) ?? [];
      if (near.length + hosts.length > most) return undefined;
      near.push(...hosts);
    }
    return near;
  }

  add(host: Host, pods: number): void {
    const domain = this.scope.domainCounting(host);
    if (domain === undefined) return;
    const before = this.byDomain.get(domain) ?? 0;
    if (before !== 0) addTo(this.domainsByCount, before, -1);
    if (before + pods !== 0) addTo(this.domainsByCount, before + pods, 1);
    addTo(this.byDomain, domain, pods);
    this.total += pods;
  }
}

/** Pods by node, and by domain in each scope that has been asked about. */
export class Counts {
  readonly byHost = new Map<Host, number>();
  private tallies: Tally[] = [];

  add(host: Host, pods: number): void {
    addTo(this.byHost, host, pods);
    for (const tally of this.tallies) if (!tally.scope.isStale) tally.add(host, pods);
  }

  in(scope: Scope): Tally {
    const known = this.tallies.find((tally) => tally.scope === scope);
    if (known !== undefined) return known;
    const fresh = new Tally(scope);
    for (const [host, pods] of this.byHost) fresh.add(host, pods);
    this.tallies = [...this.tallies.filter((tally) => !tally.scope.isStale), fresh];
    return fresh;
  }
}
