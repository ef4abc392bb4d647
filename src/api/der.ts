/** Just enough of PEM and DER for certificates. An X.509 library would take most of a server's start. */

interface PemBlock {
  readonly label: string;
  readonly der: Buffer;
}

export function pemBlocks(text: string): PemBlock[] {
  const blocks = text.matchAll(/^-----BEGIN ([^-\n]+)-----([^-]*)-----END \1-----/gm);
  return [...blocks].map(([, label = "", body = ""]) => ({ label, der: Buffer.from(body, "base64") }));
}

export interface DerValue {
  readonly whole: Buffer;
  readonly content: Buffer;
}

/** The values that follow one another in the bytes. Throws if one is cut short. */
export function derValues(bytes: Buffer = Buffer.alloc(0)): DerValue[] {
  const values: DerValue[] = [];
  for (let start = 0; start < bytes.length;) {
    const mark = bytes.readUInt8(start + 1);
    const lengthBytes = mark < 0x80 ? 0 : mark - 0x80;
    const contentStart = start + 2 + lengthBytes;
    const end = contentStart + (lengthBytes === 0 ? mark : bytes.readUIntBE(start + 2, lengthBytes));
    if (end > bytes.length) throw new RangeError("data truncated");
    values.push({ whole: bytes.subarray(start, end), content: bytes.subarray(contentStart, end) });
    start = end;
  }
  return values;
}

export const membersOf = (value: DerValue | undefined): DerValue[] => derValues(value?.content);

export function pemText(label: string, der: Buffer): string {
  return `-----BEGIN ${label}-----\n${der.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}

/** One value of the tag, whose content is the parts joined. */
export function der(tag: number, ...parts: readonly Uint8Array[]): Buffer {
  const size = parts.reduce((sum, { length }) => sum + length, 0);
  const digits: number[] = [];
  for (let rest = size; rest > 0; rest >>>= 8) digits.unshift(rest & 0xff);
  return Buffer.concat([Buffer.from(size < 0x80 ? [tag, size] : [tag, 0x80 + digits.length, ...digits]), ...parts]);
}
