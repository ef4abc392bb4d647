import TinyQueue from "tinyqueue";

const SMALL = 16;

/** A binary heap from which any item can be removed. */
export class Heap<T extends object> {
  private readonly items: T[] = [];
  /** Most heaps stay so small that looking through them is cheaper than an index. */
  private positions: Map<T, number> | undefined;
  private readonly compare: (a: T, b: T) => number;

  constructor(compare: (a: T, b: T) => number) {
    this.compare = compare;
  }

  get first(): T | undefined {
    return this.items[0];
  }

  /** The two after position `i` are at `2i + 1` and `2i + 2`. */
  at(position: number): T | undefined {
    return this.items[position];
  }

  least(measure: (item: T) => number): number {
    let least = Infinity;
    for (const item of this.items) least = Math.min(least, measure(item));
    return least;
  }

  /** Costs only as much as is read. The heap must not change meanwhile. */
  *inOrder(): Generator<T> {
    const { first } = this;
    const frontier = new TinyQueue(first ? [{ item: first, position: 0 }] : [], (a, b) => this.compare(a.item, b.item));
    for (let next = frontier.pop(); next !== undefined; next = frontier.pop()) {
      yield next.item;
      for (const position of [2 * next.position + 1, 2 * next.position + 2]) {
        const item = this.items[position];
        if (item !== undefined) frontier.push({ item, position });
      }
    }
  }

  /** For when the order of many items has changed. */
  rebuild(): void {
    if (this.items.length < 2) return;
    this.items.sort(this.compare);
    if (this.positions !== undefined) this.index();
  }

  has(item: T): boolean {
    return this.positionOf(item) !== undefined;
  }

  /** Adds the item, or moves it to where it now belongs. */
  put(item: T): void {
    if (this.positions === undefined && this.items.length >= SMALL) this.index();
    this.sift(item, this.positionOf(item) ?? this.items.push(item) - 1);
  }

  delete(item: T): void {
    const position = this.positionOf(item);
    if (position === undefined) return;
    this.positions?.delete(item);
    const last = this.items.pop();
    if (last !== undefined && last !== item) this.sift(last, position);
  }

  private positionOf(item: T): number | undefined {
    const position = this.positions ? this.positions.get(item) : this.items.indexOf(item);
    return position === -1 ? undefined : position;
  }

  private index(): void {
    this.positions ??= new Map();
    for (const [position, item] of this.items.entries()) this.positions.set(item, position);
  }

  private sift(item: T, start: number): void {
    let position = start;
    for (let next = this.stepFor(item, position); next !== position; next = this.stepFor(item, position)) {
      this.store(this.items[next] ?? item, position);
      this.items[next] = item;
      position = next;
    }
    this.store(item, position);
  }

  /** The neighbour that the item must swap with, or its own position. */
  private stepFor(item: T, position: number): number {
    const parent = position > 0 ? this.items[(position - 1) >> 1] : undefined;
    if (parent !== undefined && this.compare(item, parent) < 0) return (position - 1) >> 1;
    const left = this.items[2 * position + 1];
    const right = this.items[2 * position + 2];
    if (left === undefined) return position;
    if (right !== undefined && this.compare(right, left) < 0)
      return this.compare(right, item) < 0 ? 2 * position + 2 : position;
    return this.compare(left, item) < 0 ? 2 * position + 1 : position;
  }

  private store(item: T, position: number): void {
    this.items[position] = item;
    this.positions?.set(item, position);
  }
}
