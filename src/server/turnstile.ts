/** With all that follows from it, a write takes up to half a millisecond, and a client's own write needs four turns. */
const WRITES_PER_TURN = 16;
/** As while a large heap is being collected. */
const SLOW_TURN_MS = 30;
const WRITES_AFTER_SLOW_TURN = 2;

/** Lets only so many writes begin in one turn of the event loop, in order of arrival, so that clients are served between. */
export class Turnstile {
  private passed = 0;
  /** A batch for each coming turn. */
  private readonly waiting: (() => void)[][] = [];

  /** Returns a promise if the caller has to wait. */
  enter(): Promise<void> | undefined {
    if (this.passed === 0) this.awaitTurn();
    if (this.passed++ < WRITES_PER_TURN) return undefined;
    return new Promise((resolve) => {
      const last = this.waiting.at(-1);
      if (last !== undefined && last.length < WRITES_PER_TURN) last.push(resolve);
      else this.waiting.push([resolve]);
    });
  }

  private awaitTurn(): void {
    const startMs = performance.now();
    setImmediate(() => {
      const [first = []] = this.waiting;
      const batch = first.splice(0, performance.now() - startMs > SLOW_TURN_MS ? WRITES_AFTER_SLOW_TURN : first.length);
      if (first.length === 0) this.waiting.shift();
      this.passed = this.waiting.length > 0 ? WRITES_PER_TURN : batch.length;
      if (batch.length > 0) this.awaitTurn();
      for (const resume of batch) resume();
    });
  }
}
