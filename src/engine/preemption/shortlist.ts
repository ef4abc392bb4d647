import TinyQueue from "tinyqueue";
import type { Amounts } from "../../model/amounts.ts";
import { isAllowed } from "../feasible.ts";
import type { Host, NodeState } from "../inventory.ts";
import { type Need, type NeedSet, podsFitting } from "../need.ts";
import type { Cohort } from "../queue/cohorts.ts";
import type { Entry } from "../queue/entry.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { Tenant } from "../queue/tenant.ts";
import { type Account, addAmounts } from "../quota/account.ts";
import type { Hindrance } from "../topology/topology-placer.ts";
import { type Offer, offerOn } from "./offer.ts";
import type { Prey } from "./prey.ts";
import type { Candidate } from "./victims.ts";

/** Up to so many running workloads are all tried at once. */
const FEW_TENANTS = 128;
/** Beyond one for each pod: how many of each kind are sampled, and how many nodes are then tried. */
const SAMPLED = 24;
const TRIED = 3;

function take<T>(items: Iterable<T>, most: number): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) >= most) break;
  return taken;
}

/** How much of one pod is free there already. */
const nearnessOf = ({ free }: NodeState, { parts }: Need): number =>
  parts.reduce((least, { resource, amount }) => Math.min(least, amount > 0 ? (free[resource] ?? 0) / amount : 1), 1);

/** A limit that stops the preemptor, and what the account will hold beyond today's. */
export type Shortage = readonly [Account, outlook: Amounts];

/** Narrows all that one workload may evict to the few that are worth a trial. The nodes must show the aftermath. */
export class Shortlist {
  readonly isSampling: boolean;
  private readonly pods: number;
  private readonly hindrance: Hindrance | undefined;
  private readonly scheduler: Scheduler;
  private readonly entry: Entry;
  private readonly prey: Prey;
  private readonly shortages: readonly Shortage[];

  constructor(scheduler: Scheduler, entry: Entry, prey: Prey, shortages: readonly Shortage[]) {
    this.scheduler = scheduler;
    this.entry = entry;
    this.prey = prey;
    this.shortages = shortages;
    this.isSampling = scheduler.tenancy.tenants.size > FEW_TENANTS;
    this.pods = entry.request.sets.reduce((sum, { count }) => sum + count, 0);
    this.hindrance = scheduler.site.placer.hindranceTo(entry.request.sets);
  }

  /** From a sample of the nodes, then from all nodes, then everybody. It ends early once nothing could be enough. */
  *widening(): Generator<Candidate[]> {
    const { site } = this.scheduler;
    const { sets } = this.entry.request;
    if (this.isSampling) {
      const holders = this.quotaHolders();
      if (holders === undefined) return;
      const holdsWhatItWants = ({ hasGpus }: Cohort): boolean => hasGpus || this.entry.demand.gpus === 0;
      const most = SAMPLED + this.pods;
      const youngest = this.prey.bySize(holdsWhatItWants).map((stream) => take(stream, most));
      if (youngest.every(({ length }) => length < most) && !this.prey.has((cohort) => !holdsWhatItWants(cohort)))
        return yield this.candidatesOf(youngest.flat(), []);
      const sample = [...holders, ...youngest.flat()].flatMap(({ rooms }) =>
        rooms.slice(0, this.pods).map(({ host }) => host),
      );
      const likely = sets.map((set) => this.bestOffers(set, new Set([...sample, ...this.nearestHosts(set.need)])));
      if (likely.every((offers) => offers !== undefined)) yield this.candidatesOf(holders, likely.flat());
      const best = sets.map((set) => this.bestOffers(set, site.hostsAllowedFor(set.need)));
      if (best.every((offers) => offers !== undefined)) yield this.candidatesOf(holders, best.flat());
      else if (!this.mayHelpFromAfar()) return;
    }
    yield Array.from(this.prey.all(), this.prey.candidateOf);
  }

  private candidatesOf(holders: readonly Tenant[], offers: readonly Offer[]): Candidate[] {
    return Array.from(new Set([...holders, ...offers.flatMap(({ tenants }) => tenants)]), this.prey.candidateOf);
  }

  /** The youngest of each size under each limit that is in the way. Undefined if all of them hold too little. */
  private quotaHolders(): Tenant[] | undefined {
    const holders: Tenant[] = [];
    for (const [account, outlook] of this.shortages) {
      const change = new Map(outlook);
      let streams = this.prey.bySize(({ billing }) => billing?.accounts.includes(account) ?? false);
      for (let turns = 0; turns <= TRIED || account.shortageOf(this.entry.demand.amounts, change); turns++) {
        if (streams.length === 0 && turns > TRIED) return undefined;
        streams = streams.filter((stream) => {
          const { done, value } = stream.next();
          if (!done) addAmounts(change, value.held, -1);
          return !done && holders.push(value);
        });
      }
    }
    return holders;
  }

  /** Those that lack least. */
  private nearestHosts(need: Need): Host[] {
    const { states } = this.scheduler.site.inventory;
    const partly = states.map((state) => ({ state, nearness: nearnessOf(state, need) })).filter((s) => s.nearness > 0);
    const nearestFirst = new TinyQueue(partly, (a, b) => b.nearness - a.nearness);
    const most = SAMPLED + this.pods;
    const hosts: Host[] = [];
    for (let next = nearestFirst.pop(); next !== undefined && hosts.length < most; next = nearestFirst.pop())
      for (const host of next.state.hosts) if (this.suits(host, need) && hosts.push(host) >= most) break;
    return hosts;
  }

  private suits(host: Host, need: Need): boolean {
    const isLargeEnough = podsFitting(host.state.size, need) > 0;
    return isLargeEnough && isAllowed(host.model, need.shape.constraints) && !this.hindrance?.bars(host, need);
  }

  /** The cheapest nodes, from one domain if the gang must stay in one. Undefined if these could never hold the set. */
  private bestOffers(set: NeedSet, hosts: Iterable<Host>): Offer[] | undefined {
    const { need, count } = set;
    const byPlace = new Map<string, Offer[]>();
    for (const host of hosts) {
      const offer = this.suits(host, need) ? offerOn(host, set, this.prey, this.scheduler, this.pods) : undefined;
      const place = offer && (this.hindrance ? this.hindrance.placeOf(host) : "");
      if (offer && place !== undefined && !byPlace.get(place)?.push(offer)) byPlace.set(place, [offer]);
    }
    let best: { readonly offers: Offer[]; readonly loss: number } | undefined;
    for (const all of byPlace.values()) {
      if (all.reduce((room, { mostPods }) => room + mostPods, 0) < count) continue;
      const offers = all.sort((a, b) => a.loss - b.loss).slice(0, this.pods + TRIED);
      const loss = offers.slice(0, count).reduce((sum, offer) => sum + offer.loss, 0) / Math.min(offers.length, count);
      if (best === undefined || loss < best.loss) best = { offers, loss };
    }
    return best?.offers;
  }

  /** Whether an eviction could open a node other than by making room on it. */
  private mayHelpFromAfar(): boolean {
    if (this.scheduler.site.devices.stock.hasFarDevices) return true;
    for (const { tenant } of this.hindrance?.slots() ?? []) if (this.prey.includes(tenant)) return true;
    return false;
  }
}
