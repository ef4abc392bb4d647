import { resourceClaims } from "../../api/resources.ts";
import { type Next, WorkQueue } from "../../client/work-queue.ts";
import type { Pick } from "../../model/devices/claim.ts";
import type { PodTracker } from "../pod-tracker.ts";
import type { Context, Subject } from "../tracker.ts";
import type { ClaimBook } from "./claim-book.ts";
import type { ClaimTracker } from "./claim-tracker.ts";
import { Clashes } from "./clashes.ts";
import { Placeholders } from "./placeholders.ts";
import { Rivals } from "./rivals.ts";

/** For a parked rival to show that it wants a device that has come free. */
const FIRST_PICK_MS = 2000;
/** For a rival to show that it has chosen devices just before it could see an allocation. */
const PROBATION_MS = 1000;
const KEY = "devices";

/** Until when a pod must wait, as far as can be told now; undefined if it need not. */
type Hold = () => number | undefined;

/**
 * Shares pools with other schedulers. The API server lets two claims have one device, and kube-scheduler writes what
 * it chose from an older view, unchecked. So Berth would rather allocate while no rival that could take the same
 * devices is busy.
 *
 * A rival can still arrive during that write, or outlast the wait. So no pod is bound until every write that could clash has been seen: the
 * earlier ones once the informer shows the allocation, and the later ones once the rivals of that moment are done.
 */
export class Contest {
  /** Absent for v1alpha2, whose kube-scheduler goes through the claims afresh for each pod. */
  readonly placeholders: Placeholders | undefined;
  /** When the informer showed each allocation, for as long as it stands. */
  private readonly seenMs = new WeakMap<ClaimTracker, number>();
  private readonly cleared = new WeakSet<ClaimTracker>();
  /** What a pod is held by, for each of its claims that is held. */
  private readonly waiters = new Map<Subject, Map<ClaimTracker, Hold>>();
  private readonly rivals: Rivals;
  private readonly clashes: Clashes;
  private readonly queue: WorkQueue;
  private readonly context: Context;
  private readonly book: ClaimBook;

  constructor(context: Context, book: ClaimBook, pods: ReadonlyMap<string, PodTracker>) {
    this.context = context;
    this.book = book;
    this.queue = new WorkQueue(context.runtime, { name: "the contest for", reconcile: async () => this.release() });
    this.rivals = new Rivals(context, book, () => this.releaseSoon());
    this.placeholders =
      book.dialect.claims.version === resourceClaims.version ? new Placeholders(context, this.rivals) : undefined;
    this.clashes = new Clashes(context, book, pods);
  }

  get hasRivals(): boolean {
    return this.rivals.size > 0;
  }

  /** The claim has changed, or the informer has shown it. */
  note(tracker: ClaimTracker): void {
    this.rivals.review(tracker);
    if (tracker.isGone || !tracker.isAllocated) {
      this.seenMs.delete(tracker);
      this.cleared.delete(tracker);
    } else if (!this.seenMs.has(tracker) && !tracker.latest.isAhead) {
      this.seenMs.set(tracker, this.context.runtime.clock.nowMs());
      this.clashes.suspect(tracker);
      this.releaseSoon();
    }
  }

  /** Whether devices that the subject has counted on since then may be written now. If not, it is touched once they may. */
  givesTurn(subject: Subject, tracker: ClaimTracker, picks: readonly Pick[], sinceMs: number): boolean {
    return this.passes(subject, tracker, () => this.rivals.holdUntil(picks, sinceMs + FIRST_PICK_MS, Infinity));
  }

  /** Whether a pod may be bound on the claim's allocation. If not, the subject is touched once one may. */
  clears(subject: Subject, tracker: ClaimTracker): boolean {
    if (this.cleared.has(tracker) || tracker.isDelegated) return true;
    const isCleared = this.passes(subject, tracker, () => {
      if (tracker.isGone || !tracker.isAllocated) return undefined;
      const endMs = (this.seenMs.get(tracker) ?? Infinity) + PROBATION_MS;
      if (endMs === Infinity) return endMs;
      const allocation = this.hasRivals ? this.book.dialect.allocationOf(tracker.claim) : undefined;
      return allocation && this.rivals.holdUntil(allocation.picks, endMs, endMs);
    });
    if (isCleared && this.seenMs.has(tracker)) this.cleared.add(tracker);
    return isCleared;
  }

  /** After each pass. */
  repair(): void {
    this.clashes.repair();
  }

  private passes(subject: Subject, tracker: ClaimTracker, hold: Hold): boolean {
    const untilMs = hold();
    if (untilMs === undefined) return true;
    this.waiters.set(subject, (this.waiters.get(subject) ?? new Map<ClaimTracker, Hold>()).set(tracker, hold));
    if (untilMs < Infinity) this.queue.addAt(KEY, untilMs);
    return false;
  }

  private releaseSoon(): void {
    if (this.waiters.size > 0) this.queue.add(KEY);
  }

  private release(): Next {
    let wakeAtMs = Infinity;
    for (const [subject, holds] of this.waiters) {
      const times = [...holds.values()].flatMap((hold) => hold() ?? []);
      wakeAtMs = Math.min(wakeAtMs, ...times);
      if (times.length < holds.size && this.waiters.delete(subject)) this.context.touch(subject);
    }
    return wakeAtMs < Infinity ? { wakeAtMs } : undefined;
  }
}
