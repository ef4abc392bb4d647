import { queues } from "../../api/berth/queue.ts";
import { type QueueReport, queueReports } from "../../api/berth/queue-report.ts";
import { quotaSubtrees } from "../../api/berth/quota-subtree.ts";
import { addTo } from "../../api/collections.ts";
import { ignoreNotFound, isAlreadyExists } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { keyOf, type KubeObject, type Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { AlreadyReported, WorkQueue } from "../../client/work-queue.ts";
import type { Place } from "../../engine/engine.ts";
import type { Statement } from "../../engine/quota/books.ts";
import { QUEUE_TREE, treeOf } from "../../model/quota.ts";
import type { Context } from "../tracker.ts";
import { Alarm } from "./alarm.ts";
import { notesFor } from "./report-notes.ts";
import { gistOf, queueStatusOf, reportOf, storedUsageOf, subtreeStatusOf } from "./report.ts";

/** The books are read this often at most, and less often if that would take more than its share of the time. */
const INTERVAL_MS = 1000;
const SHARE_OF_TIME = 0.04;
/** A reading that holds up API calls for this long must meet fewer than one in a hundred of them. */
const LONG_READING_MS = 100;
const SHARE_IF_LONG = 0.01;
/** After a calm spell, this many intervals can be spent at once, so that a small queue is always current. */
const BURST_MS = 10 * INTERVAL_MS;
const WRITES_PER_SECOND = 20;
/** Usage that only grows steadily is stored this often. */
const REFRESH_MS = 600_000;
/** How long after an expected start that has not come the forecast is made anew. */
const LATE_MS = 10_000;

/** It only means that the informer is behind. */
function retryIfExists(error: unknown): never {
  throw isAlreadyExists(error) ? new AlreadyReported() : error;
}

interface Write {
  readonly key: string;
  readonly gist: string;
  readonly isRunning: boolean;
  send(): Promise<unknown>;
}

/** Stores what the queues hold, have used and expect: one object for each, and only when it has changed. */
export class Bookkeeper {
  private readonly written = new Map<string, { readonly gist: string; readonly atMs: number }>();
  private readonly pending = new Map<string, Write>();
  /** When the intervals that have been spent will be over. */
  private spentUntilMs = 0;
  private readonly alarm: Alarm;
  private readonly writes: WorkQueue;
  private readonly context: Context;

  constructor(context: Context, passSoon: () => void) {
    this.context = context;
    this.alarm = new Alarm(context.runtime, passSoon);
    this.writes = new WorkQueue(context.runtime, {
      name: "the status of",
      width: 8,
      reconcile: async (key) => {
        const write = this.pending.get(key);
        await write?.send().catch(ignoreNotFound);
        if (this.pending.get(key) === write) this.pending.delete(key);
      },
    });
  }

  /** Once, after running work has been restored. */
  resume(): void {
    const { engine, runtime } = this.context;
    for (const report of runtime.informers.of(queueReports).values())
      engine.books.resume(report.metadata.name, storedUsageOf(report));
  }

  /** After a pass that has decided all there is. */
  follow(isQuiet: boolean): void {
    const nowMs = this.context.runtime.clock.nowMs();
    if (nowMs >= this.spentUntilMs - (isQuiet ? BURST_MS : 0)) return this.tick(nowMs);
    const dueMs = Math.max(this.spentUntilMs - BURST_MS, Math.min(this.spentUntilMs, nowMs + INTERVAL_MS));
    this.alarm.set(Math.min(this.alarm.atMs, dueMs));
  }

  private tick(nowMs: number): void {
    const { engine } = this.context;
    const beganMs = performance.now();
    const places = engine.survey();
    const statements = engine.books.statements();
    const tookMs = performance.now() - beganMs;
    const share = tookMs < LONG_READING_MS ? SHARE_OF_TIME : SHARE_IF_LONG;
    const intervalMs = Math.max(INTERVAL_MS, Math.round(tookMs / share));
    this.spentUntilMs = Math.max(this.spentUntilMs, nowMs) + intervalMs;
    const writes = [...this.queueWrites(statements, places, nowMs), ...this.subtreeWrites(statements)];
    const writtenMs = ({ key }: Write): number => this.written.get(key)?.atMs ?? 0;
    const due = writes
      .filter(
        (write) =>
          this.written.get(write.key)?.gist !== write.gist ||
          (write.isRunning && nowMs >= writtenMs(write) + REFRESH_MS),
      )
      .sort((a, b) => writtenMs(a) - writtenMs(b));
    for (const write of due.splice(0, (WRITES_PER_SECOND * intervalMs) / 1000)) {
      this.written.set(write.key, { gist: write.gist, atMs: nowMs });
      this.pending.set(write.key, write);
      this.writes.add(write.key);
    }
    const lateMs = places.reduce((soonest, { startMs = Infinity }) => Math.min(soonest, startMs), Infinity) + LATE_MS;
    const refreshMs = writes.some(({ isRunning }) => isRunning) ? nowMs + REFRESH_MS : Infinity;
    this.alarm.set(due.length > 0 ? nowMs + intervalMs : Math.max(Math.min(lateMs, refreshMs), nowMs + intervalMs));
  }

  private *queueWrites(statements: readonly Statement[], places: readonly Place[], nowMs: number): Generator<Write> {
    const { informers } = this.context.runtime;
    const placesByQueue = new Map<string, Place[]>();
    for (const place of places) addTo(placesByQueue, place.queue, place);
    for (const statement of statements) {
      const { model, exists, admitted, waiting, gpus, usage } = statement;
      const { tree, name } = model;
      if (tree !== QUEUE_TREE) continue;
      const key = `report ${name}`;
      const isInUse = exists && admitted + waiting + usage.total.recentMs > 0;
      if (isInUse || this.written.has(key) || informers.of(queueReports).get(name) !== undefined) {
        const own = placesByQueue.get(name) ?? [];
        const send = (): Promise<unknown> => this.store(reportOf(statement, own, nowMs));
        yield { key, gist: gistOf(statement, own, nowMs), isRunning: gpus > 0, send };
      }
      const queue = informers.of(queues).get(name);
      if (queue === undefined) continue;
      const status = queueStatusOf(queue, statement, nowMs);
      const gist = JSON.stringify([
        queue.metadata.uid,
        { ...status, gpuHours: gpus > 0 || status.gpuHours, conditions: statement.fault },
      ]);
      yield {
        key: `queue ${name}`,
        gist,
        isRunning: gpus > 0 && model.budget !== undefined,
        send: () => this.setStatus(queues, queue, status),
      };
    }
  }

  private *subtreeWrites(statements: readonly Statement[]): Generator<Write> {
    const { runtime, settings } = this.context;
    if (!settings.quotaEnabled) return;
    const byNode = new Map(
      statements.map((statement) => [`${statement.model.tree}\n${statement.model.name}`, statement]),
    );
    for (const subtree of runtime.informers.of(quotaSubtrees).values()) {
      const tree = treeOf(subtree);
      if (tree === undefined) continue;
      const status = subtreeStatusOf(subtree, (node) => byNode.get(`${tree}\n${node}`));
      const gist = JSON.stringify([subtree.metadata.uid, status]);
      const send = (): Promise<unknown> => this.setStatus(quotaSubtrees, subtree, status);
      yield { key: `subtree ${keyOf(subtree.metadata)}`, gist, isRunning: false, send };
    }
  }

  private async store(report: QueueReport): Promise<void> {
    const { cluster, informers } = this.context.runtime;
    const stored = informers.of(queueReports).get(report.metadata.name ?? "");
    const annotations = notesFor(report, stored, this.context.jobKinds);
    const noted = { ...report, metadata: { ...(stored ?? report).metadata, annotations, managedFields: undefined } };
    if (stored === undefined) await cluster.create(queueReports, noted).catch(retryIfExists);
    else await cluster.update(queueReports, noted);
  }

  private async setStatus<T extends KubeObject & { readonly status?: object }>(
    resource: Resource<T>,
    { metadata }: Stored<T>,
    status: T["status"],
  ): Promise<void> {
    const { cluster, informers } = this.context.runtime;
    const object = informers.of(resource).get(keyOf(metadata));
    if (object?.metadata.uid !== metadata.uid || jsonEqual(object.status, status)) return;
    await cluster.update(resource, { ...object, status }, { subresource: "status" });
  }
}
