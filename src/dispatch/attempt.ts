import { formatAge } from "../api/duration.ts";
import { extended } from "../api/json.ts";
import type { Eviction } from "../engine/engine.ts";
import type { Workload } from "../model/workload.ts";
import type { Census } from "./census.ts";
import { type AdmissionRecord, holdingOf, recordedNodes } from "./records.ts";
import type { Context, Subject } from "./tracker.ts";

export type Verdict =
  | { readonly kind: "well" }
  | { readonly kind: "waiting"; readonly wakeAtMs: number }
  /** It has run, and has no more use for its empty slots. */
  | { readonly kind: "idle" }
  | { readonly kind: "requeue"; readonly cause: string };

/** One stay of a Job or a wrapper in the queue and on the nodes. A requeue starts another. */
export class Attempt {
  /** The admission is stored, so pods may be made and bound. */
  isCommitted = false;
  /** All the pods that it needs at once have had a node. */
  hasAssembled = false;
  /** Why it must start again, whatever its pods show. */
  failure: string | undefined;
  private isIdle = false;
  private sealed:
    | { readonly grants: number; readonly generation: number | undefined; readonly text: string }
    | undefined;
  private stall: { readonly sinceMs: number; readonly started: number } | undefined;
  private readonly id: string;
  private readonly context: Context;

  constructor(id: string, context: Context) {
    this.id = id;
    this.context = context;
  }

  get isAdmitted(): boolean {
    return this.context.engine.viewOf(this.id)?.isAdmitted ?? false;
  }

  get eviction(): Eviction | undefined {
    return this.context.engine.viewOf(this.id)?.eviction;
  }

  feed(workload: Workload, obstacle = workload.obstacle): void {
    const { engine, settings } = this.context;
    engine.setWorkload(
      this.id,
      extended(workload, {
        obstacle,
        podSets: this.isIdle ? [] : workload.podSets,
        prioritySlope: settings.dynamicPriority ? workload.prioritySlope : undefined,
        treeLabels: settings.quotaEnabled ? workload.treeLabels : undefined,
      }),
    );
  }

  /** For one that is evicted before its admission is stored: it simply waits again. */
  giveBack(subject: Subject): void {
    this.context.engine.removeWorkload(this.id);
    this.context.touch(subject);
  }

  restore(record: AdmissionRecord, text: string): void {
    const { engine } = this.context;
    engine.restore(this.id, recordedNodes(record), record.charge);
    this.sealed = { grants: engine.viewOf(this.id)?.grants ?? 0, generation: record.generation, text };
    this.isCommitted = true;
  }

  /** The record that should be stored now. It stays the same until slots are granted again. */
  record(attempt: number, generation?: number): string {
    const { engine, notary } = this.context;
    const grants = engine.viewOf(this.id)?.grants ?? 0;
    if (this.sealed?.grants !== grants || this.sealed.generation !== generation) {
      const text = notary.seal(this.id, { attempt, generation, ...holdingOf(engine, this.id) });
      this.sealed = { grants, generation, text };
    }
    return this.sealed.text;
  }

  /** The stored object tells that a write has landed, even if its reply was lost. */
  notice(storedRecord: string | undefined): void {
    if (storedRecord !== undefined && storedRecord === this.sealed?.text) this.isCommitted = true;
  }

  /** Slots may stay empty, or stay lost, only for so long. Each pod that gets a node restarts the time. */
  judge({ started, unbound }: Census, podsNeeded: number): Verdict {
    const { engine, runtime, emptySlotLimitMs } = this.context;
    const view = engine.viewOf(this.id);
    if (view === undefined) return { kind: "well" };
    if (this.failure !== undefined) return { kind: "requeue", cause: this.failure };
    this.hasAssembled ||= started >= podsNeeded;
    const isBroken = !view.isAdmitted || view.isRepair || (!this.hasAssembled && view.lackingSlots > 0);
    if (!isBroken && view.emptySlots === 0) {
      this.stall = undefined;
      return { kind: "well" };
    }
    const nowMs = runtime.clock.nowMs();
    if (this.stall?.started !== started) this.stall = { sinceMs: nowMs, started };
    const wakeAtMs = this.stall.sinceMs + emptySlotLimitMs;
    if (nowMs < wakeAtMs) return { kind: "waiting", wakeAtMs };
    if (!isBroken && this.hasAssembled && unbound === 0) {
      this.isIdle = true;
      return { kind: "idle" };
    }
    const fault = isBroken ? "it lacked room for some of its pods" : `${view.emptySlots} of its slots stayed empty`;
    return { kind: "requeue", cause: `${fault} for ${formatAge(emptySlotLimitMs)}` };
  }
}

export const PODS_LINGER = "waiting for the pods of its last attempt to be removed";
