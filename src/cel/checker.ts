import { MAX_DEPTH, type Member, type Node, type NodeOf } from "./ast.ts";
import { CompileError } from "./errors.ts";
import type { Library, Overload } from "./overload.ts";
import {
  accepts,
  type Bindings,
  BOOL,
  BYTES,
  DOUBLE,
  DYN,
  formatType,
  INT,
  isDynamic,
  listType,
  mapType,
  NULL,
  optionalType,
  ORDERED_TYPES,
  STRING,
  substitute,
  TYPE,
  type Type,
  UINT,
  unify,
  UNKNOWN,
} from "./types.ts";
import { TypeValue } from "./values.ts";

export interface Environment {
  readonly variables: Readonly<Record<string, Type>>;
  /** Allows `cel.bind`, which device selectors have and validation rules do not. */
  readonly hasBind?: boolean;
  /**
   * An API server, perhaps a later one, has accepted the expression already. That allows what 1.34 refuses in a new
   * one: `sort` and the other list transformations, field names in backticks, and literals such as `[1, "a"]`.
   */
  readonly isStored?: boolean;
}

/** What checking learns about an expression. */
export interface Checked {
  readonly type: Type;
  /** For each call, the overloads that its arguments' types leave open. */
  readonly overloads: ReadonlyMap<Node, readonly Overload[]>;
  readonly types: ReadonlyMap<Node, Type>;
  /** Names such as `int`, which stand for types. */
  readonly typeNames: ReadonlyMap<Node, TypeValue>;
  readonly usedVariables: ReadonlySet<string>;
}

const TYPE_NAMES = new Set([
  ..."bool int uint double string bytes list map null_type type optional_type net.IP net.CIDR".split(" "),
  "google.protobuf.Timestamp",
  "google.protobuf.Duration",
]);
const LITERAL_TYPES: readonly Type[] = [BOOL, INT, UINT, DOUBLE, STRING, BYTES, NULL];

type Locals = ReadonlyMap<string, Type>;

function dottedName(node: Node, partsLeft = 3): string | undefined {
  if (node.kind === "name") return node.name;
  if (node.kind !== "select" || partsLeft === 1) return undefined;
  const above = dottedName(node.operand, partsLeft - 1);
  return above && `${above}.${node.field}`;
}

function depthOf(type: Type | undefined): number {
  return type ? 1 + depthOf(type.item) : 0;
}

export function check(root: Node, source: string, environment: Environment, library: Library): Checked {
  const overloads = new Map<Node, readonly Overload[]>();
  const types = new Map<Node, Type>();
  const typeNames = new Map<Node, TypeValue>();
  const usedVariables = new Set<string>();
  const variables = new Map(Object.entries(environment.variables));
  let depth = 0;
  /** The arguments of `format` may be of mixed types. */
  let formatDepth = 0;

  function refuse(node: Node, detail: string): never {
    throw new CompileError(source, node.at, detail);
  }

  function undeclared(node: Node, name: string): never {
    return refuse(node, `undeclared reference to '${name}' (in container '')`);
  }

  function noOverload(node: Node, name: string, args: readonly Type[], isMethod = false): never {
    const names = args.map(formatType);
    const receiver = isMethod ? `${names.shift()}.` : "";
    return refuse(node, `found no matching overload for '${name}' applied to '${receiver}(${names.join(", ")})'`);
  }

  function mismatch(node: Node, wanted: Type, found: Type): never {
    return refuse(node, `expected type '${formatType(wanted)}' but found '${formatType(found)}'`);
  }

  function expect(node: Node, locals: Locals, wanted: Type): Type {
    const type = visit(node, locals);
    return unify(wanted, type) ? type : mismatch(node, wanted, type);
  }

  function contentOf(node: Node, locals: Locals): Type {
    return expect(node, locals, optionalType(DYN)).item ?? DYN;
  }

  function visit(node: Node, locals: Locals): Type {
    if (++depth > MAX_DEPTH) refuse(node, "max recursion depth exceeded");
    const type = infer(node, locals);
    if (depthOf(type) > MAX_DEPTH) refuse(node, "max recursion depth exceeded");
    depth--;
    types.set(node, type);
    return type;
  }

  function asTypeName(node: Node): Type | undefined {
    const name = dottedName(node);
    if (name === undefined || !TYPE_NAMES.has(name)) return undefined;
    typeNames.set(node, new TypeValue(name));
    return TYPE;
  }

  function infer(node: Node, locals: Locals): Type {
    switch (node.kind) {
      case "literal":
        return LITERAL_TYPES.find((type) => type.holds(node.value)) ?? DYN;
      case "name":
        if (!locals.has(node.name)) usedVariables.add(node.name);
        return locals.get(node.name) ?? variables.get(node.name) ?? asTypeName(node) ?? undeclared(node, node.name);
      case "select":
        return asTypeName(node) ?? access(node, locals, (holder) => fieldType(node, holder));
      case "has":
        access(node, locals, (holder) => fieldType(node, holder));
        return BOOL;
      case "index":
        return access(node, locals, (holder) => itemType(node, holder, visit(node.key, locals)));
      case "call":
        return call(node, locals);
      case "logic":
        for (const operand of node.operands) expect(operand, locals, BOOL);
        return BOOL;
      case "choice": {
        const test = visit(node.test, locals);
        const ifTrue = visit(node.ifTrue, locals);
        const ifFalse = visit(node.ifFalse, locals);
        return (unify(test, BOOL) && unify(ifTrue, ifFalse)) ?? noOverload(node, "_?_:_", [test, ifTrue, ifFalse]);
      }
      case "list":
        return listType(commonType(node.items, locals));
      case "map": {
        const keys = node.entries.map(({ key }) => ({ value: key, isOptional: false }));
        return mapType(commonType(keys, locals), commonType(node.entries, locals));
      }
      case "loop":
        return loop(node, locals);
      case "bind":
        return bind(node, locals);
    }
  }

  /** Once a step of a path is optional, so are all that follow. */
  function access(node: NodeOf<"select" | "has" | "index">, locals: Locals, step: (holder: Type) => Type): Type {
    const operand = visit(node.operand, locals);
    if (operand.kind === "optional") return optionalType(step(operand.item ?? DYN));
    return node.kind !== "has" && node.isOptional ? optionalType(step(operand)) : step(operand);
  }

  function fieldType(node: NodeOf<"select" | "has">, holder: Type): Type {
    if (holder.field) return holder.field(node.field) ?? refuse(node, `undefined field '${node.field}'`);
    if (holder.kind === "map" || isDynamic(holder)) return holder.item ?? DYN;
    return refuse(node, `type '${formatType(holder)}' does not support field selection`);
  }

  function itemType(node: NodeOf<"index">, holder: Type, key: Type): Type {
    if (isDynamic(holder)) return DYN;
    if (holder.item && holder.kind !== "optional" && unify(holder.key ?? INT, key)) return holder.item;
    return noOverload(node, node.isOptional ? "_[?_]" : "_[_]", [holder, key]);
  }

  function commonType(members: readonly Member[], locals: Locals): Type {
    let common = UNKNOWN;
    for (const { value, isOptional } of members) {
      const type = isOptional ? contentOf(value, locals) : visit(value, locals);
      const unified = unify(common, type);
      const differs = !unified || (common !== UNKNOWN && type !== UNKNOWN && common.name !== type.name);
      if (differs && !environment.isStored && formatDepth === 0) mismatch(value, common, type);
      common = unified ?? DYN;
    }
    return common;
  }

  function call(node: NodeOf<"call">, locals: Locals): Type {
    const isFormat = Number(node.name === "format");
    formatDepth += isFormat;
    const args = node.args.map((arg) => visit(arg, locals));
    formatDepth -= isFormat;
    const open: Overload[] = [];
    let result: Type | undefined;
    for (const overload of library.get(node.name) ?? undeclared(node, node.name)) {
      const { isMethod, params } = overload;
      const bindings: Bindings = new Map();
      if (isMethod !== node.isMethod || params.length !== args.length) continue;
      if (!params.every((param, i) => accepts(param, args[i] ?? DYN, bindings))) continue;
      open.push(overload);
      const type = substitute(overload.result, bindings);
      result = result === undefined || formatType(result) === formatType(type) ? type : DYN;
    }
    node.args.forEach((arg, position) => {
      if (arg.kind !== "literal" || typeof arg.value !== "string") return;
      const next = node.args[position + 1];
      const listed = next?.kind === "list" ? next.items.map(({ value }) => types.get(value) ?? DYN) : undefined;
      const fault = open[0]?.literalFault?.(arg.value, position, listed);
      if (fault !== undefined) refuse(arg, fault);
    });
    overloads.set(node, open);
    return result ?? noOverload(node, node.name, args, node.isMethod);
  }

  function loop(node: NodeOf<"loop">, outer: Locals): Type {
    if (node.macro === "sortBy" && !environment.isStored) undeclared(node, node.macro);
    const range = visit(node.range, outer);
    if (range.kind !== "list" && range.kind !== "map" && !isDynamic(range)) {
      const detail = "cannot be range of a comprehension (must be list, map, or dynamic)";
      refuse(node.range, `expression of type '${formatType(range)}' ${detail}`);
    }
    const item = range.item ?? DYN;
    const key = range.kind === "list" ? INT : (range.key ?? DYN);
    const nameTypes = node.names.length === 1 && range.kind === "list" ? [item] : [key, item];
    const locals = new Map(outer);
    node.names.forEach((name, i) => locals.set(name, nameTypes[i] ?? DYN));
    if (node.filter) expect(node.filter, locals, BOOL);
    switch (node.macro) {
      case "map":
        return listType(visit(node.body, locals));
      case "transformMap":
        return mapType(key, visit(node.body, locals));
      case "transformMapEntry": {
        const entries = expect(node.body, locals, mapType(DYN, DYN));
        return mapType(entries.key ?? DYN, entries.item ?? DYN);
      }
      case "sortBy": {
        const rank = visit(node.body, locals);
        const isSortable = range.kind !== "map" && ORDERED_TYPES.some((type) => unify(type, rank));
        return isSortable ? range : noOverload(node, "sortBy", [range, rank], true);
      }
      default:
        expect(node.body, locals, BOOL);
        return BOOL;
    }
  }

  function bind(node: NodeOf<"bind">, outer: Locals): Type {
    if (node.macro === "bind" && !environment.hasBind) undeclared(node, "cel");
    const value = node.macro === "bind" ? visit(node.value, outer) : contentOf(node.value, outer);
    const locals = new Map(outer).set(node.name, value);
    if (node.macro === "bind") return visit(node.body, locals);
    return optionalType(node.macro === "optMap" ? visit(node.body, locals) : contentOf(node.body, locals));
  }

  return { type: visit(root, new Map()), overloads, types, typeNames, usedVariables };
}
