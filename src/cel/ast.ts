import type { Value } from "./values.ts";

export const MAX_DEPTH = 250;

/** `at` is the offset in the source that errors point to. */
export type Node = { readonly at: number } & (
  | { readonly kind: "literal"; readonly value: Value }
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "select"; readonly operand: Node; readonly field: string; readonly isOptional: boolean }
  | { readonly kind: "has"; readonly operand: Node; readonly field: string }
  | { readonly kind: "index"; readonly operand: Node; readonly key: Node; readonly isOptional: boolean }
  /** An operator is a call too, under a name such as `_+_`. A method's receiver is its first argument. */
  | { readonly kind: "call"; readonly name: string; readonly isMethod: boolean; readonly args: readonly Node[] }
  | { readonly kind: "logic"; readonly name: "_&&_" | "_||_"; readonly operands: readonly Node[] }
  | { readonly kind: "choice"; readonly test: Node; readonly ifTrue: Node; readonly ifFalse: Node }
  | { readonly kind: "list"; readonly items: readonly Member[] }
  | { readonly kind: "map"; readonly entries: readonly (Member & { readonly key: Node })[] }
  | {
      readonly kind: "loop";
      readonly macro: LoopMacro;
      readonly range: Node;
      /** A list's item or a map's key; with two names, the index or key and then the value. */
      readonly names: readonly string[];
      readonly filter: Node | undefined;
      readonly body: Node;
    }
  | {
      readonly kind: "bind";
      readonly macro: "bind" | "optMap" | "optFlatMap";
      readonly name: string;
      readonly value: Node;
      readonly body: Node;
    }
);

export type LoopMacro = "all" | "exists" | "existsOne" | "map" | "transformMap" | "transformMapEntry" | "sortBy";

export interface Member {
  readonly value: Node;
  /** Written `?value`: it is left out if it is `optional.none()`. */
  readonly isOptional: boolean;
}

export type NodeOf<Kind extends Node["kind"]> = Extract<Node, { kind: Kind }>;
