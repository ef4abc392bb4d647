import type { Runtime } from "../../client/runtime.ts";

/** One timer that can be moved. */
export class Alarm {
  atMs = Infinity;
  private cancel: (() => void) | undefined;
  private readonly runtime: Runtime;
  private readonly ring: () => void;

  constructor(runtime: Runtime, ring: () => void) {
    this.runtime = runtime;
    this.ring = ring;
    runtime.signal.addEventListener("abort", () => this.cancel?.());
  }

  /** An infinite time turns it off. */
  set(atMs: number): void {
    if (atMs === this.atMs) return;
    this.cancel?.();
    this.atMs = atMs;
    if (atMs === Infinity || this.runtime.signal.aborted) return;
    this.cancel = this.runtime.clock.wakeAt(atMs, () => {
      this.atMs = Infinity;
      this.ring();
    });
  }
}
