import type { Member, Node, NodeOf } from "./ast.ts";
import type { Checked } from "./checker.ts";
import { LIST_COST, MAP_COST } from "./compiler.ts";
import { LOOP_COSTS } from "./loops.ts";
import { times } from "./meter.ts";
import type { Bound } from "./overload.ts";
import { bounded, DYN, INT, isDynamic, type Type, unify, UNKNOWN } from "./types.ts";
import { sizeOf } from "./values.ts";

/** The worst-case cost of an expression, and its type with every size bound that is known. */
interface Estimate {
  readonly cost: number;
  readonly type: Type;
}

type Locals = ReadonlyMap<string, Type>;

const FIXED_SIZE = new Set(["bool", "int", "uint", "double", "null"]);
const NO_ARGUMENT: Bound = { size: 0, itemSize: 0, literal: undefined };

function maxSizeOf(type: Type): number {
  return type.maxSize ?? (FIXED_SIZE.has(type.name) ? 1 : Infinity);
}

function totalCost(estimates: readonly Estimate[]): number {
  return estimates.reduce((sum, { cost }) => sum + cost, 0);
}

function widest(estimates: readonly Estimate[]): Type {
  return estimates.reduce((common, { type }) => unify(common, type) ?? DYN, UNKNOWN);
}

/** The most that an evaluation can cost, by Kubernetes' prices and the `maxSize` of the variables' types. */
export function estimateCost(root: Node, variables: Locals, checked: Checked): number {
  function visit(node: Node, locals: Locals): Estimate {
    const type = checked.types.get(node) ?? DYN;
    const child = (inner: Node): Estimate => visit(inner, locals);
    const member = ({ value }: Member): Estimate => child(value);
    if (checked.typeNames.has(node)) return { cost: 1, type };
    switch (node.kind) {
      case "literal":
        return { cost: 0, type: bounded(type, sizeOf(node.value)) };
      case "name":
        return { cost: 1, type: locals.get(node.name) ?? type };
      case "has":
        return { cost: child(node.operand).cost, type };
      case "select": {
        const operand = child(node.operand);
        const isFree = !node.isOptional && (isDynamic(operand.type) || operand.type.kind === "optional");
        return { cost: operand.cost + (isFree ? 0 : 1), type: memberType(operand.type, type) };
      }
      case "index": {
        const operand = child(node.operand);
        return { cost: operand.cost + child(node.key).cost + 1, type: memberType(operand.type, type) };
      }
      case "call":
        return call(node, node.args.map(child), type);
      case "logic":
        return { cost: totalCost(node.operands.map(child)), type };
      case "choice": {
        const branches = [child(node.ifTrue), child(node.ifFalse)];
        return { cost: child(node.test).cost + Math.max(...branches.map(({ cost }) => cost)), type: widest(branches) };
      }
      case "list": {
        const items = node.items.map(member);
        return { cost: LIST_COST + totalCost(items), type: { ...type, item: widest(items), maxSize: items.length } };
      }
      case "map": {
        const keys = node.entries.map(({ key }) => child(key));
        const values = node.entries.map(member);
        const cost = MAP_COST + totalCost(keys) + totalCost(values);
        return { cost, type: { ...type, key: widest(keys), item: widest(values), maxSize: keys.length } };
      }
      case "loop":
        return loop(node, locals, type);
      case "bind": {
        const value = child(node.value);
        const isPlain = node.macro === "bind";
        const body = visit(node.body, new Map(locals).set(node.name, isPlain ? value.type : (value.type.item ?? DYN)));
        const cost = isPlain ? value.cost : 2 * value.cost + 3;
        return { cost: LIST_COST + cost + body.cost, type: isPlain ? body.type : type };
      }
    }
  }

  function memberType(holder: Type, checkedType: Type): Type {
    return checkedType.kind === "optional" ? checkedType : (holder.item ?? checkedType);
  }

  function call(node: NodeOf<"call">, args: readonly Estimate[], type: Type): Estimate {
    const [a = NO_ARGUMENT, b = NO_ARGUMENT, c = NO_ARGUMENT] = args.map((arg, i): Bound => {
      const written = node.args[i];
      const { item = DYN } = arg.type;
      const isText = item.name === "string" || item.name === "bytes";
      const literal = written?.kind === "literal" ? written.value : undefined;
      return { size: maxSizeOf(arg.type), itemSize: isText ? maxSizeOf(item) : 0, literal };
    });
    let own = 0;
    let size: number | undefined;
    for (const { cost, estimate, resultSize } of checked.overloads.get(node) ?? []) {
      own = Math.max(own, estimate?.(a, b, c) ?? cost?.(a.size, b.size) ?? 1);
      if (resultSize) size = Math.max(size ?? 0, resultSize(a, b, c));
    }
    const isConcatenation = node.name === "_+_" && type.kind === "list";
    return { cost: own + totalCost(args), type: bounded(isConcatenation ? widest(args) : type, size) };
  }

  function loop(node: NodeOf<"loop">, outer: Locals, type: Type): Estimate {
    const range = visit(node.range, outer);
    const { kind, key = kind === "list" ? INT : DYN, item = DYN } = range.type;
    const nameTypes = node.names.length === 1 && kind === "list" ? [item] : [key, item];
    const locals = new Map(outer);
    node.names.forEach((name, i) => locals.set(name, nameTypes[i] ?? DYN));
    const body = visit(node.body, locals);
    const { turn, once } = LOOP_COSTS[node.macro];
    const count = maxSizeOf(range.type);
    const cost =
      range.cost + once + times(count, turn + body.cost + (node.filter ? visit(node.filter, locals).cost : 0));
    if (type.item === undefined) return { cost, type };
    return { cost, type: { ...type, item: node.macro === "map" ? body.type : type.item, maxSize: count } };
  }

  return visit(root, variables).cost;
}
