import { setOwn } from "../json.ts";

/**
 * A set of field paths, held directly in the FieldsV1 form. A step is `f:NAME`, `k:KEYS` or `v:VALUE`. A node
 * with no steps is a member; a node with steps is one only if it also has ".". `undefined` is the empty set.
 */
export interface FieldSet {
  readonly [step: string]: FieldSet;
}

export const LEAF: FieldSet = Object.freeze({});
export const SELF = ".";

/** Bounds the table below. When it is full it starts afresh, and sets made earlier stay valid. */
const MAX_TABLE_BYTES = 12 << 20;
const BYTES_PER_BUILDER = 500;
const BYTES_PER_MEMBER = 50;
let tableBytes = 0;

/**
 * Builds a set one step at a time. The same steps lead to the same builder and so to the same set, which lets
 * similar objects share their managed fields and makes building a known set free of allocation.
 */
export class SetBuilder {
  private static start = new SetBuilder(undefined, "", LEAF);
  private readonly previous: SetBuilder | undefined;
  private readonly step: string;
  private readonly child: FieldSet;
  /** Most builders have one successor at most, as do all those that follow a uid. The others are in `next`. */
  private first: SetBuilder | undefined;
  private next: Map<string, Map<FieldSet, SetBuilder>> | undefined;
  private built: FieldSet | undefined;

  private constructor(previous: SetBuilder | undefined, step: string, child: FieldSet) {
    this.previous = previous;
    this.step = step;
    this.child = child;
  }

  static empty(): SetBuilder {
    if (tableBytes > MAX_TABLE_BYTES) {
      SetBuilder.start = new SetBuilder(undefined, "", LEAF);
      tableBytes = 0;
    }
    return SetBuilder.start;
  }

  with(step: string, child: FieldSet | undefined): SetBuilder {
    if (child === undefined) return this;
    const { first } = this;
    const known = first?.child === child && first.step === step ? first : this.next?.get(step)?.get(child);
    if (known) return known;
    const made = new SetBuilder(this, step, child);
    tableBytes += BYTES_PER_BUILDER + step.length;
    if (tableBytes > MAX_TABLE_BYTES) return made;
    if (first === undefined) this.first = made;
    else {
      this.next ??= new Map();
      this.next.set(step, (this.next.get(step) ?? new Map<FieldSet, SetBuilder>()).set(child, made));
    }
    return made;
  }

  build(isMember: boolean): FieldSet | undefined {
    if (this.previous === undefined) return isMember ? LEAF : undefined;
    return isMember ? this.with(SELF, LEAF).build(false) : (this.built ??= this.assemble());
  }

  private assemble(): FieldSet {
    const path: SetBuilder[] = [this];
    for (let at = this.previous; at?.previous; at = at.previous) path.push(at);
    tableBytes += BYTES_PER_MEMBER * path.length;
    const set: Record<string, FieldSet> = {};
    for (const { step, child } of path.sort((a, b) => (a.step < b.step ? -1 : 1))) setOwn(set, step, child);
    return set;
  }
}

export function isMember(node: FieldSet | undefined): boolean {
  if (node === LEAF || node?.[SELF]) return true;
  for (const _ in node) return false;
  return node !== undefined;
}

export function union(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (a === undefined || b === undefined || a === b) return a ?? b;
  let set = SetBuilder.empty();
  for (const step in a) if (step !== SELF) set = set.with(step, union(a[step], b[step]));
  for (const step in b) if (step !== SELF && !a[step]) set = set.with(step, b[step]);
  return set.build(isMember(a) || isMember(b));
}

export function intersection(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (a === undefined || b === undefined) return undefined;
  let set = SetBuilder.empty();
  for (const step in a) if (step !== SELF) set = set.with(step, intersection(a[step], b[step]));
  return set.build(isMember(a) && isMember(b));
}

function overlaps(a: FieldSet | undefined, b: FieldSet | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  for (const step in b) if (step !== SELF && overlaps(a[step], b[step])) return true;
  return isMember(a) && isMember(b);
}

/** Returns `a` itself if it loses nothing. */
export function difference(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  return overlaps(a, b) ? without(a, b) : a;
}

function without(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (a === undefined || b === undefined) return a;
  if (a === b) return undefined;
  let set = SetBuilder.empty();
  for (const step in a) if (step !== SELF) set = set.with(step, without(a[step], b[step]));
  return set.build(isMember(a) && !isMember(b));
}

/** The set that holds one path of field names, or `end` below it. */
export function setOfPath(names: readonly string[], end = LEAF): FieldSet | undefined {
  return names.reduceRight<FieldSet | undefined>(
    (child, name) => SetBuilder.empty().with(`f:${name}`, child).build(false),
    end,
  );
}
