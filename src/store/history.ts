import { partitionPoint } from "../api/search.ts";
import type { Revision } from "./revision.ts";

export interface HistoryLimits {
  readonly revisions: number;
  readonly jsonLength: number;
}

export const DEFAULT_HISTORY_LIMITS: HistoryLimits = { revisions: 32_768, jsonLength: 64 << 20 };

/** By this age a revision has reached every watcher that keeps up, so its JSON is dropped. */
const REVISIONS_WITH_JSON = 1024;

/** The latest changes to one resource, oldest first. Watchers read from it, so nothing is buffered for each. */
export class History {
  /** Every change after this version is here. */
  floor: number;
  private readonly limits: HistoryLimits;
  /** Entries before `start` have been let go. */
  private revisions: (Revision | undefined)[] = [];
  private start = 0;
  private firstWithJson = 0;
  private jsonLength = 0;

  constructor(floor: number, limits: HistoryLimits) {
    this.floor = floor;
    this.limits = limits;
  }

  append(revision: Revision): void {
    this.revisions.push(revision);
    this.jsonLength += revision.size;
  }

  /** At most `limit` changes that follow a version, which must not be below the floor. */
  after(version: number, limit = Infinity): Revision[] {
    const { revisions } = this;
    const first = partitionPoint(this.start, revisions.length, (i) => (revisions[i] as Revision).version <= version);
    return revisions.slice(first, first + limit) as Revision[];
  }

  /** Lets go of what is beyond the limits, and of every change up to `staleVersion`. */
  trim(staleVersion = 0): void {
    const { revisions, limits } = this;
    while (revisions.length - this.firstWithJson > REVISIONS_WITH_JSON) revisions[this.firstWithJson++]?.dropJson();
    while (
      revisions.length - this.start > limits.revisions ||
      this.jsonLength > limits.jsonLength ||
      (revisions[this.start]?.version ?? Infinity) <= staleVersion
    ) {
      const oldest = revisions[this.start] as Revision;
      revisions[this.start++] = undefined;
      this.floor = oldest.version;
      this.jsonLength -= oldest.size;
      oldest.previous = undefined;
      oldest.dropJson();
    }
    if (this.start > revisions.length / 2) {
      this.revisions = revisions.slice(this.start);
      this.firstWithJson = Math.max(this.firstWithJson - this.start, 0);
      this.start = 0;
    }
  }
}
