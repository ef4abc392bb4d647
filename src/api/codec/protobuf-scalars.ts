import type { Reader, Writer } from "protobufjs/minimal.js";
import { formatDurationNanos, parseDurationNanos } from "../duration.ts";
import type { ScalarSchema } from "../schema.ts";
import { DecodeError } from "./error.ts";
import { parseJson, stringifyJson } from "./json.ts";
import {
  DELIMITED,
  FIXED_64,
  readBoxed,
  readBuffer,
  readInt64,
  readMessage,
  tagOf,
  VARINT,
  writeInt64,
} from "./protobuf-wire.ts";

/** Reads and writes one value after its tag. What it writes has been decoded, so it has the right type. */
export interface ValueCodec {
  readonly wireType: number;
  /** Returns `undefined` for a value that is held as absent. */
  read(reader: Reader, depth: number): unknown;
  write(writer: Writer, value: unknown): void;
}

const FIRST_SECOND = Date.parse("0000-01-01T00:00:00Z") / 1000;
const LAST_SECOND = Date.parse("9999-12-31T23:59:59Z") / 1000;

/** `{1: seconds, 2: nanoseconds}`, or an empty message for no time. */
function timeCodec(hasMicroseconds: boolean): ValueCodec {
  return {
    wireType: DELIMITED,
    read(reader) {
      let seconds: number | undefined;
      let nanoseconds = 0;
      readMessage(reader, (tag) => {
        if (tag === tagOf(1, VARINT)) seconds = Number(readInt64(reader));
        else if (tag === tagOf(2, VARINT)) nanoseconds = reader.int32();
        else return false;
        seconds ??= 0;
        return true;
      });
      if (seconds === undefined) return undefined;
      if (seconds < FIRST_SECOND || seconds > LAST_SECOND || nanoseconds < 0 || nanoseconds >= 1e9)
        throw new DecodeError("invalid protobuf: a time is out of range");
      const fraction = hasMicroseconds ? `.${String(nanoseconds).padStart(9, "0").slice(0, 6)}` : "";
      return `${new Date(seconds * 1000).toISOString().slice(0, 19)}${fraction}Z`;
    },
    write(writer, value) {
      const text = String(value);
      const nanoseconds = hasMicroseconds ? Number(text.slice(20, 26).padEnd(9, "0")) : 0;
      writeInt64(writer.fork().uint32(tagOf(1, VARINT)), Math.floor(Date.parse(text) / 1000));
      writer.uint32(tagOf(2, VARINT)).int32(nanoseconds).ldelim();
    },
  };
}

/** `{1: 0, 2: number}` or `{1: 1, 3: string}`. */
const intOrString: ValueCodec = {
  wireType: DELIMITED,
  read(reader) {
    let isString = false;
    let number = 0;
    let text = "";
    readMessage(reader, (tag) => {
      if (tag === tagOf(1, VARINT)) isString = reader.bool();
      else if (tag === tagOf(2, VARINT)) number = reader.int32();
      else if (tag === tagOf(3, DELIMITED)) text = reader.string();
      else return false;
      return true;
    });
    return isString ? text : number;
  },
  write(writer, value) {
    const isString = typeof value === "string";
    writer.fork().uint32(tagOf(1, VARINT)).bool(isString);
    if (isString) writer.uint32(tagOf(3, DELIMITED)).string(value);
    else writer.uint32(tagOf(2, VARINT)).int32(Number(value));
    writer.ldelim();
  },
};

/** `{1: nanoseconds}`. */
export const duration: ValueCodec = {
  wireType: DELIMITED,
  read(reader) {
    let nanos = 0n;
    readMessage(reader, (tag) => {
      if (tag === tagOf(1, VARINT)) nanos = BigInt(readInt64(reader));
      return tag === tagOf(1, VARINT);
    });
    return formatDurationNanos(nanos);
  },
  write(writer, value) {
    writeInt64(writer.fork().uint32(tagOf(1, VARINT)), parseDurationNanos(String(value)) ?? 0n);
    writer.ldelim();
  },
};

const writeBoxedText = (writer: Writer, text: string): Writer =>
  writer.fork().uint32(tagOf(1, DELIMITED)).string(text).ldelim();

/** `{1: JSON text}`: RawExtension, FieldsV1 and the values in a CustomResourceDefinition's schema. */
export const embeddedJson: ValueCodec = {
  wireType: DELIMITED,
  read(reader) {
    const text = readBoxed(reader, () => reader.string());
    return text ? parseJson(text) : undefined;
  },
  write: (writer, value) => writeBoxedText(writer, stringifyJson(value)),
};

export const SCALAR_CODECS: Readonly<Record<ScalarSchema["type"], ValueCodec>> = {
  string: {
    wireType: DELIMITED,
    read: (reader) => reader.string(),
    write: (writer, value) => writer.string(String(value)),
  },
  boolean: { wireType: VARINT, read: (reader) => reader.bool(), write: (writer, value) => writer.bool(value === true) },
  int32: { wireType: VARINT, read: (reader) => reader.int32(), write: (writer, value) => writer.int32(Number(value)) },
  int64: { wireType: VARINT, read: readInt64, write: writeInt64 },
  double: {
    wireType: FIXED_64,
    read: (reader) => reader.double(),
    write: (writer, value) => writer.double(Number(value)),
  },
  bytes: {
    wireType: DELIMITED,
    read: (reader) => readBuffer(reader).toString("base64"),
    write: (writer, value) => writer.bytes(Buffer.from(String(value), "base64")),
  },
  quantity: {
    wireType: DELIMITED,
    read: (reader) => readBoxed(reader, () => reader.string()) ?? "0",
    write: (writer, value) => writeBoxedText(writer, String(value)),
  },
  time: timeCodec(false),
  microTime: timeCodec(true),
  intOrString,
};
