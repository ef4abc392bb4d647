import { isMap } from "yaml";
import { DecodeError } from "../../api/codec/error.ts";
import { stringifyJson } from "../../api/codec/json.ts";
import { parseYaml } from "../../api/codec/yaml.ts";
import { jsonEqual } from "../../api/json.ts";
import { type Upgraded, withoutNulls } from "../../api/legacy/manifest/index.ts";
import { blockText, Editor } from "./edits.ts";
import { Source } from "./source.ts";

/** A change to an anchored node also changes its aliases, which the next pass writes out. */
const MOST_PASSES = 4;

export interface Rewritten {
  readonly text: string;
  /** No edit in place gave the right value, so the document is written afresh, with its comments on top. */
  readonly isReformatted: boolean;
}

function withCommentsOnTop(text: string, comments: readonly string[]): string {
  return text.replace(
    /^(?:%.*\n)*(?:---[ \t]*(?:#.*)?\r?\n)?/,
    (opening) => opening + comments.map((line) => `${line}\n`).join(""),
  );
}

/** Gives nothing unless the new text is read back as exactly the wanted value. */
function editInPlace(original: Source, before: unknown, wanted: unknown): string | undefined {
  let [source, value] = [original, before];
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const editor = new Editor(source);
    if (!editor.change(source.root, value, wanted)) return undefined;
    const text = withCommentsOnTop(editor.result(), editor.displaced);
    try {
      value = withoutNulls(parseYaml(text));
    } catch (error) {
      if (error instanceof DecodeError) return undefined;
      throw error;
    }
    if (jsonEqual(value, wanted)) return text;
    source = new Source(text);
  }
  return undefined;
}

function rewriteOne(source: Source, before: unknown, wanted: unknown, isJson: boolean): Rewritten {
  const edited = editInPlace(source, before, wanted);
  if (edited !== undefined) return { text: edited, isReformatted: false };
  const opening = /^---/m.test(source.text) ? "---\n" : "";
  const body = isJson ? stringifyJson(wanted, 2) : blockText(wanted);
  const text = withCommentsOnTop(`${opening}${body}\n`, source.commentsIn(0, source.text.length));
  return { text, isReformatted: true };
}

/** The text of a document after its upgrade. New lines end in a line feed. */
export function rewriteDocument(source: Source, { before, after }: Upgraded): Rewritten {
  const isJson = isMap(source.root) && source.root.flow === true && /^\s*\{\s*"/.test(source.text);
  const [first, ...added] = after.map(withoutNulls);
  // A JSON file holds one value.
  if (isJson && added.length > 0)
    return rewriteOne(source, before, { apiVersion: "v1", kind: "List", items: [first, ...added] }, isJson);
  const { text, isReformatted } = rewriteOne(source, before, first, isJson);
  return {
    text: added.reduce<string>((all, object) => `${endingLine(all)}---\n${blockText(object)}\n`, text),
    isReformatted,
  };
}

export const endingLine = (text: string): string => (/[\r\n]$/.test(text) ? text : `${text}\n`);
