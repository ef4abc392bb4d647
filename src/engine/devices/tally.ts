import type { Draw, Option, Problem } from "./problem.ts";

/** A distinctAttribute constraint, and the values taken so far. */
export interface Distinct {
  readonly position: number;
  readonly taken: Set<number>;
}

/** A request whose alternative has been chosen. */
export interface Task {
  readonly want: number;
  readonly request: number;
  readonly choice: number;
  readonly count: number;
  readonly isAdmin: boolean;
  readonly options: readonly Option[];
  readonly distincts: readonly Distinct[];
  /** In a claim with admin access, by item: how often the claim has it, or -1 if it has it as admin. */
  readonly ownItems: Map<number, number> | undefined;
}

/** What a search has taken so far. */
export class Tally {
  readonly problem: Problem;
  readonly left: bigint[];
  /** By item. Admin access does not count. */
  readonly users: number[];

  constructor(problem: Problem) {
    this.problem = problem;
    this.left = problem.supplies.slice();
    this.users = problem.items.map(() => 0);
  }

  allows({ isAdmin, distincts, ownItems }: Task, { item, draws, values }: Option): boolean {
    for (const { position, taken } of distincts) if (taken.has(values[position] ?? -1)) return false;
    const owned = ownItems?.get(item) ?? 0;
    if (isAdmin || owned < 0) return owned === 0;
    if (this.users[item] !== 0 && !this.problem.items[item]?.isShared) return false;
    return this.covers(draws) && this.covers(this.unpaidCounters(item));
  }

  take(task: Task, option: Option): void {
    for (const { position, taken } of task.distincts) taken.add(option.values[position] ?? -1);
    if (!task.isAdmin) this.draw(this.unpaidCounters(option.item), -1n);
    this.count(task, option, 1);
  }

  giveBack(task: Task, option: Option): void {
    for (const { position, taken } of task.distincts) taken.delete(option.values[position] ?? -1);
    this.count(task, option, -1);
    if (!task.isAdmin) this.draw(this.unpaidCounters(option.item), 1n);
  }

  unpaidCounters(item: number): readonly Draw[] {
    return (this.users[item] === 0 && this.problem.items[item]?.counters) || [];
  }

  private count({ isAdmin, ownItems }: Task, { item, draws }: Option, change: 1 | -1): void {
    ownItems?.set(item, (ownItems.get(item) ?? 0) + (isAdmin ? -change : change));
    if (isAdmin) return;
    this.users[item] = (this.users[item] ?? 0) + change;
    this.draw(draws, change > 0 ? -1n : 1n);
  }

  private covers(draws: readonly Draw[]): boolean {
    for (const { supply, amount } of draws) if ((this.left[supply] ?? 0n) < amount) return false;
    return true;
  }

  private draw(draws: readonly Draw[], sign: bigint): void {
    for (const { supply, amount } of draws) this.left[supply] = (this.left[supply] ?? 0n) + sign * amount;
  }
}
