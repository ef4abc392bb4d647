import { pods } from "../../api/resources.ts";
import { EventRecorder } from "../../client/events.ts";
import { describeClash } from "../../engine/devices/clash.ts";
import { isPodLive, schedulerOf } from "../../model/pod.ts";
import type { PodTracker } from "../pod-tracker.ts";
import type { Context } from "../tracker.ts";
import type { ClaimBook } from "./claim-book.ts";
import type { ClaimTracker } from "./claim-tracker.ts";

const REASON = "DeviceConflict";

const isBound = ({ pod }: PodTracker): boolean => Boolean(pod.spec.nodeName);

/** Finds the devices that another scheduler has given out over Berth's bound pods, and takes Berth's work off them. */
export class Clashes {
  private readonly suspects = new Set<ClaimTracker>();
  /** In a clash, with a pod of Berth's that has yet to give way or to be seen bound. */
  private readonly contested = new Set<ClaimTracker>();
  /** Those that have been told, and whether they are being requeued. */
  private readonly victims = new WeakMap<PodTracker, boolean>();
  private readonly recorder: EventRecorder;
  private readonly context: Context;
  private readonly book: ClaimBook;
  private readonly pods: ReadonlyMap<string, PodTracker>;

  constructor(context: Context, book: ClaimBook, podsByUid: ReadonlyMap<string, PodTracker>) {
    this.context = context;
    this.book = book;
    this.pods = podsByUid;
    this.recorder = new EventRecorder(context.runtime, "berth");
  }

  /** It has been given devices. */
  suspect(tracker: ClaimTracker): void {
    this.suspects.add(tracker);
  }

  repair(): void {
    const { devices } = this.context.engine;
    for (const suspect of this.suspects) {
      const clash = devices.clashOf(suspect.id);
      if (clash === undefined) continue;
      // The latest first, so that where one is enough, the work that has run longest stays.
      const parties = [suspect, ...clash.claimIds.toReversed().flatMap((id) => this.book.claimAt(id) ?? [])];
      for (const tracker of parties) {
        this.contested.add(tracker);
        for (const pod of this.ownUsersOf(tracker)) if (!isBound(pod)) this.context.touch(pod);
      }
    }
    this.suspects.clear();
    for (const tracker of this.contested) {
      const users = this.ownUsersOf(tracker);
      this.vacate(tracker, users.filter(isBound));
      if (users.every(isBound) || !devices.clashOf(tracker.id)) this.contested.delete(tracker);
    }
  }

  private vacate(tracker: ClaimTracker, bound: readonly PodTracker[]): void {
    const untold = bound.filter((pod) => isPodLive(pod.pod) && !this.victims.has(pod));
    if (untold.length === 0) return;
    const clash = this.context.engine.devices.clashOf(tracker.id, (id) => this.keepsDevices(id));
    // Among Berth's own claims it can only be that a slice has shrunk, for which running work is not stopped.
    const claimIds = clash?.claimIds.filter((id) => this.ownUsersOf(this.book.claimAt(id)).length === 0) ?? [];
    if (clash === undefined || claimIds.length === 0) return;
    const cause = describeClash({ ...clash, claimIds });
    for (const pod of untold) {
      const isRequeued = pod.requeue(cause);
      const outcome = isRequeued ? "its job is requeued" : "delete this pod or that claim's";
      this.victims.set(pod, isRequeued);
      this.recorder.warning(pods, pod.pod, REASON, `${cause}; ${outcome}`);
    }
  }

  private keepsDevices(claimId: string): boolean {
    const users = this.ownUsersOf(this.book.claimAt(claimId));
    return users.length === 0 || users.some((pod) => isBound(pod) && !this.victims.get(pod));
  }

  private ownUsersOf(tracker: ClaimTracker | undefined): PodTracker[] {
    const users = tracker?.consumers.flatMap(({ uid }) => this.pods.get(uid) ?? []) ?? [];
    return users.filter(({ pod }) => this.context.schedulerNames.includes(schedulerOf(pod.spec)));
  }
}
