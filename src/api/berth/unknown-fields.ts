/**
 * A server drops a field that it does not know unless the client asks for strictness, and a wrapper with a misspelt
 * `GenericItems` would then run nothing. So the definition keeps such fields, and they are refused by name.
 */
import { getOwn, isJsonObject } from "../json.ts";
import { appWrapperSpecSchema } from "./app-wrapper-crd.ts";
import type { AppWrapper } from "./app-wrapper.ts";
import type { Schema } from "./schema.ts";

/** Generated clients leave empty fields of older versions behind, and nothing is lost in ignoring those. */
const isEmpty = (value: unknown): boolean =>
  value === null || (typeof value === "object" && Object.keys(value).length === 0);

const entrySchemaOf = ({ items }: Schema): Schema | undefined => [items].flat()[0];

function unknownIn(value: unknown, parent: Schema, path: string): string[] {
  const [properties, items] = [parent.properties, entrySchemaOf(parent)];
  if (Array.isArray(value)) return items ? value.flatMap((entry, i) => unknownIn(entry, items, `${path}[${i}]`)) : [];
  if (!isJsonObject(value) || properties === undefined) return [];
  return Object.entries(value).flatMap(([name, member]) => {
    const schema = getOwn(properties, name);
    if (schema !== undefined && schema.maxItems !== 0) return unknownIn(member, schema, `${path}.${name}`);
    return isEmpty(member) ? [] : [`${path}.${name}`];
  });
}

const MOST_NAMED = 5;

/** Names the fields of the spec that are not, or are no longer, part of an AppWrapper. */
export function unknownFieldsFault({ spec }: AppWrapper): string | undefined {
  const paths = unknownIn(spec, appWrapperSpecSchema, "spec").slice(0, MOST_NAMED);
  if (paths.length === 0) return undefined;
  const hint = paths.includes("spec.resources.Items")
    ? "; list the objects in GenericItems, each as a generictemplate"
    : "";
  return paths.map((path) => `unknown field ${JSON.stringify(path)}`).join(", ") + hint;
}

/** The same in CEL: for each object of the schema, an expression that gives its fault, or else "". */
export function unknownFieldsExpressions(
  value = "object.spec",
  schema = appWrapperSpecSchema,
  path = "spec",
): string[] {
  const [properties, items] = [schema.properties, entrySchemaOf(schema)];
  if (items !== undefined) {
    const entry = `e${path.length}`;
    return unknownFieldsExpressions(entry, items, `${path}[]`).map(
      (inner) => `${value}.map(${entry}, ${inner}).filter(found, found != '').join(', ')`,
    );
  }
  if (properties === undefined || !schema["x-kubernetes-preserve-unknown-fields"]) return [];
  const known = JSON.stringify(Object.keys(properties));
  const isSet = `${value}[k] != null && ${value}[k] != {} && ${value}[k] != []`;
  const own = `${value}.filter(k, !(k in ${known}) && ${isSet}).map(k, 'unknown field "${path}.' + string(k) + '"').join(', ')`;
  const below = Object.entries(properties).flatMap(([name, member]) =>
    unknownFieldsExpressions(`${value}.${name}`, member, `${path}.${name}`).map(
      (inner) => `(has(${value}.${name}) ? ${inner} : '')`,
    ),
  );
  return [own, ...below];
}
