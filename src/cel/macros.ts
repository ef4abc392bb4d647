import type { LoopMacro, Node, NodeOf } from "./ast.ts";
import { CompileError } from "./errors.ts";

/** By name and number of arguments: the loop, and how many of the arguments are variables. */
const LOOPS = new Map<string, readonly [LoopMacro, number]>([
  ["all/2", ["all", 1]],
  ["all/3", ["all", 2]],
  ["exists/2", ["exists", 1]],
  ["exists/3", ["exists", 2]],
  ["exists_one/2", ["existsOne", 1]],
  ["exists_one/3", ["existsOne", 2]],
  ["existsOne/3", ["existsOne", 2]],
  ["filter/2", ["map", 1]],
  ["map/2", ["map", 1]],
  ["map/3", ["map", 1]],
  ["sortBy/2", ["sortBy", 1]],
  ["transformList/3", ["map", 2]],
  ["transformList/4", ["map", 2]],
  ["transformMap/3", ["transformMap", 2]],
  ["transformMap/4", ["transformMap", 2]],
  ["transformMapEntry/3", ["transformMapEntry", 2]],
  ["transformMapEntry/4", ["transformMapEntry", 2]],
]);

/** Gives the node that a call stands for if it is a macro, and otherwise the call. */
export function expandMacro(call: NodeOf<"call">, source: string): Node {
  const { at, name, isMethod, args } = call;
  const [first, second, third] = args;
  const last = args.at(-1);
  if (!first || !last) return call;
  const variable = (node: Node): string => {
    if (node.kind !== "name") throw new CompileError(source, node.at, "argument must be a simple name");
    return node.name;
  };

  if (!isMethod && name === "has" && args.length === 1) {
    if (first.kind !== "select" || first.isOptional)
      throw new CompileError(source, first.at, "invalid argument to has() macro");
    return { kind: "has", at, operand: first.operand, field: first.field };
  }
  if (!isMethod || !second || !third) return call;
  if (name === "bind" && args.length === 4 && first.kind === "name" && first.name === "cel")
    return { kind: "bind", at, macro: name, name: variable(second), value: third, body: last };
  if ((name === "optMap" || name === "optFlatMap") && args.length === 3)
    return { kind: "bind", at, macro: name, name: variable(second), value: first, body: last };

  const loop = LOOPS.get(`${name}/${args.length - 1}`);
  if (!loop) return call;
  const [macro, variableCount] = loop;
  const names = args.slice(1, 1 + variableCount).map(variable);
  if (names[0] === names[1]) throw new CompileError(source, third.at, `duplicate variable name: ${names[0]}`);
  if (name === "filter") return { kind: "loop", at, macro, range: first, names, filter: last, body: second };
  const filter = args.length === variableCount + 3 ? args.at(-2) : undefined;
  return { kind: "loop", at, macro, range: first, names, filter, body: last };
}
