/** The complete search: alternatives first, in the order asked; then matched values; then devices. */
import { addTo } from "../../api/collections.ts";
import { assignExhaustively, assignGreedily } from "./assign.ts";
import { effortOf, isPlausible, relaxed, restOf } from "./bounds.ts";
import type { Answer, Choice, Meter, Problem, Steps, Want } from "./problem.ts";
import { Tally, type Task } from "./tally.ts";

type Found = Answer[] | undefined;

/** A matchAttribute constraint of one claim. */
interface Match {
  readonly position: number;
  /** The tightest group first, so that larger ones stay whole. */
  readonly values: readonly number[];
  /** That of an equal, earlier claim. The two could swap values, so this one takes none before that one's. */
  readonly twin: Match | undefined;
  chosenAt: number;
}

interface OpenTask extends Task {
  /** Those that have no value yet. */
  readonly matches: readonly Match[];
}

function valuesInOrder(choices: readonly Choice[], position: number): number[] {
  const groups = new Map<number, { tier: number; size: number }>();
  for (const { options } of choices) {
    for (const { values, tier } of options) {
      const value = values[position] ?? -1;
      const group = groups.get(value);
      groups.set(value, { tier: Math.min(tier, group?.tier ?? tier), size: (group?.size ?? 0) + 1 });
    }
  }
  return [...groups].sort(([, a], [, b]) => a.tier - b.tier || a.size - b.size).map(([value]) => value);
}

/** `chosen` is by want and request; a request with no alternative yet gives no task. */
function tasksOf(wants: readonly Want[], chosen: readonly (readonly number[])[]): OpenTask[] {
  const firstMatches: (Match | undefined)[] = [];
  return wants.flatMap((claim, want) => {
    const own = chosen[want] ?? [];
    const choices = claim.requests.map((alternatives, request) => alternatives[own[request] ?? -1]);
    const isTwin = wants[want - 1] === claim && chosen[want - 1]?.join() === own.join();
    const matches = new Map<number, Match>();
    const distincts = claim.isDistinct.map((_, position) => ({ position, taken: new Set<number>() }));
    for (const [position, isDistinct] of claim.isDistinct.entries()) {
      const bound = choices.filter((choice) => choice !== undefined).filter((c) => c.constraints.includes(position));
      if (isDistinct || bound.length === 0) continue;
      const twin = isTwin && matches.size === 0 ? firstMatches[want - 1] : undefined;
      const match = { position, values: valuesInOrder(bound, position), twin, chosenAt: 0 };
      firstMatches[want] ??= match;
      matches.set(position, match);
    }
    const ownItems = choices.some((choice) => choice?.isAdmin) ? new Map<number, number>() : undefined;
    return choices.flatMap((choice, request): OpenTask | [] => {
      if (choice === undefined) return [];
      const { count, isAdmin, options, constraints } = choice;
      return {
        want,
        request,
        choice: own[request] ?? 0,
        count,
        isAdmin,
        options,
        ownItems,
        distincts: distincts.filter(({ position }) => claim.isDistinct[position] && constraints.includes(position)),
        matches: constraints.flatMap((position) => matches.get(position) ?? []),
      };
    });
  });
}

/** Groups that share no device, counter or constraint, and so never make each other backtrack. */
function independentParts({ problem }: Tally, tasks: readonly OpenTask[]): OpenTask[][] {
  const parents = tasks.map((_, i) => i);
  const rootOf = (i: number): number => (parents[i] === i ? i : (parents[i] = rootOf(parents[i] ?? i)));
  const firstUsers = new Map<unknown, number>();
  for (const [i, { options, distincts, matches }] of tasks.entries()) {
    const link = (shared: unknown): void => {
      const first = firstUsers.get(shared);
      if (first === undefined) firstUsers.set(shared, i);
      else parents[rootOf(i)] = rootOf(first);
    };
    for (const constraint of [...distincts, ...matches]) link(constraint);
    for (const { item } of options) {
      link(item);
      for (const { supply } of problem.items[item]?.counters ?? []) link(-1 - supply);
    }
  }
  const parts = new Map<number, OpenTask[]>();
  for (const [i, task] of tasks.entries()) addTo(parts, rootOf(i), task);
  return [...parts.values()];
}

const isSettled = ({ matches }: OpenTask): boolean => matches.length === 0;

function* solveTasks(tally: Tally, tasks: readonly OpenTask[], meter: Meter): Steps<Found> {
  if ((meter.stepsLeft -= effortOf(tally, tasks)) < 0) yield;
  if (tasks.some(({ options, count }) => options.length < count)) return undefined;
  const greedy = tasks.every(isSettled) ? assignGreedily(tally, tasks) : undefined;
  if (greedy !== undefined) return greedy;
  const parts = tasks.length > 1 ? independentParts(tally, tasks) : [tasks];
  const isHopeless = (part: readonly Task[]): boolean =>
    !isPlausible(
      tally,
      part.map((task) => restOf(tally, task)),
    );
  if (parts.some(isHopeless)) return undefined;
  const answers: Answer[] = [];
  for (const part of parts) {
    const found = part.every(isSettled)
      ? (assignGreedily(tally, part) ?? (yield* assignExhaustively(tally, part, meter)))
      : yield* chooseValue(tally, part, meter);
    if (found === undefined) return undefined;
    answers.push(...found);
  }
  return answers;
}

function* chooseValue(tally: Tally, tasks: readonly OpenTask[], meter: Meter): Steps<Found> {
  const { want } = tasks.find((task) => !isSettled(task)) ?? {};
  const open = tasks.flatMap((task) => (task.want === want ? task.matches : []));
  const match = open.reduce((first, other) => (other.position < first.position ? other : first));
  for (let at = match.twin?.chosenAt ?? 0; at < match.values.length; at++) {
    match.chosenAt = at;
    const narrowed = tasks.map((task): OpenTask => {
      if (!task.matches.includes(match)) return task;
      const options = task.options.filter(({ values }) => values[match.position] === match.values[at]);
      return { ...task, options, matches: task.matches.filter((other) => other !== match) };
    });
    const settled = narrowed.filter(isSettled);
    if (settled.length < narrowed.length && !(yield* solveTasks(tally, settled, meter))) continue;
    const found = yield* solveTasks(tally, narrowed, meter);
    if (found !== undefined) return found;
  }
  match.chosenAt = 0;
  return undefined;
}

/** Undefined if there is no solution. The earliest alternatives that allow one are used, earlier requests first. */
export function* solve(problem: Problem, meter: Meter): Steps<Found> {
  const { wants } = problem;
  const tally = new Tally(problem);
  const chosen = wants.map(({ requests }) => requests.map((choices): number => (choices.length === 1 ? 0 : -1)));
  const open = wants.flatMap(({ requests }, want) =>
    requests.flatMap((choices, request) =>
      choices.length === 1 ? [] : { choices, row: chosen[want] ?? [], task: { ...relaxed(choices), want, request } },
    ),
  );

  function* choose(index: number): Steps<Found> {
    const tasks = tasksOf(wants, chosen);
    const all = [...tasks, ...open.slice(index).map(({ task }) => task)];
    const results = wants.map(({ mostResults }) => mostResults);
    for (const { want, count } of all) results[want] = (results[want] ?? 0) - count;
    if (results.some((spare) => spare < 0)) return undefined;
    const next = open[index];
    if (next === undefined) return yield* solveTasks(tally, tasks, meter);
    if ((meter.stepsLeft -= effortOf(tally, all)) < 0) yield;
    if (
      !isPlausible(
        tally,
        all.map((task) => restOf(tally, task)),
      )
    )
      return undefined;
    if (!(yield* solveTasks(tally, tasks, meter))) return undefined;
    for (const [choice, { options, count }] of next.choices.entries()) {
      next.row[next.task.request] = choice;
      const found = options.length >= count ? yield* choose(index + 1) : undefined;
      if (found !== undefined) return found;
    }
    next.row[next.task.request] = -1;
    return undefined;
  }

  return yield* choose(0);
}

/** False only if the claims surely cannot each be met as many times as `copies` says. */
export function isPlausibleInBulk(problem: Problem, copies: readonly number[]): boolean {
  const tally = new Tally(problem);
  const rests = problem.wants.flatMap(({ requests }, want) =>
    requests.map((choices) => restOf(tally, relaxed(choices), copies[want])),
  );
  return isPlausible(tally, rests);
}
