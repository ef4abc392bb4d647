/**
 * Reads lmdb's file (data version 2, 64-bit, little-endian) with plain reads, checking each page. lmdb itself maps
 * the file and trusts it, so damage would kill the process, or hide part of the data.
 */
import { closeSync, fstatSync, openSync, readSync } from "node:fs";

const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;
const NO_PAGE = 2 ** 64;
const HEADER_PAGES = 2;
/** Pages that were freed before they were ever written lie beyond the end of the file. */
const MOST_UNWRITTEN_PAGES = 1 << 20;

/** Offsets, and the size of the whole. */
const PAGE = { number: 0, commit: 8, kind: 18, lower: 20, upper: 22, span: 20, size: 24 };
const META = { magic: 24, version: 28, pageSize: 48, free: 48, main: 96, lastPage: 144, commit: 152, size: 160 };
const TREE = { flags: 4, depth: 6, entries: 32, root: 40 };
const NODE = { flags: 4, keySize: 6, size: 8 };

const KIND = { branch: 1, leaf: 2, overflow: 4, meta: 8 };
const NODE_OVERFLOWS = 1;

export class DamageError extends Error {
  override readonly name = "DamageError";
}

/** Both are valid only until the next one is read. */
export type Entry = readonly [key: Buffer, value: Buffer];

const numberAt = (bytes: Buffer, at: number): number => bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32;
const commitOf = (meta: Buffer): number => numberAt(meta, META.commit);
const flagsOf = (meta: Buffer): number => meta.readUInt16LE(META.free + TREE.flags);
const byNumber = (a: Buffer, b: Buffer): number => numberAt(a, 0) - numberAt(b, 0);

function demand(holds: boolean, fault: string): void {
  if (!holds) throw new DamageError(fault);
}

function demandOfPage(holds: boolean, page: number): void {
  if (!holds) throw new DamageError(`has a bad page, number ${page}`);
}

/** The file as of its latest commit. Throws `DamageError`. Nothing may reuse that commit's pages meanwhile. */
export class LmdbFile {
  private readonly descriptor: number;
  private readonly pageSize: number;
  private readonly meta: Buffer;
  private readonly earlierMeta: Buffer;
  /** No page belongs in two places. */
  private readonly isTaken: Uint8Array;
  private overflow = Buffer.alloc(0);

  constructor(path: string) {
    this.descriptor = openSync(path, "r");
    try {
      this.pageSize = this.readMeta(0).readUInt32LE(META.pageSize);
      demand(this.pageSize >= 512 && this.pageSize <= 65_536, "has a bad header");
      const [first, second] = [this.readMeta(0), this.readMeta(this.pageSize)];
      [this.meta, this.earlierMeta] = commitOf(first) >= commitOf(second) ? [first, second] : [second, first];
      demand(flagsOf(first) === flagsOf(second), "has a bad header");
      const pages = numberAt(this.meta, META.lastPage) + 1;
      const mostPages = fstatSync(this.descriptor).size / this.pageSize + MOST_UNWRITTEN_PAGES;
      demand(pages >= HEADER_PAGES && pages <= mostPages, "has a bad header");
      this.isTaken = new Uint8Array(pages).fill(1, 0, HEADER_PAGES);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** How many commits it has had. */
  get commit(): number {
    return commitOf(this.meta);
  }

  /** In the order of their keys. Once for each opening. */
  *entries(): Generator<Entry> {
    // Commits take turns with the two headers. A wrong count in either would silently bring back the earlier commit.
    const { meta, earlierMeta, commit } = this;
    const rootCommitOf = (header: Buffer): number => {
      const root = numberAt(header, META.main + TREE.root);
      return root === NO_PAGE ? 0 : numberAt(this.readPages(root, Buffer.alloc(PAGE.size)), PAGE.commit);
    };
    demand(numberAt(meta, PAGE.number) === commit % 2 && rootCommitOf(meta) === commit, "has a bad header");
    demand(rootCommitOf(earlierMeta) <= commitOf(earlierMeta), "has a bad header");
    demand(meta.readUInt16LE(META.main + TREE.flags) === 0, "has a bad header");
    yield* this.tree(META.main, (a, b) => a.compare(b));
  }

  /** After `entries`: a page wrongly listed as free would be overwritten some day. */
  checkFreePages(): void {
    const fault = "has a bad list of free pages";
    const lists = Array.from(this.tree(META.free, byNumber), ([, list]) => Buffer.from(list));
    for (const list of lists) {
      const length = list.length < 8 ? Infinity : numberAt(list, 0);
      demand((length + 1) * 8 <= list.length, fault);
      for (let i = 1; i <= length; i++) {
        // Zero is a gap, and a negative number is the length of a run that starts at the next.
        const item = Number(list.readBigInt64LE(i * 8));
        if (item === 0) continue;
        demand(item > 0 || (i + 2) * 8 <= list.length, fault);
        const [first, count] = item > 0 ? [item, 1] : [numberAt(list, ++i * 8), -item];
        demand(first + count <= this.isTaken.length && !this.isTaken.subarray(first, first + count).includes(1), fault);
      }
    }
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private *tree(at: number, compare: (a: Buffer, b: Buffer) => number): Generator<Entry> {
    const root = numberAt(this.meta, at + TREE.root);
    const depth = this.meta.readUInt16LE(at + TREE.depth);
    /** A page still to be read, the commit of the page that names it, and the range of its keys. */
    const due: { number: number; level: number; latest: number; from?: Buffer; below?: Buffer }[] = [];
    if (root !== NO_PAGE) due.push({ number: root, level: 1, latest: this.commit });
    let count = 0;
    for (let next; (next = due.pop());) {
      const { number, level, latest, from, below } = next;
      const isLeaf = level === depth;
      const page = this.take(number, Buffer.allocUnsafe(this.pageSize), isLeaf ? KIND.leaf : KIND.branch, latest);
      const nodes = this.nodesOf(page, number);
      const commit = numberAt(page, PAGE.commit);
      // A branch's first key is not stored.
      const keys = nodes.map((node, i) => (isLeaf || i > 0 ? keyOf(node) : from));
      keys.forEach((key, i) => {
        const before = i > 0 ? keys[i - 1] : from;
        if (key === undefined) return;
        demandOfPage(compare !== byNumber || key.length === 8, number);
        demandOfPage(!before || compare(before, key) < (i > 0 ? 0 : 1), number);
        demandOfPage(!below || compare(key, below) < 0, number);
      });
      if (isLeaf) {
        count += nodes.length;
        for (const node of nodes) yield [keyOf(node), this.valueOf(node, number, commit)];
      } else {
        const children = nodes.map((node, i) => ({
          number: node.readUIntLE(0, 6),
          level: level + 1,
          latest: commit,
          from: keys[i],
          below: keys[i + 1] ?? below,
        }));
        due.push(...children.reverse());
      }
    }
    const expected = numberAt(this.meta, at + TREE.entries);
    demand(count === expected, `holds ${count} entries of ${expected}`);
  }

  /** Each runs to the end of the page. */
  private nodesOf(page: Buffer, number: number): Buffer[] {
    const [lower, upper] = [page.readUInt16LE(PAGE.lower), page.readUInt16LE(PAGE.upper)];
    demandOfPage(lower > 0 && lower % 2 === 0 && lower <= upper && PAGE.size + upper < page.length, number);
    const offsets: number[] = [];
    for (let at = 0; at < lower; at += 2) offsets.push(page.readUInt16LE(PAGE.size + at));
    demandOfPage(Math.min(...offsets) === upper, number);
    return offsets.map((offset) => {
      const node = page.subarray(PAGE.size + offset);
      demandOfPage(node.length >= NODE.size && NODE.size + node.readUInt16LE(NODE.keySize) <= node.length, number);
      return node;
    });
  }

  private valueOf(node: Buffer, leaf: number, latest: number): Buffer {
    const size = node.readUInt32LE(0);
    const flags = node.readUInt16LE(NODE.flags);
    const at = NODE.size + node.readUInt16LE(NODE.keySize);
    if (flags === 0 && at + size <= node.length) return node.subarray(at, at + size);

    demandOfPage(flags === NODE_OVERFLOWS && at + 24 <= node.length, leaf);
    const [first, commit, span] = [numberAt(node, at), numberAt(node, at + 8), numberAt(node, at + 16)];
    const end = PAGE.size + size;
    demandOfPage(commit <= latest && end <= span * this.pageSize && first + span <= this.isTaken.length, leaf);
    if (this.overflow.length < end) this.overflow = Buffer.allocUnsafe(end);
    const pages = this.take(first, this.overflow.subarray(0, end), KIND.overflow, latest, span);
    demandOfPage(pages.readUInt32LE(PAGE.span) === span, first);
    return pages.subarray(PAGE.size);
  }

  private take(first: number, into: Buffer, kind: number, latestCommit: number, span = 1): Buffer {
    for (let page = first; page < first + span; page++) {
      demandOfPage(this.isTaken[page] === 0, page);
      this.isTaken[page] = 1;
    }
    const bytes = this.readPages(first, into);
    demandOfPage(numberAt(bytes, PAGE.number) === first && numberAt(bytes, PAGE.commit) <= latestCommit, first);
    demandOfPage(bytes.readUInt16LE(PAGE.kind) === kind, first);
    return bytes;
  }

  private readPages(first: number, into: Buffer): Buffer {
    demand(first < this.isTaken.length, "has a bad header");
    return this.read(first * this.pageSize, into);
  }

  private read(position: number, into: Buffer): Buffer {
    demand(readSync(this.descriptor, into, 0, into.length, position) === into.length, "has been cut short");
    return into;
  }

  private readMeta(position: number): Buffer {
    const meta = this.read(position, Buffer.alloc(META.size));
    // A server may have been half way through writing it.
    if (!meta.equals(this.read(position, Buffer.alloc(META.size)))) return this.readMeta(position);
    const isOurs = meta.readUInt32LE(META.magic) === MAGIC && meta.readUInt16LE(META.version) === DATA_VERSION;
    const isInPlace = numberAt(meta, PAGE.number) === Math.sign(position);
    const isSized = position === 0 || meta.readUInt32LE(META.pageSize) === position;
    demand(isOurs && isInPlace && isSized && meta.readUInt16LE(PAGE.kind) === KIND.meta, "has a bad header");
    return meta;
  }
}

function keyOf(node: Buffer): Buffer {
  return node.subarray(NODE.size, NODE.size + node.readUInt16LE(NODE.keySize));
}
