import {
  ADMISSION_ANNOTATION,
  REASON_ANNOTATION,
  REQUEUED_AT_ANNOTATION,
  REQUEUES_ANNOTATION,
} from "../api/berth/names.ts";
import { hasCondition, withCondition } from "../api/conditions.ts";
import type { KubeObject, Stored } from "../api/object.ts";
import { formatMicroTime } from "../api/time.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Next } from "../client/work-queue.ts";
import type { Eviction } from "../engine/engine.ts";
import { batchJobAdapter, type JobAdapter, schedulerAt } from "../model/job-kinds/adapter.ts";
import { patchAt, valueAt } from "../model/job-kinds/paths.ts";
import { podsIn } from "../model/workload.ts";
import { Attempt, PODS_LINGER } from "./attempt.ts";
import { type Census, censusOf } from "./census.ts";
import { Latest } from "./latest.ts";
import { lossAmong } from "./lost-nodes.ts";
import type { AdmissionRecord } from "./records.ts";
import { Pause } from "./refusal.ts";
import { CLEARED, type Context, type Member, type Tracker } from "./tracker.ts";

const PREEMPTED = "Preempted";
const OUT_OF_TIME = "suspended for its time limit: ";

/** A labelled job of any kind. It is held and released through the field that suspends it. */
export class JobTracker implements Tracker {
  readonly id: string;
  readonly members = new Set<Member>();
  readonly holdsPods = true;
  readonly makesPodsAtOnce: boolean;
  readonly latest: Latest<KubeObject>;
  readonly adapter: JobAdapter;
  private attempt: Attempt;
  private census: Census = censusOf([]);
  private podsWanted = 0;
  private readonly pause: Pause;
  private readonly context: Context;

  constructor(context: Context, adapter: JobAdapter, job: Stored) {
    this.adapter = adapter;
    this.makesPodsAtOnce = adapter === batchJobAdapter;
    this.id = job.metadata.uid;
    this.context = context;
    this.pause = new Pause(context, this);
    this.latest = new Latest(context.runtime.cluster, adapter.resource, job);
    this.attempt = new Attempt(this.id, context);
  }

  feed(): void {
    const { engine, readers, schedulerNames } = this.context;
    if (!this.isSuspended) this.attempt.notice(this.annotation(ADMISSION_ANNOTATION));
    else if (this.attempt.isCommitted) {
      engine.removeWorkload(this.id);
      this.attempt = new Attempt(this.id, this.context);
    }
    this.census = censusOf(this.members);
    const classes = readers.classesFor(this, this.context.classes);
    const workload = this.adapter.workloadOf(this.latest.value, classes, schedulerNames, this.census.succeeded);
    this.podsWanted = podsIn(workload.podSets);
    // Berth removes the record when it suspends a Job, so one that still has it was suspended by its owner.
    const hold = this.isSuspended && (this.storedRecord() ? this.pauseReason : this.census.bound > 0 && PODS_LINGER);
    this.attempt.feed(workload, hold || this.pause.obstacle);
  }

  abandon(cause: string): void {
    this.attempt.failure ??= cause;
    this.context.touch(this);
  }

  restore(): void {
    const record = this.storedRecord();
    if (record !== undefined && !this.isSuspended && record.generation === this.generation)
      this.attempt.restore(record, this.annotation(ADMISSION_ANNOTATION) ?? "");
  }

  clearanceFor(): typeof CLEARED | undefined {
    return this.attempt.isCommitted && !this.isSuspended ? CLEARED : undefined;
  }

  async reconcile(): Promise<Next> {
    const { attempt } = this;
    if (this.pause.obstacle !== undefined) return this.pause.endIfDue();
    if (attempt.eviction !== undefined) return this.stop(attempt.eviction);
    if (attempt.isAdmitted) {
      const record = attempt.record(this.attemptNumber(), this.generation + Number(this.isSuspended));
      if (this.isSuspended || record !== this.annotation(ADMISSION_ANNOTATION)) return this.release(record);
      if (this.reason() === undefined && this.shownReason() !== this.foreignNote())
        return this.write({ [REASON_ANNOTATION]: this.foreignNote() ?? null });
      if (this.batchJob && hasCondition(this.batchJob, PREEMPTED))
        return this.writeCondition({ status: "False", reason: "Admitted" });
    }
    if (this.isSuspended) return undefined;
    // It was created unsuspended, or resumed, and does not fit.
    if (!attempt.isCommitted && this.census.bound === 0) return this.suspend({});
    attempt.failure ??= lossAmong(this.members, this.context.runtime.informers);
    const verdict = attempt.judge(this.census, this.podsWanted);
    if (verdict.kind === "waiting") return verdict;
    if (verdict.kind === "idle") this.context.touch(this);
    if (verdict.kind !== "requeue") return undefined;
    return this.suspend({
      [REQUEUES_ANNOTATION]: String(this.attemptNumber()),
      [REQUEUED_AT_ANNOTATION]: formatMicroTime(this.context.runtime.clock.nowMs()),
      [REASON_ANNOTATION]: `requeued: ${verdict.cause}`,
    });
  }

  reason(): string | undefined {
    return this.context.engine.explainWorkload(this.id);
  }

  shownReason(): string | undefined {
    return this.annotation(REASON_ANNOTATION);
  }

  showReason(reason: string): Promise<void> {
    return this.write({ [REASON_ANNOTATION]: reason });
  }

  /** The status of any other kind is its own controller's alone. */
  private get batchJob(): Job | undefined {
    return this.adapter === batchJobAdapter ? (this.latest.value as Job) : undefined;
  }

  private get pauseReason(): string {
    const shown = this.shownReason();
    if (shown?.startsWith(OUT_OF_TIME)) return shown;
    return `suspended after it was admitted; set ${this.adapter.suspendPath} to false to queue it again`;
  }

  private get isSuspended(): boolean {
    return valueAt(this.latest.value, this.adapter.suspendPath) === true;
  }

  private get generation(): number {
    return this.latest.value.metadata.generation ?? 0;
  }

  private annotation(name: string): string | undefined {
    return this.latest.value.metadata.annotations?.[name];
  }

  private storedRecord(): AdmissionRecord | undefined {
    return this.context.notary.open(this.id, this.annotation(ADMISSION_ANNOTATION));
  }

  private attemptNumber(): number {
    return (Number.parseInt(this.annotation(REQUEUES_ANNOTATION) ?? "", 10) || 0) + 1;
  }

  private foreignNote(): string | undefined {
    const schedulers = this.adapter.podSpecsOf(this.latest.value).map(schedulerAt);
    const scheduler = schedulers.find((name) => !this.context.schedulerNames.includes(name));
    if (scheduler === undefined) return undefined;
    return `admitted, but not placed by Berth: its pods name the scheduler "${scheduler}"`;
  }

  private async release(record: string): Promise<Next> {
    const { attempt } = this;
    try {
      await this.write({ [ADMISSION_ANNOTATION]: record, [REASON_ANNOTATION]: this.foreignNote() ?? null }, false);
    } catch (error) {
      return this.pause.begin("admission", error);
    }
    attempt.isCommitted = true;
    return undefined;
  }

  /** A victim keeps its place in the queue. One that is out of time is left for the Job controller to fail. */
  private async stop({ kind, message }: Eviction): Promise<void> {
    if (this.isSuspended) return this.attempt.giveBack(this);
    if (kind !== "TimeLimit") {
      if (this.batchJob) await this.writeCondition({ status: "True", reason: kind, message });
      return this.suspend({ [REASON_ANNOTATION]: message });
    }
    // Other kinds have no common way to be failed. With its record kept, the job stays suspended.
    if (!this.batchJob) return this.write({ [REASON_ANNOTATION]: OUT_OF_TIME + message }, true);
    const { spec, status } = this.batchJob;
    const ranSeconds =
      Math.floor((this.context.runtime.clock.nowMs() - Date.parse(status?.startTime ?? "")) / 1000) || 1;
    if (Number(spec.activeDeadlineSeconds ?? Infinity) <= ranSeconds) return;
    const metadata = { annotations: { [REASON_ANNOTATION]: message } };
    await this.latest.patch({ metadata, spec: { activeDeadlineSeconds: ranSeconds } });
  }

  private async writeCondition(fields: { status: string; reason: string; message?: string }): Promise<void> {
    const { clock } = this.context.runtime;
    const conditions = withCondition(this.batchJob?.status?.conditions, { type: PREEMPTED, ...fields }, clock.nowMs());
    await this.latest.patch({ status: { conditions } });
  }

  private suspend(annotations: Record<string, string>): Promise<void> {
    return this.write(
      { [REASON_ANNOTATION]: this.reason() ?? null, ...annotations, [ADMISSION_ANNOTATION]: null },
      true,
    );
  }

  private async write(annotations: Record<string, string | null>, suspend?: boolean): Promise<void> {
    await this.latest.patch({
      metadata: { annotations },
      ...(suspend !== undefined && patchAt(this.adapter.suspendPath, suspend)),
    });
    this.context.touch(this);
  }
}
