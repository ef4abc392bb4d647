import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { uniformInt } from "pure-rand/distribution/uniformInt";

export class Dice {
  private readonly generator;

  constructor(seed: number) {
    this.generator = xoroshiro128plus(Math.imul(seed, 0x9e3779b1));
    // Neighbouring seeds begin alike.
    for (let i = 0; i < 12; i++) this.generator.next();
  }

  below = (bound: number): number => uniformInt(this.generator, 0, Math.max(bound - 1, 0));
  oneIn = (odds: number): boolean => this.below(odds) === 0;
  pick = <T>(choices: readonly T[]): T => choices[this.below(choices.length)];
  /** Up to `most` results of `make`. */
  some = <T>(most: number, make: (index: number) => T): T[] =>
    Array.from({ length: this.below(most + 1) }, (_, index) => make(index));
}
