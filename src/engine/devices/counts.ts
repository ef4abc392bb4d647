import type { Consumption } from "../../model/devices/capacity.ts";
import { type Alternative, type Backing, type ClaimModel, claimModelOf } from "../../model/devices/claim.ts";
import type { Figure, Host, Inventory } from "../inventory.ts";
import { WHOLE } from "../mix.ts";
import { type Need, OPEN_DEVICES } from "../need.ts";
import { capacityFractionLeft } from "./preference.ts";
import { screenOf } from "./screen.ts";
import type { Stock } from "./stock.ts";
import { isTolerable, timesAvailable, type Unit } from "./unit.ts";

/** Stands for a shared device that a request takes nothing of. */
const MOST_USES = 1024;
const REMEMBERED_CLAIMS = 1024;

/** Shows each node's devices as counts, so that the engine's vectors can rule nodes out and score them. */
export class Counts {
  backings: ReadonlyMap<string, Backing> = new Map();
  /** Those whose resource a node or a pod has named. The rest cost nothing. */
  private inUse: (readonly [string, Backing])[] = [];
  private resourcesKnown = -1;
  private readonly backed = new Map<Host, ReadonlyMap<string, Alternative>>();
  private readonly claims = new Map<string, ClaimModel>();
  private readonly inventory: Inventory;
  private readonly stock: Stock;

  constructor(inventory: Inventory, stock: Stock) {
    this.inventory = inventory;
    this.stock = stock;
  }

  setBackings(backings: ReadonlyMap<string, Backing>): void {
    this.backings = backings;
    this.resourcesKnown = -1;
  }

  /** Returns whether every node must be counted again. */
  reviewBackings(): boolean {
    const { resources } = this.inventory;
    if (this.resourcesKnown === resources.size) return false;
    this.resourcesKnown = resources.size;
    const old = JSON.stringify(this.inUse);
    this.inUse = [...this.backings].filter(([resource]) => resources.has(resource));
    this.claims.clear();
    return JSON.stringify(this.inUse) !== old;
  }

  includeFarDevices(): boolean {
    return this.inUse.some(([, { alternative }]) => this.stock.surveyOf(alternative).far.length > 0);
  }

  mayBack({ parts }: Need): boolean {
    return this.backings.size > 0 && parts.some(({ name }) => this.backings.has(name));
  }

  /** Its extended resources that stand for devices on some node. */
  backedPartsOf({ parts }: Need): Need["parts"] {
    return this.backed.size === 0 ? [] : parts.filter(({ name }) => this.backings.has(name));
  }

  /** What the need's extended resources come to on this node. Each request is named after its resource. */
  claimFor(host: Host, { parts }: Need): ClaimModel | undefined {
    const alternatives = this.backed.get(host);
    const own = alternatives ? parts.filter(({ name }) => alternatives.has(name)) : [];
    if (own.length === 0) return undefined;
    const key = own.map(({ name, amount }) => `${name}=${amount}`).join();
    let claim = this.claims.get(key);
    if (claim !== undefined) return claim;
    const requests = own.flatMap(({ name, amount }) => {
      const alternative = alternatives?.get(name);
      return alternative ? { name, alternatives: [{ ...alternative, name, count: amount }] } : [];
    });
    if (this.claims.size >= REMEMBERED_CLAIMS) this.claims.clear();
    this.claims.set(key, (claim = claimModelOf({ requests, constraints: [], errorScope: "node" })));
    return claim;
  }

  /** `unmet` are the needs on the node for which no devices could be found. */
  recount(host: Host, unmet: readonly Need[]): void {
    const { model } = host;
    const units = model && !this.stock.isEmpty ? this.stock.shelfOf(model).units : [];
    const figures: Figure[] = [];
    const backed = new Map<string, Alternative>();
    for (const [name, { alternative, isClaimable }] of units.length > 0 ? this.inUse : []) {
      // A device plugin hands out its own devices, whatever slices there are.
      if (!model?.hasOneAccount && (model?.allocatable.has(name) || !isClaimable)) continue;
      const { size, free } = countOf(units, alternative);
      if (size === 0) continue;
      const owed = unmet.reduce((sum, { shape }) => sum + (shape.requests.get(name) ?? 0), 0);
      figures.push({ name, size, free: free - owed });
      backed.set(name, alternative);
    }
    const local = units.filter(({ localTo }) => localTo !== undefined);
    const open = local.filter((unit) => timesAvailable(unit) > 0);
    if (local.length > 0) figures.push({ name: OPEN_DEVICES, size: local.length, free: open.length });
    const gaps = open.filter(({ usage }) => usage !== undefined).map(gapOf);
    if (backed.size > 0) this.backed.set(host, backed);
    else this.backed.delete(host);
    this.inventory.overlay(
      host,
      figures,
      gaps.sort((a, b) => a - b),
    );
  }
}

/** Rounded up, so that a share that fits is never thought too large. */
const gapOf = (unit: Unit): number =>
  Math.min(Math.max(Math.ceil(WHOLE * capacityFractionLeft(unit) - 1e-6), 0), WHOLE);

/** How often it could be had if nobody held any of it. */
const timesInAll = (unit: Unit, consumed: Consumption): number =>
  unit.usage?.shares ? timesAvailable({ ...unit, usage: undefined, counters: [] }, consumed) : Infinity;

function countOf(units: readonly Unit[], alternative: Alternative): { size: number; free: number } {
  const screen = screenOf(alternative);
  const count = { size: 0, free: 0 };
  for (const unit of units) {
    const { consumed } = screen(unit.model.traits);
    if (consumed === undefined) continue;
    const times = isTolerable(unit, alternative) ? Math.min(timesAvailable(unit, consumed), MOST_USES) : 0;
    count.size += Math.max(Math.min(times + (unit.usage?.shares ?? 0), timesInAll(unit, consumed)), 1);
    count.free += times;
  }
  return count;
}
