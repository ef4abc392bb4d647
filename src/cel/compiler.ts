import { asBool, contentOf, hasField, lookUp, lookUpOptional } from "./access.ts";
import type { Member, Node, NodeOf } from "./ast.ts";
import type { Checked } from "./checker.ts";
import { EvalError, noSuchOverload } from "./errors.ts";
import { attempt, compileLoop, type Frame, outcomeOf, type Step } from "./loops.ts";
import { spend } from "./meter.ts";
import type { Overload } from "./overload.ts";
import { BuiltMap, Optional, sizeOf, type Value } from "./values.ts";

export const LIST_COST = 10;
export const MAP_COST = 30;

/** Values are checked even where types were: `dyn` and nullable fields let anything through. */
function compileCall(overloads: readonly Overload[], args: readonly Step[]): Step {
  const [only] = overloads;
  const [left, right] = args;
  const [leftType, rightType] = only?.params ?? [];
  if (overloads.length === 1 && args.length <= 2 && only && left && leftType) {
    const { run, cost } = only;
    return (frame) => {
      const a = left(frame);
      const b = right ? right(frame) : null;
      spend(cost ? cost(sizeOf(a), sizeOf(b)) : 1);
      if (!leftType.holds(a)) noSuchOverload();
      if (rightType === undefined) return run(a);
      return rightType.holds(b) ? run(a, b) : noSuchOverload();
    };
  }
  return (frame) => {
    const values = args.map((arg) => arg(frame));
    const { run, cost } =
      overloads.find(({ params }) => values.every((value, i) => params[i]?.holds(value))) ?? noSuchOverload();
    spend(cost ? cost(sizeOf(values[0] ?? null), sizeOf(values[1] ?? null)) : 1);
    return run(...values);
  };
}

function compileLogic(operands: readonly Step[], decisive: boolean): Step {
  return (frame) => {
    let failure: EvalError | undefined;
    for (const operand of operands) {
      const result = attempt(operand, frame);
      if (result === decisive) return decisive;
      if (result instanceof EvalError) failure ??= result;
    }
    if (failure) throw failure;
    return !decisive;
  };
}

/** Turns a checked expression into closures. `scope` lists the variables by slot; a later name hides an earlier one. */
export function compileNode(node: Node, scope: readonly string[], checked: Checked): Step {
  const child = (inner: Node, ...names: string[]): Step =>
    compileNode(inner, names.length > 0 ? [...scope, ...names] : scope, checked);
  const member = ({ value, isOptional }: Member): ((frame: Frame) => Value | undefined) => {
    const step = child(value);
    return isOptional ? (frame) => contentOf(step(frame)) : step;
  };
  const typeName = checked.typeNames.get(node);
  if (typeName) return () => typeName;

  switch (node.kind) {
    case "literal": {
      const { value } = node;
      return () => value;
    }
    case "name": {
      const slot = scope.lastIndexOf(node.name);
      return (frame) => {
        spend(1);
        const value = frame[slot];
        if (value instanceof EvalError) throw value;
        return value ?? null;
      };
    }
    case "select":
    case "index": {
      const operand = child(node.operand);
      const key = child(node.kind === "index" ? node.key : { kind: "literal", at: node.at, value: node.field });
      const read = node.isOptional ? lookUpOptional : lookUp;
      return (frame) => {
        spend(1);
        return read(operand(frame), key(frame));
      };
    }
    case "has": {
      const operand = child(node.operand);
      return (frame) => hasField(operand(frame), node.field);
    }
    case "call": {
      const args = node.args.map((arg) => child(arg));
      return compileFallback(node, args) ?? compileCall(checked.overloads.get(node) ?? [], args);
    }
    case "logic":
      return compileLogic(
        node.operands.map((operand) => child(operand)),
        node.name === "_||_",
      );
    case "choice": {
      const test = child(node.test);
      const ifTrue = child(node.ifTrue);
      const ifFalse = child(node.ifFalse);
      return (frame) => (asBool(test(frame)) ? ifTrue(frame) : ifFalse(frame));
    }
    case "list": {
      const constants = node.items.flatMap(({ value, isOptional }) =>
        value.kind === "literal" && !isOptional ? [value.value] : [],
      );
      if (constants.length === node.items.length) return () => constants;
      const items = node.items.map(member);
      return (frame) => {
        spend(Math.max(LIST_COST, items.length));
        return items.map((item) => item(frame)).filter((item) => item !== undefined);
      };
    }
    case "map": {
      const entries = node.entries.map((entry) => ({ key: child(entry.key), value: member(entry) }));
      return (frame) => {
        spend(Math.max(MAP_COST, entries.length));
        const map = new BuiltMap();
        for (const entry of entries) {
          const key = entry.key(frame);
          const value = entry.value(frame);
          if (value !== undefined) map.set(key, value);
        }
        return map;
      };
    }
    case "loop":
      return compileLoop({
        macro: node.macro,
        range: child(node.range),
        slot: scope.length,
        hasTwoNames: node.names.length === 2,
        filter: node.filter && child(node.filter, ...node.names),
        body: child(node.body, ...node.names),
      });
    case "bind":
      return compileBind(node, scope.length, child(node.value), child(node.body, node.name));
  }
}

/** `or` and `orValue` evaluate their argument only if they need it. */
function compileFallback({ name }: NodeOf<"call">, [first, fallback]: readonly Step[]): Step | undefined {
  if ((name !== "or" && name !== "orValue") || !first || !fallback) return undefined;
  return (frame) => {
    const optional = first(frame);
    const content = contentOf(optional);
    if (content === undefined) return fallback(frame);
    return name === "or" ? optional : content;
  };
}

function compileBind({ macro }: NodeOf<"bind">, slot: number, value: Step, body: Step): Step {
  return (frame) => {
    const bound = macro === "bind" ? outcomeOf(value, frame) : contentOf(value(frame));
    if (bound === undefined) return Optional.none;
    frame[slot] = bound;
    return macro === "optMap" ? new Optional(body(frame)) : body(frame);
  };
}
