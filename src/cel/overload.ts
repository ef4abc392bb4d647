import { type Type, typeParameter } from "./types.ts";
import type { Value } from "./values.ts";

/** What is known of an argument before it is evaluated. */
export interface Bound {
  /** The greatest size; infinite if nothing bounds it. */
  readonly size: number;
  /** The same for a list's items. */
  readonly itemSize: number;
  /** The value, if it is written out. */
  readonly literal: Value | undefined;
}

export interface Traits {
  /** The price, from the sizes of the first two arguments: their bounds in an estimate, and the real ones in a run. The default is 1. */
  readonly cost?: (a: number, b: number) => number;
  /** Replaces `cost` in an estimate. */
  readonly estimate?: (a: Bound, b: Bound, c: Bound) => number;
  readonly resultSize?: (a: Bound, b: Bound, c: Bound) => number;
  /**
   * Says what is wrong with an argument that is written out, so that the expression is refused before it runs.
   * `listed` gives the types in a list that is written out after it.
   */
  readonly literalFault?: (text: string, position: number, listed?: readonly Type[]) => string | undefined;
}

/** One signature of a function or operator. */
export interface Overload extends Traits {
  readonly name: string;
  readonly isMethod: boolean;
  readonly params: readonly Type[];
  readonly result: Type;
  /** Called only with values that `params` hold. */
  run(this: void, ...args: Value[]): Value;
}

type Arguments<Params> = { -readonly [I in keyof Params]: Params[I] extends Type<infer V> ? V : never };

function declare(isMethod: boolean) {
  return <const Params extends readonly Type[], Result extends Value>(
    name: string,
    params: Params,
    result: Type<Result>,
    run: (...args: Arguments<Params>) => NoInfer<Result>,
    traits?: Traits,
  ): Overload => ({ name, isMethod, params, result, run: run as Overload["run"], ...traits });
}

export const func = declare(false);
/** The first parameter is the receiver. */
export const method = declare(true);

export const A = typeParameter("A");
export const B = typeParameter("B");

/** Functions by name. */
export type Library = ReadonlyMap<string, readonly Overload[]>;
