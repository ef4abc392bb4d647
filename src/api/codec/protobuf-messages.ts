/** Protobuf messages to and from the JSON form of the same objects, driven by the table of facts. */
import { DURATION } from "../facts/special-types.ts";
import type { Reader, Writer } from "protobufjs/minimal.js";
import { isJsonObject, type JsonObject, setOwn } from "../json.ts";
import type { Field, ObjectSchema, Schema } from "../schema.ts";
import { DecodeError } from "./error.ts";
import { MAX_NESTING, TOO_DEEP } from "./limits.ts";
import { duration, embeddedJson, SCALAR_CODECS, type ValueCodec } from "./protobuf-scalars.ts";
import { DELIMITED, readMessage, tagOf, VARINT } from "./protobuf-wire.ts";
import { unionMemberFor } from "./union.ts";
import { dropsEmpty, isEmpty, ZERO_INPUTS } from "./zero.ts";

/** One numbered field of a message, and the members of the JSON object that it carries. */
interface FieldCodec {
  read(reader: Reader, wireType: number, holder: JsonObject, depth: number): void;
  write(writer: Writer, holder: JsonObject): void;
}

type NamedField = readonly [name: string, field: Field];

const messages = new WeakMap<Schema, ValueCodec>();

export function codecOf(schema: Schema): ValueCodec {
  if (schema.name === DURATION) return duration;
  if (schema.type !== "object" && schema.type !== "array" && schema.type !== "any") return SCALAR_CODECS[schema.type];
  let codec = messages.get(schema);
  if (!codec) {
    if (schema.type === "object") codec = structCodec(schema);
    else if (schema.type === "array") codec = boxedListCodec(schema.items);
    else codec = schema.oneOf ? unionCodec(schema.oneOf) : embeddedJson;
    messages.set(schema, codec);
  }
  return codec;
}

function checkWireType(name: string, found: number, wanted: number): void {
  if (found !== wanted) throw new DecodeError(`invalid protobuf: ${name} has wire type ${found}, not ${wanted}`);
}

/** The fields of one message. `level` counts the inlined structs above it. */
class Message {
  private readonly fields = new Map<number, FieldCodec>();
  private readonly named = new Map<string, FieldCodec>();
  private readonly inlined: FieldCodec[] = [];

  constructor(members: Iterable<NamedField>, level = 0) {
    const byNumber = new Map<number, NamedField[]>();
    for (const member of members) {
      const number = member[1].protobufPath?.[level];
      if (number !== undefined) byNumber.set(number, [...(byNumber.get(number) ?? []), member]);
    }
    for (const [number, group] of byNumber) {
      const own = group.find(([, field]) => field.protobufPath?.length === level + 1);
      const field = own ? fieldCodec(own, number) : inlinedField(new Message(group, level + 1), number);
      this.fields.set(number, field);
      if (own) this.named.set(own[0], field);
      else this.inlined.push(field);
    }
  }

  read(reader: Reader, holder: JsonObject, depth: number): JsonObject {
    if (depth >= MAX_NESTING) throw new DecodeError(TOO_DEEP);
    readMessage(reader, (tag) => {
      const field = this.fields.get(tag >>> 3);
      field?.read(reader, tag & 7, holder, depth);
      return field !== undefined;
    });
    return holder;
  }

  write(writer: Writer, holder: JsonObject): void {
    writer.fork();
    // The work follows the object's few members, not the type's many fields.
    for (const name in holder) this.named.get(name)?.write(writer, holder);
    for (const field of this.inlined) field.write(writer, holder);
    writer.ldelim();
  }
}

function inlinedField(message: Message, number: number): FieldCodec {
  return {
    read(reader, wireType, holder, depth) {
      checkWireType("an inlined struct", wireType, DELIMITED);
      message.read(reader, holder, depth);
    },
    write: (writer, holder) => message.write(writer.uint32(tagOf(number, DELIMITED)), holder),
  };
}

function fieldCodec([name, field]: NamedField, number: number): FieldCodec {
  const { schema } = field;
  if (schema.type === "array" && !schema.protobufBoxed) return repeatedField(name, schema.items, number);
  if (schema.type === "object" && schema.values) return mapField(name, schema.values, number);
  const codec = codecOf(schema);
  const tag = tagOf(number, codec.wireType);
  // Go sends the zero of every field that is no pointer.
  const dropsZero = dropsEmpty(field);
  return {
    read(reader, wireType, holder, depth) {
      checkWireType(name, wireType, codec.wireType);
      const value = codec.read(reader, depth + 1);
      if (value !== undefined && value !== null && !(dropsZero && isEmpty(value))) holder[name] = value;
    },
    write(writer, holder) {
      const value = holder[name];
      if (value !== undefined && value !== null) codec.write(writer.uint32(tag), value);
    },
  };
}

function repeatedField(name: string, items: Schema, number: number): FieldCodec {
  const codec = codecOf(items);
  const tag = tagOf(number, codec.wireType);
  return {
    read(reader, wireType, holder, depth) {
      const list = (holder[name] ??= []) as unknown[];
      if (wireType === DELIMITED && codec.wireType === VARINT) {
        const length = reader.uint32();
        for (const end = reader.pos + length; reader.pos < end;) list.push(codec.read(reader, depth));
        return;
      }
      checkWireType(name, wireType, codec.wireType);
      list.push(codec.read(reader, depth + 2) ?? null);
    },
    write(writer, holder) {
      const list = holder[name];
      if (Array.isArray(list)) for (const item of list) codec.write(writer.uint32(tag), item);
    },
  };
}

/** A map is a repeated `{1: key, 2: value}`. */
function mapField(name: string, values: Schema, number: number): FieldCodec {
  const codec = codecOf(values);
  const valueTag = tagOf(2, codec.wireType);
  return {
    read(reader, wireType, holder, depth) {
      checkWireType(name, wireType, DELIMITED);
      let key = "";
      let value = ZERO_INPUTS[values.type];
      readMessage(reader, (tag) => {
        if (tag === tagOf(1, DELIMITED)) key = reader.string();
        else if (tag === valueTag) value = codec.read(reader, depth + 2);
        else return false;
        return true;
      });
      if (value !== undefined) setOwn((holder[name] ??= {}) as JsonObject, key, value);
    },
    write(writer, holder) {
      const map = holder[name];
      if (!isJsonObject(map)) return;
      for (const key in map) {
        if (map[key] === undefined) continue;
        writer.uint32(tagOf(number, DELIMITED)).fork().uint32(tagOf(1, DELIMITED)).string(key);
        codec.write(writer.uint32(valueTag), map[key]);
        writer.ldelim();
      }
    },
  };
}

function structCodec(schema: ObjectSchema): ValueCodec {
  // Built on first use: types refer to themselves, and most are never met.
  let built: Message | undefined;
  const message = (): Message => (built ??= new Message(schema.fields ?? []));
  return {
    wireType: DELIMITED,
    read: (reader, depth) => message().read(reader, {}, depth),
    write: (writer, value) => message().write(writer, isJsonObject(value) ? value : {}),
  };
}

function boxedListCodec(items: Schema): ValueCodec {
  const message = new Message([["items", { schema: { type: "array", items, listType: "atomic" }, protobufPath: [1] }]]);
  return {
    wireType: DELIMITED,
    read: (reader, depth) => message.read(reader, {}, depth).items ?? [],
    write: (writer, value) => message.write(writer, { items: value }),
  };
}

/** A message with a field for each member, here named by the member's type. */
function unionCodec(members: readonly Schema[]): ValueCodec {
  const message = new Message(members.map((schema, at) => [schema.type, { schema, protobufPath: [at + 1] }]));
  return {
    wireType: DELIMITED,
    read(reader, depth) {
      const found = message.read(reader, {}, depth - 1);
      return found.array ?? found.object ?? found.boolean;
    },
    // Where a schema stands in place of a boolean, Go also wants the boolean true.
    write: (writer, value) =>
      message.write(writer, { boolean: true, [unionMemberFor(members, value)?.type ?? ""]: value }),
  };
}
