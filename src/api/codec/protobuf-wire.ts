/** The few things that Kubernetes' messages need on top of protobufjs's reader and writer. */
import type { Reader, Writer } from "protobufjs/minimal.js";
import { DecodeError } from "./error.ts";
import { narrowInteger } from "./walk.ts";

export const VARINT = 0;
export const FIXED_64 = 1;
export const DELIMITED = 2;

export const tagOf = (number: number, wireType: number): number => (number << 3) | wireType;

/** Calls `readField` at each field of a delimited message, and skips those for which it returns false. */
export function readMessage(reader: Reader, readField: (tag: number) => boolean, length = reader.uint32()): void {
  const end = reader.pos + length;
  if (end > reader.len) throw new DecodeError("invalid protobuf: a message is cut short");
  while (reader.pos < end) {
    const tag = reader.tag();
    if (!readField(tag)) reader.skipType(tag & 7, 0, tag >>> 3);
  }
  if (reader.pos > end) throw new DecodeError("invalid protobuf: a field runs past the end of its message");
}

/** Reads a message of which only one delimited field matters. */
export function readBoxed<T>(reader: Reader, readValue: () => T): T | undefined {
  let value: T | undefined;
  readMessage(reader, (tag) => {
    if (tag !== tagOf(1, DELIMITED)) return false;
    value = readValue();
    return true;
  });
  return value;
}

export function readBuffer(reader: Reader): Buffer {
  const bytes = reader.bytes();
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function readInt64(reader: Reader): number | bigint {
  const { low, high } = reader.int64();
  return high === 0 ? low >>> 0 : narrowInteger((BigInt(high) << 32n) | BigInt(low >>> 0));
}

export function writeInt64(writer: Writer, value: unknown): void {
  writer.int64(typeof value === "number" ? value : String(value));
}
