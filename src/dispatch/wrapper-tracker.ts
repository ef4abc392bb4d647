import { type AppWrapper, type AppWrapperStatus, appWrappers } from "../api/berth/app-wrapper.ts";
import { SCHEDULER_NAME } from "../api/berth/names.ts";
import { itemsOf } from "../api/berth/wrapped-items.ts";
import { formatAge } from "../api/duration.ts";
import { getOwn, jsonEqual } from "../api/json.ts";
import type { Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { Next } from "../client/work-queue.ts";
import { podsIn } from "../model/workload.ts";
import { deadlineMsOf, mayRequeue, minAvailableOf, requeueDueMs } from "../model/wrapper-times.ts";
import { isWrapperFinished, readWrapper, type WrapperReading, wrapperWorkloadOf } from "../model/wrapper.ts";
import { Attempt, PODS_LINGER, type Verdict } from "./attempt.ts";
import { type Census, censusOf } from "./census.ts";
import { completionTypesOf, ItemProgress } from "./item-progress.ts";
import { Latest } from "./latest.ts";
import { isRefusal, Pause } from "./refusal.ts";
import { CLEARED, type Context, type Member, type Tracker } from "./tracker.ts";
import { createItems, type ItemResources, NAME_IN_USE, removeItems } from "./wrapper-items.ts";
import { isEvicted, podCounts, type StatusChange, StatusSteps } from "./wrapper-status.ts";

/** Pod counts alone are written no more often than this. */
const COUNT_INTERVAL_MS = 1000;
const NAME_RETRY_MS = 1000;
const OLD_ITEMS_LINGER = "waiting for earlier objects with the names of its items to be removed";
const ITEM_SUSPENDED = "a Job of it is suspended, and holds no room; set its spec.suspend to false to queue it";
const AUTHOR_RETRY_MS = 2000;

function sooner(next: Next, atMs: number): Next {
  return atMs < (next?.wakeAtMs ?? Infinity) ? { wakeAtMs: atMs } : next;
}

export interface ItemAccess {
  readonly resources: ItemResources;
  /** From then on, changes to objects of that resource reach the wrappers that own them. */
  watch(resource: Resource): void;
}

/** An AppWrapper. Its items are created once it is admitted, and removed if it is requeued. */
export class WrapperTracker implements Tracker {
  readonly id: string;
  readonly members = new Set<Member>();
  readonly latest: Latest<AppWrapper>;
  readonly progress = new ItemProgress();
  private attempt: Attempt;
  private areItemsCreated = false;
  private areItemsWatched = false;
  private areLeavesShown = false;
  private census: Census = censusOf([]);
  private cached: { readonly generation: number | undefined; readonly reading: WrapperReading } | undefined;
  /** As it was when its items were created: an edit may since have renamed them. */
  private dispatchedAs: Stored<AppWrapper> | undefined;
  private shortSinceMs: number | undefined;
  /** What the engine was last told of its author. */
  private doubt: string | undefined;
  private writtenMs = -Infinity;
  private readonly pause: Pause;
  private readonly context: Context;
  private readonly items: ItemAccess;

  constructor(context: Context, items: ItemAccess, wrapper: Stored<AppWrapper>) {
    this.id = wrapper.metadata.uid;
    this.context = context;
    this.pause = new Pause(context, this);
    this.items = items;
    this.latest = new Latest(context.runtime.cluster, appWrappers, wrapper);
    this.attempt = new Attempt(this.id, context);
  }

  /** A completed wrapper leaves its objects, and any pods that they still make are on their own. */
  get holdsPods(): boolean {
    return this.status.state !== "Completed";
  }

  get isDispatched(): boolean {
    return this.status.state === "Running" || this.status.state === "RunningHoldCompletion";
  }

  /** Something that its templates name has changed. */
  reread(): void {
    this.cached = undefined;
  }

  feed(): void {
    const wrapper = this.latest.value;
    this.census = censusOf(this.members);
    if (isWrapperFinished(wrapper) || this.isEvicted) {
      this.context.engine.removeWorkload(this.id);
      this.attempt = new Attempt(this.id, this.context);
      this.areItemsCreated = false;
      this.shortSinceMs = this.doubt = undefined;
      return;
    }
    const { attempt, progress, status } = this;
    attempt.notice(status.admission);
    const workload = wrapperWorkloadOf(wrapper, this.reading, (index) => progress.podsWanted(wrapper, index));
    const lingers = status.queuejobstate === "Queueing" || status.message === PODS_LINGER;
    this.doubt = this.authorObstacle();
    attempt.feed(workload, lingers && this.census.bound > 0 ? PODS_LINGER : (this.pause.obstacle ?? this.doubt));
  }

  abandon(cause: string): void {
    this.attempt.failure ??= cause;
    this.context.touch(this);
  }

  restore(): void {
    const { admission = "", canrun, queuejobstate } = this.status;
    const record = canrun ? this.context.notary.open(this.id, admission) : undefined;
    if (record?.attempt !== this.attemptNumber || isWrapperFinished(this.latest.value)) return;
    this.areItemsCreated = this.progress.isUnseenGone = this.isDispatched;
    this.attempt.hasAssembled = queuejobstate === "Running";
    this.feed();
    this.attempt.restore(record, admission);
  }

  clearanceFor(): typeof CLEARED | undefined {
    return this.attempt.isCommitted && this.areItemsCreated && !this.isEvicted ? CLEARED : undefined;
  }

  async reconcile(): Promise<Next> {
    const wrapper = this.latest.value;
    if (isWrapperFinished(wrapper)) return this.writeCounts();
    const deadlineMs = deadlineMsOf(wrapper);
    const { eviction } = this.attempt;
    const expiry = eviction?.kind === "TimeLimit" ? eviction.message : undefined;
    if (this.nowMs < deadlineMs && expiry === undefined) return sooner(await this.advance(), deadlineMs);
    if (this.isDispatched && this.isDone) return this.write(this.steps.completed());
    const limit = wrapper.spec?.schedulingSpec?.dispatchDuration?.limit;
    return this.cleanUp(() => this.steps.expired(expiry ?? `it ran past its dispatchDuration.limit of ${limit}s`));
  }

  reason(): string | undefined {
    const isQueued = !this.attempt.isCommitted && this.reading.fault === undefined;
    return isQueued ? this.context.engine.explainWorkload(this.id) : undefined;
  }

  shownReason(): string | undefined {
    return this.status.canrun ? undefined : this.status.message;
  }

  showReason(reason: string): Promise<void> {
    return this.write(this.steps.refused(reason, this.context.settings.quotaEnabled));
  }

  private get status(): AppWrapperStatus {
    return this.latest.value.status ?? {};
  }

  private get steps(): StatusSteps {
    const wrapper = this.latest.value;
    const { priority, prioritySlope } = this.reading;
    const ageSeconds = (this.nowMs - Date.parse(wrapper.metadata.creationTimestamp)) / 1000;
    const gain = this.context.settings.dynamicPriority ? prioritySlope * ageSeconds : 0;
    return new StatusSteps(wrapper, priority + gain, this.nowMs);
  }

  private get nowMs(): number {
    return this.context.runtime.clock.nowMs();
  }

  private get attemptNumber(): number {
    return (this.status.numberOfRequeueings ?? 0) + 1;
  }

  private get isEvicted(): boolean {
    return isEvicted(this.status);
  }

  private get isDone(): boolean {
    return this.census.pending + this.census.running === 0 && this.progress.areAllDone(this.latest.value);
  }

  private get reading(): WrapperReading {
    const wrapper = this.latest.value;
    const { generation } = wrapper.metadata;
    if (this.cached === undefined || this.cached.generation !== generation) {
      const { readers, classes, schedulerNames } = this.context;
      this.cached = { generation, reading: readWrapper(wrapper, readers.classesFor(this, classes), schedulerNames) };
      this.areItemsWatched = false;
    }
    return this.cached.reading;
  }

  /** Declared pods are only an estimate of the real ones, so one real pod for such an item will do. */
  private podsNeeded(): number {
    const perItem = this.reading.items.map(({ podSets, isDeclared }) =>
      Math.min(podsIn(podSets), isDeclared ? 1 : Infinity),
    );
    return minAvailableOf(this.latest.value) || perItem.reduce((sum, pods) => sum + pods, 0);
  }

  /** Nothing is created for one whose items exist already, as when it ran under MCAD. */
  private authorObstacle(): string | undefined {
    return this.areItemsCreated || this.isDispatched ? undefined : this.context.authors?.obstacleTo(this.latest.value);
  }

  /** Pods that succeeded go on counting once they are deleted, until the wrapper is requeued. */
  private succeededPods(): number {
    const { state, Succeeded = 0 } = this.status;
    const counted = censusOf(this.members).succeeded;
    return state === "Pending" ? counted : Math.max(counted, Succeeded, this.progress.succeededPods(this.latest.value));
  }

  /** While it has fewer pods than `minAvailable`, its own wait takes the place of the limit on empty slots. */
  private judge(): Verdict {
    const wrapper = this.latest.value;
    const ofSlots = this.attempt.judge(this.census, this.podsNeeded());
    const needed = this.status.state === "Running" ? minAvailableOf(wrapper) : 0;
    const isWholeGang = this.status.state === "Running" && needed === 0;
    const loss = isWholeGang ? this.progress.disruptionOf(wrapper) : undefined;
    if (loss !== undefined) return { kind: "requeue", cause: loss };
    const available = needed > 0 ? this.census.running + this.succeededPods() : 0;
    this.shortSinceMs = available < needed ? (this.shortSinceMs ?? this.nowMs) : undefined;
    if (this.shortSinceMs === undefined) return ofSlots;
    const wakeAtMs = requeueDueMs(wrapper, this.shortSinceMs);
    if (this.nowMs < wakeAtMs) return { kind: "waiting", wakeAtMs };
    const span = formatAge(this.nowMs - this.shortSinceMs);
    return {
      kind: "requeue",
      cause: `only ${available} of the ${needed} pods that it needs were running after ${span}`,
    };
  }

  private requeue(cause: string): Promise<void> {
    const hasUnboundPods = this.census.unbound > 0;
    if (mayRequeue(this.latest.value)) return this.write(this.steps.evicted(cause, hasUnboundPods));
    return this.cleanUp(() => this.steps.exhausted(cause, hasUnboundPods));
  }

  private async advance(): Promise<Next> {
    const { attempt } = this;
    if (this.pause.obstacle !== undefined) return this.pause.endIfDue();
    if (this.isEvicted) return this.cleanUp(() => this.steps.requeued());
    if (this.isDispatched && this.areItemsCreated && this.isDone) return this.write(this.steps.completed());
    if (attempt.eviction !== undefined)
      return this.status.canrun ? this.write(this.steps.preempted(attempt.eviction)) : attempt.giveBack(this);
    const { fault } = this.reading;
    if (fault !== undefined && !this.areItemsCreated) return this.cleanUp(() => this.steps.failed(fault));
    if (this.doubt !== this.authorObstacle()) return this.context.touch(this);
    if (this.doubt !== undefined) return { wakeAtMs: this.nowMs + AUTHOR_RETRY_MS };
    if (attempt.isAdmitted && !attempt.isCommitted) return this.admit();
    if (!attempt.isCommitted) return this.writeCounts();
    if (!this.areItemsWatched) return this.watchItems();
    const verdict = this.judge();
    if (verdict.kind === "requeue") return this.requeue(verdict.cause);
    if (verdict.kind === "idle") return this.context.touch(this);
    const next = this.areItemsCreated ? await this.follow() : attempt.isAdmitted ? await this.dispatch() : undefined;
    return verdict.kind === "waiting" ? sooner(next, verdict.wakeAtMs) : next;
  }

  private async admit(): Promise<Next> {
    const { attempt } = this;
    try {
      const admission = attempt.record(this.attemptNumber);
      // One that was dispatched by MCAD is taken over as it runs.
      const isAdopted = this.isDispatched && this.context.authors?.obstacleTo(this.latest.value) !== undefined;
      await this.write(isAdopted ? { canrun: true, admission } : this.steps.admitted(admission));
    } catch (error) {
      return this.pause.begin("admission", error);
    }
    attempt.isCommitted = true;
    return undefined;
  }

  private async watchItems(): Promise<void> {
    for (const item of itemsOf(this.latest.value)) {
      const resource =
        completionTypesOf(item).length > 0 ? await this.items.resources.of(item.generictemplate) : undefined;
      if (resource?.namespaced) this.items.watch(resource);
    }
    this.areItemsWatched = true;
    this.context.touch(this);
  }

  private async dispatch(): Promise<Next> {
    const { authors, schedulerNames } = this.context;
    const schedulerName = schedulerNames[0] ?? SCHEDULER_NAME;
    const wrapper = (this.dispatchedAs = this.latest.value);
    if (authors?.obstacleTo(wrapper) !== undefined) {
      this.areItemsCreated = this.isDispatched;
      return this.context.touch(this);
    }
    const fault = await createItems(
      this.context.asAuthor(wrapper),
      this.items.resources,
      wrapper,
      schedulerName,
      authors,
    );
    if (fault === NAME_IN_USE && this.status.message !== OLD_ITEMS_LINGER)
      return this.write({ message: OLD_ITEMS_LINGER });
    if (fault === NAME_IN_USE) return { wakeAtMs: this.nowMs + NAME_RETRY_MS };
    if (fault !== undefined) return this.cleanUp(() => this.steps.failed(fault));
    this.areItemsCreated = true;
    return this.context.touch(this);
  }

  private async follow(): Promise<Next> {
    const { attempt, census, status } = this;
    if (!this.isDispatched) return this.write({ ...this.steps.dispatched(), canrun: true });
    if (status.state === "Running" && this.progress.areAllDone(this.latest.value))
      return this.write(this.steps.holdingCompletion());
    const isNoted = status.message === ITEM_SUSPENDED;
    if (isNoted !== itemsOf(this.latest.value).some((_, index) => this.progress.isSuspended(this.latest.value, index)))
      return this.write({ message: isNoted ? null : ITEM_SUSPENDED });
    if (!this.areLeavesShown) await this.showLeaves();
    // A CRD without the field drops the record, and writing it again would not help.
    if (attempt.isAdmitted && status.admission !== undefined) {
      const admission = attempt.record(this.attemptNumber);
      if (admission !== status.admission) return this.write({ admission });
    }
    const step = status.queuejobstate === "Dispatched" && census.running > 0 ? this.steps.running() : {};
    const doneItems = status.admission === undefined ? [] : this.progress.doneItems(this.latest.value);
    return this.writeCounts(doneItems.length > 0 ? { ...step, doneItems } : step);
  }

  /** As in MCAD, a wrapper that chose no leaf of a quota tree is labelled with the one that it was given. */
  private async showLeaves(): Promise<void> {
    const own = this.latest.value.metadata.labels;
    const leaves = Object.entries(this.context.engine.viewOf(this.id)?.charge?.leaves ?? {});
    const missing = leaves.filter(([tree]) => getOwn(own, tree) === undefined);
    if (missing.length > 0) {
      await this.latest.patch({ metadata: { labels: Object.fromEntries(missing) } }).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
      });
    }
    this.areLeavesShown = true;
  }

  private async cleanUp(nextStep: () => StatusChange): Promise<void> {
    const { cluster } = this.context.runtime;
    const { dispatchedAs: old, latest } = this;
    for (const wrapper of old && old.metadata.generation !== latest.value.metadata.generation
      ? [old, latest.value]
      : [latest.value])
      await removeItems(cluster, this.items.resources, wrapper, (uid) => this.progress.discard(uid));
    this.progress.reset();
    await this.write(nextStep());
  }

  private async writeCounts(step: StatusChange = {}): Promise<Next> {
    const wakeAtMs = this.writtenMs + COUNT_INTERVAL_MS;
    if (this.nowMs < wakeAtMs) return { wakeAtMs };
    const stored: Readonly<Record<string, unknown>> = { ...this.status };
    const change = { ...podCounts(this.members, this.succeededPods()), ...step };
    const isShown = Object.entries(change).every(([field, value]) => jsonEqual(value, getOwn(stored, field) || null));
    return isShown ? undefined : this.write(step);
  }

  private async write(change: StatusChange): Promise<void> {
    this.writtenMs = this.nowMs;
    await this.latest.patch({ status: { ...podCounts(this.members, this.succeededPods()), ...change } });
    this.context.touch(this);
  }
}
