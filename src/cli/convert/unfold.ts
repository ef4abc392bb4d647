/**
 * kubectl lets quoted text and brackets continue at any indentation, as the init containers of old manifests
 * mostly do, but the parser that gives the places of nodes does not. It is shown them on one line instead.
 */
import { loadAll, type State } from "js-yaml";
import { READING_SCHEMA } from "../../api/codec/yaml-schema.ts";

export interface Comment {
  readonly offset: number;
  readonly text: string;
}

type Span = readonly [start: number, end: number];

const BEFORE_CONTENT = /(?:\s|#.*|[&!]\S*)*/y;
const OPENERS: Readonly<Record<string, string>> = { scalar: `"'`, sequence: "[", mapping: "{" };

/** In the order in which they end, so that quoted text comes before the brackets that hold it. */
function delimitedSpans(text: string): Span[] {
  const [opened, spans]: [number[], Span[]] = [[], []];
  function listener(event: string, { position, kind }: State): void {
    if (event === "open") return void opened.push(position);
    BEFORE_CONTENT.lastIndex = opened.pop() ?? 0;
    BEFORE_CONTENT.test(text);
    const start = BEFORE_CONTENT.lastIndex;
    if (start < position && OPENERS[kind]?.includes(text.charAt(start)))
      spans.push([start, start + text.slice(start, position).trimEnd().length]);
  }
  loadAll(text, undefined, { schema: READING_SCHEMA, json: true, listener });
  return spans;
}

/** A text of the same length and structure, and the comments that had to make way. */
export function unfold(text: string): { readonly text: string; readonly comments: readonly Comment[] } {
  const characters = text.split("");
  const comments: Comment[] = [];
  for (const [start, end] of delimitedSpans(text)) {
    const isQuoted = !"[{".includes(text.charAt(start));
    for (let at = start + 1; at < end; at++) {
      if (/[\r\n]/.test(text.charAt(at))) characters[at] = " ";
      else if (characters[at] === "#" && /\s/.test(text.charAt(at - 1))) {
        const rest = isQuoted ? "#" : (/.*/.exec(text.slice(at, end))?.[0] ?? "");
        if (!isQuoted) comments.push({ offset: at, text: rest.trimEnd() });
        characters.fill(" ", at, at + rest.length);
      }
    }
  }
  return { text: characters.join(""), comments };
}
