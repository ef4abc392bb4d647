/** One document's text, with the places of its parts. What its values mean is decided elsewhere, as kubectl would. */
import { CST, type Document, isMap, isNode, isPair, isScalar, isSeq, Lexer, type Pair, parseDocument } from "yaml";
import { lazy } from "../../api/lazy.ts";
import { partitionPoint } from "../../api/search.ts";
import { type Comment, unfold } from "./unfold.ts";

export const keyOf = ({ key }: Pair): string => (isScalar(key) ? String(key.value) : "");

export const LINE_BREAK = /\r\n?|\n/g;
const MARKERS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

const parse = (text: string): Document =>
  parseDocument(text, { schema: "failsafe", uniqueKeys: false, prettyErrors: false });

function findComments(text: string): Comment[] {
  const comments = [];
  let [offset, isScalarNext] = [0, false];
  for (const token of new Lexer().lex(text)) {
    if (token.startsWith("#") && !isScalarNext) comments.push({ offset, text: token.trimEnd() });
    if (isScalarNext || !MARKERS.includes(token)) offset += token.length;
    isScalarNext = token === CST.SCALAR;
  }
  return comments;
}

export class Source {
  readonly text: string;
  readonly root: unknown;
  private readonly comments: () => readonly Comment[];
  private readonly lineFeeds = lazy(() => Array.from(this.text.matchAll(/\n/g), ({ index }) => index));

  /** The text must be one that `parseYaml` reads. */
  constructor(text: string) {
    const document = parse(text);
    const unfolded = document.errors.length > 0 ? unfold(text) : undefined;
    this.text = text;
    this.root = (unfolded ? parse(unfolded.text) : document).contents;
    this.comments = lazy(() =>
      [...findComments(unfolded?.text ?? text), ...(unfolded?.comments ?? [])].sort((a, b) => a.offset - b.offset),
    );
  }

  /** Of a node, or of a pair's key. An anchor or tag comes before this. */
  start(node: unknown): number {
    return isPair(node) ? this.start(node.key) : (isNode(node) && node.range?.[0]) || 0;
  }

  /** Just after the last character that belongs to a value, before any comment or line break. */
  end(node: unknown): number {
    if (isPair(node)) return Math.max(this.end(node.value), this.end(node.key));
    if ((isMap(node) || isSeq(node)) && !node.flow) return this.end(node.items.at(-1));
    if (!isNode(node) || !node.range) return 0;
    const end = node.range[1];
    const isBlockText = isScalar(node) && node.type?.startsWith("BLOCK");
    return isBlockText && this.text[end - 1] === "\n" ? end - (this.text[end - 2] === "\r" ? 2 : 1) : end;
  }

  lineStart(offset: number): number {
    return (this.lineFeeds()[this.linesBefore(offset) - 1] ?? -1) + 1;
  }

  /** Before the line break. */
  lineEnd(offset: number): number {
    const end = this.text.indexOf("\n", offset);
    return end < 0 ? this.text.length : Math.max(offset, this.text[end - 1] === "\r" ? end - 1 : end);
  }

  /** The white space that begins the line. */
  margin(offset: number): string {
    return /^[ \t]*/.exec(this.text.slice(this.lineStart(offset), offset))?.[0] ?? "";
  }

  commentsIn(start: number, end: number): string[] {
    if (!this.text.slice(start, end).includes("#")) return [];
    const comments = this.comments();
    const firstFrom = (offset: number): number =>
      partitionPoint(0, comments.length, (index) => (comments[index]?.offset ?? 0) < offset);
    return comments.slice(firstFrom(start), firstFrom(end)).map(({ text }) => text);
  }

  /** Counted from 1: the line of the field at a path such as `spec.rules[0]`, or of the nearest that holds it. */
  lineOf(path: string): number {
    let [node, offset] = [this.root, this.start(this.root)];
    for (const step of path.split(/[.[\]]+/).filter(Boolean)) {
      const member: unknown = isMap(node)
        ? node.items.find((pair) => keyOf(pair) === step)
        : isSeq(node) && node.items[Number(step)];
      if (!member) break;
      [node, offset] = [isPair(member) ? member.value : member, this.start(member)];
    }
    return this.linesBefore(offset) + 1;
  }

  private linesBefore(offset: number): number {
    const feeds = this.lineFeeds();
    return partitionPoint(0, feeds.length, (index) => (feeds[index] ?? 0) < offset);
  }
}

export function countLines(text: string): number {
  return text.match(LINE_BREAK)?.length ?? 0;
}
