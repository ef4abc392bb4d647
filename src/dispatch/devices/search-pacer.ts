import { WorkQueue } from "../../client/work-queue.ts";
import type { MirrorContext } from "../tracker.ts";

const SHORTEST_REST_MS = 10;
const LONGEST_REST_MS = 250;
const SLICES_PER_MS_OF_REST = 10;

/** Runs undecided searches for devices a slice at a time. The longer they last, the longer the rests between slices. */
export class SearchPacer {
  private slices = 0;
  private readonly queue: WorkQueue;
  private readonly context: MirrorContext;

  constructor(context: MirrorContext, passSoon: () => void) {
    this.context = context;
    this.queue = new WorkQueue(context.runtime, {
      name: "the search for",
      reconcile: async () => {
        this.slices++;
        context.engine.search();
        passSoon();
      },
    });
  }

  /** After each pass. */
  follow(): void {
    const { engine, runtime } = this.context;
    const restMs = Math.min(SHORTEST_REST_MS + Math.floor(this.slices / SLICES_PER_MS_OF_REST), LONGEST_REST_MS);
    if (engine.isSearching) this.queue.addAt("devices", runtime.clock.nowMs() + restMs);
    else this.slices = 0;
  }
}
