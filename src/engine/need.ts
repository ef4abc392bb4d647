import { type Amounts, gpusIn, isGpu } from "../model/amounts.ts";
import type { Shape } from "../model/shape.ts";
import type { Appetite } from "./mix.ts";

/** Amounts by resource number. Past its end they are zero. */
export type Vector = readonly number[];

export const CPU = 0;
export const MEMORY = 1;
/** A count that no pod asks for: a node's own devices that can still be allocated. */
export const OPEN_DEVICES = "open devices";

export interface Part {
  readonly name: string;
  readonly resource: number;
  readonly amount: number;
}

/** A shape in the form that the inner loops read. */
export interface Need extends Appetite {
  readonly shape: Shape;
  /** GPUs first: they rule out most nodes. */
  readonly parts: readonly Part[];
}

export interface NeedSet {
  readonly need: Need;
  readonly count: number;
}

/** How many pods of this need the amounts have room for. */
export function podsFitting(free: Vector, { parts }: Need): number {
  let pods = Infinity;
  for (const { resource, amount } of parts) {
    const left = free[resource] ?? 0;
    if (left < amount) return 0;
    pods = Math.min(pods, left / amount);
  }
  return Math.floor(pods);
}

/** A copy with `pods` more pods charged to it, or given back if negative. */
export function charged(free: Vector, { parts }: Pick<Need, "parts">, pods: number): number[] {
  const next = free.slice();
  for (const { resource, amount } of parts) {
    while (next.length <= resource) next.push(0);
    next[resource] = (next[resource] ?? 0) - pods * amount;
  }
  return next;
}

export function hasGrown(before: Vector, after: Vector): boolean {
  return after.some((free, i) => free > (before[i] ?? 0));
}

/** Negative if `a` is the larger. */
export function largestFirst(a: Need, b: Need): number {
  return b.gpus - a.gpus || b.cpu - a.cpu || b.memory - a.memory;
}

const REMEMBERED_NEEDS = 16_384;

/** Numbers the resources, and lets pods of one shape share one need. */
export class Resources {
  private readonly numbers = new Map([
    ["cpu", CPU],
    ["memory", MEMORY],
  ]);
  private readonly gpuNumbers: number[] = [];
  private readonly needs = new Map<string, Need>();

  get size(): number {
    return this.numbers.size;
  }

  has(name: string): boolean {
    return this.numbers.has(name);
  }

  needOf(shape: Shape): Need {
    let need = this.needs.get(shape.key);
    if (need !== undefined) return need;
    const { requests } = shape;
    const parts = [...requests].map(([name, amount]) => ({ name, amount, resource: this.numberOf(name) }));
    parts.sort((a, b) => Number(isGpu(b.name)) - Number(isGpu(a.name)));
    const [cpu, memory] = [requests.get("cpu") ?? 0, requests.get("memory") ?? 0];
    need = { shape, parts, gpus: gpusIn(requests), share: 0, cpu, memory };
    if (this.needs.size >= REMEMBERED_NEEDS) this.needs.clear();
    this.needs.set(shape.key, need);
    return need;
  }

  vectorOf(amounts: Amounts): Vector {
    const vector: (number | undefined)[] = [];
    for (const [name, amount] of amounts) vector[this.numberOf(name)] = amount;
    return Array.from(vector, (amount) => amount ?? 0);
  }

  gpusIn(vector: Vector): number {
    let gpus = 0;
    for (const resource of this.gpuNumbers) gpus += Math.max(vector[resource] ?? 0, 0);
    return gpus;
  }

  openDevicesIn(vector: Vector): number {
    const resource = this.numbers.get(OPEN_DEVICES);
    return resource === undefined ? 0 : (vector[resource] ?? 0);
  }

  numberOf(name: string): number {
    let number = this.numbers.get(name);
    if (number === undefined) {
      this.numbers.set(name, (number = this.numbers.size));
      if (isGpu(name)) this.gpuNumbers.push(number);
    }
    return number;
  }
}
