/** Quick proofs that no assignment exists: by count, by matching and by summed capacity. */
import { canMatch, type Seeker } from "./matching.ts";
import type { Choice, Draw, Option } from "./problem.ts";
import type { Distinct, Tally, Task } from "./tally.ts";

/** What a task still needs, and may still take. */
export interface Rest {
  readonly task: Task;
  readonly need: number;
  readonly options: readonly Option[];
  /** It stands for this many equal tasks of different claims. */
  readonly copies: number;
}

export function restOf(tally: Tally, task: Task, copies = 1): Rest {
  return { task, copies, need: task.count, options: task.options.filter((option) => tally.allows(task, option)) };
}

/** A task that can be met whenever any of the alternatives can. It ignores constraints. */
export function relaxed(choices: readonly Choice[]): Task {
  const viable = choices.filter(({ count, options }) => options.length >= count);
  const all = viable.flatMap(({ options }) => options);
  const options = viable.length > 1 ? [...new Map(all.map((o) => [o.item, { ...o, draws: [] }])).values()] : all;
  const count = viable.length > 0 ? Math.min(...viable.map((choice) => choice.count)) : 1;
  const isAdmin = viable.some((choice) => choice.isAdmin);
  return { want: -1, request: -1, choice: -1, count, isAdmin, options, distincts: [], ownItems: undefined };
}

/** How many times over the supplies cover the draws. */
export function timesCovered(left: readonly bigint[], draws: readonly Draw[]): number {
  let times = Infinity;
  for (const { supply, amount } of draws)
    if (amount > 0n) times = Math.min(times, Number((left[supply] ?? 0n) / amount));
  return times;
}

function haveEnoughItems({ problem, left }: Tally, rests: readonly Rest[]): boolean {
  // No mix of shares is more numerous than one made of the smallest draws.
  const smallest = new Map<number, readonly Draw[]>();
  const lesser = (a: Draw, b: Draw = { ...a, amount: 0n }): Draw => (b.amount < a.amount ? b : a);
  for (const { options } of rests) {
    for (const { item, draws } of options) {
      if (!problem.items[item]?.isShared) continue;
      smallest.set(item, smallest.get(item)?.map((draw, i) => lesser(draw, draws[i])) ?? draws);
    }
  }
  const capacities = new Map([...smallest].map(([item, draws]) => [item, timesCovered(left, draws)]));
  const seekers = rests.map(({ need, options, copies }) => ({
    need: need * copies,
    mostEach: copies,
    targets: options.map(({ item }) => item),
  }));
  return canMatch(seekers, (item) => capacities.get(item) ?? 1);
}

function haveEnoughValues(rests: readonly Rest[]): boolean {
  const seekers = new Map<Distinct, Seeker[]>();
  for (const { task, need, options } of rests) {
    for (const distinct of task.distincts) {
      const targets = [...new Set(options.map(({ values }) => values[distinct.position] ?? -1))];
      seekers.set(distinct, [...(seekers.get(distinct) ?? []), { need, targets, mostEach: 1 }]);
    }
  }
  return [...seekers.values()].every((group) => canMatch(group, () => 1));
}

/** Admin access takes nothing from others, but a claim cannot have a device twice. */
function haveEnoughForAdmins(rests: readonly Rest[]): boolean {
  const admins = rests.filter(({ task }) => task.isAdmin && task.ownItems !== undefined);
  return [...new Set(admins.map(({ task }) => task.want))].every((want) => {
    const own = admins.filter(({ task }) => task.want === want);
    return canMatch(
      own.map(({ need, options }) => ({ need, mostEach: 1, targets: options.map(({ item }) => item) })),
      () => 1,
    );
  });
}

function haveEnoughSupplies(tally: Tally, rests: readonly Rest[]): boolean {
  const { items, families } = tally.problem;
  const balances = new Map<number, bigint>();
  const add = (sums: Map<number, bigint>, supply: number, amount: bigint): void => {
    const family = families[supply] ?? 0;
    sums.set(family, (sums.get(family) ?? 0n) + amount);
  };
  const reached = new Set<number>();
  for (const { need, options, copies } of rests) {
    let least: Map<number, bigint> | undefined;
    for (const { item, draws } of options) {
      const weights = new Map<number, bigint>();
      // A shared device's counters may be paid by another of its users.
      for (const { supply, amount } of items[item]?.isShared ? draws : tally.unpaidCounters(item)) {
        add(weights, supply, amount);
        reached.add(supply);
      }
      least ??= weights;
      for (const [family, amount] of least)
        if ((weights.get(family) ?? 0n) < amount) least.set(family, weights.get(family) ?? 0n);
    }
    for (const [family, amount] of least ?? [])
      balances.set(family, (balances.get(family) ?? 0n) - amount * BigInt(need * copies));
  }
  for (const supply of reached) add(balances, supply, tally.left[supply] ?? 0n);
  return [...balances.values()].every((balance) => balance >= 0n);
}

/** False only if the tasks surely cannot all be met. */
export function isPlausible(tally: Tally, rests: readonly Rest[]): boolean {
  if (rests.some(({ need, options }) => options.length < need)) return false;
  const takers = rests.filter(({ task }) => !task.isAdmin);
  return (
    (tally.left.length === 0 || haveEnoughSupplies(tally, takers)) &&
    haveEnoughItems(tally, takers) &&
    haveEnoughValues(rests) &&
    haveEnoughForAdmins(rests)
  );
}

/** The work of looking at every option once. */
export function effortOf(tally: Tally, tasks: readonly Task[]): number {
  const perOption = tally.left.length > 0 ? 4 : 1;
  return tasks.reduce((sum, { options }) => sum + 4 + options.length * perOption, 0);
}
