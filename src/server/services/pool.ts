import { randomInt } from "node:crypto";

/** Numbers from `first` to `last`, both included. */
export interface Span {
  readonly first: bigint;
  readonly last: bigint;
}

export const spanHas = ({ first, last }: Span, value: bigint): boolean => value >= first && value <= last;

/** The low end of a span is left, while there is room elsewhere, to those who name the number they want. */
export interface LowBand {
  readonly share: bigint;
  readonly most: bigint;
}

const LEAST_BAND = 16n;
const MAX_RANDOM = 2n ** 47n;

/** Finds free numbers. It moves on from its last pick, so writes that are still in admission get different ones. */
export class Picker {
  private readonly band: LowBand;
  private cursor = BigInt(randomInt(Number(MAX_RANDOM)));

  constructor(band: LowBand) {
    this.band = band;
  }

  pick(spans: readonly Span[], isFree: (value: bigint) => boolean): bigint | undefined {
    for (const { first, last } of spans.flatMap((span) => this.highThenLow(span))) {
      const size = last - first + 1n;
      for (let tries = 0n; tries < size; tries++) {
        const value = first + (this.cursor++ % size);
        if (isFree(value)) return value;
      }
    }
    return undefined;
  }

  private highThenLow({ first, last }: Span): Span[] {
    const { share, most } = this.band;
    const size = last - first + 1n;
    if (size <= LEAST_BAND) return [{ first, last }];
    const proportional = size / share;
    const split = first + (proportional < LEAST_BAND ? LEAST_BAND : proportional > most ? most : proportional);
    return [
      { first: split, last },
      { first, last: split - 1n },
    ];
  }
}

/** Which object holds each value. */
export class Holders<Value> {
  private readonly keys = new Map<Value, string>();

  of(value: Value): string | undefined {
    return this.keys.get(value);
  }

  replace(key: string, before: readonly Value[], now: readonly Value[]): void {
    for (const value of before) if (this.keys.get(value) === key) this.keys.delete(value);
    for (const value of now) this.keys.set(value, key);
  }
}
