/**
 * Each stored value ends with a CRC-32 of its key and text, spelt in JSON's four whitespace characters. To a reader
 * that knows nothing of this, as Berth 0.1.0 does not, it is the same JSON. What that one wrote has no checksum.
 */
import { crc32 } from "node:zlib";

const DIGITS = " \t\n\r";
const LENGTH = 16;
const SPELT_BYTES = Array.from({ length: 256 }, (_, byte) =>
  [6, 4, 2, 0].map((shift) => DIGITS[(byte >> shift) & 3]).join(""),
);

function checksumOf(table: string, slot: number, text: Buffer): string {
  const sum = crc32(text, crc32(table, slot % 2 ** 32));
  const spelt = (shift: number): string | undefined => SPELT_BYTES[(sum >>> shift) & 255];
  return `${spelt(24)}${spelt(16)}${spelt(8)}${spelt(0)}`;
}

export function withChecksum(table: string, slot: number, text: string): Buffer {
  const value = Buffer.allocUnsafe(Buffer.byteLength(text) + LENGTH);
  const end = value.write(text);
  value.write(checksumOf(table, slot, value.subarray(0, end)), end, "latin1");
  return value;
}

export const hasChecksum = (value: Buffer): boolean => DIGITS.includes(String.fromCharCode(value.at(-1) ?? 0));

export const withoutChecksum = (value: Buffer): Buffer => (hasChecksum(value) ? value.subarray(0, -LENGTH) : value);

export function matchesChecksum(table: string, slot: number, value: Buffer): boolean {
  return value.toString("latin1", value.length - LENGTH) === checksumOf(table, slot, value.subarray(0, -LENGTH));
}
