import { asBool } from "./access.ts";
import type { LoopMacro } from "./ast.ts";
import { COST_LIMIT_EXCEEDED, EvalError, noSuchOverload } from "./errors.ts";
import { sortedBy } from "./library/lists.ts";
import { spend } from "./meter.ts";
import { BuiltMap, CelMap, isList, type Value } from "./values.ts";

/** The values of the variables in scope, each in the slot that compilation gave it. A `cel.bind` fails only where its name is used. */
export type Frame = (Value | EvalError)[];
export type Step = (frame: Frame) => Value;

/** What Kubernetes charges for a loop's own bookkeeping, per turn and once. */
export const LOOP_COSTS: Readonly<Record<LoopMacro, { readonly turn: number; readonly once: number }>> = {
  all: { turn: 3, once: 1 },
  exists: { turn: 4, once: 1 },
  existsOne: { turn: 2, once: 2 },
  map: { turn: 12, once: 11 },
  sortBy: { turn: 12, once: 22 },
  transformMap: { turn: 3, once: 31 },
  transformMapEntry: { turn: 2, once: 31 },
};

export function outcomeOf(step: Step, frame: Frame): Value | EvalError {
  try {
    return step(frame);
  } catch (error) {
    if (error instanceof EvalError && error !== COST_LIMIT_EXCEEDED) return error;
    throw error;
  }
}

/** An operand of `&&` or `||`, whose failure counts only if no other operand decides. */
export function attempt(operand: Step, frame: Frame): boolean | EvalError {
  const outcome = outcomeOf(operand, frame);
  return typeof outcome === "boolean" || outcome instanceof EvalError ? outcome : new EvalError("no such overload");
}

export interface LoopParts {
  readonly macro: LoopMacro;
  readonly range: Step;
  readonly slot: number;
  readonly hasTwoNames: boolean;
  readonly filter: Step | undefined;
  readonly body: Step;
}

export function compileLoop({ macro, range, slot, hasTwoNames, filter, body }: LoopParts): Step {
  const { turn, once } = LOOP_COSTS[macro];

  /** Sets the variables for each member that passes the filter. `visit` returns true to stop. */
  function forEach(frame: Frame, visit: (first: Value) => boolean | void): void {
    const members = range(frame);
    spend(once);
    const take = (first: Value, second: Value): boolean | void => {
      frame[slot] = first;
      if (hasTwoNames) frame[slot + 1] = second;
      spend(1);
      if (filter && !asBool(filter(frame))) return false;
      spend(turn - 1);
      return visit(first);
    };
    if (isList(members)) members.some((item, i) => take(hasTwoNames ? BigInt(i) : item, item));
    else if (members instanceof CelMap) {
      for (const key of members.keys()) if (take(key, hasTwoNames ? (members.get(key) ?? null) : null)) break;
    } else noSuchOverload();
  }

  switch (macro) {
    case "all":
    case "exists": {
      const decisive = macro === "exists";
      return (frame) => {
        let outcome = !decisive as boolean | EvalError;
        forEach(frame, () => {
          const result = attempt(body, frame);
          if (result === decisive || typeof outcome === "boolean") outcome = result;
          return result === decisive;
        });
        if (outcome instanceof EvalError) throw outcome;
        return outcome;
      };
    }
    case "existsOne":
      return (frame) => {
        let count = 0;
        forEach(frame, () => {
          if (asBool(body(frame))) count++;
        });
        return count === 1;
      };
    case "map":
      return (frame) => {
        const items: Value[] = [];
        forEach(frame, () => void items.push(body(frame)));
        return items;
      };
    case "sortBy":
      return (frame) => {
        const ranked: { item: Value; rank: Value }[] = [];
        forEach(frame, (item) => void ranked.push({ item, rank: body(frame) }));
        return sortedBy(ranked, ({ rank }) => rank).map(({ item }) => item);
      };
    case "transformMap":
      return (frame) => {
        const map = new BuiltMap();
        forEach(frame, (key) => map.insert(key, body(frame)));
        return map;
      };
    case "transformMapEntry":
      return (frame) => {
        const map = new BuiltMap();
        forEach(frame, () => {
          const entries = body(frame);
          if (!(entries instanceof CelMap)) noSuchOverload();
          spend(entries.size);
          for (const key of entries.keys()) map.insert(key, entries.get(key) ?? null);
        });
        return map;
      };
  }
}
