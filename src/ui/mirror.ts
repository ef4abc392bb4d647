/** Watches the cluster while a page is open, and reads it anew no more often than the scheduler can afford. */
import { setMaxListeners } from "node:events";
import { jsonEqual } from "../api/json.ts";
import { lazy } from "../api/lazy.ts";
import { pods } from "../api/resources.ts";
import { jobKindsIn } from "../dispatch/queue/report-notes.ts";
import type { Viewer } from "./index.ts";
import { type Memory, newMemory, type Scene, sceneOf } from "./scene.ts";
import { PROBE, watchContents } from "./watches.ts";

/** It stops once no page has asked for this long. Starting again costs another cluster whole lists, and this one little. */
const IDLE_MS = { remote: 30_000, own: 5000 };
/** It rests this many times as long as it has worked, which keeps its share of the process near 1%. */
const REST_FACTOR = 100;
const SHORTEST_REST_MS = 250;
/** Charts move with the time, though nothing else may. */
const STALE_MS = 10_000;
/** After an order, the viewer sees what comes of it at once. */
const HURRY_MS = 2000;

export class Mirror {
  /** In all, on readings and views. */
  workedMs = 0;
  private readonly viewer: Viewer;
  private readonly memory: Memory;
  private readonly stopping = new AbortController();
  private readonly contents = lazy(() =>
    watchContents(this.viewer, {
      signal: this.stopping.signal,
      onChange: () => void (this.hasChanged = true),
      onFault: () => void (this.isInDoubt = true),
    }),
  );
  private latest: Scene | undefined;
  private hasChanged = false;
  private workedBeforeMs = 0;
  /** What the two readings before the latest cost, with their views. */
  private earlierCostsMs = [0, 0];
  private hurryUntilMs = 0;
  private isInDoubt = false;
  private cancelIdle: (() => void) | undefined;

  constructor(viewer: Viewer) {
    this.viewer = viewer;
    this.memory = newMemory(viewer);
    setMaxListeners(0, this.stopping.signal);
    viewer.signal.addEventListener("abort", () => this.close(), { signal: this.stopping.signal });
  }

  get isOpen(): boolean {
    return !this.stopping.signal.aborted;
  }

  /** Rejects if the cluster cannot be reached, so that old figures never pass for live ones. */
  async scene(): Promise<Scene> {
    const { clock, cluster, namespace, title, sharedInformers } = this.viewer;
    this.cancelIdle?.();
    this.cancelIdle = clock.wakeAt(clock.nowMs() + IDLE_MS[sharedInformers ? "own" : "remote"], () => this.close());
    const contents = await this.contents().catch((error: unknown) => {
      this.close();
      throw error;
    });
    if (this.isInDoubt) await cluster.list(pods, { namespace, fieldSelector: PROBE });
    this.isInDoubt = false;
    const nowMs = clock.nowMs();
    if (this.latest && !this.isDue(nowMs - this.latest.nowMs, nowMs)) return this.latest;
    // Other kinds need other watches, which the next mirror starts.
    if (!jsonEqual(jobKindsIn(contents.reports), contents.jobKinds)) this.close();
    this.earlierCostsMs = this.costsMs().slice(1);
    this.hasChanged = false;
    this.workedBeforeMs = this.workedMs;
    return (this.latest = this.charge(() => sceneOf(title, contents, this.memory, nowMs)));
  }

  /** Counts the work towards the next rest. */
  charge<T>(work: () => T): T {
    const startedMs = performance.now();
    try {
      return work();
    } finally {
      this.workedMs += performance.now() - startedMs;
    }
  }

  hurry(): void {
    this.hurryUntilMs = this.viewer.clock.nowMs() + HURRY_MS;
  }

  private costsMs(): number[] {
    return [...this.earlierCostsMs, this.workedMs - this.workedBeforeMs];
  }

  private isDue(ageMs: number, nowMs: number): boolean {
    if (this.hasChanged && nowMs < this.hurryUntilMs) return true;
    // One dear reading, such as the first, says little of the next.
    const [, medianMs = 0] = this.costsMs().sort((a, b) => a - b);
    const restMs = Math.max(SHORTEST_REST_MS, REST_FACTOR * medianMs);
    return ageMs >= restMs && (this.hasChanged || ageMs >= STALE_MS);
  }

  private close(): void {
    this.cancelIdle?.();
    this.stopping.abort();
  }
}
