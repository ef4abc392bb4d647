/**
 * Builds schemas from the table of facts, each on first use. The table has one row for each field:
 *
 *     NAME TYPE PROTOBUF-NUMBERS FLAG… KEY=VALUE…
 *
 * A TYPE is a scalar, a struct (bare within its own package), or `[]` or `{}` before the type of a
 * list's items or a map's values.
 */
import { getOwn } from "../json.ts";
import { METRICS_TYPES } from "../metrics/types.ts";
import type { Field, ObjectSchema, ScalarSchema, Schema } from "../schema.ts";
import { capitalize, SPECIAL_TYPES, splitTypeName } from "./special-types.ts";
import table from "./table.json" with { type: "json" };

type Flags = ReadonlyMap<string, string | undefined>;

const isBuiltIn = true;
const NO_FLAGS: Flags = new Map();
const SCALARS: readonly ScalarSchema["type"][] = ["string", "boolean", "int32", "int64", "double", "bytes"];

const packages: Readonly<Record<string, Readonly<Record<string, readonly string[]>>>> = {
  ...table.packages,
  ...METRICS_TYPES,
};
const structs = new Map<string, ObjectSchema>();
const others = new Map<string, Schema>([
  ...SCALARS.map((type) => [type, { type, isBuiltIn }] as const),
  ["any", { type: "any", isBuiltIn }],
  [
    "boxedStrings",
    { type: "array", isBuiltIn, items: { type: "string", isBuiltIn }, listType: "atomic", protobufBoxed: true },
  ],
]);

/** The schema of a built-in struct, such as `io.k8s.api.core.v1.PodSpec`. The same name gives the same object. */
export function schemaNamed(name: string): ObjectSchema {
  let schema = structs.get(name);
  if (!schema) structs.set(name, (schema = struct(name, table.atomic.includes(name))));
  return schema;
}

function struct(name: string, atomic: boolean): ObjectSchema {
  const { packageName, shortName } = splitTypeName(name);
  const rows = getOwn(getOwn(packages, packageName), shortName);
  if (!rows) throw new Error(`the table of facts has no type ${name}`);
  let fields: ReadonlyMap<string, Field> | undefined;
  return {
    type: "object",
    isBuiltIn,
    name,
    atomic,
    get fields() {
      return (fields ??= new Map(rows.map((row) => parseRow(row, packageName))));
    },
  };
}

function parseRow(row: string, packageName: string): [string, Field] {
  const [name = "", type = "", numbers = "", ...words] = row.split(" ");
  const flags = new Map(words.map((word) => word.split("=")).map(([key = "", value]) => [key, value]));
  const schema = schemaOf(type, packageName, flags);
  const defaultText = flags.get("default");
  const isLiteral = defaultText === undefined || schema.type === "string";
  return [
    name,
    {
      schema,
      default: isLiteral ? defaultText : JSON.parse(defaultText),
      required: flags.has("required"),
      pointer: flags.has("pointer"),
      omitEmpty: flags.has("omitEmpty"),
      patchMerge: flags.has("merge"),
      patchMergeKey: flags.get("mergeKey"),
      patchRetainKeys: flags.has("retainKeys"),
      patchReplace: flags.has("replace"),
      protobufPath: numbers === "-" ? undefined : numbers.split(".").map(Number),
      goName: flags.get("go") ?? capitalize(name),
      enum: flags.get("enum")?.split(",").map(decodeURI),
    },
  ];
}

function schemaOf(type: string, packageName: string, flags: Flags): Schema {
  const known = others.get(type);
  if (known) return known;
  if (type.startsWith("[]")) {
    const listKeys = flags.get("keys")?.split(",");
    const listType = listKeys ? "map" : flags.has("set") ? "set" : "atomic";
    return { type: "array", isBuiltIn, items: schemaOf(type.slice(2), packageName, NO_FLAGS), listType, listKeys };
  }
  if (type.startsWith("{}"))
    return {
      type: "object",
      isBuiltIn,
      values: schemaOf(type.slice(2), packageName, NO_FLAGS),
      atomic: flags.has("atomic"),
    };

  const name = type.includes(".") ? type : `${packageName}.${type}`;
  const special = SPECIAL_TYPES.get(name);
  if (special) {
    const oneOf = special.oneOf?.map((member) => schemaOf(member, packageName, NO_FLAGS));
    const schema = others.get(name) ?? { type: special.type, isBuiltIn, name, atomic: special.atomic, oneOf };
    others.set(name, schema);
    return schema;
  }
  // A field may overrule its type on whether apply treats it as one value.
  const schema = schemaNamed(name);
  return flags.has(schema.atomic ? "granular" : "atomic") ? struct(name, !schema.atomic) : schema;
}
