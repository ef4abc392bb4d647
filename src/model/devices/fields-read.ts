/** The attributes and capacities that a selector reads, by qualified name. */
export interface FieldsRead {
  readonly attributes: readonly string[];
  readonly capacities: readonly string[];
}

/** Each mention of `device`, with the one field that it goes on to name. A call such as `.exists(` names none. */
const MENTION =
  /\bdevice\b(?:\.(driver|allowMultipleAllocations)\b|\.(attributes|capacity)\[(?:"([\w.-]+)"|'([\w.-]+)')\]\.(\w+)\b(?!\s*[(/]))?/g;

/**
 * Undefined unless the text plainly names all that it reads. Real devices differ in their serial numbers,
 * so only by ignoring the rest can two of them share a verdict.
 */
export function fieldsReadBy(expression: string): FieldsRead | undefined {
  const fields = { attributes: new Array<string>(), capacities: new Array<string>() };
  for (const [, plain, map, doubleQuoted, singleQuoted, id] of expression.matchAll(MENTION)) {
    if (plain === undefined && map === undefined) return undefined;
    if (map) fields[map === "capacity" ? "capacities" : "attributes"].push(`${doubleQuoted ?? singleQuoted}/${id}`);
  }
  return fields;
}
