/**
 * The shape of a value. Built-in kinds get theirs from the table of facts and custom kinds from their
 * definition, so one walk serves both in decoding, pruning, patching and apply.
 */
export type Schema = ObjectSchema | ArraySchema | ScalarSchema | AnySchema;

interface SchemaBase {
  /** The OpenAPI name of a built-in type, such as `io.k8s.api.core.v1.PodSpec`. */
  readonly name?: string;
  /** `null` is a value here, not a way to leave the field out. */
  readonly nullable?: boolean;
  /** From the table of facts, so decoding checks and normalises the value. A custom resource's is only pruned. */
  readonly isBuiltIn?: boolean;
}

/** A struct has `fields`; a map has `values`. */
export interface ObjectSchema extends SchemaBase {
  readonly type: "object";
  /** In the order in which Kubernetes writes them, with inlined structs flattened. */
  readonly fields?: ReadonlyMap<string, Field>;
  readonly values?: Schema;
  /** Server-side apply replaces and owns it whole. */
  readonly atomic?: boolean;
  /** Members that `fields` does not name are kept. */
  readonly preserveUnknown?: boolean;
}

export interface ArraySchema extends SchemaBase {
  readonly type: "array";
  readonly items: Schema;
  readonly listType: "atomic" | "set" | "map";
  /** The fields that identify an item of a `map` list. */
  readonly listKeys?: readonly string[];
  /** Protobuf holds the list as field 1 of a message of its own. */
  readonly protobufBoxed?: boolean;
}

export interface ScalarSchema extends SchemaBase {
  readonly type:
    | "string"
    | "boolean"
    | "int32"
    | "int64"
    | "double"
    | "bytes"
    | "time"
    | "microTime"
    | "quantity"
    | "intOrString";
}

/** Any JSON, kept as it is. */
export interface AnySchema extends SchemaBase {
  readonly type: "any";
  readonly atomic?: boolean;
  /** A built-in union: the value has one of these shapes, told apart by JSON type. */
  readonly oneOf?: readonly Schema[];
}

export interface Field {
  readonly schema: Schema;
  /** What an absent field means, where the schema says. List keys rely on it (a port's protocol). */
  readonly default?: unknown;
  readonly required?: boolean;
  /** Absent differs from zero, so a zero is kept. */
  readonly pointer?: boolean;
  /** A zero, empty string, empty list or empty map is left out. */
  readonly omitEmpty?: boolean;
  /** Strategic merge patch merges this list, by `patchMergeKey` if its items are objects. */
  readonly patchMerge?: boolean;
  readonly patchMergeKey?: string;
  readonly patchRetainKeys?: boolean;
  /** Strategic merge patch replaces this object whole. */
  readonly patchReplace?: boolean;
  /** Protobuf field numbers from the holder down: more than one where JSON inlines a struct. */
  readonly protobufPath?: readonly number[];
  /** The field's name in Go, from which client-go names its builder methods. */
  readonly goName?: string;
  /** The values that OpenAPI lists for a built-in string, or list or map of them. Decoding does not check them. */
  readonly enum?: readonly string[];
}
