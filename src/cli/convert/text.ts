/** Converts the text of one file. */
import { DecodeError } from "../../api/codec/error.ts";
import { parseJson, splitJsonStream } from "../../api/codec/json.ts";
import { parseYaml } from "../../api/codec/yaml.ts";
import { lazy } from "../../api/lazy.ts";
import { isManifest, type Remark, upgradeDocument } from "../../api/legacy/manifest/index.ts";
import { rewriteDocument } from "./document.ts";
import { countLines, LINE_BREAK, Source } from "./source.ts";

export interface Message {
  readonly line: number;
  readonly text: string;
}

export class BrokenText extends Error {
  readonly line: number;

  constructor(line: number, cause: string) {
    super(cause);
    this.line = line;
  }
}

export interface ConvertedText {
  /** Joined, they are the new text. */
  readonly pieces: readonly string[];
  /** The pieces are JSON values one after another, with no `---` between them. */
  readonly isJsonStream: boolean;
  readonly hasManifests: boolean;
  readonly changes: readonly Message[];
  readonly remarks: readonly Message[];
}

/** A document starts at `---`, with any directives before that, or after a line of `...`. */
const BOUNDARY = /^(?:%.*(?:\r\n?|\n)(?:#.*(?:\r\n?|\n))*)*---(?=\s|$)|^\.\.\.(?:[ \t].*)?(?:\r\n?|\n|$)/gm;

/** The lines before a document's first key. */
const PREAMBLE = /^(?:(?:---)?[ \t]*(?:#.*)?\n)*(?=\w)/;

function splitYaml(text: string): string[] {
  const starts = [...text.matchAll(BOUNDARY)]
    // In a pattern, two more characters end a line than do in YAML.
    .filter(({ index }) => !/[\u2028\u2029]/.test(text.charAt(index - 1)))
    .map(({ index, 0: marker }) => (marker.startsWith(".") ? index + marker.length : index));
  return [0, ...starts].map((start, i) => text.slice(start, starts[i])).filter(Boolean);
}

/** Gives nothing for YAML, which may also open with a brace. */
function splitJson(text: string): string[] | undefined {
  if (!/^\s*\{\s*"/.test(text)) return undefined;
  try {
    const pieces = splitJsonStream(text);
    for (const piece of pieces) parseJson(piece);
    return pieces.with(-1, text.slice(pieces.slice(0, -1).join("").length));
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}

/** The line ending that a text uses throughout. With a mixture, lines stay as they are and new ones get a line feed. */
export function lineEndingOf(text: string): string {
  if (!text.includes("\r")) return "\n";
  const [only = "\n", other] = new Set(text.match(LINE_BREAK));
  return other ? "\n" : only;
}

/** Text that was copied from a page often has faults that cannot be seen, or that the parser words badly. */
function hintFor(text: string, line: number): string {
  const near = text
    .split(LINE_BREAK)
    .slice(Math.max(line - 2, 0), line)
    .join("\n");
  if (near.includes("\u00A0")) return " (there is a no-break space here, where YAML needs a plain one)";
  if (near.includes("```")) return " (remove the Markdown fence)";
  return near.includes("{{") ? " (a template must be rendered first)" : "";
}

/** One document of a file. */
export interface Piece {
  /** Its lines end in a line feed, unless the file mixes endings. */
  readonly text: string;
  readonly value: unknown;
  readonly source: () => Source;
  readonly firstLine: number;
  /** The line in the file of the field at a path. */
  readonly lineOf: (path: string) => number;
}

/** Visits each document. A `DecodeError`, from parsing or from `visit`, is thrown on as a `BrokenText`. */
export function mapDocuments<T>(text: string, visit: (piece: Piece) => T): { results: T[]; isJsonStream: boolean } {
  const ending = lineEndingOf(text);
  const plain = ending === "\n" ? text : text.replaceAll(ending, "\n");
  const jsonPieces = splitJson(plain);
  let linesRead = 0;
  const results = (jsonPieces ?? splitYaml(plain)).map((piece) => {
    const linesBefore = linesRead;
    linesRead += countLines(piece);
    const source = lazy(() => new Source(piece));
    const lineOf = (path: string): number => {
      // The place of a whole object is all that a check needs, and finding every part's is half of its work.
      const preamble = path === "" ? PREAMBLE.exec(piece)?.[0] : undefined;
      return linesBefore + (preamble === undefined ? source().lineOf(path) : countLines(preamble) + 1);
    };
    let isParsed = false;
    try {
      const value = parseYaml(piece);
      isParsed = true;
      return visit({ text: piece, value, source, firstLine: linesBefore + 1, lineOf });
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      const [, line] = /^line (\d+), column/.exec(error.path) ?? [];
      if (line) throw new BrokenText(linesBefore + Number(line), error.detail + hintFor(piece, Number(line)));
      throw new BrokenText(isParsed ? lineOf(error.path) : linesBefore + 1, error.message);
    }
  });
  return { results, isJsonStream: jsonPieces !== undefined };
}

/** With `checkOnly`, the pieces are left as they were, and those that would change get no remarks. Throws a `BrokenText`. */
export function convertText(text: string, checkOnly = false): ConvertedText {
  const [changes, remarks]: [Message[], Message[]] = [[], []];
  let hasManifests = false;

  const { results, isJsonStream } = mapDocuments(text, (piece) => {
    const placed = ({ subject, path, text }: Remark): Message => ({
      line: piece.lineOf(path),
      text: `${subject}: ${text}`,
    });
    hasManifests ||= isManifest(piece.value);
    const upgraded = upgradeDocument(piece.value);
    for (const change of upgraded.changes) changes.push(placed(change));
    if (checkOnly && upgraded.changes.length > 0) return piece.text;
    for (const remark of upgraded.remarks) remarks.push(placed(remark));
    if (upgraded.changes.length === 0) return piece.text;
    const { text: converted, isReformatted } = rewriteDocument(piece.source(), upgraded);
    if (isReformatted)
      remarks.push({ line: piece.firstLine, text: "this document cannot be edited in place, so it is written afresh" });
    return converted;
  });
  const ending = lineEndingOf(text);
  const pieces = ending === "\n" ? results : results.map((piece) => piece.replaceAll("\n", ending));
  return { pieces, isJsonStream, hasManifests, changes, remarks };
}
