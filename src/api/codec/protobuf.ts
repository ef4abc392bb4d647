/** Kubernetes' protobuf encoding of built-in kinds. Load this module with `import()`: it brings in protobufjs. */
import protobuf, { type Writer } from "protobufjs/minimal.js";
import { messageOf } from "../errors.ts";
import { schemaNamed } from "../facts/index.ts";
import { listSchemaOf } from "../facts/lists.ts";
import { META } from "../facts/special-types.ts";
import type { JsonObject } from "../json.ts";
import type { ObjectSchema } from "../schema.ts";
import { abbreviate, DecodeError } from "./error.ts";
import { codecOf } from "./protobuf-messages.ts";
import { DELIMITED, readMessage, tagOf } from "./protobuf-wire.ts";

/** `k8s` and a zero. The envelope follows: `{1: {1: apiVersion, 2: kind}, 2: the object}`. */
const MAGIC = Uint8Array.of(0x6b, 0x38, 0x73, 0);
const FIRST = tagOf(1, DELIMITED);
const SECOND = tagOf(2, DELIMITED);

/** These are sent under the API version of whatever resource is addressed. */
const META_KINDS = new Set(["Status", "DeleteOptions", "PartialObjectMetadata"]);

export type SchemaFor = (apiVersion: string, kind: string) => ObjectSchema | undefined;

interface Typed {
  readonly apiVersion?: string | undefined;
  readonly kind?: string | undefined;
}

function findSchema(apiVersion: string, kind: string, schemaFor: SchemaFor): ObjectSchema | undefined {
  const schema = META_KINDS.has(kind) ? schemaNamed(`${META}.${kind}`) : schemaFor(apiVersion, kind);
  return schema?.isBuiltIn ? schema : undefined;
}

function readEnvelope(bytes: Uint8Array, schemaFor: SchemaFor): JsonObject {
  if (!MAGIC.every((byte, at) => bytes[at] === byte))
    throw new DecodeError('invalid protobuf: it does not start with "k8s" and a zero byte');
  const reader = protobuf.Reader.create(bytes).skip(MAGIC.length);
  let apiVersion = "";
  let kind = "";
  let objectAt: number | undefined;
  const readType = (tag: number): boolean => {
    if (tag === FIRST) apiVersion = reader.string();
    else if (tag === SECOND) kind = reader.string();
    return tag === FIRST || tag === SECOND;
  };
  const readField = (tag: number): boolean => {
    if (tag === FIRST) readMessage(reader, readType);
    else if (tag === SECOND) objectAt = reader.pos;
    return tag === FIRST;
  };
  readMessage(reader, readField, bytes.length - MAGIC.length);

  const items = kind.endsWith("List") ? findSchema(apiVersion, kind.slice(0, -"List".length), schemaFor) : undefined;
  const schema = items ? listSchemaOf(items) : findSchema(apiVersion, kind, schemaFor);
  if (!schema)
    throw new DecodeError(`no kind "${abbreviate(kind)}" of "${abbreviate(apiVersion)}" has a protobuf form`);
  const object: JsonObject = { kind, apiVersion };
  if (objectAt === undefined) return object;
  reader.pos = objectAt;
  return Object.assign(object, codecOf(schema).read(reader, 0));
}

function refusingGarbage<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof DecodeError ? error : new DecodeError(`invalid protobuf: ${messageOf(error)}`);
  }
}

/**
 * The JSON form of an object or a list, ready for `decodeObject`. Throws a `DecodeError`. `schemaFor` need not
 * know lists, Status, DeleteOptions or PartialObjectMetadata.
 */
export function decodeProtobuf(bytes: Uint8Array, schemaFor: SchemaFor): JsonObject {
  return refusingGarbage(() => readEnvelope(bytes, schemaFor));
}

/** Up to the length of the object. */
function openEnvelope({ apiVersion = "", kind = "" }: Typed): Writer {
  const writer: Writer = protobuf.Writer.create().raw(MAGIC);
  writer.uint32(FIRST).fork().uint32(FIRST).string(apiVersion).uint32(SECOND).string(kind).ldelim();
  return writer.uint32(SECOND);
}

/** The object carries its `apiVersion` and `kind`, and is as `decodeObject` leaves it. */
export function encodeProtobuf(schema: ObjectSchema, object: Typed): Uint8Array {
  const writer = openEnvelope(object);
  codecOf(schema).write(writer, object);
  return writer.finish();
}

function encodeField(tag: number, schema: ObjectSchema, value: object): Uint8Array {
  const writer = protobuf.Writer.create().uint32(tag);
  codecOf(schema).write(writer, value);
  return writer.finish();
}

/** A list, `{1: metadata, 2: each item}`, up to its items. Those follow from `encodeListItem` and take `itemBytes`. */
export function encodeListHead(list: Typed & { readonly metadata: object }, itemBytes: number): Uint8Array {
  const metadata = encodeField(FIRST, schemaNamed(`${META}.ListMeta`), list.metadata);
  return openEnvelope(list)
    .uint64(metadata.length + itemBytes)
    .raw(metadata)
    .finish();
}

export function encodeListItem(schema: ObjectSchema, item: object): Uint8Array {
  return encodeField(SECOND, schema, item);
}

/** One event of a watch, `{1: type, 2: {1: object}}` after its length. `object` comes from `encodeProtobuf`. */
export function encodeWatchFrame(type: string, object: Uint8Array): Uint8Array {
  const writer = protobuf.Writer.create().fixed32(0).uint32(FIRST).string(type);
  const frame = writer.uint32(SECOND).fork().uint32(FIRST).bytes(object).ldelim().finish();
  new DataView(frame.buffer, frame.byteOffset).setUint32(0, frame.length - 4);
  return frame;
}
