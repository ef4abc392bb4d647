import { lazy } from "../../../api/lazy.ts";

export type Expressions = typeof import("./expressions.ts");

/** The CEL compiler is loaded when the first expression is met. */
export const loadExpressions = lazy((): Promise<Expressions> => import("./expressions.ts"));
