import { type Amounts, formatAmount } from "../../model/amounts.ts";
import { type AccountModel, QUEUE_TREE } from "../../model/quota.ts";
import { Meter } from "./meter.ts";

export const NOTHING: Amounts = new Map();

/** What is held counts towards a share as if it would be held this much longer. */
const HORIZON_MS = 3_600_000;

export function addAmounts(sum: Map<string, number>, amounts: Amounts, times: number): Map<string, number> {
  for (const [name, amount] of amounts) sum.set(name, (sum.get(name) ?? 0) + amount * times);
  return sum;
}

/** A Queue or a node of a QuotaSubtree, with all that is charged to it and to those below it. */
export class Account {
  model: AccountModel;
  /** False once it is deleted, while work that it admitted still runs. */
  exists = false;
  /** From its root down to itself. */
  path: readonly Account[] = [this];
  /** What is wrong with its line of parents. */
  fault: string | undefined;
  hasChildren = false;
  readonly held = new Map<string, number>();
  admitted = 0;
  readonly meter = new Meter();
  /** Of the work in this very queue. */
  readonly users = new Map<string, Meter>();
  /** Among siblings the lowest goes first. It changes only when the wait list is told. */
  share = 0;

  constructor(model: AccountModel) {
    this.model = model;
  }

  get guarantee(): Amounts {
    return this.model.guarantee ?? NOTHING;
  }

  get limit(): Amounts {
    return this.model.limit ?? NOTHING;
  }

  /** Otherwise what it holds neither stops nor protects anybody. */
  get hasTerms(): boolean {
    return this.guarantee.size + this.limit.size > 0;
  }

  get isQueue(): boolean {
    return this.model.tree === QUEUE_TREE;
  }

  get title(): string {
    const { tree, name } = this.model;
    return this.isQueue ? `queue "${name}"` : `quota "${name}" of tree ${tree}`;
  }

  heldOf(resource: string): number {
    return this.held.get(resource) ?? 0;
  }

  /** The first resource in which more would pass the limit. `adjustment` is added to what is held, and `taken` taken off. */
  shortageOf(more: Amounts, adjustment = NOTHING, taken = NOTHING): string | undefined {
    for (const [name, limit] of this.limit) {
      const amount = more.get(name) ?? 0;
      if (amount > 0 && this.heldOf(name) + (adjustment.get(name) ?? 0) - (taken.get(name) ?? 0) + amount > limit)
        return name;
    }
    return undefined;
  }

  /** Why these amounts would pass the limit even if nothing were held. */
  faultOfSize(amounts: Amounts): string | undefined {
    for (const [name, most] of this.limit) {
      const amount = amounts.get(name) ?? 0;
      if (amount <= most) continue;
      const [needed, allowed] = [formatAmount(name, amount), formatAmount(name, most)];
      return `Insufficient quota: needs ${needed} ${name}, but ${this.title} can never hold more than ${allowed}`;
    }
    return undefined;
  }

  /** Whether the guarantee speaks of some of these resources, and is not passed in any of them. */
  guarantees(resources: Amounts, added: Amounts, alsoAdded = NOTHING, taken = NOTHING): boolean {
    let isCovered = false;
    for (const [name, guaranteed] of this.guarantee) {
      if (!resources.get(name)) continue;
      const change = (added.get(name) ?? 0) + (alsoAdded.get(name) ?? 0) - (taken.get(name) ?? 0);
      if (this.heldOf(name) + change > guaranteed) return false;
      isCovered = true;
    }
    return isCovered;
  }

  isBudgetSpent(nowMs: number): boolean {
    const { budget } = this.model;
    return budget !== undefined && this.meter.read(nowMs).periodGpuMs >= budget.gpuMs;
  }

  /** Usage over weight. It is negative, and so before all borrowers, while some of the guarantee is unused. */
  shareAt(nowMs: number): number {
    const share = (this.meter.read(nowMs).recentMs + this.meter.cost * HORIZON_MS) / (this.model.weight ?? 1);
    let isOwed = false;
    for (const [name, guaranteed] of this.guarantee) {
      if (guaranteed === 0) continue;
      if (this.heldOf(name) >= guaranteed) return share;
      isOwed = true;
    }
    return isOwed ? -1 / (1 + share) : share;
  }
}
