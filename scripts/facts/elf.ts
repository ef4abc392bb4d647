export interface Section {
  readonly address: number;
  readonly bytes: Buffer;
}

const SECTION_HEADER_BYTES = 64;
const RELOCATION_BYTES = 24;
const NO_BITS = 8;
const RELOCATIONS = 4;
/** R_X86_64_RELATIVE and R_AARCH64_RELATIVE. */
const RELATIVE = new Set([8, 1027]);

/** A 64-bit little-endian ELF executable, read as it would lie in memory. */
export class Executable {
  readonly sections = new Map<string, Section>();

  constructor(file: Buffer) {
    if (file.toString("latin1", 0, 6) !== "\x7fELF\x02\x01") throw new Error("not a 64-bit little-endian ELF file");
    const word = (at: number): number => Number(file.readBigUInt64LE(at));
    const header = (index: number): number => word(0x28) + index * SECTION_HEADER_BYTES;
    const names = word(header(file.readUInt16LE(0x3e)) + 24);
    const relocations: Buffer[] = [];
    for (let index = 1; index < file.readUInt16LE(0x3c); index++) {
      const at = header(index);
      const type = file.readUInt32LE(at + 4);
      if (type === NO_BITS) continue;
      const nameAt = names + file.readUInt32LE(at);
      const bytes = file.subarray(word(at + 24), word(at + 24) + word(at + 32));
      this.sections.set(file.toString("latin1", nameAt, file.indexOf(0, nameAt)), { address: word(at + 16), bytes });
      if (type === RELOCATIONS) relocations.push(bytes);
    }
    for (const table of relocations) this.relocate(table);
  }

  /** The memory from an address to the end of its section. */
  at(address: number): Buffer {
    for (const section of this.sections.values()) {
      const offset = address - section.address;
      if (section.address > 0 && offset >= 0 && offset < section.bytes.length) return section.bytes.subarray(offset);
    }
    throw new Error(`address 0x${address.toString(16)} lies in no section`);
  }

  word(address: number): number {
    return Number(this.at(address).readBigUInt64LE());
  }

  /** A position-independent executable leaves its pointers for the loader to fill in. */
  private relocate(table: Buffer): void {
    for (let at = 0; at < table.length; at += RELOCATION_BYTES) {
      if (RELATIVE.has(table.readUInt32LE(at + 8)))
        table.copy(this.at(Number(table.readBigUInt64LE(at))), 0, at + 16, at + 24);
    }
  }
}
