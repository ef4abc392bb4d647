/**
 * Reads the type descriptions that Go keeps in an executable for reflection. They alone say which
 * fields are pointers, which are left out when empty and which are inlined.
 */
import type { Executable } from "./elf.ts";

const KINDS = {
  1: "bool",
  2: "int",
  5: "int32",
  6: "int64",
  8: "uint8",
  14: "float64",
  20: "interface",
  21: "map",
  22: "pointer",
  23: "slice",
  24: "string",
  25: "struct",
} as const;

export type GoKind = (typeof KINDS)[keyof typeof KINDS];

export interface GoField {
  readonly name: string;
  readonly type: GoType;
  readonly tags: ReadonlyMap<string, string>;
}

/** Offsets in a type's description (Go's `internal/abi`). */
const FLAGS = 20;
const KIND = 23;
const NAME = 40;
const ELEMENT = 48;
const MAP_ELEMENT = 56;
const STRUCT_FIELDS = 56;
const STRUCT_FIELD_COUNT = 64;
const STRUCT_PACKAGE = 80;
const FIELD_BYTES = 24;
const IS_NAMED = 4;
const HAS_TAG = 2;

export class GoType {
  private readonly program: GoProgram;
  private readonly address: number;

  constructor(program: GoProgram, address: number) {
    this.program = program;
    this.address = address;
  }

  get kind(): GoKind | undefined {
    const kinds: Partial<Record<number, GoKind>> = KINDS;
    return kinds[this.bytes.readUInt8(KIND) & 31];
  }

  /** Without its package. Empty for an unnamed type. */
  get name(): string {
    if ((this.bytes.readUInt8(FLAGS) & IS_NAMED) === 0) return "";
    const qualified = this.program.nameAtOffset(this.bytes.readInt32LE(NAME));
    return qualified.slice(qualified.indexOf(".") + 1);
  }

  /** Of a named struct. */
  get packagePath(): string {
    return this.program.nameAtOffset(this.bytes.readInt32LE(STRUCT_PACKAGE)).replace(/^.*\/vendor\//, "");
  }

  /** Of a pointer, slice or map. */
  get element(): GoType {
    return this.program.typeAt(this.address + (this.kind === "map" ? MAP_ELEMENT : ELEMENT));
  }

  get fields(): GoField[] {
    const { executable } = this.program;
    const first = executable.word(this.address + STRUCT_FIELDS);
    return Array.from({ length: executable.word(this.address + STRUCT_FIELD_COUNT) }, (_, index) => {
      const at = first + index * FIELD_BYTES;
      const { name, tag } = this.program.nameAt(executable.word(at));
      const tags = new Map([...tag.matchAll(/(\w+):"([^"]*)"/g)].map(([, key = "", value = ""]) => [key, value]));
      return { name, tags, type: this.program.typeAt(at + 8) };
    });
  }

  private get bytes(): Buffer {
    return this.program.executable.at(this.address);
  }
}

export class GoProgram {
  readonly executable: Executable;
  private readonly base: number;
  private readonly links: Buffer;

  constructor(executable: Executable) {
    const { sections } = executable;
    const types = sections.get(".data.rel.ro") ?? sections.get(".rodata");
    const links = sections.get(".data.rel.ro.typelink") ?? sections.get(".typelink");
    if (!types || !links) throw new Error("the executable holds no Go type data");
    this.executable = executable;
    this.base = types.address;
    this.links = links.bytes;
  }

  /** Every named struct to which the program has a pointer type. */
  *structs(): Generator<GoType> {
    for (let at = 0; at < this.links.length; at += 4) {
      const type = new GoType(this, this.base + this.links.readInt32LE(at));
      if (type.kind === "pointer" && type.element.kind === "struct" && type.element.name) yield type.element;
    }
  }

  typeAt(pointerAddress: number): GoType {
    return new GoType(this, this.executable.word(pointerAddress));
  }

  nameAtOffset(offset: number): string {
    return this.nameAt(this.base + offset).name;
  }

  nameAt(address: number): { name: string; tag: string } {
    const bytes = this.executable.at(address);
    // Before Go 1.17 a length was two big-endian bytes, and no name is long enough to need the first.
    const hasFixedLengths = bytes[1] === 0;
    let at = 1;
    const readText = (): string => {
      let length = bytes.readUInt8(at++);
      if (hasFixedLengths) length = (length << 8) | bytes.readUInt8(at++);
      else if (length > 127) length = (length & 127) | (bytes.readUInt8(at++) << 7);
      return bytes.toString("utf8", at, (at += length));
    };
    return { name: readText(), tag: bytes.readUInt8(0) & HAS_TAG ? readText() : "" };
  }
}
