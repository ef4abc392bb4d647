import type { Constraints } from "../model/constraints.ts";
import type { NodeModel } from "../model/node.ts";
import type { Host, Inventory } from "./inventory.ts";
import { addTo } from "./maps.ts";

/** Allowed nodes that are preferred equally. */
export interface Tier {
  readonly rank: number;
  readonly hosts: Set<Host>;
}

export function isAllowed(model: NodeModel | undefined, constraints: Constraints): boolean {
  return model !== undefined && constraints.refusalOf(model) === undefined;
}

/** The nodes that one set of constraints allows, kept current as nodes change. */
export class FeasibleSet {
  /** Most preferred first. */
  readonly tiers: Tier[] = [];
  /** How many nodes each cause rules out. */
  readonly refusals = new Map<string, number>();
  /** By host number: its tier, or why it is ruled out. */
  private readonly verdicts: (Tier | string | undefined)[] = [];
  private readonly constraints: Constraints;

  constructor(constraints: Constraints) {
    this.constraints = constraints;
  }

  isIn(host: Host, tier: Tier): boolean {
    return this.verdicts[host.number] === tier;
  }

  tierOf(host: Host): Tier | undefined {
    const verdict = this.verdicts[host.number];
    return typeof verdict === "string" ? undefined : verdict;
  }

  update(host: Host): void {
    const { model, number } = host;
    const old = this.verdicts[number];
    const verdict = model && (this.constraints.refusalOf(model) ?? this.tierAt(this.constraints.rankOf(model)));
    if (verdict === old) return;
    while (this.verdicts.length < number) this.verdicts.push(undefined);
    this.verdicts[number] = verdict;
    if (typeof old === "string") addTo(this.refusals, old, -1);
    else if (old?.hosts.delete(host) && old.hosts.size === 0) this.tiers.splice(this.tiers.indexOf(old), 1);
    if (typeof verdict === "string") addTo(this.refusals, verdict, 1);
    else verdict?.hosts.add(host);
  }

  private tierAt(rank: number): Tier {
    let tier = this.tiers.find((candidate) => candidate.rank === rank);
    if (tier === undefined) {
      this.tiers.push((tier = { rank, hosts: new Set() }));
      this.tiers.sort((a, b) => a.rank - b.rank);
    }
    return tier;
  }
}

/** Each costs memory per node, and time whenever a node's labels or taints change. */
const REMEMBERED_SETS = 256;

/** One feasible set per distinct constraints. */
export class FeasibleSets {
  private readonly byKey = new Map<string, FeasibleSet>();
  private readonly inventory: Inventory;

  constructor(inventory: Inventory) {
    this.inventory = inventory;
  }

  of(constraints: Constraints): FeasibleSet {
    let set = this.byKey.get(constraints.key);
    if (set !== undefined) return set;
    set = new FeasibleSet(constraints);
    for (const host of this.inventory.hosts()) set.update(host);
    if (this.byKey.size >= REMEMBERED_SETS) this.byKey.delete(this.byKey.keys().next().value ?? "");
    this.byKey.set(constraints.key, set);
    return set;
  }

  update(host: Host): void {
    for (const set of this.byKey.values()) set.update(host);
  }
}
