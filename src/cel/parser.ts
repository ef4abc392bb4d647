import { MAX_DEPTH, type Member, type Node } from "./ast.ts";
import { CompileError } from "./errors.ts";
import { syntaxError, type Token, tokenize } from "./lexer.ts";
import { expandMacro } from "./macros.ts";
import { Uint, type Value } from "./values.ts";

const MAX_LENGTH = 100_000;

const KEYWORD_VALUES = new Map<string, Value>([
  ["true", true],
  ["false", false],
  ["null", null],
]);

/** Words that cannot name a variable. */
export const RESERVED_WORDS: ReadonlySet<string> = new Set([
  ...KEYWORD_VALUES.keys(),
  ..."in as break const continue else for function if import let loop package namespace return var void while".split(
    " ",
  ),
]);

/** Binary operators, the loosest first. */
const PRECEDENCE = [
  ["==", "!=", "<", "<=", ">", ">=", "in"],
  ["+", "-"],
  ["*", "/", "%"],
];

/** `isFunction` tells `sets.contains(a, b)` from a method call on a variable. */
export function parse(source: string, hasBackticks: boolean, isFunction: (name: string) => boolean): Node {
  if (source.length > MAX_LENGTH)
    throw new CompileError(
      "",
      0,
      `expression code point size exceeds limit: size: ${source.length}, limit ${MAX_LENGTH}`,
    );
  const tokens = tokenize(source);
  const quoted = hasBackticks ? undefined : tokens.find(({ kind }) => kind === "quotedName");
  if (quoted) throw new CompileError(source, quoted.at, "unsupported syntax: '`'");
  return new Parser(source, tokens, isFunction).whole();
}

class Parser {
  private readonly source: string;
  private readonly isFunction: (name: string) => boolean;
  private readonly tokens: readonly Token[];
  private position = 0;
  private depth = 0;

  constructor(source: string, tokens: readonly Token[], isFunction: (name: string) => boolean) {
    this.source = source;
    this.isFunction = isFunction;
    this.tokens = tokens;
  }

  whole(): Node {
    const node = this.expression();
    if (this.peek().kind !== "end") throw this.unexpected("the end");
    return node;
  }

  private peek(ahead = 0): Token {
    return this.tokens[this.position + ahead] ?? { kind: "end", text: "<EOF>", at: this.source.length };
  }

  private sees(text: string): boolean {
    const token = this.peek();
    return token.text === text && (token.kind === "symbol" || token.kind === "name");
  }

  private take(text: string): boolean {
    if (!this.sees(text)) return false;
    this.position++;
    return true;
  }

  private expect(text: string): void {
    if (!this.take(text)) throw this.unexpected(`'${text}'`);
  }

  private unexpected(wanted: string): CompileError {
    const { at, text } = this.peek();
    return syntaxError(this.source, at, `mismatched input '${text}' expecting ${wanted}`);
  }

  private expression(): Node {
    if (++this.depth > MAX_DEPTH)
      throw new CompileError(this.source, this.peek().at, `expression recursion limit exceeded: ${MAX_DEPTH}`);
    let node = this.logic("||");
    const { at } = this.peek();
    if (this.take("?")) {
      const ifTrue = this.logic("||");
      this.expect(":");
      node = { kind: "choice", at, test: node, ifTrue, ifFalse: this.expression() };
    }
    this.depth--;
    return node;
  }

  private logic(symbol: "&&" | "||"): Node {
    const operand = (): Node => (symbol === "||" ? this.logic("&&") : this.binary(0));
    const first = operand();
    const { at } = this.peek();
    const operands = [first];
    while (this.take(symbol)) operands.push(operand());
    return operands.length === 1 ? first : { kind: "logic", at, name: `_${symbol}_`, operands };
  }

  private binary(level: number): Node {
    const symbols = PRECEDENCE[level];
    if (!symbols) return this.unary();
    let node = this.binary(level + 1);
    for (;;) {
      const { at, text } = this.peek();
      if (!symbols.includes(text) || !this.take(text)) return node;
      const name = text === "in" ? "@in" : `_${text}_`;
      node = { kind: "call", at, name, isMethod: false, args: [node, this.binary(level + 1)] };
    }
  }

  private seesNegativeNumber(): boolean {
    const { kind } = this.peek(1);
    return this.sees("-") && (kind === "int" || kind === "double");
  }

  private unary(): Node {
    const { at, text } = this.peek();
    let count = 0;
    if ((text === "!" || text === "-") && !this.seesNegativeNumber()) while (this.take(text)) count++;
    const operand = this.member();
    return count % 2 === 0 ? operand : { kind: "call", at, name: `${text}_`, isMethod: false, args: [operand] };
  }

  private member(): Node {
    let node = this.primary();
    for (;;) {
      const { at } = this.peek();
      if (this.take(".")) node = this.selection(node, at);
      else if (this.take("[")) {
        const isOptional = this.take("?");
        node = { kind: "index", at, operand: node, key: this.expression(), isOptional };
        this.expect("]");
      } else return node;
    }
  }

  private selection(operand: Node, at: number): Node {
    const isOptional = this.take("?");
    const { kind, text } = this.peek();
    const isName = kind === "name" && text !== "in" && !KEYWORD_VALUES.has(text);
    if (!isName && kind !== "quotedName") throw this.unexpected("a field name");
    this.position++;
    if (!isName || isOptional || !this.sees("("))
      return { kind: "select", at, operand, field: isName ? text : text.slice(1, -1), isOptional };
    if (operand.kind === "name" && this.isFunction(`${operand.name}.${text}`))
      return this.call(`${operand.name}.${text}`, []);
    return this.call(text, [operand]);
  }

  private call(name: string, args: Node[]): Node {
    const { at } = this.peek();
    const isMethod = args.length > 0;
    this.expect("(");
    if (!this.sees(")"))
      do args.push(this.expression());
      while (this.take(","));
    this.expect(")");
    return expandMacro({ kind: "call", at, name, isMethod, args }, this.source);
  }

  /** The rest of a list or map literal, which may end in a comma. */
  private members<T extends Member>(closing: string, read: (isOptional: boolean) => T): T[] {
    const members: T[] = [];
    while (!this.sees(closing)) {
      members.push(read(this.take("?")));
      if (!this.take(",")) break;
    }
    this.expect(closing);
    return members;
  }

  private primary(): Node {
    const { at, kind } = this.peek();
    if (this.take("(")) {
      const node = this.expression();
      this.expect(")");
      return node;
    }
    if (this.take("["))
      return { kind: "list", at, items: this.members("]", (isOptional) => ({ isOptional, value: this.expression() })) };
    if (this.take("{")) {
      const entries = this.members("}", (isOptional) => {
        const key = this.expression();
        this.expect(":");
        return { isOptional, key, value: this.expression() };
      });
      return { kind: "map", at, entries };
    }
    if (this.take(".") || kind === "name") return this.name();
    const isNegative = this.seesNegativeNumber() && this.take("-");
    const value = this.constant(isNegative);
    this.position++;
    return { kind: "literal", at, value };
  }

  private name(): Node {
    const { at, kind, text } = this.peek();
    if (kind !== "name") throw this.unexpected("a name");
    this.position++;
    const value = KEYWORD_VALUES.get(text);
    if (value !== undefined) return { kind: "literal", at, value };
    if (RESERVED_WORDS.has(text)) throw new CompileError(this.source, at, `reserved identifier: ${text}`);
    return this.sees("(") ? this.call(text, []) : { kind: "name", at, name: text };
  }

  private constant(isNegative: boolean): Value {
    const { at, kind, text } = this.peek();
    const inRange = (value: Value, fits: boolean): Value => {
      if (!fits) throw new CompileError(this.source, at, `invalid ${kind} literal`);
      return value;
    };
    switch (kind) {
      case "string":
        return text;
      case "bytes":
        return Buffer.from(text, "latin1");
      case "double":
        return inRange(isNegative ? -Number(text) : Number(text), Number.isFinite(Number(text)));
      case "int": {
        const value = isNegative ? -BigInt(text) : BigInt(text);
        return inRange(value, BigInt.asIntN(64, value) === value);
      }
      case "uint": {
        const value = BigInt(text.slice(0, -1));
        return inRange(new Uint(value), value < 2n ** 64n);
      }
      default:
        throw this.unexpected("an expression");
    }
  }
}
