import { formatAge } from "../../api/duration.ts";
import { isReservedFor } from "../../api/pod-claims.ts";
import type { Next } from "../../client/work-queue.ts";
import { describeClash } from "../../engine/devices/clash.ts";
import type { Kit } from "../../engine/engine.ts";
import { isGated } from "../../model/pod.ts";
import type { Member, Subject } from "../tracker.ts";
import type { ClaimBook } from "./claim-book.ts";
import type { ClaimTracker, Decision } from "./claim-tracker.ts";
import { createClaim, linkClaim, needsClaim, planClaim } from "./counted.ts";
import { type Entry, PodClaims } from "./pod-claims.ts";

/** How long a pod may hold its room while it waits for others to act. */
const CLAIM_LIMIT_MS = 30_000;
const NEGOTIATION_LIMIT_MS = 120_000;
const BINDING_CONDITION_LIMIT_MS = 600_000;
/** After this, rivals are no longer waited for. */
const TURN_LIMIT_MS = 10_000;
const CLASH_LIMIT_MS = 15_000;
const RECHECK_MS = 1000;
/** A wait shorter than this is not worth a write to the pod. */
const QUIET_MS = 2000;

export type Progress =
  | { readonly kind: "ready" }
  | { readonly kind: "waiting"; readonly next?: Next }
  /** The pod should give up its room for a while. */
  | { readonly kind: "failed"; readonly cause: string };

const READY: Progress = { kind: "ready" };
const WAITING: Progress = { kind: "waiting" };

/** The writes to its claims that must come before a pod's binding, and their undoing. */
export class Preparation {
  readonly claims: PodClaims;
  /** Whom it waits for, while it holds its room. */
  reason: string | undefined;
  /** It has had to wait for a driver or a rival, so the rest of its gang may yet fail. */
  isSlow = false;
  private readyKit: Readonly<Kit> | undefined;
  private wait: { readonly stage: number; readonly sinceMs: number } | undefined;
  private plan: { readonly kit: Readonly<Kit>; readonly sinceMs: number } | undefined;
  private lacksTurn = false;
  private linkedClaim: string | undefined;
  private readonly book: ClaimBook;
  private readonly subject: Subject & Member;

  constructor(book: ClaimBook, subject: Subject & Member) {
    this.book = book;
    this.subject = subject;
    this.claims = new PodClaims(book, subject);
  }

  get isReady(): boolean {
    return this.readyKit !== undefined && this.readyKit === this.kit;
  }

  /** Each change to a claim or to the pod's slot calls it again. */
  async advance(): Promise<Progress> {
    const { kit } = this;
    this.readyKit = undefined;
    this.lacksTurn = false;
    if (kit !== this.plan?.kit) this.plan = kit && { kit, sinceMs: this.book.context.runtime.clock.nowMs() };
    const progress = kit === undefined ? WAITING : await this.prepare(kit);
    if (kit !== this.kit) return WAITING;
    if (progress.kind === "ready") this.readyKit = kit;
    if (progress.kind !== "waiting") this.wait = this.reason = undefined;
    return progress;
  }

  /** Whether `undo` may have anything to do. */
  get hasTraces(): boolean {
    const { entries, negotiation } = this.claims;
    return (
      this.wait !== undefined ||
      Boolean(negotiation?.hasSelected) ||
      this.book.extendedClaims.has(this.subject.id) ||
      entries.some(({ tracker }) => tracker?.isAllocated)
    );
  }

  /** For a pod with no room: it keeps no devices, and no allocation that nobody uses may keep it from other nodes. */
  async undo(): Promise<Progress> {
    const { engine, runtime } = this.book.context;
    const { id, pod } = this.subject;
    this.wait = this.reason = this.readyKit = undefined;
    this.claims.stopNegotiating();
    await this.claims.negotiation?.retract();
    if (isGated(pod) || engine.nodeOf(id) !== undefined) return WAITING;
    if (engine.explainPod(id) === undefined)
      return { kind: "waiting", next: { wakeAtMs: runtime.clock.nowMs() + RECHECK_MS } };
    const extended = this.book.extendedClaims.get(id);
    if (extended?.isAllocated) await extended.withdraw(pod, () => true);
    let hasAskedDriver = false;
    for (const entry of this.claims.entries) {
      const { tracker, meaning } = entry;
      const frees = (): boolean => {
        const isFreed = this.shouldFree(entry);
        hasAskedDriver ||= isFreed && meaning.delegation !== undefined;
        return isFreed;
      };
      if (tracker?.isAllocated) await tracker.withdraw(pod, frees);
    }
    // Without a pause, a driver that answers the same each time would be asked without end.
    return hasAskedDriver
      ? { kind: "failed", cause: "the devices that its claims' drivers gave did not suit it" }
      : WAITING;
  }

  private get kit(): Readonly<Kit> | undefined {
    return this.book.context.engine.kitOf(this.subject.id);
  }

  private get trackers(): ClaimTracker[] {
    const named = this.claims.entries.flatMap(({ tracker }) => tracker ?? []);
    const extended = this.book.extendedClaims.get(this.subject.id);
    return extended ? [...named, extended] : named;
  }

  private shouldFree({ tracker, isOwn, meaning }: Entry): boolean {
    const { engine } = this.book.context;
    const { id, pod, model } = this.subject;
    if (tracker === undefined || meaning.delegation?.isImmediate || engine.nodeOf(id) !== undefined) return false;
    if (tracker.barTo(pod) !== undefined) return false;
    if (isOwn) return true;
    if (engine.devices.isClaimInUse(tracker.id)) return false;
    if (isReservedFor(tracker.claim, pod)) return true;
    return model?.obstacle === undefined && engine.isKeptOffBy(id, tracker.id);
  }

  private async prepare(kit: Readonly<Kit>): Promise<Progress> {
    const { entries } = this.claims;
    if (entries.some(({ tracker }) => tracker === undefined)) return this.awaitClaims();
    // The pod has yet to be read again, and will then go where that allocation is.
    if (entries.some((entry, i) => entry.tracker?.isAllocated && !this.claims.matchesSlot(entry, i)))
      return this.reread();
    const pending = entries.filter(({ tracker, meaning }) => meaning.delegation && !tracker?.isAllocated);
    if (pending.length > 0) return this.negotiate(pending);
    const yielding = this.yieldOnClash();
    if (yielding !== undefined) return yielding;
    const reserving = entries.map(({ tracker }, i) => tracker && this.reserve(tracker, () => this.decisionAt(kit, i)));
    const outcomes = await Promise.allSettled([...reserving, this.prepareCounted(kit)]);
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    const isDone = outcomes.every((outcome) => outcome.status === "fulfilled" && outcome.value);
    const isCurrent = entries.every((entry, i) => this.claims.matchesSlot(entry, i));
    if (this.lacksTurn) return this.awaitTurn();
    if (!isDone || !isCurrent) return WAITING;
    return this.awaitRivals() ?? this.yieldOnClash() ?? this.awaitConditions(this.trackers);
  }

  private hasTurn(tracker: ClaimTracker, { picks }: Decision): boolean {
    const { contest, context } = this.book;
    const isOverdue =
      this.wait?.stage === TURN_LIMIT_MS && context.runtime.clock.nowMs() >= this.wait.sinceMs + TURN_LIMIT_MS;
    const hasTurn = isOverdue || !contest || contest.givesTurn(this.subject, tracker, picks, this.plan?.sinceMs ?? 0);
    this.lacksTurn ||= !hasTurn;
    return hasTurn;
  }

  private awaitTurn(): Progress {
    const progress = this.waitFor("another scheduler to finish allocating devices", TURN_LIMIT_MS);
    return progress.kind === "failed" ? this.reread() : progress;
  }

  private awaitRivals(): Progress | undefined {
    const { contest } = this.book;
    if (!contest || this.trackers.every((tracker) => contest.clears(this.subject, tracker))) return undefined;
    this.isSlow ||= contest.hasRivals;
    return WAITING;
  }

  /** kube-scheduler never checks what it has written, so Berth gives way whichever wrote first. */
  private yieldOnClash(): Promise<Progress> | undefined {
    const { devices } = this.book.context.engine;
    for (const tracker of this.trackers) {
      const clash = tracker.isAllocated ? devices.clashOf(tracker.id) : undefined;
      if (clash === undefined) continue;
      // Pods that are bound already keep a shared claim's devices, and this one must not join them.
      return tracker
        .withdraw(this.subject.pod, () => true)
        .then(() =>
          tracker.isAllocated ? this.waitFor(`the end of a clash: ${describeClash(clash)}`, CLASH_LIMIT_MS) : WAITING,
        );
    }
    return undefined;
  }

  private reread(): Progress {
    this.book.context.touch(this.subject);
    return WAITING;
  }

  private decisionAt(kit: Readonly<Kit>, index: number | "counted"): Decision | undefined {
    const node = this.book.context.engine.nodeOf(this.subject.id);
    const allotment = index === "counted" ? kit.counted : kit.claims[index];
    return this.kit === kit && node && allotment ? { allotment, node, picks: allotment.picks } : undefined;
  }

  /** False if the claim cannot be had yet, as while the slot's last pod still has the devices. */
  private async reserve(tracker: ClaimTracker, decide: () => Decision | undefined): Promise<boolean> {
    const { pod } = this.subject;
    const { isStored, claimId } = decide()?.allotment ?? {};
    if (isStored && claimId !== tracker.id) return false;
    const decideInTurn = (): Decision | undefined => {
      const decision = decide();
      return decision && (tracker.isAllocated || this.hasTurn(tracker, decision)) ? decision : undefined;
    };
    if (!isReservedFor(tracker.claim, pod)) await tracker.reserve(pod, decideInTurn);
    return isReservedFor(tracker.claim, pod);
  }

  private async prepareCounted(kit: Readonly<Kit>): Promise<boolean> {
    const { book, subject } = this;
    const { allotment, node = "" } = this.decisionAt(kit, "counted") ?? {};
    let tracker = book.extendedClaims.get(subject.id);
    // It was allocated for a slot that the pod has since lost.
    if (tracker?.isAllocated && allotment?.claimId !== tracker.id) await tracker.withdraw(subject.pod, () => true);
    if (allotment === undefined || (tracker === undefined && !needsClaim(book, allotment, node))) return true;
    const plan = planClaim(book, subject.pod, allotment);
    tracker ??= await createClaim(book, subject.pod, plan);
    const decide = (): Decision | undefined =>
      this.decisionAt(kit, "counted") && { allotment, node, picks: plan.picks };
    if (!(await this.reserve(tracker, decide))) return false;
    const { name } = tracker.claim.metadata;
    this.linkedClaim ??= subject.pod.status?.extendedResourceClaimStatus?.resourceClaimName;
    if (this.linkedClaim !== name) await linkClaim(book, subject.pod, name, plan);
    this.linkedClaim = name;
    return true;
  }

  private awaitClaims(): Progress {
    const progress = this.waitFor(undefined, CLAIM_LIMIT_MS);
    if (progress.kind !== "failed") return progress;
    this.claims.areClaimsOverdue = true;
    return this.reread();
  }

  private async negotiate(pending: readonly Entry[]): Promise<Progress> {
    const { id } = this.subject;
    const drivers = [...new Set(pending.map(({ meaning }) => meaning.delegation?.driver))].join(" and ");
    const names = pending.map(({ name }) => name);
    const progress = this.waitFor(`${drivers} to allocate claim "${names.join('" and "')}"`, NEGOTIATION_LIMIT_MS);
    const trackers = pending.flatMap(({ tracker }) => tracker ?? []);
    if (progress.kind === "failed" || trackers.some(({ negotiator = id }) => negotiator !== id)) return progress;
    for (const tracker of trackers) tracker.negotiator = id;
    await this.claims.negotiation?.propose(this.book.context.engine.nodeOf(id) ?? "", names);
    return progress;
  }

  private awaitConditions(trackers: readonly ClaimTracker[]): Progress {
    const delays = trackers.flatMap(({ claim }) => this.book.dialect.bindingDelayOf(claim) ?? []);
    const delay = delays.find(({ hasFailed }) => hasFailed) ?? delays[0];
    if (delay === undefined) return READY;
    if (delay.hasFailed) return { kind: "failed", cause: delay.cause };
    return this.waitFor(delay.cause, BINDING_CONDITION_LIMIT_MS, delay.sinceMs);
  }

  /** Each limit is a stage of its own, timed from when the pod reached it. */
  private waitFor(whom: string | undefined, limitMs: number, sinceMs?: number): Progress {
    const nowMs = this.book.context.runtime.clock.nowMs();
    if (this.wait?.stage !== limitMs) this.wait = { stage: limitMs, sinceMs: nowMs };
    const wakeAtMs = (sinceMs ?? this.wait.sinceMs) + limitMs;
    this.isSlow ||= whom !== undefined;
    const tellAtMs = whom === undefined ? Infinity : this.wait.sinceMs + QUIET_MS;
    this.reason = nowMs >= tellAtMs ? `waiting for ${whom}` : undefined;
    if (nowMs < wakeAtMs)
      return { kind: "waiting", next: { wakeAtMs: this.reason ? wakeAtMs : Math.min(tellAtMs, wakeAtMs) } };
    return { kind: "failed", cause: `it waited ${formatAge(limitMs)} in vain for ${whom}` };
  }
}
