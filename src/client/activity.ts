import { setImmediate as nextTurn } from "node:timers/promises";

/** Counts work that is ready or under way, so that a caller can wait until nothing is left to happen. */
export class Activity {
  private count = 0;
  private readonly waiters: (() => void)[] = [];
  /** The way to end each. */
  private readonly rests = new Set<() => void>();

  begin(): void {
    this.count++;
  }

  end(): void {
    if (--this.count > 0 || this.waiters.length === 0) return;
    for (const wake of this.waiters.splice(0)) wake();
  }

  async during<T>(work: Promise<T>): Promise<T> {
    this.begin();
    try {
      return await work;
    } finally {
      this.end();
    }
  }

  /**
   * Within work that has begun: leaves the thread to other work for a span of real time. It ends early once a caller of
   * `settle` waits for nothing else, so that it costs a virtual clock's user no time.
   */
  rest(spanMs: number): Promise<void> {
    return new Promise((resolve) => {
      const resume = (): void => {
        clearTimeout(timer);
        this.rests.delete(resume);
        this.begin();
        resolve();
      };
      const timer = setTimeout(resume, spanMs);
      this.rests.add(resume);
      this.end();
    });
  }

  /** Work that waits for a later time does not count. */
  async settle(): Promise<void> {
    do {
      if (this.count > 0) await new Promise<void>((wake) => this.waiters.push(wake));
      // The last step's continuations may begin more.
      await nextTurn();
      if (this.count === 0) for (const resume of this.rests) resume();
    } while (this.count > 0);
  }
}
