/** YAML as kubectl 1.34 reads it. Load this module with `import()`: it brings in js-yaml. */
import { dump, type EventType, loadAll, type State, YAMLException } from "js-yaml";
import { isJsonObject, type JsonObject, setOwn } from "../json.ts";
import { abbreviate, DecodeError, formatPath } from "./error.ts";
import { parseJson, splitJsonStream } from "./json.ts";
import { MAX_TEXT_NESTING, TOO_DEEP } from "./limits.ts";
import { isMergeKey, READING_SCHEMA, WRITING_SCHEMA } from "./yaml-schema.ts";

/** What all the aliases of one text may stand for, in characters; a value counts for a few more than its own. */
const MAX_ALIASED_SIZE = 4 * 1024 * 1024;
const VALUE_OVERHEAD = 8;
/** Deeper values are written in brackets: indenting them all would multiply the size of the text. */
const MAX_INDENTED_LEVELS = 64;
const ARRAY_INDEX = /^(?:0|[1-9]\d*)$/;

/**
 * The documents of a YAML or JSON file, without the empty ones. Bytes are UTF-8, or UTF-16 with a byte order
 * mark. Throws a `DecodeError`. Of duplicate keys the last wins, and the first one met is added to `duplicates`.
 */
export function parseYamlDocuments(input: string | Uint8Array, duplicates?: string[]): unknown[] {
  const text = textOf(input);
  const documents = readJsonStream(text, duplicates) ?? readYaml(text, duplicates).map((node) => expand(node, []));
  return documents.filter((document) => document !== null);
}

/** The one document of a text, or `null` if it has none. */
export function parseYaml(input: string | Uint8Array, duplicates?: string[]): unknown {
  const [first = null, ...others] = parseYamlDocuments(input, duplicates);
  if (others.length > 0) throw new DecodeError(`expected one YAML document, but found ${others.length + 1}`);
  return first;
}

export function stringifyYaml(value: unknown): string {
  const options = { schema: WRITING_SCHEMA, maxDepth: MAX_TEXT_NESTING, flowLevel: MAX_INDENTED_LEVELS };
  return dump(value, { ...options, noRefs: true, noArrayIndent: true, lineWidth: -1, quotingType: '"' });
}

export function encodingOf(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString("hex");
  return mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
}

/** Without its byte order mark. */
export function textOf(input: string | Uint8Array): string {
  return typeof input === "string" ? input.replace(/^\uFEFF/, "") : decodeText(input);
}

function decodeText(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new DecodeError(`the text is not valid ${encoding.toUpperCase()}`);
  }
}

/** kubectl takes JSON objects one after another, which is not YAML. A brace may also open a YAML mapping. */
function readJsonStream(text: string, duplicates: string[] | undefined): unknown[] | undefined {
  if (!/^\s*\{\s*"/.test(text)) return undefined;
  const found: string[] | undefined = duplicates && [];
  try {
    const documents = splitJsonStream(text).map((piece) => parseJson(piece, found));
    duplicates?.push(...(found ?? []));
    return documents;
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}

const placeOf = (line: number, column: number): string => `line ${line + 1}, column ${column + 1}`;

function readYaml(text: string, duplicates: string[] | undefined): unknown[] {
  // js-yaml counts scalars as a level, and the key of a mapping before it knows it for one.
  const options = { schema: READING_SCHEMA, json: !duplicates, maxDepth: MAX_TEXT_NESTING + 2, listener: aliasMeter() };
  try {
    return loadAll(text, undefined, options);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { reason, mark } = error;
    if (duplicates && reason === "duplicated mapping key") {
      duplicates.push(/^[^:\r\n]*/.exec(mark.buffer.slice(mark.position, mark.position + 200))?.[0] ?? "");
      return readYaml(text, undefined);
    }
    throw new DecodeError(reason.includes("maxDepth") ? TOO_DEEP : abbreviate(reason), placeOf(mark.line, mark.column));
  }
}

/** Measures each alias as it is read, so that a text which would expand without end costs next to nothing. */
function aliasMeter(): (event: EventType, state: State) => void {
  let size = 0;
  let measuredAt = -1;
  function measure(value: unknown, depth: number, state: State): void {
    size += VALUE_OVERHEAD + (typeof value === "string" ? value.length : 0);
    if (size > MAX_ALIASED_SIZE || depth > MAX_TEXT_NESTING) {
      const detail = size > MAX_ALIASED_SIZE ? `aliases may not expand past ${MAX_ALIASED_SIZE} characters` : TOO_DEEP;
      throw new DecodeError(detail, placeOf(state.line, state.position - state.lineStart));
    }
    if (Array.isArray(value)) for (const item of value) measure(item, depth + 1, state);
    else if (isJsonObject(value)) {
      for (const key in value) {
        size += key.length;
        measure(value[key], depth + 1, state);
      }
    }
  }
  return (event, state) => {
    // An alias is the one node with a result and no kind.
    if (event !== "close" || state.kind || state.result === null || state.position === measuredAt) return;
    measuredAt = state.position;
    measure(state.result, 0, state);
  };
}

/** Copies a node, so that no two places share a value, and carries out its merges. */
function expand(node: unknown, steps: (string | number)[]): unknown {
  if (Number.isNaN(node)) throw new DecodeError("JSON has no infinity and no NaN", formatPath(steps));
  if (typeof node === "string") return isMergeKey(node) ? "<<" : node;
  if (typeof node !== "object" || node === null) return node ?? null;
  if (steps.length >= MAX_TEXT_NESTING) throw new DecodeError(TOO_DEEP);
  const below = (step: string | number, value: unknown): unknown => {
    steps.push(step);
    const copy = expand(value, steps);
    steps.pop();
    return copy;
  };
  if (Array.isArray(node)) return node.map((item: unknown, at) => below(at, item));

  const result: JsonObject = {};
  for (const [key, value] of Object.entries(node)) {
    if (!isMergeKey(key)) {
      setOwn(result, key, below(key, value));
      continue;
    }
    // Among several sources the first wins.
    for (const source of [below("<<", value)].flat().reverse()) {
      if (!isJsonObject(source)) throw new DecodeError("<< needs a mapping or a list of mappings", formatPath(steps));
      // An object lists its numeric keys first, wherever they were written; such a key is taken to follow the merge.
      for (const name in source)
        if (!(ARRAY_INDEX.test(name) && Object.hasOwn(node, name))) setOwn(result, name, source[name]);
    }
  }
  return result;
}
