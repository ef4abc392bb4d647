/**
 * An allocation problem as plain numbers. It names no node and no device, so that equal problems have equal text
 * and one search serves every interchangeable node. It is a copy: a paused search is not disturbed by later changes.
 */
export interface Problem {
  readonly items: readonly Item[];
  /** What is left of each counter, and of each capacity of a shared device. */
  readonly supplies: readonly bigint[];
  /** By supply. Those of one family are summed for a quick bound. */
  readonly families: readonly number[];
  /** Equal claims that reach the same devices are the same object. */
  readonly wants: readonly Want[];
}

export interface Draw {
  readonly supply: number;
  readonly amount: bigint;
}

/** A device. */
export interface Item {
  readonly isShared: boolean;
  /** Drawn once, by its first user. */
  readonly counters: readonly Draw[];
}

/** A claim. */
export interface Want {
  readonly requests: readonly (readonly Choice[])[];
  /** By constraint: whether values must differ, rather than match. */
  readonly isDistinct: readonly boolean[];
  readonly mostResults: number;
}

/** An alternative of a request. */
export interface Choice {
  readonly count: number;
  readonly isAdmin: boolean;
  /** The constraints that bind it. */
  readonly constraints: readonly number[];
  /** Most preferred first. */
  readonly options: readonly Option[];
}

export interface Option {
  readonly item: number;
  readonly draws: readonly Draw[];
  /** By constraint: a number for the attribute's value. */
  readonly values: readonly number[];
  /** A group of options with a lower tier is tried before any with a higher. */
  readonly tier: number;
}

export interface Answer {
  readonly want: number;
  readonly request: number;
  readonly choice: number;
  readonly items: readonly number[];
}

/** A computation that yields whenever its meter runs out. */
export type Steps<T> = Generator<void, T, void>;

export interface Meter {
  stepsLeft: number;
}

export function signatureOf(problem: Problem): string {
  return JSON.stringify(problem, (_, value: unknown) => (typeof value === "bigint" ? `${value}` : value));
}

/** A computation that is run a slice at a time. */
export class Search<T> {
  /** Absent while it is undecided. */
  outcome: { readonly value: T } | undefined;
  private readonly meter: Meter = { stepsLeft: 0 };
  private readonly steps: Steps<T>;

  constructor(start: (meter: Meter) => Steps<T>) {
    this.steps = start(this.meter);
  }

  /** Returns the steps that it took. */
  run(steps: number): number {
    if (this.outcome !== undefined) return 0;
    this.meter.stepsLeft = steps;
    const next = this.steps.next();
    if (next.done) this.outcome = { value: next.value };
    return steps - this.meter.stepsLeft;
  }
}
