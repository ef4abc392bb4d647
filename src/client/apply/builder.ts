/** The one mechanism behind every builder: a schema's fields become its methods. */
import { capitalize, META } from "../../api/facts/special-types.ts";
import { plainCopy, plainObject } from "../../api/input.ts";
import { isJsonObject, type JsonObject } from "../../api/json.ts";
import type { Field, ObjectSchema, Schema } from "../../api/schema.ts";
import { formatTime } from "../../api/time.ts";
import { restoreWireNames } from "../../api/wire-names.ts";

type Setter = (this: Configuration, ...values: unknown[]) => Configuration;

/** The server's to write. */
const NOT_CONFIGURABLE = new Set(["selfLink", "managedFields"]);

const prototypes = new WeakMap<ObjectSchema, object>();

function isStruct(schema: Schema | undefined): schema is ObjectSchema {
  return schema?.type === "object" && (schema.fields?.size ?? 0) > 0;
}

export class Configuration {
  readonly #schema: ObjectSchema;
  /** Plain JSON, but for the structs that have been given or reached as builders. */
  readonly #values: Map<string, unknown>;

  /** Takes over the values. */
  constructor(schema: ObjectSchema, values: JsonObject = {}) {
    this.#schema = schema;
    this.#values = new Map(Object.entries(values));
    if (!prototypes.has(schema))
      prototypes.set(schema, Object.assign(Object.create(Configuration.prototype), Configuration.#settersOf(schema)));
    Object.setPrototypeOf(this, prototypes.get(schema) ?? null);
  }

  toJSON(): JsonObject {
    return plainObject(Object.fromEntries(this.#values));
  }

  [Symbol.for("nodejs.util.inspect.custom")](): JsonObject {
    return this.toJSON();
  }

  get(name: string): unknown {
    if (!this.#values.has(name)) return undefined;
    const value = withBuilders(this.#schema.fields?.get(name)?.schema, this.#values.get(name));
    this.#values.set(name, value);
    return value;
  }

  static #settersOf({ fields = new Map<string, Field>() }: ObjectSchema): Record<string, Setter> {
    const setters: Record<string, Setter> = {};
    const define = (name: string, field: Field, holderOf: (whole: Configuration) => Configuration): void => {
      const method = `with${name === "apiVersion" ? "APIVersion" : (field.goName ?? capitalize(name))}`;
      setters[method] = function (...values) {
        holderOf(this).#set(method, name, field.schema, values);
        return this;
      };
    };
    const metadata = fields.get("metadata")?.schema;
    const isEmbedded = isStruct(metadata) && metadata.name === `${META}.ObjectMeta`;
    if (isEmbedded)
      for (const [name, field] of metadata.fields ?? [])
        if (!NOT_CONFIGURABLE.has(name) && !fields.has(name))
          define(name, field, (whole) => whole.#struct("metadata", metadata));
    for (const [name, field] of fields) if (name !== "metadata" || !isEmbedded) define(name, field, (whole) => whole);
    return setters;
  }

  /** The builder in a field, which is made if there is none. */
  #struct(name: string, schema: ObjectSchema): Configuration {
    const held = this.get(name);
    const builder = held instanceof Configuration ? held : new Configuration(schema);
    this.#values.set(name, builder);
    return builder;
  }

  #set(method: string, name: string, schema: Schema, given: readonly unknown[]): void {
    const [value] = given;
    const held = this.#values.get(name);
    if (schema.type === "array") {
      const items = given.map((item) => Configuration.#itemOf(method, schema.items, item));
      if (Array.isArray(held)) held.push(...items);
      else if (items.length > 0) this.#values.set(name, items);
    } else if (given.length !== 1) throw new TypeError(`${method} takes one value, and was given ${given.length}`);
    else if (schema.type === "object" && schema.values) {
      const entries = plainObject(value ?? {});
      restoreWireNames(entries, schema);
      if (Object.keys(entries).length > 0) this.#values.set(name, { ...(isJsonObject(held) && held), ...entries });
    } else if (value === undefined) this.#values.delete(name);
    else if (typeof value === "function" && isStruct(schema)) value(this.#struct(name, schema));
    // As in Go, a struct is held by reference, so what is set on it later counts.
    else if (value instanceof Configuration && isStruct(schema)) this.#values.set(name, value.#checked(method, schema));
    else this.#values.set(name, plainValue(schema, value));
  }

  /** As in Go, a list takes a copy, so one builder can make several items. */
  static #itemOf(method: string, schema: Schema, item: unknown): unknown {
    if (item === undefined || item === null) throw new TypeError(`${method} was given ${item}`);
    if (Array.isArray(item) && schema.type !== "array" && schema.type !== "any")
      throw new TypeError(`${method} takes the items, not a list of them; write ${method}(...list)`);
    if (typeof item !== "function" || !isStruct(schema))
      return plainValue(schema, item instanceof Configuration ? item.#checked(method, schema) : item);
    const builder = new Configuration(schema);
    item(builder);
    return builder;
  }

  #checked(method: string, { name: wanted }: Schema): this {
    const { name } = this.#schema;
    if (name && wanted && name !== wanted)
      throw new TypeError(`${method} takes a builder of ${wanted}, not of ${name}`);
    return this;
  }
}

function plainValue(schema: Schema, value: unknown): unknown {
  const copy = plainCopy(value);
  if (value instanceof Date && schema.type === "time") return formatTime(value.getTime());
  restoreWireNames(copy, schema);
  return copy;
}

function withBuilders(schema: Schema | undefined, value: unknown): unknown {
  if (Array.isArray(value) && schema?.type === "array") return value.map((item) => withBuilders(schema.items, item));
  return isStruct(schema) && isJsonObject(value) && !(value instanceof Configuration)
    ? new Configuration(schema, value)
    : value;
}

/** A builder of a whole object. */
export function named(
  schema: ObjectSchema,
  apiVersion: string,
  kind: string,
  name: string,
  namespace: string | undefined,
): Configuration {
  if (typeof name !== "string") throw new TypeError(`a ${kind} needs a name`);
  return new Configuration(schema, { apiVersion, kind, metadata: { name, namespace } });
}
