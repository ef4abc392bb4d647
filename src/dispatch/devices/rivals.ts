import { DEFAULT_SCHEDULER_NAME } from "../../api/berth/names.ts";
import { controllerOf, keyOf, type Stored } from "../../api/object.ts";
import { claimEntriesOf, claimKeysOf, claimNameOf } from "../../api/pod-claims.ts";
import { pods } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Index, Informer } from "../../client/informer.ts";
import type { Appetite } from "../../engine/devices/devices.ts";
import { constraintsOf } from "../../model/constraints.ts";
import type { Alternative, Pick } from "../../model/devices/claim.ts";
import { isGated, isPodLive, schedulerOf, unschedulableConditionOf } from "../../model/pod.ts";
import type { Context } from "../tracker.ts";
import type { ClaimBook } from "./claim-book.ts";
import type { ClaimTracker } from "./claim-tracker.ts";

/** A rival is not waited for after this long without progress, and neither is a scheduler that has made none with any. */
const BUSY_LIMIT_MS = 30_000;
/** For the claim of a rival that has been seen, or the pod of a claim, to be seen too. */
const EXPECTED_LIMIT_MS = 5000;

/**
 * `expected`: its pod or one of its claims has yet to be seen.
 * `parked`: its scheduler has found no room for it, and tries again whenever some may have come free.
 */
type Stage = "expected" | "parked" | "queued" | "chosen";

const BUSY_MS: Readonly<Record<Stage, number>> = {
  expected: EXPECTED_LIMIT_MS,
  parked: 0,
  queued: BUSY_LIMIT_MS,
  chosen: BUSY_LIMIT_MS,
};

interface Rival {
  readonly stage: Stage;
  readonly sinceMs: number;
  readonly busyUntilMs: number;
  /** Absent until its pod is seen. */
  appetite?: Appetite | undefined;
  scheduler?: string | undefined;
}

/** A scheduler has been at work on it. */
const isAnswered = (pod: Stored<Pod>): boolean =>
  Boolean(pod.spec.nodeName) || unschedulableConditionOf(pod)?.reason === "Unschedulable";

/** The pods for which another scheduler may be about to allocate devices. */
export class Rivals {
  /** By uid. */
  private readonly rivals = new Map<string, Rival>();
  /** The schedulers that are known to exist, and since when each has had rivals to schedule and done nothing. */
  private readonly silentSinceMs = new Map<string, number>([[DEFAULT_SCHEDULER_NAME, Infinity]]);
  /** If the pod that owns one of these is missing, it has gone, and is not still to come. */
  private readonly familiar = new WeakSet<ClaimTracker>();
  private readonly pods: Informer<Pod>;
  private readonly askers: Index<Pod>;
  private readonly context: Context;
  private readonly book: ClaimBook;
  private readonly onChange: () => void;

  /** The book must know its classes. */
  constructor(context: Context, book: ClaimBook, onChange: () => void) {
    this.context = context;
    this.book = book;
    this.onChange = onChange;
    this.pods = context.runtime.informers.of(pods);
    this.askers = this.pods.index((pod) => (this.isAsking(pod) ? claimKeysOf(pod) : undefined));
    for (const pod of this.pods.values()) if (isAnswered(pod)) this.noteProgress(pod);
    this.pods.subscribe((pod, old) => {
      if (pod === undefined) return old && this.set(old.metadata.uid, undefined);
      if (old && isAnswered(pod) && (!isAnswered(old) || old.spec.nodeName !== pod.spec.nodeName))
        this.noteProgress(pod);
      this.reviewPod(pod);
    });
  }

  get size(): number {
    return this.rivals.size;
  }

  /**
   * When to ask again, if a rival could take one of these devices. Any of them has until `graceEndMs` to show that it
   * is busy, and one that came before `cutoffMs` is waited for as long as it is.
   */
  holdUntil(picks: readonly Pick[], graceEndMs: number, cutoffMs: number): number | undefined {
    const nowMs = this.context.runtime.clock.nowMs();
    for (const rival of this.rivals.values()) {
      const { sinceMs, busyUntilMs, scheduler } = rival;
      const silentSinceMs = scheduler === undefined ? Infinity : this.silentSinceMs.get(scheduler);
      if (silentSinceMs === undefined) continue;
      const busyMs =
        sinceMs < cutoffMs ? Math.min(busyUntilMs, silentSinceMs + BUSY_LIMIT_MS, cutoffMs + BUSY_LIMIT_MS) : 0;
      const untilMs = Math.max(graceEndMs, busyMs);
      if (nowMs < untilMs && this.mayTake(rival, picks)) return untilMs;
    }
    return undefined;
  }

  /** Whether any could take one of these devices, now or on its next try. */
  wants(picks: readonly Pick[]): boolean {
    return picks.length > 0 && this.holdUntil(picks, Infinity, 0) !== undefined;
  }

  review(tracker: ClaimTracker): void {
    for (const pod of this.askers.get(tracker.id).values()) this.reviewPod(pod);
    const owner = controllerOf(tracker.claim);
    if (owner?.kind !== pods.kind) return;
    const pod = this.pods.get(keyOf({ namespace: tracker.claim.metadata.namespace, name: owner.name }));
    const isSeen = pod?.metadata.uid === owner.uid;
    if (isSeen || tracker.isAllocated || tracker.isGone) this.familiar.add(tracker);
    // The informer of pods may be behind that of claims.
    if (!isSeen) this.set(owner.uid, this.familiar.has(tracker) ? undefined : "expected");
  }

  private noteProgress({ spec }: Stored<Pod>): void {
    this.silentSinceMs.set(schedulerOf(spec), Infinity);
  }

  private mayTake({ appetite }: Rival, picks: readonly Pick[]): boolean {
    return appetite === undefined || this.context.engine.devices.mayTake(appetite, picks);
  }

  private reviewPod(pod: Stored<Pod>): void {
    const stage = this.stageOf(pod);
    const isNews = stage !== this.rivals.get(pod.metadata.uid)?.stage;
    this.set(pod.metadata.uid, stage);
    const rival = stage && this.rivals.get(pod.metadata.uid);
    if (rival === undefined) return;
    rival.appetite = { constraints: constraintsOf(pod.spec), alternatives: this.alternativesOf(pod) };
    const scheduler = (rival.scheduler = schedulerOf(pod.spec));
    if (stage === "chosen" && isNews && this.silentSinceMs.has(scheduler)) this.noteProgress(pod);
    if (stage === "queued" && isNews && this.silentSinceMs.get(scheduler) === Infinity)
      this.silentSinceMs.set(scheduler, this.context.runtime.clock.nowMs());
    this.context.engine.devices.takeLastFirst();
    this.onChange();
  }

  private set(uid: string, stage: Stage | undefined): void {
    const old = this.rivals.get(uid);
    if (stage === old?.stage) return;
    const nowMs = this.context.runtime.clock.nowMs();
    if (stage === undefined) this.rivals.delete(uid);
    else this.rivals.set(uid, { stage, sinceMs: old?.sinceMs ?? nowMs, busyUntilMs: nowMs + BUSY_MS[stage] });
    this.onChange();
  }

  private isAsking(pod: Stored<Pod>): boolean {
    const { spec } = pod;
    return (
      !spec.nodeName && !this.context.schedulerNames.includes(schedulerOf(spec)) && isPodLive(pod) && !isGated(pod)
    );
  }

  private stageOf(pod: Stored<Pod>): Stage | undefined {
    if (!this.isAsking(pod)) return undefined;
    const { book } = this;
    let lacksDevices = this.backingsOf(pod).length > 0;
    for (const entry of claimEntriesOf(pod.spec)) {
      const name = claimNameOf(pod, entry);
      const tracker = name ? book.claimNamed(pod.metadata.namespace, name) : undefined;
      if (name === null || tracker?.isAllocated || tracker?.isDelegated) continue;
      // No scheduler looks at a pod before its claims exist, and only one from a template is sure to come.
      if (tracker === undefined) return this.isComing(pod, entry.resourceClaimTemplateName) ? "expected" : undefined;
      // A scheduler sets the finalizer once it has chosen devices, and writes those next.
      if (tracker.claim.metadata.finalizers?.includes(book.dialect.finalizer)) return "chosen";
      lacksDevices = true;
    }
    if (!lacksDevices) return undefined;
    return isAnswered(pod) ? "parked" : "queued";
  }

  private isComing({ metadata: { namespace } }: Stored<Pod>, template: string | undefined): boolean {
    return (
      template !== undefined && this.book.dialect.templates.get(keyOf({ namespace, name: template })) !== undefined
    );
  }

  private alternativesOf(pod: Stored<Pod>): Alternative[] | undefined {
    const { book } = this;
    const { namespace = "" } = pod.metadata;
    const alternatives = this.backingsOf(pod);
    for (const entry of claimEntriesOf(pod.spec)) {
      const name = claimNameOf(pod, entry);
      if (name === null) continue;
      const meaning =
        book.claimNamed(namespace, name ?? "")?.meaning ??
        book.meaningOfTemplate(namespace, entry.resourceClaimTemplateName ?? "");
      if (typeof meaning === "string") return undefined;
      alternatives.push(...meaning.claim.requests.flatMap((request) => request.alternatives));
    }
    return alternatives;
  }

  /** The classes behind its extended resources. */
  private backingsOf({ spec: { containers, initContainers = [] } }: Stored<Pod>): Alternative[] {
    if (this.book.backings.size === 0) return [];
    const names = [...initContainers, ...containers].flatMap(({ resources }) => Object.keys(resources?.limits ?? {}));
    const backings = names.flatMap((name) => this.book.backings.get(name) ?? []);
    return backings.filter(({ isClaimable }) => isClaimable).map(({ alternative }) => alternative);
  }
}
