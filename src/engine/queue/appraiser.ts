import { claimModelOf } from "../../model/devices/claim.ts";
import { makeShape, type Shape } from "../../model/shape.ts";
import type { Share } from "../arrange.ts";
import type { Host } from "../inventory.ts";
import type { Refusal } from "../placer.ts";
import type { Demand } from "../quota/tariff.ts";
import type { Entry } from "./entry.ts";
import type { Scheduler } from "./scheduler.ts";

/** Without the last-listed `firstAvailable` choice that one of the shares took and that `isDear`. */
function withoutChoice(shape: Shape, shares: readonly Share[], isDear: (className: string) => boolean): Shape {
  for (const [i, use] of [...shape.claims.entries()].reverse()) {
    const { key: _key, ...rules } = use.claim;
    const taken = new Set(shares.flatMap(({ kit }) => kit?.claims[i]?.picks.map(({ request }) => request) ?? []));
    for (const [j, { name, alternatives }] of [...rules.requests.entries()].reverse()) {
      const dear = alternatives.find((each) => taken.has(each.name) && isDear(each.className));
      if (dear === undefined || alternatives.length === 1) continue;
      const requests = rules.requests.with(j, { name, alternatives: alternatives.filter((each) => each !== dear) });
      const claims = shape.claims.with(i, { ...use, claim: claimModelOf({ ...rules, requests }) });
      return makeShape(shape.requests, shape.constraints, claims, shape.topology);
    }
  }
  return shape;
}

/** Which devices a claim gets, and so what it is charged, may be known only once it is placed. */
export class Appraiser {
  /** Entries whose demand has been raised to what a placement came to, and whether only other devices could lower it. */
  private readonly raised = new Map<Entry, boolean>();
  private version = 0;
  private readonly scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  /** What the entry is charged if it is placed so. */
  priceOf({ demand }: Entry, shares: readonly Share[]): Demand {
    const { tariff, tenancy } = this.scheduler;
    const hasClaims = shares.some(({ set }) => set.need.shape.claims.length > 0);
    return hasClaims ? tariff.totalOf(shares, (id) => tenancy.isPaidFor(id)) : demand;
  }

  /** Places it within its quota, falling back on its claims' later alternatives. Failing that, its demand is raised. */
  placeAffordably(entry: Entry, among?: readonly Host[]): readonly Share[] | Refusal | "too dear" {
    const { site, tariff } = this.scheduler;
    const { request, billing } = entry;
    let { sets } = request;
    let isNarrowed = false;
    for (; ; isNarrowed = true) {
      const shares = site.placer.place(sets, among);
      if (typeof shares === "string") return isNarrowed ? "too dear" : shares;
      const price = this.priceOf(entry, shares);
      const [short] =
        price === entry.demand ? [] : billing.limited.flatMap((each) => each.shortageOf(price.amounts) ?? []);
      if (short === undefined)
        return isNarrowed
          ? shares.map((each) => ({ ...each, set: request.sets[sets.indexOf(each.set)] ?? each.set }))
          : shares;
      site.unplace(shares);
      const narrower = sets.map((set) => {
        const own = shares.filter((share) => share.set === set);
        const shape = withoutChoice(set.need.shape, own, (className) => tariff.namesOf(className).includes(short));
        return shape === set.need.shape ? set : { ...set, need: site.inventory.resources.needOf(shape) };
      });
      const isCheapest = narrower.every((set, i) => set === sets[i]);
      entry.demand = price;
      this.raised.set(entry, isCheapest && !isNarrowed && this.scheduler.isBeyondLimits(entry));
      if (isCheapest) return "too dear";
      sets = narrower;
    }
  }

  forget(entry: Entry): void {
    this.raised.delete(entry);
  }

  /** A raised demand holds only until something changes that could make the placement cheaper. */
  review(hasFleetChanged = false): void {
    const { site, tenancy, tariff, list } = this.scheduler;
    const version = tenancy.version + site.devices.epoch;
    if (version === this.version && !hasFleetChanged) return;
    this.version = version;
    for (const [entry, isLasting] of this.raised) {
      if (isLasting && !hasFleetChanged) continue;
      this.raised.delete(entry);
      entry.demand = tariff.demandOf(entry.request.sets);
      for (const account of entry.billing.limited) list.relieve(account);
    }
  }
}
