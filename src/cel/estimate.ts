import type { Node, NodeOf } from "./ast.ts";
import type { Checked } from "./checker.ts";
import { LIST_COST, MAP_COST } from "./compiler.ts";
import { LOOP_COSTS } from "./loops.ts";
import { times } from "./meter.ts";
import type { Bound } from "./overload.ts";
import { DYN, isDynamic, type Type } from "./types.ts";
import { sizeOf } from "./values.ts";

/** What bounds a value: a size that was worked out, or the declared type of the place that it was read from. */
interface Extent {
  readonly size?: number;
  readonly declared?: Type;
}

interface Estimate extends Extent {
  readonly cost: number;
  /** It was not reached from a variable by selecting and indexing alone. */
  readonly isComputed?: boolean;
}

type Locals = ReadonlyMap<string, Omit<Estimate, "cost">>;

const FIXED_SIZE = new Set(["bool", "int", "uint", "double", "null", "timestamp", "duration"]);
const NO_ARGUMENT: Bound = { size: 0, itemSize: 0, literal: undefined };

function totalCost(estimates: readonly Estimate[]): number {
  return estimates.reduce((sum, { cost }) => sum + cost, 0);
}

/**
 * The most that an evaluation can cost, as Kubernetes reckons it. It must accept and refuse the same expressions,
 * so it shares one oddity: a part of a computed value is taken to be as large as the first variable.
 */
export function estimateCost(root: Node, variables: Readonly<Record<string, Type>>, checked: Checked): number {
  const [firstVariable] = Object.values(variables);
  const typeOf = (node: Node): Type => checked.types.get(node) ?? DYN;
  const computed = (cost: number, size?: number): Estimate => ({ cost, size, isComputed: true });
  const partOf = ({ declared, isComputed }: Estimate, part: (holder: Type) => Type | undefined): Extent => ({
    declared: isComputed ? firstVariable : declared && part(declared),
  });

  function maxSize(node: Node, { size, declared }: Extent): number {
    return size ?? declared?.maxSize ?? (FIXED_SIZE.has(typeOf(node).name) ? 1 : Infinity);
  }

  function visit(node: Node, locals: Locals): Estimate {
    const child = (inner: Node): Estimate => visit(inner, locals);
    if (checked.typeNames.has(node)) return { cost: 1, declared: firstVariable };
    switch (node.kind) {
      case "literal":
        return computed(0, sizeOf(node.value));
      case "name":
        return { ...locals.get(node.name), cost: 1 };
      case "has":
        return computed(child(node.operand).cost);
      case "select": {
        const operand = child(node.operand);
        if (node.isOptional) return computed(operand.cost + 1);
        const holder = typeOf(node.operand);
        const field = (type: Type): Type | undefined =>
          type.field?.(node.field) ?? (type.item && isDynamic(type.item) ? type.item : undefined);
        return { ...partOf(operand, field), cost: operand.cost + (holder.field || holder.key ? 1 : 0) };
      }
      case "index": {
        const operand = child(node.operand);
        const cost = operand.cost + child(node.key).cost + 1;
        return node.isOptional ? computed(cost) : { ...partOf(operand, ({ item }) => item), cost };
      }
      case "call":
        return call(node, locals);
      case "logic":
        return computed(totalCost(node.operands.map(child)));
      case "choice": {
        const [a, b] = [child(node.ifTrue), child(node.ifFalse)];
        const size = Math.max(maxSize(node.ifTrue, a), maxSize(node.ifFalse, b));
        return computed(child(node.test).cost + Math.max(a.cost, b.cost), size);
      }
      case "list":
        return computed(LIST_COST + totalCost(node.items.map(({ value }) => child(value))), node.items.length);
      case "map": {
        const parts = node.entries.flatMap(({ key, value }) => [child(key), child(value)]);
        return computed(MAP_COST + totalCost(parts), node.entries.length);
      }
      case "loop":
        return loop(node, locals);
      case "bind": {
        const value = child(node.value);
        const isPlain = node.macro === "bind";
        const body = visit(node.body, new Map(locals).set(node.name, isPlain ? value : {}));
        if (isPlain) return computed(LIST_COST + value.cost + body.cost, maxSize(node.body, body));
        return computed(LIST_COST + 2 * value.cost + 3 + body.cost);
      }
    }
  }

  function call(node: NodeOf<"call">, locals: Locals): Estimate {
    let argumentsCost = 0;
    const [a = NO_ARGUMENT, b = NO_ARGUMENT, c = NO_ARGUMENT] = node.args.map((arg): Bound => {
      const estimate = visit(arg, locals);
      argumentsCost += estimate.cost;
      const itemName = typeOf(arg).item?.name;
      return {
        size:
          node.name === "_==_" && typeOf(arg).kind === "opaque"
            ? (estimate.size ?? estimate.declared?.maxSize ?? 1)
            : maxSize(arg, estimate),
        itemSize: itemName === "string" || itemName === "bytes" ? (estimate.declared?.item?.maxSize ?? Infinity) : 0,
        literal: arg.kind === "literal" ? arg.value : undefined,
      };
    });
    let own = 0;
    let size: number | undefined;
    for (const { cost, estimate, resultSize } of checked.overloads.get(node) ?? []) {
      own = Math.max(own, estimate?.(a, b, c) ?? cost?.(a.size, b.size) ?? 1);
      if (resultSize) size = Math.max(size ?? 0, resultSize(a, b, c));
    }
    return computed(own + argumentsCost, size);
  }

  function loop(node: NodeOf<"loop">, outer: Locals): Estimate {
    const range = visit(node.range, outer);
    const key = partOf(range, (type) => type.key);
    const item = partOf(range, (type) => type.item);
    const extents = node.names.length === 1 && typeOf(node.range).kind === "list" ? [item] : [key, item];
    const locals = new Map(outer);
    node.names.forEach((name, i) => locals.set(name, extents[i] ?? {}));
    const { turn, once } = LOOP_COSTS[node.macro];
    const count = maxSize(node.range, range);
    const each = turn + visit(node.body, locals).cost + (node.filter ? visit(node.filter, locals).cost : 0);
    return computed(range.cost + once + times(count, each), typeOf(node).item ? count : undefined);
  }

  return visit(root, new Map(Object.entries(variables).map(([name, declared]) => [name, { declared }]))).cost;
}
