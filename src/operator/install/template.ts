/** Manifests with blanks. They are filled in here for `berth install`, or written out as Helm templates. */
import { stringifyYaml } from "../../api/codec/yaml.ts";
import { isJsonObject } from "../../api/json.ts";
import { valueAt } from "../../model/job-kinds/paths.ts";

export interface Scope {
  readonly namespace: string;
  readonly values: object;
  /** The current entry of the nearest `each`. */
  readonly entry?: unknown;
}

/** A value, in Helm's language and in ours. */
export class Blank {
  readonly helm: string;
  readonly fill: (scope: Scope) => unknown;

  constructor(helm: string, fill: (scope: Scope) => unknown) {
    this.helm = helm;
    this.fill = fill;
  }
}

/** Stands in a list for no items or many. */
class Block {
  readonly opening: string;
  readonly scopes: (scope: Scope) => Scope[];
  readonly items: readonly unknown[];

  constructor(opening: string, scopes: (scope: Scope) => Scope[], items: readonly unknown[]) {
    this.opening = opening;
    this.scopes = scopes;
    this.items = items;
  }
}

/** As Helm prints it. */
const sortKeys = (_: string, value: unknown): unknown =>
  isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

export const namespace = new Blank("$.Release.Namespace", (scope) => scope.namespace);
export const setting = (path: string): Blank => new Blank(`$.Values.${path}`, ({ values }) => valueAt(values, path));
export const entry = (field = ""): Blank =>
  new Blank(`.${field}`, (scope) => (field ? valueAt(scope.entry, field) : scope.entry));
export const not = ({ helm, fill }: Blank): Blank => new Blank(`(not ${helm})`, (scope) => !fill(scope));
export const json = ({ helm, fill }: Blank): Blank =>
  new Blank(`(toJson ${helm})`, (scope) => JSON.stringify(fill(scope), sortKeys));

export const text = (...parts: (string | Blank)[]): Blank =>
  new Blank(
    `(print ${parts.map((part) => (part instanceof Blank ? part.helm : JSON.stringify(part))).join(" ")})`,
    (scope) => parts.map((part) => String(fillIn(part, scope))).join(""),
  );

/** The condition is a boolean or a text. */
export const when = ({ helm, fill }: Blank, ...items: unknown[]): Block =>
  new Block(`if ${helm}`, (scope) => (fill(scope) ? [scope] : []), items);

export function each({ helm, fill }: Blank, ...items: unknown[]): Block {
  const scopes = (scope: Scope): Scope[] =>
    [fill(scope) ?? []].flat().map((one: unknown) => ({ ...scope, entry: one }));
  return new Block(`range ${helm}`, scopes, items);
}

export function fillList(items: readonly unknown[], scope: Scope): unknown[] {
  return items.flatMap((item) =>
    item instanceof Block ? item.scopes(scope).flatMap((inner) => fillList(item.items, inner)) : [fillIn(item, scope)],
  );
}

function fillIn(node: unknown, scope: Scope): unknown {
  if (node instanceof Blank) return node.fill(scope);
  if (Array.isArray(node)) {
    const items = fillList(node, scope);
    // That is what a list with no lines reads as in YAML.
    return items.length === 0 && node.length > 0 ? null : items;
  }
  if (!isJsonObject(node)) return node;
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, fillIn(value, scope)]));
}

const hasBlanks = (node: unknown): boolean =>
  node instanceof Blank ||
  node instanceof Block ||
  (typeof node === "object" && node !== null && Object.values(node).some(hasBlanks));

const indented = (lines: readonly string[]): string[] => lines.map((line) => line && `  ${line}`);
const literal = (node: unknown): string[] => stringifyYaml(node).replaceAll("{{", '{{ "{{" }}').trimEnd().split("\n");

function listLines(items: readonly unknown[], itemLines: (item: unknown) => string[]): string[] {
  return items.flatMap((item) =>
    item instanceof Block
      ? [`{{- ${item.opening} }}`, ...listLines(item.items, itemLines), "{{- end }}"]
      : itemLines(item),
  );
}

function linesOf(node: unknown): string[] {
  if (node instanceof Blank) return [`{{ toJson ${node.helm} }}`];
  if (Array.isArray(node) && hasBlanks(node))
    return listLines(node, (item) => {
      const [first, ...rest] = linesOf(item);
      return [`- ${first}`, ...indented(rest)];
    });
  if (!isJsonObject(node) || !hasBlanks(node)) return literal(node);
  return Object.entries(node).flatMap(([key, value]) => {
    if (!hasBlanks(value)) return literal({ [key]: value });
    return value instanceof Blank ? [`${key}: ${linesOf(value).join()}`] : [`${key}:`, ...indented(linesOf(value))];
  });
}

export function helmTemplateOf(documents: readonly unknown[]): string {
  return `${listLines(documents, (document) => ["---", ...linesOf(document)]).join("\n")}\n`;
}
