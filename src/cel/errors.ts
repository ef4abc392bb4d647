/** An expression that cannot be compiled. The message has Kubernetes' layout: the place, the cause, and the line marked. */
export class CompileError extends Error {
  override readonly name = "CompileError";
  readonly line: number;
  readonly column: number;
  /** The cause alone. */
  readonly detail: string;

  constructor(source: string, offset: number, detail: string) {
    const linesAbove = source.slice(0, offset).split("\n");
    const before = linesAbove.at(-1) ?? "";
    const indent = Array.from(before).length;
    const text = before + (source.slice(offset).split("\n", 1)[0] ?? "");
    const marked =
      text === "" || text.length > 16_384 ? "" : `\n | ${text.replaceAll("\t", " ")}\n | ${".".repeat(indent)}^`;
    super(`ERROR: <input>:${linesAbove.length}:${indent + 1}: ${detail}${marked}`);
    this.line = linesAbove.length;
    this.column = indent + 1;
    this.detail = detail;
  }
}

/** What an evaluation gives in place of a value. It is no `Error`: `&&` and `||` absorb many, and a stack trace is dear. */
export class EvalError {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

/** The one failure that nothing absorbs. */
export const COST_LIMIT_EXCEEDED = new EvalError("operation cancelled: actual cost limit exceeded");

/** Ends the evaluation of the current operand. Hosts may call it from their maps and objects. */
export function fail(message: string): never {
  throw new EvalError(message);
}

export function noSuchOverload(): never {
  return fail("no such overload");
}
