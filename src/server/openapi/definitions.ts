import { schemaNamed } from "../../api/facts/index.ts";
import { listSchemaOf } from "../../api/facts/lists.ts";
import { META, RAW_EXTENSION } from "../../api/facts/special-types.ts";
import type { GroupVersionKind, JsonSchema } from "../../api/json-schema.ts";
import type { Kind } from "../../api/kind.ts";
import type { Field, ObjectSchema, ScalarSchema, Schema } from "../../api/schema.ts";
import { publishCustom } from "./custom-schema.ts";

export type OpenApiVersion = 2 | 3;

const KINDS = "x-kubernetes-group-version-kind";

const SCALARS: Readonly<Record<ScalarSchema["type"], JsonSchema>> = {
  string: { type: "string" },
  boolean: { type: "boolean" },
  int32: { type: "integer", format: "int32" },
  int64: { type: "integer", format: "int64" },
  double: { type: "number", format: "double" },
  bytes: { type: "string", format: "byte" },
  time: { type: "string", format: "date-time" },
  microTime: { type: "string", format: "date-time" },
  quantity: { type: "string" },
  intOrString: { type: "string", format: "int-or-string" },
};

/** Version 2 has no `oneOf`. */
const SCALARS_V3: typeof SCALARS = {
  ...SCALARS,
  quantity: { oneOf: [{ type: "string" }, { type: "number" }] },
  intOrString: { format: "int-or-string", oneOf: [{ type: "integer" }, { type: "string" }] },
};

/** The named schemas of one document. Asking for a reference adds what it refers to. */
export class Definitions {
  readonly version: OpenApiVersion;
  private readonly byName = new Map<string, JsonSchema>();

  constructor(version: OpenApiVersion) {
    this.version = version;
  }

  toJSON(): Record<string, JsonSchema> {
    return Object.fromEntries([...this.byName].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  meta(shortName: string): JsonSchema {
    return this.refer(schemaNamed(`${META}.${shortName}`));
  }

  patch(): JsonSchema {
    return this.define(`${META}.Patch`, () => ({ type: "object" }));
  }

  /** A built-in type that is sent as a whole body. */
  body(schema: ObjectSchema, resource: GroupVersionKind): JsonSchema {
    return this.defineKind(schema.name ?? customName(resource), resource, () => this.spellOut(schema));
  }

  object({ resource, schema, openApiSchema, isCustom }: Kind): JsonSchema {
    if (!isCustom) return this.body(schema, resource);
    const metadata = this.meta("ObjectMeta");
    return this.defineKind(customName(resource), resource, () => publishCustom(openApiSchema, metadata, this.version));
  }

  list(kind: Kind): JsonSchema {
    const resource = { ...kind.resource, kind: kind.listKind ?? `${kind.resource.kind}List` };
    if (!kind.isCustom) return this.body(listSchemaOf(kind.schema), resource);
    return this.defineKind(customName(resource), resource, () => ({
      type: "object",
      required: ["items"],
      properties: {
        apiVersion: SCALARS.string,
        kind: SCALARS.string,
        metadata: this.meta("ListMeta"),
        items: { type: "array", items: this.object(kind) },
      },
    }));
  }

  private define(name: string, build: () => JsonSchema): JsonSchema {
    if (!this.byName.has(name)) {
      // Held first, since a type may refer to itself.
      this.byName.set(name, {});
      this.byName.set(name, build());
    }
    return { $ref: `#/${this.version === 2 ? "definitions" : "components/schemas"}/${name}` };
  }

  private defineKind(name: string, { group, version, kind }: GroupVersionKind, build: () => JsonSchema): JsonSchema {
    const reference = this.define(name, build);
    this.byName.set(name, { ...this.byName.get(name), [KINDS]: [{ group, version, kind }] });
    return reference;
  }

  private refer(schema: Schema): JsonSchema {
    const { name } = schema;
    if (!name) return this.spellOut(schema);
    return this.define(name, () => this.spellOut(isVariant(schema) ? schemaNamed(name) : schema));
  }

  private spellOut(schema: Schema): JsonSchema {
    switch (schema.type) {
      case "any":
        return schema.atomic && schema.name !== RAW_EXTENSION ? {} : { type: "object" };
      case "array":
        return {
          type: "array",
          items: this.refer(schema.items),
          "x-kubernetes-list-type": schema.listType,
          "x-kubernetes-list-map-keys": schema.listKeys,
        };
      case "object": {
        const fields = [...(schema.fields ?? [])];
        const required = fields.filter(([, field]) => field.required).map(([name]) => name);
        return {
          type: "object",
          required: required.length > 0 ? required : undefined,
          properties: schema.fields && Object.fromEntries(fields.map(([name, field]) => [name, this.property(field)])),
          additionalProperties: schema.values && this.refer(schema.values),
          "x-kubernetes-map-type": schema.atomic ? "atomic" : undefined,
        };
      }
      default:
        return (this.version === 2 ? SCALARS : SCALARS_V3)[schema.type];
    }
  }

  private property(field: Field): JsonSchema {
    const { schema } = field;
    const strategies = [
      field.patchMerge && "merge",
      field.patchRetainKeys && "retainKeys",
      field.patchReplace && "replace",
    ];
    const extras: JsonSchema = {
      default: this.version === 3 ? field.default : undefined,
      "x-kubernetes-patch-strategy": strategies.filter(Boolean).join(",") || undefined,
      "x-kubernetes-patch-merge-key": field.patchMergeKey,
      ...(schema.type === "object" &&
        isVariant(schema) && { "x-kubernetes-map-type": schema.atomic ? "atomic" : "granular" }),
    };
    const base = this.refer(schema);
    // Version 3 ignores whatever stands beside a `$ref`.
    if (base.$ref && this.version === 3) return { allOf: [base], ...extras };
    const holder = ["items", "additionalProperties"].find((keyword) => base[keyword]);
    const choices =
      field.enum && (holder ? { [holder]: { ...SCALARS.string, enum: field.enum } } : { enum: field.enum });
    return { ...base, ...choices, ...extras };
  }
}

/** A field may hold a variant of a struct that differs in being atomic. */
function isVariant(schema: Schema): boolean {
  return schema.type === "object" && schema.name !== undefined && schema.atomic !== schemaNamed(schema.name).atomic;
}

/** `Widget` of `example.com/v1` is `com.example.v1.Widget`. */
function customName({ group, version, kind }: GroupVersionKind): string {
  return [...group.split(".").reverse(), version, kind].join(".");
}
