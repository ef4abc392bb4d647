import { type Amounts, isGpu } from "../../model/amounts.ts";
import type { Backing, ClaimModel } from "../../model/devices/claim.ts";
import type { Share } from "../arrange.ts";
import type { Allotment, Kit } from "../devices/allotments.ts";
import type { Need, NeedSet } from "../need.ts";
import { addAmounts, NOTHING } from "./account.ts";

/** What pods are charged, by resource and by device class. */
export interface Demand {
  readonly amounts: Amounts;
  readonly gpus: number;
  /** One size for work of any kind: a GPU counts as one, and so do about 32 cores without a GPU. */
  readonly cost: number;
}

export const NO_DEMAND: Demand = { amounts: NOTHING, gpus: 0, cost: 0 };

/** A power of two, so that sums of costs are exact. */
const COST_PER_MILLICORE = 2 ** -15;
const GPU_CLASS = /(^|[.-])(gpu|mig|tpu|gaudi|neuron)s?([.-]|$)/;

export function sumOf(parts: Iterable<readonly [Demand, times: number]>): Demand {
  const sum = { amounts: new Map<string, number>(), gpus: 0, cost: 0 };
  for (const [{ amounts, gpus, cost }, times] of parts) {
    addAmounts(sum.amounts, amounts, times);
    sum.gpus += gpus * times;
    sum.cost += cost * times;
  }
  return sum;
}

/** The class of each device that the claim has; without an allotment, of those that it is sure to get. */
function devicesOf({ requests }: ClaimModel, allotment: Allotment | undefined): (readonly [string, number])[] {
  return requests.flatMap(({ alternatives }) => {
    const charged = alternatives.filter(({ isAdmin }) => !isAdmin);
    if (allotment?.picks.length)
      return charged.map(({ name, className }) => [
        className,
        allotment.picks.filter((p) => p.request === name).length,
      ]);
    const [first] = charged;
    if (first === undefined || alternatives.some(({ className }) => className !== first.className)) return [];
    return [[first.className, Math.min(...charged.map(({ count }) => (count === "all" ? 1 : count)))] as const];
  });
}

/** Prices pods. A class and the extended resource that it backs are one thing, so either is charged under both names. */
export class Tariff {
  private backings: ReadonlyMap<string, Backing> | undefined;
  private classesByResource = new Map<string, string>();
  private least = new WeakMap<Need, Demand>();

  /** Returns whether prices have changed. */
  setBackings(backings: ReadonlyMap<string, Backing>): boolean {
    if (backings === this.backings) return false;
    const old = this.classesByResource;
    this.backings = backings;
    this.classesByResource = new Map([...backings].map(([name, { alternative }]) => [name, alternative.className]));
    this.least = new WeakMap();
    return JSON.stringify([...old]) !== JSON.stringify([...this.classesByResource]);
  }

  /** The least that the sets can come to. A shared claim may be paid for already, so it is left out. */
  demandOf(sets: readonly NeedSet[]): Demand {
    const [only] = sets;
    if (sets.length === 1 && only?.count === 1) return this.leastOf(only.need);
    return sumOf(sets.map(({ need, count }) => [this.leastOf(need), count]));
  }

  /** What a placement comes to. */
  totalOf(shares: readonly Share[], isPaidFor: (claimId: string) => boolean): Demand {
    const paid = new Set<string>();
    const pays = (id: string): boolean => !isPaidFor(id) && paid.size < paid.add(id).size;
    return sumOf(shares.map(({ set, kit, pods }) => [this.priceOf(set.need, kit, pays), pods]));
  }

  /** `pays` tells whether this pod is the one that pays for a shared claim. */
  priceOf(need: Need, kit: Kit | undefined, pays: (claimId: string) => boolean): Demand {
    return need.shape.claims.length === 0 ? this.leastOf(need) : this.price(need, kit, pays);
  }

  /** The names under which a device of the class is charged. */
  namesOf(className: string): string[] {
    const aliases = [...this.classesByResource].flatMap(([resource, backer]) => (backer === className ? resource : []));
    return [className, ...aliases];
  }

  private leastOf(need: Need): Demand {
    let demand = this.least.get(need);
    if (demand === undefined) this.least.set(need, (demand = this.price(need, undefined, () => false)));
    return demand;
  }

  private price({ shape, cpu, gpus: counted }: Need, kit: Kit | undefined, pays: (id: string) => boolean): Demand {
    const amounts = new Map<string, number>();
    const devices = shape.claims.flatMap(({ id, claim }, i) =>
      id === undefined || pays(id) ? devicesOf(claim, kit?.claims[i]) : [],
    );
    let gpus = counted;
    for (const [resource, amount] of shape.requests) {
      const className = this.classesByResource.get(resource);
      if (className === undefined) amounts.set(resource, amount);
      else devices.push([className, amount]);
      if (className !== undefined && isGpu(resource)) gpus -= amount;
    }
    for (const [className, count] of devices) {
      const names = this.namesOf(className);
      for (const name of count > 0 ? names : []) amounts.set(name, (amounts.get(name) ?? 0) + count);
      if (GPU_CLASS.test(className) || names.some(isGpu)) gpus += count;
    }
    return { amounts, gpus, cost: gpus || cpu * COST_PER_MILLICORE };
  }
}
