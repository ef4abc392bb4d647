import { type AppWrapper, type AppWrapperStatus, appWrappers } from "../api/berth/app-wrapper.ts";
import { SCHEDULER_NAME } from "../api/berth/names.ts";
import { getOwn, jsonEqual } from "../api/json.ts";
import type { Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import type { Next } from "../client/work-queue.ts";
import { podsIn } from "../model/workload.ts";
import { itemsOf } from "../model/wrapped-item.ts";
import {
  isWrapperFinished,
  readWrapper,
  REQUEUE_CONDITION,
  type WrapperReading,
  wrapperWorkloadOf,
} from "../model/wrapper.ts";
import { Attempt, PODS_LINGER } from "./attempt.ts";
import { type Census, censusOf } from "./census.ts";
import { completionTypesOf, ItemProgress } from "./item-progress.ts";
import { Latest } from "./latest.ts";
import { Pause } from "./refusal.ts";
import { CLEARED, type Context, type Member, type Tracker } from "./tracker.ts";
import { createItems, type ItemResources, NAME_IN_USE, removeItems } from "./wrapper-items.ts";
import { podCounts, type StatusChange, StatusSteps } from "./wrapper-status.ts";

/** Pod counts alone are written no more often than this. */
const COUNT_INTERVAL_MS = 1000;
const NAME_RETRY_MS = 1000;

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
  private census: Census = censusOf([]);
  private cached: { readonly generation: number | undefined; readonly reading: WrapperReading } | undefined;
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

  /** The priority or runtime classes have changed. */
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
      return;
    }
    const { attempt, progress, status } = this;
    attempt.notice(status.admission);
    const workload = wrapperWorkloadOf(wrapper, this.reading, (index) => progress.podsWanted(wrapper, index));
    const lingers = status.queuejobstate === "Queueing" || status.message === PODS_LINGER;
    attempt.feed(workload, lingers && this.census.bound > 0 ? PODS_LINGER : this.pause.obstacle);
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
    const { attempt } = this;
    if (this.pause.obstacle !== undefined) return this.pause.endIfDue();
    if (isWrapperFinished(this.latest.value)) return this.writeCounts();
    if (this.isEvicted) return this.cleanUp(() => this.steps.requeued());
    const { fault } = this.reading;
    if (fault !== undefined && !this.areItemsCreated) return this.cleanUp(() => this.steps.failed(fault));
    if (attempt.isAdmitted && !attempt.isCommitted) return this.admit();
    if (!attempt.isCommitted) return this.writeCounts();
    if (!this.areItemsWatched) return this.watchItems();
    const verdict = attempt.judge(this.census, this.podsNeeded());
    if (verdict.kind === "requeue") return this.write(this.steps.evicted(verdict.cause, this.census.unbound > 0));
    if (verdict.kind === "idle") return this.context.touch(this);
    const next = this.areItemsCreated ? await this.follow() : attempt.isAdmitted ? await this.dispatch() : undefined;
    return next ?? (verdict.kind === "waiting" ? verdict : undefined);
  }

  reason(): string | undefined {
    const isQueued = !this.attempt.isCommitted && this.reading.fault === undefined;
    return isQueued ? this.context.engine.explainWorkload(this.id) : undefined;
  }

  shownReason(): string | undefined {
    return this.status.canrun ? undefined : this.status.message;
  }

  showReason(reason: string): Promise<void> {
    return this.write(this.steps.refused(reason));
  }

  private get status(): AppWrapperStatus {
    return this.latest.value.status ?? {};
  }

  private get steps(): StatusSteps {
    return new StatusSteps(this.status, this.reading.priority, this.context.runtime.clock.nowMs());
  }

  private get attemptNumber(): number {
    return (this.status.numberOfRequeueings ?? 0) + 1;
  }

  private get isEvicted(): boolean {
    return this.status.state === "Pending" && this.status.queuejobstate === REQUEUE_CONDITION;
  }

  private get isDispatched(): boolean {
    return this.status.state === "Running" || this.status.state === "RunningHoldCompletion";
  }

  private get reading(): WrapperReading {
    const wrapper = this.latest.value;
    const { generation } = wrapper.metadata;
    if (this.cached === undefined || this.cached.generation !== generation) {
      this.cached = { generation, reading: readWrapper(wrapper, this.context.classes, this.context.schedulerNames) };
      this.areItemsWatched = false;
    }
    return this.cached.reading;
  }

  /** Declared pods are only an estimate of the real ones, so one real pod for such an item will do. */
  private podsNeeded(): number {
    const perItem = this.reading.items.map(({ podSets, isDeclared }) =>
      Math.min(podsIn(podSets), isDeclared ? 1 : Infinity),
    );
    return this.latest.value.spec?.schedulingSpec?.minAvailable || perItem.reduce((sum, pods) => sum + pods, 0);
  }

  private async admit(): Promise<Next> {
    const { attempt } = this;
    try {
      await this.write(this.steps.admitted(attempt.record(this.attemptNumber)));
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
    const { runtime, schedulerNames } = this.context;
    const schedulerName = schedulerNames[0] ?? SCHEDULER_NAME;
    const fault = await createItems(
      this.context.asAuthor(this.latest.value),
      this.items.resources,
      this.latest.value,
      schedulerName,
    );
    if (fault === NAME_IN_USE) return { wakeAtMs: runtime.clock.nowMs() + NAME_RETRY_MS };
    if (fault !== undefined) return this.cleanUp(() => this.steps.failed(fault));
    this.areItemsCreated = true;
    return this.context.touch(this);
  }

  private async follow(): Promise<Next> {
    const { attempt, census, status } = this;
    if (!this.isDispatched) return this.write({ ...this.steps.dispatched(), canrun: true });
    if (this.progress.areAllDone(this.latest.value)) {
      if (census.pending + census.running === 0) return this.write(this.steps.completed());
      if (status.state === "Running") return this.write(this.steps.holdingCompletion());
    }
    // A CRD without the field drops the record, and writing it again would not help.
    if (attempt.isAdmitted && status.admission !== undefined) {
      const admission = attempt.record(this.attemptNumber);
      if (admission !== status.admission) return this.write({ admission });
    }
    return this.writeCounts(status.queuejobstate === "Dispatched" && census.running > 0 ? this.steps.running() : {});
  }

  private async cleanUp(nextStep: () => StatusChange): Promise<void> {
    const { cluster } = this.context.runtime;
    await removeItems(cluster, this.items.resources, this.latest.value, (uid) => this.progress.discard(uid));
    this.progress.reset();
    await this.write(nextStep());
  }

  private async writeCounts(step: StatusChange = {}): Promise<Next> {
    const wakeAtMs = this.writtenMs + COUNT_INTERVAL_MS;
    if (this.context.runtime.clock.nowMs() < wakeAtMs) return { wakeAtMs };
    const stored: Readonly<Record<string, unknown>> = { ...this.status };
    const change = { ...podCounts(this.members), ...step };
    const isShown = Object.entries(change).every(([field, value]) => jsonEqual(value, getOwn(stored, field) || null));
    return isShown ? undefined : this.write(step);
  }

  private async write(change: StatusChange): Promise<void> {
    this.writtenMs = this.context.runtime.clock.nowMs();
    await this.latest.patch({ status: { ...podCounts(this.members), ...change } });
    this.context.touch(this);
  }
}
