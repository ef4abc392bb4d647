/** Turns any input into the value that a Kubernetes server would hold. Each schema is compiled once, to closures. */
import { META } from "../facts/special-types.ts";
import { type JsonObject, setOwn } from "../json.ts";
import type { Draft, KubeObject } from "../object.ts";
import type { Field, ObjectSchema, Schema } from "../schema.ts";
import { MAX_MANAGED_FIELDS_NESTING } from "./limits.ts";
import { SCALAR_DECODERS } from "./scalars.ts";
import { unionMemberFor } from "./union.ts";
import { copyJson, type DecodeOptions, type Decoder, isRecord, jsonCopier, sortedKeys, Walk } from "./walk.ts";
import { dropsEmpty, isEmpty, ZERO_INPUTS } from "./zero.ts";

export { DecodeError } from "./error.ts";
export type { DecodeOptions };

/**
 * A fresh copy of an object, without unknown fields. Built-in types are also checked and normalised, and
 * their zeros dropped or filled in as Go would. Throws a `DecodeError`. The input is never changed.
 */
export function decodeObject(schema: ObjectSchema, input: unknown, options: DecodeOptions = {}): Draft<KubeObject> {
  const walk = new Walk(options);
  if (!isRecord(input)) walk.wrongType(input, "object");
  const object = decoderOf(schema)(input, walk) as Draft<KubeObject>;
  if (!schema.isBuiltIn) object.metadata ??= {};
  return object;
}

/** As `decodeObject`, for a value of any schema. */
export function decodeValue(schema: Schema, input: unknown, options: DecodeOptions = {}): unknown {
  return decodeItem(schema, decoderOf(schema), input, new Walk(options));
}

const decoders = new WeakMap<Schema, Decoder>();

function decoderOf(schema: Schema): Decoder {
  let decoder = decoders.get(schema);
  if (!decoder) decoders.set(schema, (decoder = schema.isBuiltIn ? compileBuiltIn(schema) : compileCustom(schema)));
  return decoder;
}

function compileBuiltIn(schema: Schema): Decoder {
  switch (schema.type) {
    case "object":
      return schema.values ? mapDecoder(schema.values) : structDecoder(schema);
    case "array":
      return listDecoder(schema.items);
    case "any":
      if (schema.oneOf) return unionDecoder(schema.oneOf);
      return schema.name === `${META}.FieldsV1` ? jsonCopier(MAX_MANAGED_FIELDS_NESTING) : copyJson;
    default:
      return SCALAR_DECODERS[schema.type];
  }
}

/** In a list or a map, Go reads `null` as the zero of the type. */
function decodeItem(schema: Schema, decode: Decoder, value: unknown, walk: Walk): unknown {
  if (value !== null && value !== undefined) return decode(value, walk);
  if (walk.partial || !schema.isBuiltIn || schema.type === "any") return null;
  const zero = ZERO_INPUTS[schema.type];
  return zero === undefined ? undefined : decode(zero, walk);
}

function itemDecoder(schema: Schema): Decoder {
  const decode = decoderOf(schema);
  return (value, walk) => decodeItem(schema, decode, value, walk);
}

function listDecoder(items: Schema): Decoder {
  const decode = itemDecoder(items);
  return (value, walk) => {
    if (!Array.isArray(value)) return walk.wrongType(value, "list");
    walk.checkNesting();
    return value.map((item: unknown, at) => walk.into(at, decode, item));
  };
}

function mapDecoder(values: Schema): Decoder {
  const decode = itemDecoder(values);
  return (value, walk) => {
    if (!isRecord(value)) return walk.wrongType(value, "map");
    walk.checkNesting();
    const result: JsonObject = {};
    for (const key of sortedKeys(value)) {
      const member = value[key] === undefined ? undefined : walk.into(key, decode, value[key]);
      if (member !== undefined) setOwn(result, key, member);
    }
    return result;
  };
}

function unionDecoder(members: readonly Schema[]): Decoder {
  return (value, walk) => {
    const member = unionMemberFor(members, value);
    if (!member) return walk.wrongType(value, members.map(({ type }) => type).join(" or "));
    // Strict decoding stops at a union in Kubernetes, and published definitions have stray keywords under `items`.
    return Array.isArray(value) && value.length === 0 ? undefined : walk.quietly(decoderOf(member), value);
  };
}

interface Slot {
  readonly name: string;
  readonly rank: number;
  readonly decode: Decoder;
  readonly dropsEmpty: boolean;
  /** What to decode in place of an absent value, for a field that Go always writes. */
  readonly filler: unknown;
}

function slotOf([name, field]: readonly [string, Field], rank: number): Slot {
  const drops = dropsEmpty(field);
  const filler = drops || field.pointer ? undefined : ZERO_INPUTS[field.schema.type];
  return { name, rank, decode: decoderOf(field.schema), dropsEmpty: drops, filler };
}

function insertByRank(slots: Slot[], slot: Slot): void {
  let at = slots.length;
  for (let before; at > 0 && (before = slots[at - 1]) && before.rank > slot.rank; at--) slots[at] = before;
  slots[at] = slot;
}

function structDecoder(schema: ObjectSchema): Decoder {
  // Compiled on first use: types refer to themselves, and most are never met.
  let byName: ReadonlyMap<string, Slot> | undefined;
  let alwaysWritten: readonly Slot[] = [];
  return (value, walk) => {
    if (!isRecord(value)) return walk.wrongType(value, "object");
    walk.checkNesting();
    if (!byName) {
      const all = [...(schema.fields ?? [])].map(slotOf);
      byName = new Map(all.map((slot) => [slot.name, slot]));
      alwaysWritten = all.filter(({ filler }) => filler !== undefined);
    }

    // The work follows the input's few members, not the type's many fields.
    const slots = alwaysWritten.slice();
    for (const key in value) {
      if (value[key] === undefined) continue;
      const slot = byName.get(key);
      if (!slot) walk.unknownField(key);
      else if (slot.filler === undefined) insertByRank(slots, slot);
    }

    const result: JsonObject = {};
    for (const slot of slots) {
      const { name } = slot;
      const given = walk.partial ? value[name] : (value[name] ?? slot.filler);
      if (given === undefined) continue;
      const member = given === null || walk.isPrevious(name, given) ? given : walk.into(name, slot.decode, given);
      if (member !== undefined && (walk.partial || !slot.dropsEmpty || !isEmpty(member))) result[name] = member;
    }
    return result;
  };
}

const NO_FIELDS: ObjectSchema = { type: "object" };

/** A value of the wrong type passes, for validation to report; the schema then names nothing inside it. */
function compileCustom(schema: Schema): Decoder {
  if (schema.type === "any") return copyJson;
  const shape = schema.type === "object" ? schema : NO_FIELDS;
  return (value, walk) => {
    if (isRecord(value)) return pruneObject(shape, value, walk);
    if (!Array.isArray(value) || shape.preserveUnknown) return copyJson(value, walk);
    walk.checkNesting();
    const decode = decoderOf(schema.type === "array" ? schema.items : NO_FIELDS);
    return value.map((item: unknown, at) => walk.into(at, decode, item ?? null));
  };
}

function pruneObject({ fields, values, preserveUnknown }: ObjectSchema, value: JsonObject, walk: Walk): JsonObject {
  walk.checkNesting();
  const result: JsonObject = {};
  for (const key of sortedKeys(value)) {
    const given = value[key];
    if (given === undefined) continue;
    const schema = fields?.get(key)?.schema ?? values;
    if (!schema && !preserveUnknown) walk.unknownField(key);
    else if (given === null) {
      if (!schema || schema.nullable || walk.partial) setOwn(result, key, null);
    } else if (walk.isPrevious(key, given)) result[key] = given;
    else setOwn(result, key, walk.into(key, schema ? decoderOf(schema) : copyJson, given));
  }
  return result;
}
