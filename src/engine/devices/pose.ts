/** Turns claims and the devices within their reach into a problem, and its solution back into picks. */
import type { Consumption } from "../../model/devices/capacity.ts";
import type { Alternative, ClaimModel, Pick } from "../../model/devices/claim.ts";
import { inOrderOfPreference, isUnbroken, tierOf } from "./preference.ts";
import type { Answer, Choice, Draw, Item, Problem, Want } from "./problem.ts";
import { screenOf } from "./screen.ts";
import type { Shelf } from "./stock.ts";
import { capacityLeft, isTolerable, timesAvailable, type Unit } from "./unit.ts";

export interface Demand {
  readonly claim: ClaimModel;
  readonly shelf: Shelf;
}

export interface Candidate {
  readonly unit: Unit;
  readonly consumed: Consumption;
  readonly times: number;
}

export interface Offer {
  readonly alternative: Alternative;
  readonly count: number;
  readonly candidates: readonly Candidate[];
  /** A selector failed before enough devices were found. */
  readonly error?: string;
}

/** The devices that one alternative could have now. */
export function offerFor(alternative: Alternative, { units, fault }: Shelf): Offer {
  const screen = screenOf(alternative);
  const { count, isAdmin } = alternative;
  const candidates: Candidate[] = [];
  let matching = 0;
  for (const unit of units) {
    const { consumed, error } = screen(unit.model.traits);
    if (
      error !== undefined &&
      (count === "all" || (candidates.length < count && (isAdmin || timesAvailable(unit) > 0)))
    )
      return { alternative, count: 1, candidates: [], error: `on device ${unit.model.id}, ${error}` };
    if (consumed === undefined) continue;
    matching++;
    const times = isAdmin ? Infinity : timesAvailable(unit, consumed);
    if (times > 0 && isTolerable(unit, alternative)) candidates.push({ unit, consumed, times });
  }
  if (count !== "all") return { alternative, count, candidates };
  // Nobody can tell what "all" is while a pool is faulty.
  return { alternative, count: Math.max(matching, 1), candidates: fault === undefined ? candidates : [] };
}

/** How often the requests could be met, by counting alone: each by itself, and all of them together. */
function mostTimesOf(requests: readonly (readonly Offer[])[]): number {
  const supplyOf = ({ candidates }: Offer): number => candidates.reduce((sum, { times }) => sum + times, 0);
  const alone = requests.map((offers) =>
    offers.reduce(
      (sum, offer) => sum + (offer.candidates.length < offer.count ? 0 : Math.floor(supplyOf(offer) / offer.count)),
      0,
    ),
  );
  const most = Math.min(...alone);
  if (most === 0 || requests.length < 2) return most;
  const units = new Set<Unit>();
  let needed = 0;
  for (const offers of requests) {
    const takesWholes = ({ alternative, candidates }: Offer): boolean =>
      !alternative.isAdmin && candidates.every(({ unit }) => !unit.model.traits.isShared);
    if (!offers.every(takesWholes)) continue;
    needed += Math.min(...offers.map(({ count }) => count));
    for (const { candidates } of offers) for (const { unit } of candidates) units.add(unit);
  }
  return needed > 0 ? Math.min(most, Math.floor(units.size / needed)) : most;
}

/** One request with no alternative. */
const HOPELESS: Want = { requests: [[]], isDistinct: [], mostResults: Infinity };

export function numbered<K>(numbers: Map<K, number>, key: K): number {
  let number = numbers.get(key);
  if (number === undefined) numbers.set(key, (number = numbers.size));
  return number;
}

export class Posed {
  readonly problem: Problem;
  /** By item. */
  readonly units: Unit[] = [];
  /** By demand: it cannot be met more often than this. */
  readonly mostTimes: number[] = [];
  /** Where a selector that failed has cut a request's alternatives short. */
  readonly errors: { readonly demand: number; readonly alternative: Alternative; readonly message: string }[] = [];
  private readonly items: Item[] = [];
  private readonly supplies: bigint[] = [];
  private readonly families: number[] = [];
  private readonly itemNumbers = new Map<Unit, number>();
  private readonly supplyNumbers = new Map<unknown, number>();
  private readonly familyNumbers = new Map<string, number>();
  private readonly demands: readonly Demand[];

  constructor(demands: readonly Demand[]) {
    this.demands = demands;
    const wants: Want[] = [];
    for (const [index, demand] of demands.entries()) {
      const before = demands[index - 1];
      const twin = before?.claim === demand.claim && before.shelf === demand.shelf ? wants[index - 1] : undefined;
      this.mostTimes.push(twin ? (this.mostTimes[index - 1] ?? 0) : Infinity);
      wants.push(twin ?? this.wantOf(demand, index));
    }
    this.problem = { items: this.items, supplies: this.supplies, families: this.families, wants };
  }

  /** By demand, in the order of its requests. */
  picksOf(answers: readonly Answer[]): Pick[][] {
    const picks = this.demands.map((): Pick[] => []);
    for (const { want, request, choice, items } of answers.toSorted((a, b) => a.request - b.request)) {
      const alternative = this.demands[want]?.claim.requests[request]?.alternatives[choice];
      if (alternative === undefined) continue;
      const { name, isAdmin, tolerations } = alternative;
      const taken = new Set(items.map((item) => this.units[item]));
      for (const { model } of this.demands[want]?.shelf.units.filter((unit) => taken.has(unit)) ?? []) {
        const consumed = model.traits.isShared && !isAdmin ? screenOf(alternative)(model.traits).consumed : undefined;
        picks[want]?.push({ request: name, deviceId: model.id, isAdmin, tolerations, consumed });
      }
    }
    return picks;
  }

  /** How many whole devices the solution takes a part of. */
  brokenBy(answers: readonly Answer[]): number {
    const taken = answers.flatMap(({ items }) => items.flatMap((item) => this.units[item] ?? []));
    return new Set(taken.filter(isUnbroken).map((unit) => unit.counters[0]?.counter ?? unit)).size;
  }

  private wantOf({ claim, shelf }: Demand, demand: number): Want {
    const offers = claim.requests.map(({ alternatives }) => {
      const usable: Offer[] = [];
      for (const alternative of alternatives) {
        const offer = offerFor(alternative, shelf);
        if (offer.error !== undefined && this.errors.push({ demand, alternative, message: offer.error })) break;
        usable.push(offer);
      }
      return usable;
    });
    this.mostTimes[demand] = mostTimesOf(offers);
    if (this.mostTimes[demand] === 0) return HOPELESS;
    const valueNumbers = claim.constraints.map(() => new Map<string, number>());
    const requests = offers.map((usable) => usable.map((offer) => this.choiceOf(claim, offer, valueNumbers)));
    const isDistinct = claim.constraints.map(({ kind }) => kind === "distinctAttribute");
    return { requests, isDistinct, mostResults: claim.mostResults ?? Infinity };
  }

  private choiceOf(claim: ClaimModel, offer: Offer, valueNumbers: readonly Map<string, number>[]): Choice {
    const { alternative, count, candidates } = offer;
    const { name, isAdmin = false } = alternative;
    const constraints = claim.constraints.flatMap(({ alternatives }, i) => (alternatives.includes(name) ? i : []));
    if (candidates.length < count) return { count, isAdmin, constraints, options: [] };
    const options: Choice["options"][number][] = [];
    for (const { unit, consumed } of inOrderOfPreference(candidates, count)) {
      const values = claim.constraints.map(({ attribute }, i) => {
        const [value, numbers] = [unit.model.traits.attributeOf(attribute), valueNumbers[i]];
        return value === undefined || numbers === undefined ? -1 : numbered(numbers, value);
      });
      if (constraints.some((i) => values[i] === -1)) continue;
      const item = this.itemOf(unit);
      const draws = [...consumed].map(([capacity, amount]): Draw => {
        return { supply: this.supplyOf(`${item}/${capacity}`, capacity, capacityLeft(unit, capacity)), amount };
      });
      options.push({ item, draws, values, tier: tierOf(unit) });
    }
    return { count, isAdmin, constraints, options };
  }

  private itemOf(unit: Unit): number {
    const item = numbered(this.itemNumbers, unit);
    if (item < this.items.length) return item;
    const counters = (unit.usage ? [] : unit.counters).map(({ counter, amount }) => ({
      supply: this.supplyOf(counter, counter.name, counter.value - counter.used),
      amount,
    }));
    this.units.push(unit);
    this.items.push({ isShared: unit.model.traits.isShared, counters });
    return item;
  }

  private supplyOf(key: unknown, name: string, left: bigint): number {
    const supply = numbered(this.supplyNumbers, key);
    if (supply < this.supplies.length) return supply;
    this.supplies.push(left > 0n ? left : 0n);
    // `memory-slice-0` to `memory-slice-7` are one family.
    this.families.push(numbered(this.familyNumbers, name.replace(/\d+$/, "")));
    return supply;
  }
}
