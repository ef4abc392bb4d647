/** Joins Go's view of each API type with OpenAPI's. */
import type { JsonSchema } from "../../src/api/json-schema.ts";
import { getOwn } from "../../src/api/json.ts";
import { SPECIAL_TYPES } from "../../src/api/facts/special-types.ts";
import type { GoField, GoKind, GoType } from "./go-types.ts";

export interface FieldFacts {
  readonly name: string;
  readonly goName: string;
  /** A scalar, a type's full name, or `[]` or `{}` and then the type of the items or values. */
  readonly type: string;
  readonly protobufPath: readonly number[];
  readonly pointer: boolean;
  readonly omitEmpty: boolean;
  readonly required: boolean;
  readonly patchStrategies: readonly string[];
  readonly patchMergeKey: string | undefined;
  readonly published: JsonSchema;
}

export interface StructFacts {
  readonly fields: FieldFacts[];
  readonly atomic: boolean;
}

const SCALARS: Partial<Record<GoKind, string>> = {
  bool: "boolean",
  int: "int64",
  int32: "int32",
  int64: "int64",
  float64: "double",
  string: "string",
  interface: "any",
};

/** `k8s.io/api/core/v1` and `Pod` give `io.k8s.api.core.v1.Pod`. */
export function openApiNameOf(struct: GoType): string {
  const [host = "", ...path] = struct.packagePath.split("/");
  return [...host.split(".").reverse(), ...path, struct.name].join(".");
}

/** Adds a struct and all that it refers to. A name already present, from a newer release, is left as it is. */
export function collectStructs(
  root: GoType,
  definitions: ReadonlyMap<string, JsonSchema>,
  structs: Map<string, StructFacts>,
): void {
  function typeOf(type: GoType): string {
    switch (type.kind) {
      case "pointer":
        return typeOf(type.element);
      case "map":
        return `{}${typeOf(type.element)}`;
      case "slice":
        if (type.element.kind === "uint8") return "bytes";
        return type.name === "ExtraValue" || type.name === "Verbs" ? "boxedStrings" : `[]${typeOf(type.element)}`;
      case "struct":
        return add(type);
      default: {
        const scalar = type.kind && SCALARS[type.kind];
        if (!scalar) throw new Error(`${openApiNameOf(root)} holds ${type.name}, a Go type with no JSON form here`);
        return scalar;
      }
    }
  }

  function fieldsOf(field: GoField, definition: JsonSchema | undefined, above: readonly number[]): FieldFacts[] {
    const [name = "", ...options] = field.tags.get("json")?.split(",") ?? [];
    if (name === "-") return [];
    const number = field.tags.get("protobuf")?.split(",")[1];
    // `apiVersion` and `kind` travel in the envelope.
    const isInEnvelope = number === undefined || above.includes(0);
    const path = isInEnvelope ? [0] : [...above, Number(number)];
    if (name === "") return field.type.fields.flatMap((inlined) => fieldsOf(inlined, definition, path));
    const pointer = field.type.kind === "pointer";
    const omitEmpty = options.includes("omitempty");
    return [
      {
        name,
        goName: field.name,
        type: typeOf(field.type),
        protobufPath: isInEnvelope ? [] : path,
        pointer,
        omitEmpty,
        required: definition ? (definition.required?.includes(name) ?? false) : !pointer && !omitEmpty,
        patchStrategies: field.tags.get("patchStrategy")?.split(",") ?? [],
        patchMergeKey: field.tags.get("patchMergeKey"),
        published: getOwn(definition?.properties, name) ?? {},
      },
    ];
  }

  function add(struct: GoType): string {
    const name = openApiNameOf(struct);
    if (structs.has(name) || SPECIAL_TYPES.has(name)) return name;
    const definition = definitions.get(name);
    const facts: StructFacts = { fields: [], atomic: definition?.["x-kubernetes-map-type"] === "atomic" };
    structs.set(name, facts);
    facts.fields.push(...struct.fields.flatMap((field) => fieldsOf(field, definition, [])));
    const missing = Object.keys(definition?.properties ?? {}).filter(
      (key) => !facts.fields.some((f) => f.name === key),
    );
    if (missing.length > 0) throw new Error(`OpenAPI gives ${name} fields that Go does not: ${missing.join(", ")}`);
    return name;
  }

  add(root);
}
