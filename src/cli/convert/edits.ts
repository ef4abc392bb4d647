/** Finds the least changes to a document's text that turn one value into another. */
import { isMap, isScalar, isSeq, type Pair, type Scalar, type YAMLMap, type YAMLSeq } from "yaml";
import { stringifyJson } from "../../api/codec/json.ts";
import { stringifyYaml } from "../../api/codec/yaml.ts";
import { getOwn, isJsonObject, jsonEqual, type JsonObject } from "../../api/json.ts";
import { keyOf, type Source } from "./source.ts";

interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** A key that takes over from another takes its place in the text too. */
const SUCCESSORS: Readonly<Record<string, string>> = {
  autoSelector: "manualSelector",
  backend: "defaultBackend",
  cpuUtilization: "metrics",
  scaleRef: "scaleTargetRef",
  serviceName: "service",
};

/** New keys go before these, whose values are long, rather than far below. */
const LONG_KEYS = ["template", "containers", "items"];

/** What becomes of the pairs of one mapping. */
interface Plan {
  /** Each pair that goes, with the members written in its place. */
  readonly replaced: ReadonlyMap<Pair, JsonObject>;
  readonly added: JsonObject;
}

const isEmpty = (members: JsonObject): boolean => Object.keys(members).length === 0;

/** `undefined` members are left out, as JSON would. */
export function blockText(value: unknown): string {
  return stringifyYaml(defined(value)).trimEnd();
}

function defined(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(defined);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, member]) => (member === undefined ? [] : [[key, defined(member)]])),
  );
}

export class Editor {
  /** Comments that had nowhere to stay. */
  readonly displaced: string[] = [];
  private readonly edits: Edit[] = [];
  private readonly source: Source;

  constructor(source: Source) {
    this.source = source;
  }

  result(): string {
    const { text } = this.source;
    let [result, at] = ["", 0];
    for (const edit of this.edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      result += text.slice(at, edit.start) + edit.text;
      at = Math.max(at, edit.end);
    }
    return result + text.slice(at);
  }

  /** Says whether the node could be changed where it stands. If not, nothing is changed, and its holder must replace it. */
  change(node: unknown, before: unknown, after: unknown): boolean {
    if (jsonEqual(before, after)) return true;
    if (isMap(node) && isJsonObject(before) && isJsonObject(after)) return this.changeMap(node, before, after);
    if (isSeq(node) && Array.isArray(before) && Array.isArray(after)) return this.changeList(node, before, after);
    return isScalar(node) && typeof before === "string" && typeof after === "string" && this.changeText(node, after);
  }

  private put(start: number, end: number, text: string): void {
    this.edits.push({ start, end, text });
  }

  private changeText(node: Scalar, text: string): boolean {
    if (node.type?.startsWith("BLOCK") || !/^[\w./-]+$/.test(text)) return false;
    const quote = node.type === "QUOTE_DOUBLE" ? '"' : node.type === "QUOTE_SINGLE" ? "'" : "";
    this.put(this.source.start(node), this.source.end(node), quote ? quote + text + quote : blockText(text));
    return true;
  }

  private changeList(node: YAMLSeq, before: readonly unknown[], after: readonly unknown[]): boolean {
    const { source } = this;
    const last = node.items.at(-1);
    if (last === undefined || after.length < before.length || node.items.length !== before.length) return false;
    const dashColumn = source.start(node) - source.lineStart(source.start(node));
    for (const [index, item] of node.items.entries()) {
      if (this.change(item, before[index], after[index])) continue;
      const [start, end] = [source.start(item), source.end(item)];
      this.displaced.push(...source.commentsIn(start, end));
      const text = node.flow ? this.flowText(node, after[index]) : this.indented(blockText(after[index]), start);
      this.put(start, end, text);
    }
    for (const item of after.slice(before.length)) {
      const end = node.flow ? source.end(last) : source.lineEnd(source.end(last));
      const lines = `\n${blockText([item])}`.replaceAll("\n", `\n${" ".repeat(dashColumn)}`);
      this.put(end, end, node.flow ? this.separator(node) + this.flowText(node, item) : lines);
    }
    return true;
  }

  private changeMap(node: YAMLMap, before: JsonObject, after: JsonObject): boolean {
    const written = new Set(node.items.map(keyOf));
    const isGone = (key: string): boolean => getOwn(before, key) !== undefined && getOwn(after, key) === undefined;
    // What comes from a merge key cannot be taken away, and a mapping with nothing left is written otherwise.
    if (Object.keys(before).some((key) => isGone(key) && !written.has(key))) return false;
    if (node.flow ? [...written].every(isGone) : Object.values(after).every((value) => value === undefined))
      return false;
    const plan = this.plan(node, before, after, written);
    if (node.flow) this.carryOutInFlow(node, plan);
    else this.carryOutInBlock(node, plan);
    return true;
  }

  private plan(node: YAMLMap, before: JsonObject, after: JsonObject, written: ReadonlySet<string>): Plan {
    const added = new Map(
      Object.entries(after).filter(([key, value]) => !written.has(key) && !jsonEqual(value, getOwn(before, key))),
    );
    const replaced = new Map<Pair, JsonObject>();
    const lastOfKey = new Map(node.items.map((pair) => [keyOf(pair), pair]));
    for (const pair of node.items) {
      const key = keyOf(pair);
      const [was, becomes] = [getOwn(before, key), getOwn(after, key)];
      if (becomes !== undefined) {
        if (lastOfKey.get(key) === pair && !this.change(pair.value, was, becomes))
          replaced.set(pair, { [key]: becomes });
      } else if (was !== undefined) {
        const successor = getOwn(SUCCESSORS, key) ?? "";
        const value = added.get(successor);
        added.delete(successor);
        if (isJsonObject(value) && isScalar(pair.key) && this.change(pair.value, was, value))
          this.changeText(pair.key, successor);
        else replaced.set(pair, value === undefined ? {} : { [successor]: value });
      }
    }
    return { replaced, added: Object.fromEntries(added) };
  }

  /** Lines after the first start in the column of `offset`. */
  private indented(text: string, offset: number): string {
    return text.replace(/\n(?!\n)/g, `\n${" ".repeat(offset - this.source.lineStart(offset))}`);
  }

  private carryOutInBlock(node: YAMLMap, { replaced, added }: Plan): void {
    const { source } = this;
    const longIndex = node.items.findIndex((pair) => LONG_KEYS.includes(keyOf(pair)));
    const [first] = node.items;
    const neighbour = longIndex === 0 ? undefined : node.items.at(longIndex < 0 ? -1 : longIndex - 1);
    const column = source.start(first);
    const addsInPlace = neighbour !== undefined && replaced.has(neighbour);
    for (const [pair, members] of replaced) {
      const [start, end] = [source.start(pair), source.lineEnd(source.end(pair))];
      const all = pair === neighbour ? { ...members, ...added } : members;
      const lines = [...source.commentsIn(start, end), ...(isEmpty(all) ? [] : [blockText(all)])];
      const lineStart = source.lineStart(start);
      if (lines.length > 0 || source.margin(start).length < start - lineStart)
        this.put(start, end, this.indented(lines.join("\n"), start));
      else if (lineStart > 0) this.put(source.lineEnd(source.lineStart(lineStart - 1)), end, "");
      else this.put(0, source.text.indexOf("\n", end) + 1 || end, "");
    }
    if (isEmpty(added) || addsInPlace) return;
    if (!neighbour) return this.putAbove(column, blockText(added));
    const end = source.lineEnd(source.end(neighbour));
    this.put(end, end, this.indented(`\n${blockText(added)}`, column));
  }

  /** Before a mapping's first key, and before the comments that stand over that key. */
  private putAbove(keyStart: number, text: string): void {
    const { source } = this;
    let at = keyStart;
    const margin = source.margin(at);
    for (let line = source.lineStart(at); line > 0 && line + margin.length === at;) {
      line = source.lineStart(line - 1);
      if (source.text.startsWith(`${margin}#`, line)) at = line + margin.length;
    }
    this.put(at, at, this.indented(`${text}\n`, at));
  }

  /** The margin of a flow collection's members, if they stand on lines of their own. */
  private marginIn(node: YAMLMap | YAMLSeq): string | undefined {
    const { source } = this;
    const start = source.start(node.items[0]);
    return source.lineStart(start) > source.start(node) ? source.margin(start) : undefined;
  }

  private separator(node: YAMLMap | YAMLSeq): string {
    const margin = this.marginIn(node);
    return margin === undefined ? ", " : `,\n${margin}`;
  }

  /** JSON, which is YAML too, indented as the collection's own members are. */
  private flowText(node: YAMLMap | YAMLSeq, value: unknown): string {
    const margin = this.marginIn(node);
    if (margin === undefined) return stringifyJson(value);
    const step = margin.slice(this.source.margin(this.source.start(node)).length) || "  ";
    return stringifyJson(value, 1).replace(
      /\n( *)/g,
      (_, levels: string) => `\n${margin}${step.repeat(levels.length)}`,
    );
  }

  private carryOutInFlow(node: YAMLMap, { replaced, added }: Plan): void {
    const { source } = this;
    const textsOf = (members: JsonObject): string[] =>
      Object.entries(members).map(([key, value]) => `${JSON.stringify(key)}: ${this.flowText(node, value)}`);
    const replace = (start: number, end: number, text: string): void => {
      this.displaced.push(...source.commentsIn(start, end));
      this.put(start, end, text);
    };
    const isRemoved = (pair: Pair): boolean => isEmpty(replaced.get(pair) ?? { stays: true });
    const lastKept = node.items.findLastIndex((pair) => !isRemoved(pair));
    for (const [index, pair] of node.items.entries()) {
      const members = replaced.get(pair);
      if (index > lastKept) replace(source.end(node.items[index - 1]), source.end(pair), "");
      else if (isRemoved(pair)) replace(source.start(pair), source.start(node.items[index + 1]), "");
      else if (members) replace(source.start(pair), source.end(pair), textsOf(members).join());
    }
    const long = node.items.find((pair) => LONG_KEYS.includes(keyOf(pair)) && !isRemoved(pair));
    const at = long ? source.start(long) : source.end(node.items[lastKept]);
    const separator = this.separator(node);
    for (const text of textsOf(added)) this.put(at, at, long ? text + separator : separator + text);
  }
}
