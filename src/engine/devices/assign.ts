/** Gives devices to tasks whose alternatives and matched values are settled. */
import { effortOf, isPlausible, type Rest, restOf } from "./bounds.ts";
import type { Answer, Meter, Option, Steps } from "./problem.ts";
import type { Tally, Task } from "./tally.ts";

const scarcestFirst = (a: Task, b: Task): number => a.options.length - a.count - (b.options.length - b.count);

/** Leaves the tally as it was before the options were taken. */
function answersOf(tally: Tally, tasks: readonly Task[], taken: readonly (readonly Option[])[]): Answer[] {
  return tasks.map((task, i) => {
    const options = taken[i] ?? [];
    for (const option of options) tally.giveBack(task, option);
    return { want: task.want, request: task.request, choice: task.choice, items: options.map(({ item }) => item) };
  });
}

/** Each task takes its first options. Nearly every real claim ends here. */
export function assignGreedily(tally: Tally, unordered: readonly Task[]): Answer[] | undefined {
  const tasks = unordered.toSorted(scarcestFirst);
  const taken: Option[][] = [];
  const isMet = tasks.every((task) => {
    const own: Option[] = [];
    taken.push(own);
    for (const option of task.options) {
      if (own.length === task.count) break;
      if (!tally.allows(task, option)) continue;
      tally.take(task, option);
      own.push(option);
    }
    return own.length === task.count;
  });
  const answers = answersOf(tally, tasks, taken);
  return isMet ? answers : undefined;
}

const valuesOf = ({ distincts }: Task, { values }: Option): string =>
  distincts.map(({ position }) => values[position]).join();
const amountsOf = ({ draws }: Option): string => draws.map(({ amount }) => amount).join();

/** By item: a number shared by items that every task sees alike. */
function kindsOf({ problem }: Tally, tasks: readonly Task[]): Map<number, number> {
  const texts = new Map<number, string>();
  for (const [index, task] of tasks.entries()) {
    for (const option of task.options) {
      const item = problem.items[option.item];
      const known =
        texts.get(option.item) ?? `${item?.isShared}${item?.counters.map((c) => `${c.supply}:${c.amount}`).join()}`;
      texts.set(option.item, `${known}|${index}/${valuesOf(task, option)}/${amountsOf(option)}`);
    }
  }
  const numbers = new Map([...texts.values()].map((text, number) => [text, number]));
  return new Map([...texts].map(([item, text]) => [item, numbers.get(text) ?? 0]));
}

/** Equal for tasks that could swap their devices. */
function likenessOf(task: Task, index: number): string {
  if (task.ownItems !== undefined) return `${index}`;
  const bonds = task.distincts.map(({ position }) => `${task.want}.${position}`).join();
  return `${task.count}/${bonds}/${task.options.map((option) => `${option.item}:${amountsOf(option)}`).join(" ")}`;
}

/**
 * Tries every assignment but those that only reorder another: a task takes its options in order, alike tasks start
 * in order, and of interchangeable items only the first is tried. Each step must pass the bounds.
 */
export function* assignExhaustively(
  tally: Tally,
  unordered: readonly Task[],
  meter: Meter,
): Steps<Answer[] | undefined> {
  const tasks = unordered.toSorted(scarcestFirst);
  const effort = effortOf(tally, tasks);
  const kinds = kindsOf(tally, tasks);
  const likenesses = tasks.map(likenessOf);
  const twins = likenesses.map((likeness, i) => (i === 0 ? -1 : likenesses.lastIndexOf(likeness, i - 1)));
  const guards = [...new Set(tasks.flatMap(({ ownItems }) => ownItems ?? []))];
  const taken = tasks.map((): Option[] => []);
  const starts: number[] = [];
  const stateOf = ({ item, draws }: Option): string =>
    `${kinds.get(item)}/${tally.users[item] === 0}/${draws.map(({ supply }) => tally.left[supply]).join()}/${guards.map((own) => own.get(item) ?? 0).join()}`;

  function* extend(index: number, from: number): Steps<boolean> {
    const [task, own] = [tasks[index], taken[index]];
    if (task === undefined || own === undefined) return true;
    if (own.length === task.count) return yield* extend(index + 1, starts[twins[index + 1] ?? -1] ?? 0);
    if ((meter.stepsLeft -= effort) < 0) yield;
    const options = task.options.filter((option, at) => at >= from && tally.allows(task, option));
    const rest: Rest = { task, options, need: task.count - own.length, copies: 1 };
    if (!isPlausible(tally, [rest, ...tasks.slice(index + 1).map((later) => restOf(tally, later))])) return false;
    const tried = new Set<string>();
    for (const option of options) {
      if (tried.size === tried.add(stateOf(option)).size) continue;
      const at = task.options.indexOf(option);
      if (own.length === 0) starts[index] = at;
      tally.take(task, option);
      own.push(option);
      if (yield* extend(index, at + 1)) return true;
      own.pop();
      tally.giveBack(task, option);
    }
    return false;
  }

  return (yield* extend(0, 0)) ? answersOf(tally, tasks, taken) : undefined;
}
