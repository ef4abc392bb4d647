import { CompileError } from "./errors.ts";

export interface Token {
  readonly kind: "symbol" | "name" | "quotedName" | "int" | "uint" | "double" | "string" | "bytes" | "end";
  /** As written, but for a string, which is decoded, and bytes, which are decoded to one character each. */
  readonly text: string;
  readonly at: number;
}

const BLANK = /[ \t\r\n\f]+|\/\/[^\n]*/y;
const OPENING_QUOTE = /([bB]?)([rR]?)("""|'''|"|')/y;
const PATTERNS: readonly (readonly [Token["kind"], RegExp])[] = [
  ["double", /\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+/y],
  ["uint", /(?:0x[\da-fA-F]+|\d+)[uU]/y],
  ["int", /0x[\da-fA-F]+|\d+/y],
  ["name", /[_a-zA-Z]\w*/y],
  ["quotedName", /`[\w./ -]+`/y],
  ["symbol", /[=!<>]=|&&|\|\||[-+*/%!<>?:.,()[\]{}]/y],
];
const ESCAPE = /\\(?:([abfnrtv\\?"'`])|([0-3][0-7]{2})|[xX]([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8}))/y;
const CONTROLS: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function matchAt(pattern: RegExp, source: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(source);
}

export function syntaxError(source: string, at: number, detail: string): CompileError {
  return new CompileError(source, at, `Syntax error: ${detail}`);
}

function readEscape(source: string, at: number, isBytes: boolean): { text: string; length: number } {
  const match = matchAt(ESCAPE, source, at);
  if (!match) throw syntaxError(source, at, `invalid escape sequence '${source.slice(at, at + 2)}'`);
  const [{ length }, letter, octal, byte, short, long] = match;
  if (letter) return { text: CONTROLS[letter] ?? letter, length };
  const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(byte ?? short ?? long ?? "", 16);
  if (isBytes && (short ?? long)) throw syntaxError(source, at, "bytes cannot hold a Unicode escape");
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) throw syntaxError(source, at, "invalid code point");
  return { text: String.fromCodePoint(code), length };
}

function readQuoted(source: string, opening: RegExpExecArray): { token: Token; end: number } {
  const [{ length }, bytesPrefix, rawPrefix, quote = ""] = opening;
  const isBytes = bytesPrefix !== "";
  let text = "";
  let at = opening.index + length;
  let plainFrom = at;
  const takePlain = (): void => {
    const plain = source.slice(plainFrom, at).replaceAll(/\r\n?/g, "\n");
    text += isBytes ? Buffer.from(plain).toString("latin1") : plain;
  };
  while (!source.startsWith(quote, at)) {
    const character = source[at];
    if (character === undefined || (quote.length === 1 && (character === "\n" || character === "\r")))
      throw syntaxError(source, opening.index, "the string has no closing quote");
    if (character === "\\" && rawPrefix === "") {
      takePlain();
      const escape = readEscape(source, at, isBytes);
      text += escape.text;
      plainFrom = at += escape.length;
    } else at++;
  }
  takePlain();
  return { token: { kind: isBytes ? "bytes" : "string", text, at: opening.index }, end: at + quote.length };
}

function readPlain(source: string, at: number): { token: Token; end: number } {
  for (const [kind, pattern] of PATTERNS) {
    const text = matchAt(pattern, source, at)?.[0];
    if (text !== undefined) return { token: { kind, text, at }, end: at + text.length };
  }
  throw syntaxError(source, at, `token recognition error at: '${String.fromCodePoint(source.codePointAt(at) ?? 0)}'`);
}

export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < source.length;) {
    if (matchAt(BLANK, source, at)) {
      at = BLANK.lastIndex;
      continue;
    }
    const opening = matchAt(OPENING_QUOTE, source, at);
    const { token, end } = opening ? readQuoted(source, opening) : readPlain(source, at);
    tokens.push(token);
    at = end;
  }
  return tokens;
}
