import { type AppWrapper, appWrappers } from "../api/berth/app-wrapper.ts";
import { ADMISSION_ANNOTATION, QUEUE_LABEL, REASON_ANNOTATION } from "../api/berth/names.ts";
import { keyOf, type KubeObject, type Stored } from "../api/object.ts";
import { qualifiedName, type Resource } from "../api/resource.ts";
import { jobs, pods } from "../api/resources.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { EventRecorder } from "../client/events.ts";
import type { Informer } from "../client/informer.ts";
import type { Runtime } from "../client/runtime.ts";
import { WorkQueue } from "../client/work-queue.ts";
import type { JobKind } from "../model/job-kinds/table.ts";
import { schedulerOf, unschedulableConditionOf } from "../model/pod.ts";
import type { Log } from "./log.ts";
import type { Metrics } from "./metrics.ts";

export interface JournalOptions {
  readonly log: Log;
  readonly metrics: Metrics;
  readonly schedulerNames: readonly string[];
  readonly jobKinds: readonly JobKind[];
}

interface State {
  readonly phase: "waiting" | "admitted" | "failed" | "done";
  readonly message?: string | undefined;
}

/** Most waits are short, and an Event for each would double the writes. */
const SILENT_WAIT_MS = 2000;
const WAITS_PER_TICK = 10;

function stateOfJob({ metadata: { labels, annotations } }: KubeObject): State | undefined {
  if (labels?.[QUEUE_LABEL] === undefined) return undefined;
  return {
    phase: annotations?.[ADMISSION_ANNOTATION] ? "admitted" : "waiting",
    message: annotations?.[REASON_ANNOTATION],
  };
}

function stateOfWrapper({ status: { state, canrun, message } = {} }: AppWrapper): State {
  if (state === "Completed") return { phase: "done" };
  return { phase: state === "Failed" || state === "Deleted" ? "failed" : canrun ? "admitted" : "waiting", message };
}

/** Turns the stored changes of queued work into log lines and Events. A workload that starts at once costs no Event. */
export class Journal {
  /** By uid: the Events of waits that have not been told yet, oldest first. */
  private readonly untold = new Map<string, { readonly dueMs: number; readonly tell: () => void }>();
  private readonly told = new Set<string>();
  private readonly recorder: EventRecorder;
  private readonly ticker: WorkQueue;
  private readonly runtime: Runtime;
  private readonly options: JournalOptions;

  constructor(runtime: Runtime, options: JournalOptions) {
    this.runtime = runtime;
    this.options = options;
    this.recorder = new EventRecorder(runtime, "berth");
    this.ticker = new WorkQueue(runtime, { name: "the Events of", reconcile: async () => this.tellWaits() });
  }

  start(): void {
    const { informers } = this.runtime;
    const jobNames = new Set([jobs, ...this.options.jobKinds].map(qualifiedName));
    informers.of(pods).subscribe((pod, old) => this.onPod(pod, old));
    this.follow(appWrappers, informers.of(appWrappers), stateOfWrapper);
    informers.onEach((resource, informer) => {
      if (jobNames.has(qualifiedName(resource))) this.follow(resource, informer, stateOfJob);
    });
  }

  private follow<T extends KubeObject>(
    resource: Resource,
    informer: Informer<T>,
    stateOf: (object: T) => State | undefined,
  ): void {
    informer.subscribe((object, old) => {
      if (object === undefined) return this.endWait(old);
      const [now, before] = [stateOf(object), old && stateOf(old)];
      if (now === undefined || before === undefined) return undefined;
      if (now.phase !== before.phase) return this.onPhase(resource, object, now);
      if (now.phase === "waiting" && now.message) this.noteWait(resource, object, "Queued", now.message);
      return undefined;
    });
  }

  private onPhase(resource: Resource, object: Stored, { phase, message = "" }: State): void {
    const { log, metrics } = this.options;
    const subject = { kind: resource.kind, name: keyOf(object.metadata), reason: message || undefined };
    const wasTold = this.told.has(object.metadata.uid);
    this.endWait(object);
    log.info(subject, phase === "waiting" ? "requeued" : phase);
    if (phase === "admitted" && wasTold)
      this.recorder.normal(resource, object, "Admitted", message || "all its pods have room");
    if (phase === "failed") this.recorder.warning(resource, object, "Failed", message);
    if (phase !== "waiting") return;
    metrics.requeues.inc();
    this.recorder.warning(resource, object, "Requeued", message || "it has lost its admission");
  }

  private onPod(pod: Stored<Pod> | undefined, old: Stored<Pod> | undefined): void {
    const { log, metrics, schedulerNames } = this.options;
    if (pod === undefined) return this.endWait(old);
    if (old === undefined || old.spec.nodeName || !schedulerNames.includes(schedulerOf(pod.spec))) return;
    const { reason, message = "" } = unschedulableConditionOf(pod) ?? {};
    if (reason === "Unschedulable") this.noteWait(pods, pod, "FailedScheduling", message);
    if (!pod.spec.nodeName) return;
    const waitMs = this.runtime.clock.nowMs() - Date.parse(pod.metadata.creationTimestamp);
    metrics.podWait.observe(Math.max(waitMs, 0) / 1000);
    log.debug({ kind: pods.kind, name: keyOf(pod.metadata), node: pod.spec.nodeName }, "bound");
    if (this.told.has(pod.metadata.uid)) this.recorder.normal(pods, pod, "Scheduled", `bound to ${pod.spec.nodeName}`);
    this.endWait(pod);
  }

  /** A wait is told once. The object itself shows the current reason. */
  private noteWait(resource: Resource, object: Stored, reason: string, message: string): void {
    const { uid } = object.metadata;
    if (this.told.has(uid)) return;
    const dueMs = this.untold.get(uid)?.dueMs ?? this.runtime.clock.nowMs() + SILENT_WAIT_MS;
    const type = resource === pods ? "warning" : "normal";
    if (this.untold.size === 0) this.ticker.addAt("waits", dueMs);
    this.untold.set(uid, { dueMs, tell: () => this.recorder[type](resource, object, reason, message) });
  }

  private endWait(object: Stored | undefined): void {
    this.untold.delete(object?.metadata.uid ?? "");
    this.told.delete(object?.metadata.uid ?? "");
  }

  private tellWaits(): { readonly wakeAtMs: number } | undefined {
    const nowMs = this.runtime.clock.nowMs();
    let left = WAITS_PER_TICK;
    for (const [uid, { dueMs, tell }] of this.untold) {
      if (dueMs > nowMs || left-- === 0) return { wakeAtMs: nowMs + SILENT_WAIT_MS };
      this.untold.delete(uid);
      this.told.add(uid);
      tell();
    }
    return undefined;
  }
}
