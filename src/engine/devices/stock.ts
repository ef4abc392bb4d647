import { spentInAll } from "../../cel/meter.ts";
import type { Alternative, Pick } from "../../model/devices/claim.ts";
import type { SliceModel, TaintRule, Traits } from "../../model/devices/device.ts";
import type { NodeModel } from "../../model/node.ts";
import { WHOLE } from "../mix.ts";
import { type Pool, poolOf } from "./pool.ts";
import { type Meter, Search, type Steps } from "./problem.ts";
import { type Screen, screenOf } from "./screen.ts";
import { addUse, type Unit, type Usage } from "./unit.ts";

/** The devices within reach of one node. */
export interface Shelf {
  readonly units: readonly Unit[];
  /** Of a pool that the node can see. */
  readonly fault: string | undefined;
}

/** Where in the cluster an alternative's devices are. */
export interface Survey {
  readonly hasLocal: boolean;
  readonly far: readonly Unit[];
  readonly hasErrors: boolean;
  /** The least part of any of them that it takes, in thousandths rounded down. */
  readonly leastShare: number;
}

/** `node` is absent if any node may be affected. `isNews` is false for what the engine itself has taken or tried. */
export type OnChange = (node: string | undefined, isNews: boolean) => void;

const STEPS_PER_SCREENING = 16;
const CEL_COST_PER_STEP = 8;

const isFar = ({ farReaches, units }: Pool): boolean =>
  farReaches.length > 0 || units.some(({ localTo }) => localTo === undefined);

/** Every device on offer, and how much of each is taken. */
export class Stock {
  private readonly slices = new Map<string, SliceModel>();
  private readonly slicesByPool = new Map<string, Map<string, SliceModel>>();
  private readonly stalePools = new Set<string>();
  private readonly pools = new Map<string, Pool>();
  private readonly poolsByNode = new Map<string, Set<Pool>>();
  private readonly farPools = new Set<Pool>();
  private readonly units = new Map<string, Unit>();
  private readonly usages = new Map<string, Usage>();
  private readonly shelves = new Map<string, Shelf & { readonly node: NodeModel }>();
  private readonly poolSurveys = new WeakMap<Screen, WeakMap<Pool, Survey>>();
  private surveys = new WeakMap<Screen, Survey>();
  private readonly surveyings = new WeakMap<Screen, Search<void>>();
  private rules: readonly TaintRule[] = [];
  private isBackwards = false;
  private readonly onChange: OnChange;

  constructor(onChange: OnChange) {
    this.onChange = onChange;
  }

  get isEmpty(): boolean {
    return this.pools.size === 0;
  }

  get size(): number {
    return this.units.size;
  }

  get hasFarDevices(): boolean {
    return this.farPools.size > 0;
  }

  setSlice(name: string, slice: SliceModel | undefined): void {
    const old = this.slices.get(name);
    if (old !== undefined) {
      this.slices.delete(name);
      this.slicesByPool.get(old.poolId)?.delete(name);
      this.stalePools.add(old.poolId);
    }
    if (slice === undefined) return;
    this.slices.set(name, slice);
    const siblings = this.slicesByPool.get(slice.poolId) ?? new Map<string, SliceModel>();
    this.slicesByPool.set(slice.poolId, siblings.set(name, slice));
    this.stalePools.add(slice.poolId);
  }

  setTaintRules(rules: readonly TaintRule[]): void {
    if (rules.length + this.rules.length > 0) for (const id of this.pools.keys()) this.stalePools.add(id);
    this.rules = rules;
  }

  /** Puts changed slices and rules into effect. Returns whether devices that several nodes reach are among them. */
  restock(): boolean {
    if (this.stalePools.size === 0) return false;
    const hasFar = (): boolean => [...this.farPools].some(({ id }) => this.stalePools.has(id));
    const hadFar = hasFar();
    this.surveys = new WeakMap();
    for (const id of this.stalePools) {
      const [old, slices] = [this.pools.get(id), this.slicesByPool.get(id)];
      if (old !== undefined) this.withdraw(old);
      if (slices?.size) this.offer(poolOf(id, slices, this.rules));
      else this.slicesByPool.delete(id);
    }
    const isFarChanged = hadFar || hasFar();
    this.stalePools.clear();
    return isFarChanged;
  }

  unitNamed(id: string): Unit | undefined {
    return this.units.get(id);
  }

  shelfOf(node: NodeModel): Shelf {
    let shelf = this.shelves.get(node.name);
    if (shelf?.node === node) return shelf;
    const far = [...this.farPools].filter(({ farReaches }) => farReaches.some((reaches) => reaches(node)));
    const pools = [...new Set([...(this.poolsByNode.get(node.name) ?? []), ...far])];
    pools.sort((a, b) => (a.id < b.id ? -1 : 1));
    const units = pools.flatMap((pool) => pool.units.filter(({ reaches }) => reaches(node)));
    if (this.isBackwards) units.reverse();
    shelf = { node, units, fault: pools.find(({ fault }) => fault !== undefined)?.fault };
    this.shelves.set(node.name, shelf);
    return shelf;
  }

  takeLastFirst(): void {
    if (this.isBackwards) return;
    this.isBackwards = true;
    this.shelves.clear();
    this.onChange(undefined, false);
  }

  forgetNode(name: string): void {
    this.shelves.delete(name);
  }

  /** Selectors can cost much, times many devices. This runs them by slices; it is absent once `surveyOf` is quick. */
  surveying(alternative: Alternative): Search<void> | undefined {
    const screen = screenOf(alternative);
    if (this.surveys.has(screen)) return undefined;
    const search = this.surveyings.get(screen) ?? new Search((meter) => this.screenAll(alternative, meter));
    this.surveyings.set(screen, search);
    return search;
  }

  private *screenAll(alternative: Alternative, meter: Meter): Steps<void> {
    const screen = screenOf(alternative);
    // The iterator also meets the pools that are offered meanwhile.
    for (const pool of this.pools.values()) {
      if (this.poolSurveys.get(screen)?.has(pool)) continue;
      for (const { model } of pool.units) {
        if (meter.stepsLeft <= 0) yield;
        const spent = spentInAll();
        screen(model.traits);
        meter.stepsLeft -= STEPS_PER_SCREENING + (spentInAll() - spent) / CEL_COST_PER_STEP;
      }
    }
    this.surveyings.delete(screen);
    this.surveyOf(alternative);
  }

  surveyOf(alternative: Alternative): Survey {
    const screen = screenOf(alternative);
    let survey = this.surveys.get(screen);
    if (survey !== undefined) return survey;
    const known = this.poolSurveys.get(screen) ?? new WeakMap<Pool, Survey>();
    const parts = [...this.pools.values()].map((pool) => {
      const part = known.get(pool) ?? surveyPool(pool, screen);
      known.set(pool, part);
      return part;
    });
    survey = {
      hasLocal: parts.some(({ hasLocal }) => hasLocal),
      far: parts.flatMap(({ far }) => far),
      hasErrors: parts.some(({ hasErrors }) => hasErrors),
      leastShare: parts.reduce((least, { leastShare }) => Math.min(least, leastShare), WHOLE),
    };
    this.poolSurveys.set(screen, known);
    this.surveys.set(screen, survey);
    return survey;
  }

  /** Takes devices, or gives them back. It does not check that they are free, or that they exist. */
  charge(picks: readonly Pick[], change: 1 | -1, isNews: boolean): void {
    for (const { deviceId, isAdmin, consumed } of picks) {
      if (isAdmin) continue;
      const usage = addUse(this.usages.get(deviceId), consumed, change);
      if (usage.wholes + usage.shares > 0) this.usages.set(deviceId, usage);
      else this.usages.delete(deviceId);
      const unit = this.units.get(deviceId);
      if (unit === undefined) continue;
      this.linkUsage(unit);
      this.onChange(unit.localTo, isNews);
    }
  }

  /** A device pays its counters once, however many share it. */
  private linkUsage(unit: Unit): void {
    const usage = this.usages.get(unit.model.id);
    if (usage === unit.usage) return;
    unit.usage = usage;
    for (const { counter, amount } of unit.counters) counter.used += usage ? amount : -amount;
  }

  private offer(pool: Pool): void {
    this.pools.set(pool.id, pool);
    for (const unit of pool.units) {
      this.units.set(unit.model.id, unit);
      this.linkUsage(unit);
    }
    for (const node of pool.nodes) this.poolsByNode.set(node, (this.poolsByNode.get(node) ?? new Set()).add(pool));
    if (isFar(pool)) this.farPools.add(pool);
    this.announce(pool);
  }

  private withdraw(pool: Pool): void {
    this.pools.delete(pool.id);
    for (const { model } of pool.units) this.units.delete(model.id);
    for (const node of pool.nodes) {
      const pools = this.poolsByNode.get(node);
      if (pools?.delete(pool) && pools.size === 0) this.poolsByNode.delete(node);
    }
    this.farPools.delete(pool);
    this.announce(pool);
  }

  private announce(pool: Pool): void {
    for (const node of pool.nodes) {
      this.shelves.delete(node);
      this.onChange(node, true);
    }
    if (!isFar(pool)) return;
    this.shelves.clear();
    this.onChange(undefined, true);
  }
}

function surveyPool({ units }: Pool, screen: Screen): Survey {
  const matching = units.filter(({ model }) => screen(model.traits).consumed !== undefined);
  return {
    hasLocal: matching.some(({ localTo }) => localTo !== undefined),
    far: matching.filter(({ localTo }) => localTo === undefined),
    hasErrors: units.some(({ model }) => screen(model.traits).error !== undefined),
    leastShare: matching.reduce((least, { model }) => Math.min(least, shareTakenOf(model.traits, screen)), WHOLE),
  };
}

function shareTakenOf(traits: Traits, screen: Screen): number {
  let fraction = traits.isShared && traits.capacities.size === 0 ? 0 : 1;
  for (const [name, amount] of screen(traits).consumed ?? [])
    fraction = Math.min(fraction, Number(amount) / (Number(traits.capacities.get(name)?.nanos) || Infinity));
  return Math.floor(WHOLE * fraction + 1e-6);
}
