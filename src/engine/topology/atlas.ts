import { getOwn } from "../../api/json.ts";
import { EACH_NODE, type Spread, WHOLE_CLUSTER } from "../../model/topology/rules.ts";
import type { FeasibleSets } from "../feasible.ts";
import type { Host, Inventory } from "../inventory.ts";

/** Undefined if the node lacks the label. */
export function domainOf({ name, model }: Host, topologyKey: string): string | undefined {
  return topologyKey === EACH_NODE ? name : topologyKey === WHOLE_CLUSTER ? "" : getOwn(model?.labels, topologyKey);
}

/** The nodes that a rule counts, divided by the value of one label. It holds until any node changes. */
export class Scope {
  readonly topologyKey: string;
  readonly hostsByDomain = new Map<string, Host[]>();
  /** Some node lacks the label. */
  hasOutsiders = false;
  isStale = false;
  /** Absent if it counts pods wherever they are. */
  private readonly counted: ReadonlySet<Host> | undefined;

  constructor(topologyKey: string, hosts: Iterable<Host>, counted?: ReadonlySet<Host>) {
    this.topologyKey = topologyKey;
    this.counted = counted;
    for (const host of hosts) {
      const domain = domainOf(host, topologyKey);
      if (domain === undefined) this.hasOutsiders = true;
      else if (!this.hostsByDomain.get(domain)?.push(host)) this.hostsByDomain.set(domain, [host]);
    }
  }

  /** The domain in which a pod on this node counts, if any. */
  domainCounting(host: Host): string | undefined {
    return this.counted?.has(host) === false ? undefined : domainOf(host, this.topologyKey);
  }
}

/** Each costs memory per node. */
const REMEMBERED_SCOPES = 64;

/** Lets all rules that count the same nodes by the same label share one scope. */
export class Atlas {
  private readonly scopes = new Map<string, Scope>();
  private readonly inventory: Inventory;
  private readonly feasible: FeasibleSets;

  constructor(inventory: Inventory, feasible: FeasibleSets) {
    this.inventory = inventory;
    this.feasible = feasible;
  }

  of(topologyKey: string): Scope {
    return this.remember(topologyKey, () => new Scope(topologyKey, this.inventory.hosts()));
  }

  /** The nodes that a spread counts have the labels of all its like. */
  ofSpread({ topologyKey, isRequired, counted }: Spread, all: readonly Spread[]): Scope {
    const keys = all.filter((spread) => spread.isRequired === isRequired).map((spread) => spread.topologyKey);
    return this.remember(`${topologyKey} ${keys.join()} ${counted.key}`, () => {
      const allowed = this.feasible.of(counted).tiers.flatMap(({ hosts }) => [...hosts]);
      const hosts = new Set(allowed.filter((host) => keys.every((key) => domainOf(host, key) !== undefined)));
      return new Scope(topologyKey, hosts, hosts);
    });
  }

  /** A node has come, gone or been relabelled. */
  forget(): void {
    if (this.scopes.size === 0) return;
    for (const scope of this.scopes.values()) scope.isStale = true;
    this.scopes.clear();
  }

  /** Call it only between placements. */
  trim(): void {
    if (this.scopes.size > REMEMBERED_SCOPES) this.forget();
  }

  private remember(key: string, make: () => Scope): Scope {
    let scope = this.scopes.get(key);
    if (scope === undefined) this.scopes.set(key, (scope = make()));
    return scope;
  }
}
