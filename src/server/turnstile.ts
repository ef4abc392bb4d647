import { afterMarking, isHeapLarge } from "../client/heap-marking.ts";

/**
 * A client's own write needs four turns. In a large cluster a write takes half a millisecond with all that follows from it.
 * In a small one it takes less, and so few in a turn would cost a fifth of the throughput.
 */
const writesPerTurn = (): number => (isHeapLarge() ? 16 : 64);

/** Lets only so many writes begin in one turn of the event loop, in order of arrival, so that clients are served between. */
export class Turnstile {
  private passed = 0;
  /** A batch for each coming turn. */
  private readonly waiting: (() => void)[][] = [];

  /** Returns a promise if the caller has to wait. */
  enter(): Promise<void> | undefined {
    if (this.passed === 0) this.awaitTurn();
    if (this.passed++ < writesPerTurn()) return undefined;
    return new Promise((resolve) => {
      const last = this.waiting.at(-1);
      if (last !== undefined && last.length < writesPerTurn()) last.push(resolve);
      else this.waiting.push([resolve]);
    });
  }

  private awaitTurn(): void {
    setImmediate(this.openTurn);
  }

  private readonly openTurn = (): void => {
    const marking = afterMarking();
    this.passed = writesPerTurn();
    if (marking) return void marking.then(this.openTurn);
    const batch = this.waiting.shift() ?? [];
    if (this.waiting.length === 0) this.passed = batch.length;
    if (batch.length > 0) this.awaitTurn();
    for (const resume of batch) resume();
  };
}
